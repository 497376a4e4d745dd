"""From sheets to feature tables: find the samples, then give every line a role."""

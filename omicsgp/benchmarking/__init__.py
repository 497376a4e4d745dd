"""Many tasks, many models, one ranking."""

"""Per-sample graphs and their embeddings. Nothing in this package sees a label."""

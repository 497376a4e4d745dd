"""From a table's raw rows to the columns that a model reads."""

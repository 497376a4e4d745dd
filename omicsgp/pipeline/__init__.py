"""The one path from training rows to a classifier, for `run`, `audit` and `fit`."""

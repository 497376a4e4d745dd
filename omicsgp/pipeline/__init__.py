"""The one path from training rows to a classifier, shared by `run`, `audit` and `fit`.

It sees arrays only.
"""

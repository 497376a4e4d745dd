"""Cross-validation: the grid, the folds, one fold's work, executors, the run folder and
statistics.
"""

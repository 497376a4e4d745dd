"""What to believe about a run, computed from its tables alone."""

"""Data on its way in: the curated cohorts, simulated data, readers, and joining tables
with metadata.
"""

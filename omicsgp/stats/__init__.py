"""Metrics, intervals and tests, as functions of arrays."""

"""Gaussian process classification: kernels, one module per inference method, and the
estimators.
"""

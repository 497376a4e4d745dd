"""Gaussian expectations of the logistic likelihood, accurate at any variance.

A logistic variable is a normal one whose SD is twice a Kolmogorov variable. So σ(f) is
a mixture of probits Φ(f/s), and each probit has closed-form Gaussian expectations. The
mixture is summed by the trapezoid rule in log s, whose error does not depend on the
variance of f.
"""

import numpy as np
from scipy.special import ndtr
from scipy.stats import kstwobign

from omicsgp.helpers.arrays import Array

_SCALES = np.geomspace(0.5, 7.0, 22)
_WEIGHTS = kstwobign.pdf(_SCALES / 2) * _SCALES
_WEIGHTS /= _WEIGHTS.sum()


def _spread(variance: Array) -> Array:
    return np.sqrt(variance[:, None] + _SCALES**2)


def expected_sigmoid(mean: Array, variance: Array) -> Array:
    """E σ(f) for f ~ N(mean, variance): the predictive probability, eq. 30."""
    return np.clip(ndtr(mean[:, None] / _spread(variance)) @ _WEIGHTS, 0, 1)


def expected_log_likelihood(
    y: Array, mean: Array, variance: Array
) -> tuple[Array, Array, Array]:
    """E log p(y | f) for f ~ N(mean, variance), and its derivatives in the mean and in
    the variance.
    """
    spread = _spread(variance)
    z = mean[:, None] / spread
    density = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    residual = y - ndtr(z) @ _WEIGHTS
    return (
        mean * residual - (density * spread) @ _WEIGHTS,
        residual,
        -0.5 * (density / spread) @ _WEIGHTS,
    )

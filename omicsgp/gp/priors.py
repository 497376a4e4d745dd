"""Priors on the hyperparameters, as unnormalised log densities of u = log θ and their
gradients.

The gamma priors are stated on θ, so their densities here include the Jacobian θ. Every
prior peaks at u = 0, and is about twice as wide for a variance as for a length scale.
"""

from collections.abc import Callable

import numpy as np

from omicsgp.helpers.arrays import Array

Prior = Callable[[Array], tuple[float, Array]]


def lognormal(u: Array) -> tuple[float, Array]:
    """log σ² ~ N(0, 1.5²) and log ℓ ~ N(0, 0.75²)."""
    precision = np.resize([1.5**-2, 0.75**-2], len(u))
    return -0.5 * float(precision @ u**2), -precision * u


def gamma(u: Array) -> tuple[float, Array]:
    """σ² ~ Gamma(1, rate 1) and ℓ ~ Gamma(2, rate 2)."""
    shape = np.resize([1.0, 2.0], len(u))
    return float(shape @ (u - np.exp(u))), shape * (1 - np.exp(u))


def inverse_gamma(u: Array) -> tuple[float, Array]:
    """1/σ² and 1/ℓ have the gamma priors."""
    value, gradient = gamma(-u)
    return value, -gradient


PRIORS: dict[str, Prior] = {
    "lognormal": lognormal,
    "gamma": gamma,
    "inverse-gamma": inverse_gamma,
}

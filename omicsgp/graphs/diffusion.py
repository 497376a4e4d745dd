"""Random-walk diffusion of a signal over a graph (eq. 14–15)."""

from collections.abc import Callable

import numpy as np

from omicsgp.helpers.arrays import Array


def diffuse(multiply: Callable[[Array], Array], signal: Array, steps: int) -> Array:
    """(D⁻¹A)^steps · signal, where `multiply` applies A. An isolated node keeps its
    value.
    """
    degree = multiply(np.ones_like(signal))
    connected = degree > 0
    for _ in range(steps):
        signal = np.divide(multiply(signal), degree, out=signal.copy(), where=connected)
    return signal

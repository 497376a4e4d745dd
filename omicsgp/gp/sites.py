"""The best Gaussian q for a fixed kernel, by natural-gradient steps on one Gaussian site per row.

The optimal q is the prior times sites exp(shift·f − precision·f²/2), so 2N numbers determine it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from omicsgp.arrays import Array
from omicsgp.gp.likelihood import expected_log_likelihood

STEP = 0.7
MAX_SWEEPS = 300
MEMORY = 5  # sweeps that Anderson's extrapolation looks back on
MIN_PRECISION = 1e-8


class Marginals(Protocol):
    """q at the training rows, and its divergence from the prior."""

    mean: Array
    variance: Array
    kl: float


Q = TypeVar("Q", bound=Marginals)


@dataclass(frozen=True)
class Solution(Generic[Q]):
    q: Q
    sites: Array  # (2, n): precision and shift
    elbo: float
    by_mean: Array  # ∂ expected log likelihood / ∂ q.mean
    converged: bool


def _extrapolate(history: list[tuple[Array, Array]]) -> Array:
    """Anderson acceleration: the blend of recent steps whose residuals come closest to cancelling."""
    steps, residuals = (np.array(part) for part in zip(*history, strict=True))
    blend = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-8)[0]
    return steps[-1] - np.tensordot(blend, np.diff(steps, axis=0), 1)


def fit_sites(condition: Callable[[Array, Array], Q], y: Array, start: Array | None, tolerance: float) -> Solution[Q]:
    """`condition(precision, shift)` gives q for those sites. A step that lowers the ELBO is taken back."""

    def evaluate(sites: Array) -> tuple[Solution[Q], Array, Array]:
        sites[0] = np.maximum(sites[0], MIN_PRECISION)
        q = condition(*sites)
        expected, by_mean, by_variance = expected_log_likelihood(y, q.mean, q.variance)
        precision = np.maximum(-2 * by_variance, MIN_PRECISION)
        move = np.array([precision, by_mean + precision * q.mean]) - sites
        # What the move would do to each marginal, in units of its own spread.
        residual = np.append(move[0] * q.variance, (move[1] - move[0] * q.mean) * np.sqrt(q.variance))
        converged = bool(np.abs(residual).max() < tolerance)
        return Solution(q, sites, float(expected.sum() - q.kl), by_mean, converged), move, residual

    best, move, residual = evaluate(np.array([np.full(len(y), 0.2), y - 0.5]) if start is None else start.copy())
    step, history = STEP, [(best.sites + STEP * move, residual)]
    for _ in range(MAX_SWEEPS):
        if best.converged:
            break
        plain = best.sites + step * move
        proposal = plain if len(history) < 2 else _extrapolate(history)
        trial = evaluate(np.where(proposal[0] > 0.2 * plain[0], proposal, plain))
        if trial[0].elbo < best.elbo - 1e-8 * (1 + abs(best.elbo)):
            step, history = step / 2 if len(history) < 2 else step, []
        else:
            (best, move, residual), step = trial, min(STEP, 1.5 * step)
            history = [*history[-MEMORY:], (best.sites + STEP * move, residual)]
    return best

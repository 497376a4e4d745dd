"""Random-walk Metropolis on any log density, and the diagnostics of its chains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from omicsgp.arrays import Array

TARGET_ACCEPTANCE = 0.234


@dataclass(frozen=True)
class Chain:
    draws: Array  # (draws, dimensions)
    acceptance: float


def metropolis(
    log_density: Callable[[Array], float], start: Array, shape: Array, draws: int, rng: np.random.Generator
) -> Chain:
    """Joint proposals with covariance ∝ shape·shapeᵀ. Their size adapts during warm-up only."""
    warmup = max(draws // 4, 50)
    point, value = start, log_density(start)
    log_step = np.log(2.38 / np.sqrt(len(start)))
    path, accepted = np.empty((warmup + draws, len(start))), np.zeros(warmup + draws)
    for t in range(warmup + draws):
        proposal = point + np.exp(log_step) * shape @ rng.standard_normal(len(start))
        proposed = log_density(proposal)
        chance = np.exp(min(0.0, proposed - value))
        if rng.random() < chance:
            point, value, accepted[t] = proposal, proposed, 1
        if t < warmup:
            log_step += (chance - TARGET_ACCEPTANCE) / (t + 1) ** 0.6
        path[t] = point
    return Chain(path[warmup:], float(accepted[warmup:].mean()))


def mixing(chains: Array) -> tuple[float, float]:
    """Effective sample size and split R-hat of one quantity, from (chains, draws) values."""
    n = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :n], chains[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean()
    if within < 1e-20:
        return 1.0, np.inf
    total = within * (n - 1) / n + halves.mean(axis=1).var(ddof=1)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n)
    autocovariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :n].mean(axis=0) / n
    correlation = 1 - (within - autocovariance) / total
    # Geyer's initial monotone sequence: sum pairs of lags while they are positive and falling.
    pairs = np.minimum.accumulate(correlation[: n // 2 * 2].reshape(-1, 2).sum(axis=1))
    time = max(2 * pairs[pairs > 0].sum() - 1, 1.0)
    return float(halves.size / time), float(np.sqrt(total / within))

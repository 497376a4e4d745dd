"""95% intervals for pooled metrics, by a bootstrap over subjects that is widened for
the variation of training.

Resampling held-out predictions treats the fitted models as fixed. But each pair of
samples meets twice in cross-validation, each serving once to train the model that
scores the other. With no signal, that doubles the variance of a linear method's score.
The intervals are therefore √2 times as wide as the bootstrap's.
"""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.stats import norm, t

from omicsgp.arrays import Array
from omicsgp.splits import smaller_class
from omicsgp.stats.metrics import METRICS, score, weighted_metrics

REPLICATES = 1000
TRAINING_ALLOWANCE = np.sqrt(2)
BLOCK_CELLS = 1_000_000
RANGES = {"mcc": (-1, 1), "nll": (0, np.inf)}


@lru_cache(maxsize=1)
def _counts(subjects: int, seed: int) -> Array:
    """How often each replicate draws each subject. A run's rows all share them."""
    rng, chances = np.random.default_rng(seed), np.full(subjects, 1 / subjects)
    draws = (rng.multinomial(subjects, chances) for _ in range(REPLICATES))
    return np.array([counts.astype(np.uint8) for counts in draws])


def intervals(
    y: Array,
    groups: Array,
    repeats: Sequence[tuple[Array, Array]],
    seed: int,
    allowance: float = TRAINING_ALLOWANCE,
) -> dict[str, tuple[float, float, float]]:
    """Each metric's (estimate, low, high), averaged over `repeats` of (probability,
    predicted).

    A subject is drawn with all of its samples and all of their repeats.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    subjects = int(codes.max()) + 1
    drawn = _counts(subjects, seed)
    block = max(BLOCK_CELLS // len(y), 1)
    replicates = []
    for start in range(0, REPLICATES, block):
        weights = drawn[start : start + block, codes].astype(float)
        found = [weighted_metrics(y, *repeat, weights) for repeat in repeats]
        replicates.append(
            np.mean([list(metrics.values()) for metrics in found], axis=0)
        )
    # A metric that one class cannot define stays NaN.
    with warnings.catch_warnings(action="ignore"):
        low, middle, high = np.nanpercentile(
            np.hstack(replicates), [2.5, 50, 97.5], axis=1
        )
    # With few subjects in a class the bootstrap is too narrow for a second reason,
    # which Student's t allows for.
    few = max(smaller_class(y, codes) or subjects, 2)
    width = (
        allowance * np.sqrt(few / (few - 1)) * t.ppf(0.975, few - 1) / norm.ppf(0.975)
    )
    estimate = np.mean([list(score(y, *repeat).values()) for repeat in repeats], axis=0)
    ends = np.column_stack(
        [
            estimate,
            estimate - width * (middle - low),
            estimate + width * (high - middle),
        ]
    )
    return {
        name: tuple(np.clip(own, *RANGES.get(name, (0, 1))))
        for name, own in zip(METRICS, ends, strict=True)
    }

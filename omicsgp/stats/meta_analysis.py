"""One effect in several studies: its pooled size, and how much the studies differ."""

from typing import NamedTuple

import numpy as np
from scipy.stats import chi2, norm

from omicsgp.helpers.arrays import Array
from omicsgp.stats.intervals import Estimate

Z = float(norm.isf(0.025))


class Pooled(NamedTuple):
    estimate: Estimate
    i_squared: float  # the share of the variation that is beyond chance
    p_value: float  # of Cochran's Q


def auroc_variance(auroc: Array, positives: Array, negatives: Array) -> Array:
    """Hanley and McNeil's. A perfect score counts as half a pair short of that."""
    least = 0.5 / (positives * negatives)
    a = np.clip(auroc, least, 1 - least)
    of_positives = (positives - 1) * (a / (2 - a) - a**2)
    of_negatives = (negatives - 1) * (2 * a**2 / (1 + a) - a**2)
    return (a * (1 - a) + of_positives + of_negatives) / (positives * negatives)


def random_effects(effects: Array, variances: Array) -> Pooled:
    """DerSimonian and Laird's. One study has no heterogeneity."""
    weights, freedom = 1 / variances, len(effects) - 1
    q = weights @ (effects - np.average(effects, weights=weights)) ** 2
    i_squared = p_value = np.nan
    if freedom:
        excess = max(q - freedom, 0)
        between = excess / (weights.sum() - weights @ weights / weights.sum())
        weights = 1 / (variances + between)
        i_squared, p_value = excess / max(q, freedom), chi2.sf(q, freedom)
    mean, half = np.average(effects, weights=weights), Z / np.sqrt(weights.sum())
    return Pooled(Estimate(mean, mean - half, mean + half), i_squared, p_value)

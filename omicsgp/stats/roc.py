"""ROC curves, averaged over repeats and studies as AUROC is."""

from collections.abc import Iterable

import numpy as np

from omicsgp.stats.intervals import Bootstrap, Estimate, Statistic, averaged
from omicsgp.stats.metrics import sensitivities
from omicsgp.utils.arrays import Array

FALSE_RATES = np.arange(101) / 100
AT_90 = 10  # the position there of 90% specificity


def _statistic(bootstrap: Bootstrap, repeats: Iterable[Array]) -> Statistic:
    def of_one_repeat(rows: Array, weights: Array, scores: Array) -> Array:
        return sensitivities(bootstrap.y[rows], scores[rows], weights, FALSE_RATES)

    return averaged(of_one_repeat, repeats)


def mean_roc(bootstrap: Bootstrap, repeats: Iterable[Array]) -> Array:
    """Return the sensitivity at each of the `FALSE_RATES`."""
    return bootstrap.by_study(_statistic(bootstrap, repeats)).mean(axis=0)


def roc_band(bootstrap: Bootstrap, repeats: Iterable[Array]) -> list[Estimate]:
    """Return the points of `mean_roc`, each with its interval."""
    points = bootstrap.estimates(_statistic(bootstrap, repeats))
    positives = bootstrap.subjects_with(1)
    return [point.clipped().as_share_of(positives) for point in points]

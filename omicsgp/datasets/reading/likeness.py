"""Whether a line's values are those of a sample, where its name leaves that open."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from omicsgp.helpers.arrays import Array

MOST_SAMPLES, MOST_FEATURES = 50, 200  # that are compared
LONELY = 0.9  # a quantile of the samples' distances to their nearest neighbours
FURTHER = 2  # times that
USUAL_DISTANCE = 0.75  # in logs, where there is one sample and so no neighbour
LESS_CORRELATED = 0.3
STATISTICS = (np.min, np.max, np.std, partial(np.std, ddof=1))


def _is_statistic(line: Array, samples: Array) -> bool:
    summaries = (summary(samples, axis=0) for summary in STATISTICS)
    return any(np.allclose(line, summary, rtol=0.01) for summary in summaries)


def _nearest(rows: Array, metric: str) -> Array:
    """Each row's distance to the nearest other one, the first aside."""
    distances = np.nan_to_num(cdist(rows, rows[1:], metric), nan=1)
    np.fill_diagonal(distances[1:], np.inf)
    return distances.min(axis=1)


def is_like_samples(numbers: Array, line: int, samples: Sequence[int] | Array) -> bool:
    """Whether a row is about as near to some sample as samples are to each other.

    m/z, retention times and counts of peaks have another size or another profile.
    """
    has_numbers = ~np.isnan(numbers[samples[:MOST_SAMPLES]]).all(axis=0)
    columns = np.flatnonzero(has_numbers & ~np.isnan(numbers[line]))
    if not len(columns):
        return False
    columns = columns[:: len(columns) // MOST_FEATURES + 1]
    rows = np.nan_to_num(numbers[np.ix_(np.append(line, samples), columns)])
    if len(samples) > 2 and _is_statistic(rows[0], rows[1:]):
        return False
    rows = rows[: MOST_SAMPLES + 1]
    if rows.min() >= 0 and rows[1:].any():
        rows = np.log(rows + np.quantile(rows[1:][rows[1:] > 0], 0.05))
    distance = _nearest(rows, "cityblock") / len(columns)
    if len(samples) == 1:
        return bool(distance[0] <= FURTHER * USUAL_DISTANCE)
    unlikeness = _nearest(rows, "correlation")
    is_near = distance[0] <= FURTHER * np.quantile(distance[1:], LONELY)
    return bool(
        is_near
        and unlikeness[0] <= np.quantile(unlikeness[1:], LONELY) + LESS_CORRELATED
    )

"""Keep a marker's p-value honest where most samples share one value, such as zero.

Rank tests and Cox's score test take their statistic to be normal. With a rare feature
and a small class it is skewed, and its p-value can be a thousand times too small. The
statistic's moments over all shuffles of the outcome are known exactly, and show this.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincc, ndtr, ndtri

from omicsgp.stats.association import (
    ROUNDING,
    centred_ranks,
    joint_codes,
    subject_weights,
    sums_by,
)
from omicsgp.utils.arrays import Array
from omicsgp.utils.lazy import scipy

SYMMETRIC = 1e-3  # a skewness that changes no p-value by much


class ShuffledSum(NamedTuple):
    """The sum of each column's products with an outcome, beside that of shuffles."""

    z: Array
    skewness: Array

    @classmethod
    def of(
        cls, x: Array, y: Array, subjects: Array | None, cells: Array | None
    ) -> "ShuffledSum":
        """Shuffle within `cells`. A subject's samples of one outcome are one unit."""
        keys = np.zeros(len(y)) if cells is None else cells
        units = np.arange(len(y)) if subjects is None else joint_codes(subjects, y)
        total, variance, third = np.zeros((3, x.shape[1]))
        for rows in pd.Series(y).groupby(keys).indices.values():
            codes = pd.factorize(units[rows])[0]
            means = sums_by(np.column_stack([y[rows], x[rows]]), codes)
            means /= np.bincount(codes)[:, None]
            means -= means.mean(axis=0)
            n, outcome, columns = len(means), means[:, 0], means[:, 1:]
            squares = columns**2
            total += outcome @ columns
            variance += (outcome @ outcome) * squares.sum(axis=0) / max(n - 1, 1)
            cubes = (outcome**3).sum() * (squares * columns).sum(axis=0)
            third += cubes * n / max((n - 1) * (n - 2), 1)
        spread = np.sqrt(np.where(variance > ROUNDING, variance, np.inf))
        return cls(total / spread, third / spread**3)

    @classmethod
    def of_ranks(
        cls, x: Array, y: Array, subjects: Array | None, cells: Array | None
    ) -> "ShuffledSum":
        both = np.column_stack([y, x])
        if subjects is None:
            ranks = scipy.stats.rankdata(both, axis=0)
        else:
            ranks = centred_ranks(both, subject_weights(subjects, y))
        return cls.of(ranks[:, 1:], ranks[:, 0], subjects, cells)

    @property
    def normal_p_values(self) -> Array:
        return 2 * ndtr(-np.abs(self.z))

    def allowing_for_skew(self, p_values: Array) -> Array:
        """Read two-sided p-values again, from a gamma distribution of this skewness.

        No p-value becomes smaller, so one on the short tail's side stays as it is.
        """
        skewness = self.skewness * np.sign(self.z)
        shape = 4 / np.maximum(skewness, SYMMETRIC) ** 2
        z = -ndtri(np.maximum(p_values, 1e-300) / 2)
        skewed = 2 * gammaincc(shape, shape + z * np.sqrt(shape))
        return np.where(skewness > SYMMETRIC, np.maximum(p_values, skewed), p_values)

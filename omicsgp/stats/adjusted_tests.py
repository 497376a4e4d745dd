"""Test many columns for association with an outcome, beyond some confounders.

The confounders are regressed out of both the outcome and a column's normal scores, and
the two residuals are tested for covariance. That holds if either regression is right.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from omicsgp.stats.adjustment import FEWEST_PAIRS, Balance, normal_scores
from omicsgp.stats.association import joint_codes, subject_weights, sums_by
from omicsgp.utils.arrays import Array

ROUNDING = 1e-10  # a variance that is zero but for rounding error


class Unexplained(NamedTuple):
    """The part of an outcome that a basis of confounders leaves."""

    balance: Balance  # regresses the same basis out of a column
    errors: Array  # of each sample, times its share of its subject
    variances: Array  # of those errors, by the regression
    y: Array

    @classmethod
    def of_number(
        cls, y: Array, basis: Array, subjects: Array, cells: Array | None
    ) -> "Unexplained":
        """Regress the basis out of y by least squares. A subject counts once."""
        codes = np.zeros(len(y), int) if cells is None else pd.factorize(cells)[0]
        shares = subject_weights(subjects)
        balance = Balance(basis, codes, shares, np.nan)
        errors = balance.within_cells(balance.residuals(y[:, None]))[:, 0]
        variance = np.average(errors**2, weights=shares)
        return cls(balance, shares * errors, shares**2 * variance, y)


def adjusted_test(
    x: Array, outcome: Unexplained, clusters: Array
) -> tuple[Array, Array]:
    """Return each column's z-score and p-value.

    The samples of one of the `clusters` may depend on each other. The variance that the
    outcome's model implies allows for that only where they share their outcome. The
    observed one misses the rare values that did not occur. The larger one counts.
    """
    balance, errors, variances, y = outcome
    is_used = balance.weights > 0
    codes = pd.factorize(clusters)[0]
    count = len(set(codes[is_used]))
    # A cell that is one cluster, as a pair is, costs the test no freedom.
    cells = len(set(balance.cells[is_used]))
    spent = balance.rank + (cells if cells < count else 1)
    if balance.pairs < FEWEST_PAIRS / 2 or count <= spent + 1:
        return np.zeros(x.shape[1]), np.ones(x.shape[1])
    residuals = balance.within_cells(balance.residuals(normal_scores(x)))
    parts = sums_by(errors[:, None] * residuals, codes)
    total = parts.sum(axis=0)
    observed = (parts**2).sum(axis=0) - total**2 / count
    units = joint_codes(codes, y)
    implied = (sums_by(np.sqrt(variances)[:, None] * residuals, units) ** 2).sum(axis=0)
    variance = np.maximum(observed, implied) * count / (count - spent)
    z = total / np.sqrt(np.where(variance > ROUNDING, variance, np.inf))
    return z, 2 * stdtr(count - spent, -np.abs(z))

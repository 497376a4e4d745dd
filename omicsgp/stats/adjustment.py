"""Adjust for a column: by overlap weights for classes, by regression for a number.

A subject's samples in one class share a weight of 1. Where there are `cells`, such as
studies or pairs, only differences within one count.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from omicsgp.stats.intervals import Bootstrap
from omicsgp.stats.metrics import weighted_auroc
from omicsgp.stats.splits import as_classes
from omicsgp.utils.arrays import Array
from omicsgp.utils.lazy import scipy

RIDGE = 0.1
QUARTILE = 0.67  # of the normal distribution
NEWTON_STEPS = 50
MOST_BINS, SUBJECTS_IN_A_BIN = 10, 10
FEWEST_PAIRS, ENOUGH_PAIRS = 5, 10
KEPT_LEAD = 2 / 3  # of the lead over guessing, by a signal that remains


def normal_scores(values: Array) -> Array:
    """Return the normal scores of each column's ranks."""
    return ndtri(scipy.stats.rankdata(values, axis=0) / (len(values) + 1))


def number_basis(values: Array) -> Array:
    """Return a number's basis: level, spread, middle against ends, and missingness."""
    is_known = ~np.isnan(values)
    z = np.zeros(len(values))
    z[is_known] = normal_scores(values[is_known])
    return np.column_stack([z, np.abs(z), z.clip(-QUARTILE, QUARTILE), ~is_known])


def category_basis(values: Array, subjects: Array) -> Array:
    """Return an indicator for each value that more than one subject has."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    holders = pd.Series(subjects).groupby(codes).nunique()
    return (codes[:, None] == holders.index[holders > 1].to_numpy()).astype(float)


def stretch_bases(numbers: Array, subjects: Array) -> list[Array]:
    """Return a basis of a number's stretches, unless it has too few values.

    An instrument drifts up and down, which no curve of a few terms follows.
    """
    values = pd.Series(numbers)
    bins = min(len(set(subjects)) // SUBJECTS_IN_A_BIN, MOST_BINS)
    if not 2 < bins < values.nunique() / 2:
        return []
    return [category_basis(np.ceil(values.rank(pct=True) * bins).to_numpy(), subjects)]


def _cell_means(x: Array, weights: Array, cells: Array) -> Array:
    """Return, for each row, the weighted mean of its cell's rows."""
    sums = np.zeros((cells.max() + 1, x.shape[1]))
    np.add.at(sums, cells, weights[:, None] * x)
    return (sums / np.maximum(np.bincount(cells, weights), 1e-300)[:, None])[cells]


def _log_likelihood(log_odds: Array, y: Array, weights: Array) -> float:
    return float(weights @ (y * log_odds - np.logaddexp(0, log_odds)))


def ridge_log_odds(basis: Array, y: Array, weights: Array, offset: Array) -> Array:
    """Return the log odds of a ridge logistic regression with a free intercept."""
    x = np.column_stack([np.ones(len(y)), basis])
    penalty = np.append(1e-9, np.full(basis.shape[1], RIDGE))

    def objective(beta: Array) -> float:
        return _log_likelihood(offset + x @ beta, y, weights) - penalty @ beta**2 / 2

    beta = np.zeros(x.shape[1])
    for _ in range(NEWTON_STEPS):
        p = expit(offset + x @ beta)
        curvature = x.T * (weights * p * (1 - p)) @ x + np.diag(penalty)
        step = np.linalg.solve(curvature, (weights * (y - p)) @ x - penalty * beta)
        while objective(beta + step) < objective(beta) - 1e-9:
            step /= 2
        beta += step
        if np.abs(step).max() < 1e-7:
            break
    return offset + x @ beta


@dataclass(frozen=True)
class Balance:
    """Weights under which a basis has the same mean in both classes."""

    basis: Array
    cells: Array
    weights: Array
    p_value: float  # of no relation between the basis and the classes

    @classmethod
    def fit(
        cls, basis: Array, y: Array, subjects: Array, cells: Array | None = None
    ) -> "Balance":
        codes = np.zeros(len(y), int) if cells is None else pd.factorize(cells)[0]
        unit = pd.factorize(subjects)[0] * 2 + y
        shares = 1 / np.bincount(unit)[unit]
        prevalence = _cell_means(y[:, None], shares, codes)[:, 0]
        is_mixed = (prevalence > 1e-9) & (prevalence < 1 - 1e-9)
        shares = shares * is_mixed
        offset = logit(np.where(is_mixed, prevalence, 0.5))
        centred = basis - _cell_means(basis, shares, codes)
        freedom = np.linalg.matrix_rank(centred[is_mixed], 1e-8) if basis.size else 0
        if not freedom:
            return cls(basis, codes, shares * np.abs(y - prevalence), 1.0)
        fitted = ridge_log_odds(centred, y, shares, offset)
        gain = _log_likelihood(fitted, y, shares) - _log_likelihood(offset, y, shares)
        # Centring uses up one subject of each cell. In pairs, that is half of them.
        gain *= 1 - len(set(codes[is_mixed])) / shares.sum()
        weights = shares * np.abs(y - expit(fitted))
        return cls(basis, codes, weights, float(scipy.stats.chi2.sf(2 * gain, freedom)))

    @property
    def pairs(self) -> float:
        """The rough number of matched pairs of subjects that the data hold."""
        return float(self.weights.sum())

    @property
    def chance_lead(self) -> float:
        """A lead that noise stays under 19 times in 20."""
        return 1.96 / np.sqrt(6 * self.pairs)

    @property
    def rank(self) -> int:
        """The number of independent columns in the basis, within cells."""
        centred = self.within_cells(self.basis)[self.weights > 0]
        return int(np.linalg.matrix_rank(centred, 1e-8)) if centred.size else 0

    def within_cells(self, x: Array) -> Array:
        """Return each row less the weighted mean of its cell."""
        return x - _cell_means(x, self.weights, self.cells)

    def weighted(self, bootstrap: Bootstrap) -> Bootstrap:
        return replace(bootstrap, weights=self.weights)

    def residuals(self, scores: Array) -> Array:
        """Return the scores less their weighted regression on the basis."""
        centred = self.within_cells(self.basis)
        root = np.sqrt(self.weights)
        level = self.weights @ scores / max(self.pairs, 1e-300)
        slopes = np.linalg.lstsq(
            root[:, None] * centred, (root * (scores - level).T).T, 1e-8
        )[0]
        # What differs by rounding error alone is a tie.
        return (scores - centred @ slopes).round(9)

    def leads(self, scores: Array, y: Array) -> Array:
        """Return the weighted AUROC, less 0.5, of each column's residuals."""
        residuals = self.residuals(scores)
        if self.cells.any():
            residuals = self.within_cells(residuals)
        weights = self.weights[None]
        return np.array([weighted_auroc(y, x, weights)[0] for x in residuals.T]) - 0.5


class NumberBalance(Balance):
    """An adjustment that regresses a basis out of both a number and the scores.

    The weights only count subjects, and shrink with the share that it explains.
    """

    @classmethod
    def fit(
        cls, basis: Array, y: Array, subjects: Array, cells: Array | None = None
    ) -> "Balance":
        codes = np.zeros(len(y), int) if cells is None else pd.factorize(cells)[0]
        unit = pd.factorize(subjects)[0] * 2 + as_classes(y)
        varies = pd.Series(y).groupby(codes).transform("nunique").to_numpy() > 1
        shares = varies / np.bincount(unit)[unit]
        columns = np.column_stack([normal_scores(y), basis])
        columns = np.sqrt(shares)[:, None] * (
            columns - _cell_means(columns, shares, codes)
        )
        target, centred = columns[:, 0], columns[:, 1:]
        freedom = np.linalg.matrix_rank(centred, 1e-8) if basis.size else 0
        left = shares.sum() - len(set(codes[varies])) - freedom
        if not freedom or left < 1:
            return cls(basis, codes, shares / 2, 1.0)
        errors = target - centred @ np.linalg.lstsq(centred, target, 1e-8)[0]
        unexplained = max(errors @ errors / (target @ target), 1e-12)
        ratio = (1 - unexplained) / freedom / (unexplained / left)
        p_value = float(scipy.stats.f.sf(ratio, freedom, left))
        return cls(basis, codes, shares * unexplained / 2, p_value)

    @property
    def chance_lead(self) -> float:
        return 1.96 / np.sqrt(18 * self.pairs)

    def weighted(self, bootstrap: Bootstrap) -> Bootstrap:
        y = self.residuals(normal_scores(bootstrap.y))
        return replace(bootstrap, y=y, weights=self.weights)

    def leads(self, scores: Array, y: Array) -> Array:
        """Return the lead in concordance that their partial correlation implies."""
        left = self.residuals(np.column_stack([normal_scores(y), scores]))
        left = self.within_cells(left)
        norms = np.sqrt(self.weights @ left**2)
        products = (self.weights * left[:, 0]) @ left[:, 1:]
        correlation = products / np.maximum(norms[0] * norms[1:], 1e-300)
        return np.arcsin(correlation.clip(-1, 1)) / np.pi

"""Test whether columns are associated with an outcome, within studies and subjects.

A subject is scored by the mean of its samples' ranks. Those means are compared as they
are. Ranking them again would favour whoever had more chances to show a rare feature.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.stats.significance import shuffle_labels
from omicsgp.utils.arrays import Array
from omicsgp.utils.lazy import scipy

ROUNDING = 1e-20  # a variance of ranks that is zero but for rounding error

SHUFFLES = 1999


def subject_weights(*keys: Array | None) -> Array:
    """Return weights that sum to 1 over the samples that agree in all of the keys."""
    codes = joint_codes(*keys)
    return 1 / np.bincount(codes)[codes]


def joint_codes(*keys: Array | None) -> Array:
    """Return one code for the samples that agree in all of the keys."""
    return pd.MultiIndex.from_arrays([k for k in keys if k is not None]).factorize()[0]


def centred_ranks(x: Array, weights: Array) -> Array:
    """Return each column's weighted mid-ranks, on a scale from −0.5 to 0.5."""
    below = np.pad(weights[np.argsort(x, axis=0)].cumsum(axis=0), ((1, 0), (0, 0)))
    first, last = (
        scipy.stats.rankdata(x, end, axis=0).astype(int) for end in ("min", "max")
    )
    ends = np.take_along_axis(below, first - 1, 0) + np.take_along_axis(below, last, 0)
    return (ends / below[-1] - 1) / 2


def sums_by(x: Array, codes: Array) -> Array:
    """Return the sum of the rows that have each code."""
    sums = np.zeros((codes.max() + 1, *x.shape[1:]))
    np.add.at(sums, codes, x)
    return sums


def _z_score(statistic: Array, variance: Array) -> Array:
    return statistic / np.sqrt(np.where(variance > ROUNDING, variance, np.inf))


class _Cell(NamedTuple):
    """The evidence from one set of comparable samples, such as a study."""

    between_z: Array  # from differences between its subjects
    between_weight: float
    within: Array  # (subjects, columns): each one's covariance of outcome and column
    within_variance: Array  # of their sum, if each subject's samples were shuffled
    within_weight: float

    @classmethod
    def of(cls, x: Array, y: Array, subjects: Array, weights: Array) -> "_Cell":
        codes = np.unique(subjects, return_inverse=True)[1]
        sizes = np.bincount(codes)
        ranks = centred_ranks(np.column_stack([y, x]), weights)
        means = sums_by(weights[:, None] * ranks, codes)
        means /= np.bincount(codes, weights)[:, None]
        outcome, ranks = ranks[:, 0] - means[codes, 0], ranks[:, 1:]
        plain_means = sums_by(ranks, codes) / sizes[:, None]
        squares = sums_by((ranks - plain_means[codes]) ** 2, codes)
        spread = squares / np.maximum(sizes - 1, 1)[:, None]
        contrast = weights * outcome
        between_z, between_weight = _between_subjects(means, sizes, squares.sum(axis=0))
        return cls(
            between_z,
            between_weight,
            sums_by(contrast[:, None] * ranks, codes),
            np.bincount(codes, contrast**2) @ spread,
            float(contrast @ outcome),
        )


def _between_subjects(
    means: Array, sizes: Array, squares: Array
) -> tuple[Array, float]:
    """Return the z-scores of the subjects' mean ranks, and their weight.

    The first column of `means` is the outcome's. The mean of m samples varies by the
    variance between subjects, plus that within them over m. Both are estimated from all
    subjects, since a class that shows no trace of a rare feature has no variance.
    """
    count = len(sizes)
    if count < 2:
        return np.zeros(len(squares)), 0.0
    outcome, means = means[:, 0] - means[:, 0].mean(), means[:, 1:]
    within = squares / max(sizes.sum() - count, 1)
    between = np.maximum(means.var(axis=0, ddof=1) - within * np.mean(1 / sizes), 0)
    weight = float(outcome @ outcome)
    variance = between * weight + within * (outcome**2 @ (1 / sizes))
    statistic = outcome @ means
    # For two classes this is the continuity correction of the Mann-Whitney test.
    corrected = np.sign(statistic) * np.maximum(np.abs(statistic) - 0.25 / count, 0)
    return _z_score(corrected, variance), weight


def subject_p_values(
    x: Array, y: Array, subjects: Array, cells: Array | None, weights: Array
) -> Array:
    """Test each column of x for a trend with y, comparing only within `cells`.

    Each cell's z-score between subjects, and one z-score from the differences within
    subjects, are summed with weights that grow as the root of their information.
    """
    keys = np.zeros(len(y)) if cells is None else cells
    parts = (np.flatnonzero(keys == key) for key in np.unique(keys))
    found = [
        _Cell.of(x[rows], y[rows], subjects[rows], weights[rows])
        for rows in parts
        if np.ptp(y[rows])
    ]
    if not found:
        return np.ones(x.shape[1])
    within = np.vstack([cell.within for cell in found])
    # Shuffling misses how subjects differ in their trends, and their observed spread
    # misses the rare values that did not occur. The larger variance counts.
    shuffled = np.sum([cell.within_variance for cell in found], axis=0)
    variance = np.maximum(shuffled, (within**2).sum(axis=0))
    z = [cell.between_z for cell in found] + [_z_score(within.sum(axis=0), variance)]
    information = [cell.between_weight for cell in found]
    information.append(sum(cell.within_weight for cell in found))
    combined = np.sqrt(information) @ np.array(z) / np.sqrt(sum(information))
    return 2 * scipy.stats.norm.sf(np.abs(combined))


def with_both_classes(y: Array, keys: Array | None) -> list[Array]:
    """Return the positions of each key's rows, if they hold both classes."""
    if keys is None:
        keys = np.zeros(len(y))
    parts = (np.flatnonzero(keys == key) for key in np.unique(keys))
    return [part for part in parts if np.ptp(y[part])]


def rank_test(
    x: Array, y: Array, studies: Array | None = None, differences: Array | None = None
) -> tuple[Array, Array]:
    """Return each column's own AUROC, and its Mann-Whitney p-value.

    Over studies, AUROCs are averaged, and z-scores are summed with van Elteren's
    weights. So is that of Wilcoxon's test, for more subjects' paired `differences`.
    """
    aurocs, p_values, weights = [], [], []
    for rows in with_both_classes(y, studies):
        positive, negative = x[rows[y[rows] == 1]], x[rows[y[rows] == 0]]
        with np.errstate(invalid="ignore", divide="ignore"):
            test = scipy.stats.mannwhitneyu(positive, negative, method="asymptotic")
        pairs = len(positive) * len(negative)
        aurocs.append(test.statistic / pairs)
        p_values.append(np.nan_to_num(test.pvalue, nan=1))
        weights.append(np.sqrt(pairs / (len(rows) + 1)))
    if differences is not None and len(differences):
        with warnings.catch_warnings(action="ignore"):  # a column may not differ at all
            test = scipy.stats.wilcoxon(differences, method="approx", correction=True)
        signed = (
            np.sign(differences) * scipy.stats.rankdata(np.abs(differences), axis=0)
        ).mean(0)
        aurocs.append(0.5 + signed / (len(differences) + 1))
        p_values.append(np.nan_to_num(test.pvalue, nan=1))
        weights.append(np.sqrt(len(differences) / 2))
    if not aurocs:
        return np.full(x.shape[1:], np.nan), np.ones(x.shape[1:])
    if len(aurocs) == 1:
        return aurocs[0], p_values[0]
    z = np.sign(np.array(aurocs) - 0.5) * scipy.stats.norm.isf(
        np.maximum(p_values, 1e-300) / 2
    )
    combined = np.array(weights) @ z / np.linalg.norm(weights)
    return np.mean(aurocs, axis=0), 2 * scipy.stats.norm.sf(np.abs(combined))


def subject_rank_test(
    x: Array, y: Array, subjects: Array, studies: Array | None, is_paired: bool = False
) -> tuple[Array, Array]:
    """Return `rank_test`'s results, with a subject counted once in each class.

    A subject with both classes is compared only with itself. If the design
    `is_paired`, the other subjects are left out of the test.
    """
    study = np.zeros(len(y)) if studies is None else studies
    weights = subject_weights(study, subjects, y)
    units = joint_codes(study, subjects)
    has_both = (np.bincount(units, y) * np.bincount(units, 1 - y) > 0)[units]
    is_alone = ~has_both & (not is_paired)
    if (weights == 1).all():
        order = np.argsort(units, kind="stable")
        positive, negative = (order[(has_both & (y == k))[order]] for k in (1, 0))
        # In single precision, values that differ by rounding error are ties.
        values = x.astype(np.float32).astype(float)
        differences = values[positive] - values[negative]
        alone = values[is_alone], y[is_alone], study[is_alone]
        return rank_test(x, y, studies)[0], rank_test(*alone, differences)[1]
    aurocs = []
    for rows in with_both_classes(y, studies):
        ranks = centred_ranks(x[rows], weights[rows])
        aurocs.append(0.5 + class_difference(ranks, y[rows], weights[rows]))
    cells = np.where(has_both, units, -1 - pd.factorize(study)[0])
    used = has_both | is_alone
    p_values = subject_p_values(*(a[used] for a in (x, y, units, cells, weights)))
    return np.mean(aurocs or [np.full(x.shape[1], np.nan)], axis=0), p_values


def class_difference(x: Array, y: Array, weights: Array) -> Array:
    """Return each column's weighted mean in the positives less that in the rest."""
    positive, negative = (np.average(x, 0, weights * (y == k)) for k in (1, 0))
    return positive - negative


def rank_correlation(
    x: Array, y: Array, cells: Array | None = None, groups: Array | None = None
) -> tuple[Array, Array]:
    """Return each column's Spearman correlation with y in `cells`, and its p-value.

    The samples of each of the `groups` share a weight of 1.
    """
    codes = np.zeros(len(y)) if cells is None else cells
    weights = np.ones(len(y)) if groups is None else subject_weights(codes, groups)
    both = np.column_stack([y, x])
    centred = np.zeros(both.shape)
    for rows in (codes == code for code in np.unique(codes)):
        centred[rows] = centred_ranks(both[rows], weights[rows])
    norms = np.sqrt(weights @ centred**2)
    with np.errstate(invalid="ignore", divide="ignore"):
        covariances = (weights * centred[:, 0]) @ centred[:, 1:]
        rho = (covariances / (norms[0] * norms[1:])).clip(-1, 1)
        freedom = len(y) - len(set(codes)) - 1
        statistic = rho * np.sqrt(np.divide(freedom, 1 - rho**2))
    if groups is not None and (weights < 1).any():
        return rho, subject_p_values(both[:, 1:], y, groups, cells, weights)
    return rho, np.nan_to_num(2 * scipy.stats.t.sf(np.abs(statistic), freedom), nan=1)


def category_test(values: Array, y: Array, studies: Array | None = None) -> float:
    """Return the p-value of Pearson's chi-squared, summed over studies."""
    statistic, freedom = 0.0, 0
    for rows in with_both_classes(y, studies):
        codes = np.unique(values[rows], return_inverse=True)[1]
        counts = [np.bincount(codes, y[rows] == label) for label in (0, 1)]
        test = scipy.stats.chi2_contingency(counts)
        statistic += test.statistic
        freedom += test.dof
    return float(scipy.stats.chi2.sf(statistic, freedom)) if freedom else 1.0


def shuffle_test(
    values: Array, y: Array, groups: Array | None, studies: Array | None
) -> float:
    """Return the p-value of a column under the shuffles of `--permutations`."""
    if values.dtype == float:
        columns = scipy.stats.rankdata(values)[:, None]
    else:
        columns = pd.get_dummies(values).to_numpy(float)
    labels = [shuffle_labels(y, groups, seed, studies) for seed in range(SHUFFLES)]
    means = np.array(
        [labelling @ columns / labelling.sum() for labelling in (y, *labels)]
    )
    spread = np.maximum(means.std(axis=0), 1e-9)
    distance = (((means - means.mean(axis=0)) / spread) ** 2).sum(axis=1)
    return float((distance >= distance[0] - 1e-9).mean())


def partial_f_test(
    target: Array, given: Array, basis: Array, least: float = 0
) -> float:
    """Test what a basis adds to `given` in a linear model of the target.

    The p-value is 1 unless it explains the `least` share of what `given` leaves.
    """
    small = np.column_stack([np.ones(len(target)), given])
    errors, ranks = [], []
    for design in (small, np.column_stack([small, basis])):
        slopes, _, rank, _ = np.linalg.lstsq(design, target, 1e-8)
        errors.append(((target - design @ slopes) ** 2).sum())
        ranks.append(rank)
    added, left = ranks[1] - ranks[0], len(target) - ranks[1]
    if (
        added < 1
        or left < 1
        or errors[0] < 1e-12
        or errors[1] > (1 - least) * errors[0]
    ):
        return 1.0
    ratio = (errors[0] - errors[1]) / added / max(errors[1] / left, 1e-300)
    return float(scipy.stats.f.sf(ratio, added, left))

"""95% intervals for pooled metrics, by a widened bootstrap over subjects.

Resampling held-out predictions treats the fitted models as fixed. But each pair of
samples meets twice in cross-validation, each serving once to train the model that
scores the other. With no signal, that doubles the variance of a linear method's score.
The intervals are therefore √2 times as wide as the bootstrap's.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri, stdtrit

from omicsgp.stats.association import with_both_classes
from omicsgp.stats.metrics import METRICS, concordance, weighted_metrics
from omicsgp.stats.splits import smaller_class
from omicsgp.utils.arrays import Array

REPLICATES = 1000
TRAINING_ALLOWANCE = np.sqrt(2)
# Subjects in a class; with fewer, chance alone too often separates the classes.
FEWEST = 5
BLOCK_CELLS = 1_000_000
RANGES = {"mcc": (-1, 1), "nll": (0, np.inf)}


# Of some rows and of weights (weightings, rows): an array (statistics, weightings).
Statistic = Callable[[Array, Array], Array]

Z = float(-ndtri(0.025))


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def in_row(cls, row: pd.Series, name: str) -> "Estimate":
        """Read an estimate from `columns`, or from a summary's pooled value."""
        value = row[name] if name in row else row[f"{name}_pooled"]
        return cls(value, row[f"{name}_low"], row[f"{name}_high"])

    def __str__(self) -> str:
        return self.shown("95% interval ")

    def shown(self, before_ends: str = "") -> str:
        """Format the estimate, as in 0.85 (0.74 to 0.93).

        An end near 0 gets a third digit, which shows on which side of 0 it lies.
        """

        def text(number: float, is_end: bool = True) -> str:
            digits = 3 if is_end and 0.0005 <= abs(number) < 0.005 else 2
            return f"{round(number, digits) + 0:.{digits}f}"  # -0.0 + 0 is 0.0

        ends = f"{text(self.low)} to {text(self.high)}"
        return f"{text(self.value, False)} ({before_ends}{ends})"

    def in_per_cent(self) -> str:
        """Format a share, as in 85% (74% to 93%)."""
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"

    def is_above(self, null: float, tests: int = 1) -> bool:
        """Tell whether the interval lies above `null`.

        For one of several tests, the interval is stretched by Bonferroni's rule.
        """
        stretch = -ndtri(0.025 / tests) / Z
        return bool(self.value - stretch * (self.value - self.low) > null)

    def clipped(self, low: float = 0, high: float = 1) -> "Estimate":
        return Estimate(*np.clip(self, low, high).tolist())

    def as_share_of(self, count: float) -> "Estimate":
        """Widen the interval to hold Wilson's, for a share of this many."""
        if not count or np.isnan(self.value):
            return self
        _, low, high = wilson(self.value, count)
        return self._including(low, high)

    def with_width(self, count: float) -> "Estimate":
        """Widen the interval of a score from 0 to 1 that is no plain share.

        Resamples of a nearly perfect score hardly differ. So the interval starts no
        higher than Wilson's for `count` successes in as many trials, and likewise at 0.
        """
        if not count or np.isnan(self.value):
            return self
        return self._including(wilson(1, count).low, wilson(0, count).high)

    def _including(self, low: float, high: float) -> "Estimate":
        return Estimate(
            self.value, float(np.fmin(self.low, low)), float(np.fmax(self.high, high))
        )

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def wilson(share: float, count: float) -> Estimate:
    """Return Wilson's interval for a share of `count` trials."""
    z2 = ndtri(0.025) ** 2
    centre = (count * share + z2 / 2) / (count + z2)
    half = np.sqrt(z2 * (count * share * (1 - share) + z2 / 4)) / (count + z2)
    return Estimate(share, centre - half, centre + half).clipped()


def averaged(
    score: Callable[[Array, Array, Any], Array], repeats: Iterable[Any]
) -> Statistic:
    """Return the statistic that averages `score(rows, weights, repeat)`."""

    def statistic(rows: Array, weights: Array) -> Array:
        return np.mean([score(rows, weights, repeat) for repeat in repeats], axis=0)

    return statistic


@lru_cache(maxsize=32)
def _resampling_counts(subjects: int, seed: int) -> Array:
    """Return how often each replicate draws each subject, for all of a run's rows."""
    rng, chances = np.random.default_rng(seed), np.full(subjects, 1 / subjects)
    draws = (rng.multinomial(subjects, chances) for _ in range(REPLICATES))
    return np.array([counts.astype(np.uint8) for counts in draws])


@dataclass(frozen=True)
class Bootstrap:
    """A bootstrap that draws each subject with all its samples and their repeats.

    Each study with both classes is resampled and scored by itself, and the scores are
    averaged. With `pairs`, the measure compares only the samples of one pair.
    """

    y: Array
    groups: Array
    seed: int
    allowance: float = TRAINING_ALLOWANCE
    studies: Array | None = None
    pairs: Array | None = None
    weights: Array | None = None  # of each sample, in the measure

    @cached_property
    def parts(self) -> list[Array]:
        """The rows of each study that can be scored."""
        if self.studies is None and self.pairs is None:
            return [np.arange(len(self.y))]  # one class still has some metrics
        studies = with_both_classes(self.y, self.studies)
        scored = [rows for rows in studies if self.cells(rows)]
        if self.weights is None:
            return scored
        # An adjustment gives no weight to a study that did not record its column.
        counts = self.weights > 0
        return [r for r in scored if self.cells(r[counts[r]])] or scored

    @property
    def scored(self) -> Array:
        """The rows of all the studies that can be scored."""
        return np.sort(np.concatenate(self.parts))

    def pooled(self) -> "Bootstrap":
        """Return the bootstrap of the `scored` rows, taken as one cohort."""
        return replace(self.among(self.scored), studies=None, pairs=None)

    def among(self, rows: Array) -> "Bootstrap":
        """Return the bootstrap of only these rows."""
        by_sample: dict[str, Any] = {
            found.name: getattr(self, found.name)[rows]
            for found in fields(self)
            if isinstance(getattr(self, found.name), np.ndarray)
        }
        return replace(self, **by_sample)

    def concordance(self, rows: Array, scores: Array, weights: Array) -> Array:
        """Return the share of these rows' pairs in order, for each weighting."""
        cells = None if self.pairs is None else self.pairs[rows]
        return concordance(self.y[rows], scores, weights, cells)

    def cells(self, rows: Array) -> list[Array]:
        """Split these rows into the sets within which pairs are compared."""
        pairs = None if self.pairs is None else self.pairs[rows]
        return [rows[cell] for cell in with_both_classes(self.y[rows], pairs)]

    @cached_property
    def subjects(self) -> int:
        """The number of subjects in the smaller class, summed over studies or pairs."""
        cells = (cell for rows in self.parts for cell in self.cells(rows))
        return sum(smaller_class(self.y[cell], self.groups[cell]) for cell in cells)

    @cached_property
    def disjoint_pairs(self) -> int:
        """The number of pairs that differ in y, without reusing a sample."""
        total = 0
        for cell in (cell for rows in self.parts for cell in self.cells(rows)):
            commonest = np.unique(self.y[cell], return_counts=True)[1].max()
            total += min(len(cell) // 2, len(cell) - int(commonest))
        return total

    def _replicates(self, statistic: Statistic, part: int) -> Array:
        rows = self.parts[part]
        codes = np.unique(self.groups[rows], return_inverse=True)[1]
        drawn = _resampling_counts(int(codes.max()) + 1, self.seed + part)
        block = max(BLOCK_CELLS // len(rows), 1)
        weights = (drawn[i : i + block, codes] for i in range(0, REPLICATES, block))
        return np.hstack([statistic(rows, counts.astype(float)) for counts in weights])

    def by_study(self, statistic: Statistic) -> Array:
        """Return each study's own values, as (studies, statistics)."""
        found = [statistic(rows, np.ones((1, len(rows)))) for rows in self.parts]
        return np.array(found)[:, :, 0]

    def estimates(self, statistic: Statistic) -> list[Estimate]:
        by_study = [self._replicates(statistic, i) for i in range(len(self.parts))]
        # A metric that one class cannot define stays NaN.
        with warnings.catch_warnings(action="ignore"):
            replicates = np.nanmean(by_study, axis=0)
            low, middle, high = np.nanpercentile(replicates, [2.5, 50, 97.5], axis=1)
        # With few subjects in a class the bootstrap is too narrow for a second reason,
        # which Student's t allows for.
        few = max(self.subjects or len(set(self.groups)), 2)
        width = self.allowance * np.sqrt(few / (few - 1)) * stdtrit(few - 1, 0.975)
        width /= ndtri(0.975)
        values = self.by_study(statistic)
        value = values.mean(axis=0)
        below, above = width * (middle - low), width * (high - middle)
        if (studies := len(values)) > 1:  # resampling subjects misses how studies vary
            error = values.std(axis=0, ddof=1) / np.sqrt(studies)
            between = stdtrit(studies - 1, 0.975) * error
            below, above = np.fmax(below, between), np.fmax(above, between)
        ends = np.column_stack([value, value - below, value + above])
        return [Estimate(*row) for row in ends.tolist()]

    def subjects_with(self, y: int) -> int:
        return round(self.subjects_among([self.y == y]))

    def subjects_among(self, repeats: Iterable[Array]) -> float:
        """Count the scored subjects that a mask selects, as a mean over its repeats."""
        rows = self.scored
        return float(np.mean([len(set(self.groups[rows[m[rows]]])) for m in repeats]))

    def metrics(self, repeats: Sequence[Sequence[Array]]) -> dict[str, Estimate]:
        """Estimate each metric, averaged over `repeats` of (probability, predicted)."""

        def of_one_repeat(
            rows: Array, weights: Array, repeat: Sequence[Array]
        ) -> Array:
            probability, predicted = (column[rows] for column in repeat)
            found = weighted_metrics(self.y[rows], probability, predicted, weights)
            return np.array([found[name] for name in METRICS])

        estimates = self.estimates(averaged(of_one_repeat, repeats))
        found = {
            name: estimate.clipped(*RANGES.get(name, (0, 1)))
            for name, estimate in zip(METRICS, estimates, strict=True)
        }
        positives, negatives = self.subjects_with(1), self.subjects_with(0)
        of_both = 2 * min(positives, negatives)
        shares = {
            "recall": positives,
            "specificity": negatives,
            "precision": self.subjects_among([called == 1 for _, called in repeats]),
            "accuracy": self.subjects_among([np.ones(len(self.y), bool)]),
            "balanced_accuracy": of_both,
        }
        others = {"f1": positives, "auprc": positives, "auroc": of_both}
        return (
            found
            | {name: found[name].as_share_of(n) for name, n in shares.items()}
            | {name: found[name].with_width(n) for name, n in others.items()}
        )

    def brier(self, repeats: Sequence[Array]) -> float:
        errors = np.mean([(p - self.y) ** 2 for p in repeats], axis=0)
        return float(np.mean([errors[rows].mean() for rows in self.parts]))


class Pooled(NamedTuple):
    estimate: Estimate
    i_squared: float  # the share of the variation that is beyond chance
    p_value: float  # of Cochran's Q


def auroc_variance(auroc: Array, positives: Array, negatives: Array) -> Array:
    """Return Hanley and McNeil's variance of an AUROC.

    A perfect score counts as half a pair short of perfect.
    """
    least = 0.5 / (positives * negatives)
    a = np.clip(auroc, least, 1 - least)
    of_positives = (positives - 1) * (a / (2 - a) - a**2)
    of_negatives = (negatives - 1) * (2 * a**2 / (1 + a) - a**2)
    return (a * (1 - a) + of_positives + of_negatives) / (positives * negatives)


def random_effects(effects: Array, variances: Array) -> Pooled:
    """Pool effects by DerSimonian and Laird's method.

    One study has no heterogeneity.
    """
    weights, freedom = 1 / variances, len(effects) - 1
    q = weights @ (effects - np.average(effects, weights=weights)) ** 2
    i_squared = p_value = np.nan
    if freedom:
        excess = max(q - freedom, 0)
        between = excess / (weights.sum() - weights @ weights / weights.sum())
        weights = 1 / (variances + between)
        i_squared, p_value = excess / max(q, freedom), chdtrc(freedom, q)
    mean, half = np.average(effects, weights=weights), Z / np.sqrt(weights.sum())
    return Pooled(Estimate(mean, mean - half, mean + half), i_squared, p_value)

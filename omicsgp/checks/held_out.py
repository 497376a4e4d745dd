"""Held-out scores, and whether their signal remains after an adjustment."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from omicsgp.data.columns import MOST_CODES
from omicsgp.data.dataset import Dataset
from omicsgp.outcomes.measure import Measure
from omicsgp.stats.adjustment import (
    KEPT_LEAD,
    Balance,
    category_basis,
    normal_scores,
    number_basis,
    stretch_bases,
)
from omicsgp.stats.association import joint_codes, partial_f_test
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.stats.splits import as_classes
from omicsgp.utils.arrays import Array

LITTLE = 0.02  # of the measure


class Signal(StrEnum):
    """The fate of the signal, the gravest first. Files store these values."""

    INSEPARABLE = "inseparable"
    LOST = "falls"
    REMAINS = "stands"


class Evidence(NamedTuple):
    """A score, and under --adjust its gain over the covariates alone."""

    estimate: Estimate
    gain: Estimate | None = None

    def _values(self, after: "Evidence") -> list[tuple[float, float]]:
        pairs = zip(self, after, strict=True)
        return [(old.value, new.value) for old, new in pairs if old and new]

    def falls_to(self, after: "Evidence") -> bool:
        """Tell whether the score or the gain is lower `after` by more than a little."""
        return not all(new >= old - LITTLE for old, new in self._values(after))

    def is_mostly_in(self, after: "Evidence", measure: Measure) -> bool:
        """Tell whether most of the lead over guessing, and of the gain, is left."""
        pairs = zip(self._values(after), (measure.guessing, 0), strict=False)
        return all(new - at >= KEPT_LEAD * (old - at) > 0 for (old, new), at in pairs)


class Trial(NamedTuple):
    """The signal left after a remedy. An inseparable column may leave no evidence."""

    signal: Signal
    evidence: Evidence | None = None
    pairs: float = np.nan
    counts: bool = True  # whether the checked score must allow for it

    @property
    def gravity(self) -> tuple[bool, int, float]:
        """A key that sorts the gravest trial first."""
        value = self.evidence.estimate.value if self.evidence else 0
        return not self.counts, list(Signal).index(self.signal), value


@dataclass(frozen=True)
class HeldOut:
    """Each repeat's predictions, and under --adjust those of the covariates alone."""

    dataset: Dataset
    bootstrap: Bootstrap
    repeats: Sequence[Array]
    baseline: Sequence[Array] = ()

    @cached_property
    def evidence(self) -> Evidence:
        measure, bootstrap = self.dataset.measure, self.bootstrap
        estimate = measure.estimate(bootstrap, self.repeats)
        if not len(self.baseline):
            return Evidence(estimate)
        baseline = self.baseline
        if measure.value(bootstrap, baseline) < measure.guessing:  # it would flatter
            baseline = [np.zeros(len(self.dataset.y))]
        return Evidence(estimate, measure.gain(bootstrap, self.repeats, baseline))

    def adjusted(self, balance: Balance) -> "HeldOut":
        def residuals(repeats: Sequence[Array]) -> list[Array]:
            return [
                balance.residuals(self.dataset.outcome.linear(scores))
                for scores in repeats
            ]

        return HeldOut(
            self.dataset,
            balance.weighted(self.bootstrap),
            residuals(self.repeats),
            residuals(self.baseline),
        )

    @cached_property
    def _means(self) -> csr_array:
        """The matrix that averages the samples of each subject in each class."""
        units = joint_codes(self.dataset.subjects, as_classes(self.dataset.y))
        shares = 1 / np.bincount(units)[units]
        return csr_array((shares, (units, np.arange(len(units)))))

    @cached_property
    def _outcome_basis(self) -> Array:
        """A basis of the outcome in all its detail, and of the studies or pairs.

        A file may be sorted by several labels that count as one class here.
        """
        dataset = self.dataset
        y, everyone = dataset.outcome.whole_y, np.arange(len(dataset.y))
        bases, categories = [], [dataset.cells]
        if len(np.unique(y)) > MOST_CODES:
            bases = [number_basis(y), *stretch_bases(y, dataset.subjects)]
        else:
            categories.append(y)
            if dataset.metadata is not None and dataset.label in dataset.metadata:
                categories.append(dataset.metadata[dataset.label].to_numpy())
        bases += [category_basis(x, everyone) for x in categories if x is not None]
        return np.hstack(bases)

    def p_within_classes(
        self, basis: Array, beyond: Sequence[Array] = (), least: float = 0
    ) -> float:
        """Test whether the scores' ranks follow a basis, given the outcome and more."""
        ranks = normal_scores(np.mean(self.repeats, axis=0))
        given = np.hstack([self._outcome_basis, *beyond])
        return partial_f_test(
            self._means @ ranks, self._means @ given, self._means @ basis, least
        )

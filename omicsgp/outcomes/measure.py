"""The headline score of held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omicsgp.stats.intervals import Bootstrap, Estimate, Statistic, averaged
from omicsgp.utils.arrays import Array


@dataclass(frozen=True)
class Measure:
    """Concordance: the weighted share of pairs that the scores put in the right order.

    A bootstrap says which pairs count. `repeats` are each repeat's scores.

    Parameters
    ----------
    name : str
        Its name in the columns of tables, such as "auroc".
    title : str
        Its name in a sentence, such as "AUROC".
    guessing : float
        The value that scores without signal have.
    headline : str
        Its name in a summary that also holds a plainer measure under `name`.
    """

    name: str
    title: str
    guessing: float = 0.5
    headline: str = ""

    def within_pairs(self) -> "Measure":
        """Return the measure that compares only the samples of one pair."""
        return replace(self, title=f"{self.title} within pairs", headline="paired")

    @property
    def heading(self) -> str:
        """The title, capitalised to start a sentence or a label."""
        return self.title[0].upper() + self.title[1:]

    @property
    def in_summary(self) -> str:
        """The column of a summary that holds the value."""
        return f"{self.headline or self.name}_pooled"

    def _statistic(self, bootstrap: Bootstrap, repeats: Sequence[Array]) -> Statistic:
        def of_one_repeat(rows: Array, weights: Array, scores: Array) -> Array:
            if bootstrap.weights is not None:
                weights = weights * bootstrap.weights[rows]
            return bootstrap.concordance(rows, scores[rows], weights)[None]

        return averaged(of_one_repeat, repeats)

    def value(self, bootstrap: Bootstrap, repeats: Sequence[Array]) -> float:
        """Return the score without an interval; NaN if there is nothing to score."""
        if not len(repeats) or not bootstrap.parts:
            return np.nan
        statistic = self._statistic(bootstrap, repeats)
        return float(bootstrap.by_study(statistic).mean())

    def estimate(self, bootstrap: Bootstrap, repeats: Sequence[Array]) -> Estimate:
        """Return the score with its 95% interval."""
        (estimate,) = bootstrap.estimates(self._statistic(bootstrap, repeats))
        # Near 1, it varies as a share of the pairs, or of twice the smaller class.
        count = bootstrap.subjects * (2 if bootstrap.pairs is None else 1)
        if bootstrap.weights is not None:
            count = min(count, 2 * bootstrap.weights.sum())
        estimate = estimate.clipped().with_width(count)
        if bootstrap.pairs is None:
            return estimate
        return estimate.as_share_of(bootstrap.disjoint_pairs)

    def gain(
        self, bootstrap: Bootstrap, repeats: Sequence[Array], baseline: Sequence[Array]
    ) -> Estimate:
        """Return the score less the baseline's, on the same draws of subjects."""
        first = self._statistic(bootstrap, repeats)
        second = self._statistic(bootstrap, baseline)
        gap = bootstrap.estimates(lambda *drawn: first(*drawn) - second(*drawn))
        return gap[0].clipped(-1, 1)

    def lead_over_fixed(
        self, bootstrap: Bootstrap, repeats: Sequence[Array], fixed: Sequence[Array]
    ) -> Estimate:
        """Return the score less that of `fixed` scores, which no training has varied.

        The bootstrap's allowance for training widens only the first score's part.
        """
        plain = replace(bootstrap, allowance=1)
        first, second = (self._statistic(plain, x) for x in (repeats, fixed))

        def own_and_lead(rows: Array, weights: Array) -> Array:
            own = first(rows, weights)
            return np.vstack([own, own - second(rows, weights)])

        own, lead = plain.estimates(own_and_lead)
        of_training = (bootstrap.allowance**2 - 1) * ((own.high - own.low) / 2) ** 2
        below, above = (
            min(np.sqrt(half**2 + of_training), bootstrap.allowance * half)
            for half in (lead.value - lead.low, lead.high - lead.value)
        )
        return Estimate(lead.value, lead.value - below, lead.value + above).clipped(
            -1, 1
        )

    def columns(
        self, bootstrap: Bootstrap, repeats: Sequence[Array]
    ) -> dict[str, float]:
        """Return the estimate, as a row of a table holds it."""
        return self.estimate(bootstrap, repeats).columns(self.name)

    def in_row(self, row: pd.Series) -> Estimate:
        """Read the estimate from a `row` of a table."""
        is_summary = self.headline and self.in_summary in row
        return Estimate.in_row(row, self.headline if is_summary else self.name)

    def shows_signal(
        self, estimate: Estimate, gain: Estimate | None = None, tests: int = 1
    ) -> bool:
        """Tell whether the estimate beats guessing, and any gain is above 0.

        The intervals are widened for this number of `tests`.
        """
        adds = gain is None or gain.is_above(0, tests)
        return adds and estimate.is_above(self.guessing, tests)


AUROC = Measure("auroc", "AUROC")


CONCORDANCE = Measure("concordance", "concordance")

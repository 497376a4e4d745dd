"""The headline score of held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsgp.helpers.arrays import Array
from omicsgp.stats.intervals import Bootstrap, Estimate, Statistic, averaged
from omicsgp.stats.metrics import auroc, weighted_auroc


@dataclass(frozen=True)
class Measure:
    """Concordance: the weighted share of pairs that the scores put in the right order.

    A bootstrap says which pairs count. `repeats` are each repeat's scores.
    """

    name: str  # in the names of columns
    title: str
    guessing: float = 0.5

    def _statistic(self, bootstrap: Bootstrap, repeats: Sequence[Array]) -> Statistic:
        def of_one_repeat(rows: Array, weights: Array, scores: Array) -> Array:
            return weighted_auroc(bootstrap.y[rows], scores[rows], weights)

        within_cell = averaged(of_one_repeat, repeats)

        def statistic(rows: Array, weights: Array) -> Array:
            in_order, pairs = np.zeros((2, len(weights)))
            for cell in bootstrap.cells(rows):
                y = bootstrap.y[cell]
                cell_weights = weights[:, np.searchsorted(rows, cell)]
                count = (cell_weights @ y) * (cell_weights @ (1 - y))
                in_order += count * np.nan_to_num(within_cell(cell, cell_weights))
                pairs += count
            return (in_order / np.where(pairs > 0, pairs, np.nan))[None]

        return statistic

    def value(
        self, y: Array, repeats: Sequence[Array], parts: Sequence[Array]
    ) -> float:
        """The mean over repeats and over these sets of rows; NaN if there are none."""
        values = [auroc(y[rows], scores[rows]) for scores in repeats for rows in parts]
        return float(np.mean(values or np.nan))

    def estimate(self, bootstrap: Bootstrap, repeats: Sequence[Array]) -> Estimate:
        return bootstrap.estimates(self._statistic(bootstrap, repeats))[0].clipped()

    def gain(
        self, bootstrap: Bootstrap, repeats: Sequence[Array], baseline: Sequence[Array]
    ) -> Estimate:
        """One score less the baseline's, on the same draws of subjects."""
        first = self._statistic(bootstrap, repeats)
        second = self._statistic(bootstrap, baseline)
        gap = bootstrap.estimates(lambda *drawn: first(*drawn) - second(*drawn))
        return gap[0].clipped(-1, 1)

    def columns(
        self, bootstrap: Bootstrap, repeats: Sequence[Array]
    ) -> dict[str, float]:
        """The estimate, as a row of a table holds it."""
        return self.estimate(bootstrap, repeats).columns(self.name)

    def in_row(self, row: pd.Series) -> Estimate:
        return Estimate.in_row(row, self.name)

    def shows_signal(
        self, estimate: Estimate, gain: Estimate | None = None, tests: int = 1
    ) -> bool:
        """Whether it beats guessing and any gain is above 0, as one of these tests."""
        adds = gain is None or gain.is_above(0, tests)
        return adds and estimate.is_above(self.guessing, tests)


AUROC = Measure("auroc", "AUROC")

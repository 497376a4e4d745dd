"""From raw views to the stack's blocks, fitted on training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omicsgp.features.design import Block
from omicsgp.features.networks import Walk
from omicsgp.features.preprocessing import ViewScaler
from omicsgp.features.ranking import Clades, NetworkColumns, NormalScores, stack_blocks
from omicsgp.features.view import View
from omicsgp.helpers.arrays import Array, has_values, spread


@dataclass(frozen=True)
class RankedViews:
    """A sample that lacks a view has scores and clades of 0 there, and no ranks."""

    names: tuple[str, ...]
    scalers: tuple[ViewScaler, ...]  # they only select columns and fill their gaps
    scores: tuple[NormalScores, ...]
    clades: tuple[Clades, ...]
    network: NetworkColumns | None

    @classmethod
    def fit(
        cls, views: Sequence[View], scalers: Sequence[ViewScaler], walk: Walk | None
    ) -> "tuple[RankedViews, tuple[Block, ...]]":
        """With the blocks of these rows themselves."""
        measured = [view.is_measured for view in views]
        present = [
            view if has.all() else view.take(has)
            for view, has in zip(views, measured, strict=True)
        ]
        fitted = [
            NormalScores.fit(scaler.select(view.values))
            for view, scaler in zip(present, scalers, strict=True)
        ]
        scorers = tuple(scorer for scorer, _, _ in fitted)
        ranked = [
            (scores, ranks)
            if has.all()
            else (spread(scores, has, 0), spread(ranks, has))
            for (_, scores, ranks), has in zip(fitted, measured, strict=True)
        ]
        clades = tuple(
            Clades.fit(i, view.values, view.lineages, scalers[i].kept)
            for i, view in enumerate(present)
            if view.kind == "taxa" and view.lineages
        )
        network = None
        if walk is not None:
            scores = np.hstack([scores for scores, _ in ranked])
            network = NetworkColumns.fit(walk, True, scores)
        names = tuple(view.name for view in views)
        self = cls(names, tuple(scalers), scorers, clades, network)
        values = [view.values for view in views]
        return self, self._blocks(values, ranked)

    def apply(self, views: Sequence[Array]) -> tuple[Block, ...]:
        steps = zip(self.scores, self.scalers, views, strict=True)
        ranked = [scores.apply(scaler.select(x)) for scores, scaler, x in steps]
        for (scores, ranks), x in zip(ranked, views, strict=True):
            is_lacking = ~has_values(x)
            scores[is_lacking], ranks[is_lacking] = 0, np.nan
        return self._blocks(views, ranked)

    def _blocks(
        self, views: Sequence[Array], ranked: Sequence[Sequence[Array]]
    ) -> tuple[Block, ...]:
        sets = [
            np.nan_to_num(clades.apply(views[clades.view])) for clades in self.clades
        ]
        if self.network is not None:
            sets.append(self.network.apply(np.hstack([scores for scores, _ in ranked])))
        return stack_blocks(self.names, ranked, sets)

    def set_names(self) -> list[tuple[str, str, str]]:
        """The name, view and kind of each column that is no single feature."""
        found = [
            (name, self.names[clades.view], "clade")
            for clades in self.clades
            for name in clades.names
        ]
        if self.network is not None:
            kind = "set" if self.network.walk.of_sets else "neighbourhood"
            found += [(name, "network", kind) for name in self.network.walk.names]
        return found

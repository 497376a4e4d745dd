"""The columns that the stack reads: ranks, normal scores, clades and known sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from omicsgp.features.design import RANKS, SCORES, SETS, Block
from omicsgp.features.networks import Walk, clades_of, membership
from omicsgp.features.preprocessing import Log, Rank
from omicsgp.helpers.arrays import Array, Standardizer, varies


@dataclass(frozen=True)
class NormalScores:
    rank: Rank
    standardizer: Standardizer

    @classmethod
    def fit(cls, x: Array) -> "tuple[NormalScores, Array, Array]":
        """With these rows' own scores and ranks."""
        rank = Rank.fit(x)
        ranks = rank.apply(x)
        scores = _normal_scores(ranks, len(x))
        standardizer = Standardizer.fit(scores)
        return cls(rank, standardizer), standardizer.apply(scores), ranks

    def apply(self, x: Array) -> tuple[Array, Array]:
        """The standardised normal scores, and the ranks from 0 to 1."""
        ranks = self.rank.apply(x)
        scores = _normal_scores(ranks, self.rank.ordered.shape[1])
        return self.standardizer.apply(scores), ranks


def _normal_scores(ranks: Array, n: int) -> Array:
    """Φ⁻¹((n·u + ½)/(n + 1)). A mid-rank u has only 2n + 1 values."""
    table = ndtri((np.arange(2 * n + 1) / 2 + 0.5) / (n + 1))
    return table[np.rint(2 * n * ranks).astype(np.int32)]


@dataclass(frozen=True)
class Clades:
    """The standardised log of each clade's abundance, with rare members counted."""

    view: int
    names: tuple[str, ...]
    members: csr_array  # the view's features × clades
    log: Log
    standardizer: Standardizer

    @classmethod
    def fit(cls, view: int, x: Array, lineages: Sequence[str], kept: Array) -> "Clades":
        """`kept` are the columns that set the offset of the view's own log."""
        present = np.flatnonzero(x.any(axis=0)).tolist()
        found = clades_of((j, lineages[j]) for j in present)
        names, members = membership(found, x.shape[1])
        sums = x @ members
        varying = np.flatnonzero(varies(sums))
        log = Log(Log.fit(x.take(kept, axis=1), "taxa").offset[:1])
        standardizer = Standardizer.fit(log.apply(sums[:, varying]))
        names = tuple(names[k] for k in varying)
        return cls(view, names, members[:, varying], log, standardizer)

    def apply(self, x: Array) -> Array:
        return self.standardizer.apply(self.log.apply(x @ self.members))


@dataclass(frozen=True)
class NetworkColumns:
    """Standardised columns that a known network makes of all the views."""

    walk: Walk
    summarises: bool  # whether a set gives one column, or each of its nodes one
    standardizer: Standardizer

    @classmethod
    def fit(cls, walk: Walk, summarises: bool, x: Array) -> "NetworkColumns":
        made = walk.summaries(x) if summarises else walk.diffused(x)
        return cls(walk, summarises, Standardizer.fit(made))

    def apply(self, x: Array) -> Array:
        made = self.walk.summaries(x) if self.summarises else self.walk.diffused(x)
        return self.standardizer.apply(made)


def stack_blocks(
    names: Sequence[str],
    ranked: Sequence[Sequence[Array]],
    sets: Sequence[Array] = (),
) -> tuple[Block, ...]:
    """In the order that the stack reads. `ranked` has each view's scores and ranks."""
    views = list(zip(names, ranked, strict=True))
    return (
        *(Block(name, SCORES, scores) for name, (scores, _) in views),
        *(Block("sets", SETS, values) for values in sets),
        *(Block(name, RANKS, ranks) for name, (_, ranks) in views),
    )

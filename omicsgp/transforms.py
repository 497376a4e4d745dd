"""Transforms of one view, fitted on its training values. Each can be inverted, to give synthetic rows a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax

from omicsgp.arrays import Array
from omicsgp.errors import InputError


class Transform(Protocol):
    def apply(self, x: Array) -> Array: ...

    def invert(self, z: Array) -> Array: ...


@dataclass(frozen=True)
class Identity:
    def apply(self, x: Array) -> Array:
        return x

    def invert(self, z: Array) -> Array:
        return z


@dataclass(frozen=True)
class Log:
    offset: Array

    @classmethod
    def fit(cls, x: Array, kind: str) -> "Log":
        """Half the smallest positive value: one for all taxa, which share a scale, and one per other feature."""
        smallest = x.min(axis=0, where=x > 0, initial=np.inf)
        return cls((np.full_like(smallest, smallest.min()) if kind == "taxa" else smallest) / 2)

    def apply(self, x: Array) -> Array:
        shifted = np.maximum(x, 0)
        shifted += self.offset
        return np.log(shifted, out=shifted)

    def invert(self, z: Array) -> Array:
        return np.exp(z) - self.offset


@dataclass(frozen=True)
class CenteredLogRatio:
    log: Log
    # The transform forgets a row's total. Inverting takes the lowest value as a zero where every training row had
    # one, and otherwise assumes their mean total.
    total: float | None

    @classmethod
    def fit(cls, x: Array, kind: str) -> "CenteredLogRatio":
        if x.shape[1] < 2:
            raise InputError("--transform clr needs two features that vary and pass --min-prevalence")
        log = Log.fit(x, kind)
        return cls(log, None if (x == 0).any(axis=1).all() else float(x.sum(axis=1).mean() + log.offset.sum()))

    def apply(self, x: Array) -> Array:
        logs = self.log.apply(x)
        return logs - logs.mean(axis=1, keepdims=True)

    def invert(self, z: Array) -> Array:
        if self.total is None:
            return self.log.invert(z - (z - np.log(self.log.offset)).min(axis=1, keepdims=True))
        return self.total * softmax(z, axis=1) - self.log.offset


@dataclass(frozen=True)
class Rank:
    """The mid-rank among the training values, from 0 to 1."""

    ordered: Array  # (features, training rows), each row sorted

    def apply(self, x: Array) -> Array:
        # Values that differ only by rounding, as counts and percentages of one table do, are ties.
        ranks, slack = np.empty(x.shape), 1e-9 * np.abs(x)
        for j, known in enumerate(self.ordered):
            ranks[:, j] = known.searchsorted(x[:, j] - slack[:, j]) + known.searchsorted(x[:, j] + slack[:, j], "right")
        return ranks / (2 * self.ordered.shape[1])

    def invert(self, z: Array) -> Array:
        ranks = self.apply(self.ordered.T)
        return np.column_stack([np.interp(z[:, j], ranks[:, j], known) for j, known in enumerate(self.ordered)])


def _unless_signed(fit: Callable[[Array, str], Transform]) -> Callable[[Array, str], Transform]:
    """A view with negative values has been transformed already."""
    return lambda x, kind: Identity() if (x < 0).any() else fit(x, kind)


TRANSFORMS: dict[str, Callable[[Array, str], Transform]] = {
    "none": lambda x, kind: Identity(),
    "log": _unless_signed(Log.fit),
    "clr": _unless_signed(CenteredLogRatio.fit),
    "rank": lambda x, kind: Rank(np.ascontiguousarray(np.sort(x, axis=0).T)),
}

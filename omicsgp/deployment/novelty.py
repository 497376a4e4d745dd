"""Whether a sample is unlike every training sample."""

from dataclasses import dataclass

import numpy as np

from omicsgp.arrays import Array
from omicsgp.gp.kernels import squared_distances

QUANTILE = 0.99
CHUNK = 256


@dataclass(frozen=True)
class Novelty:
    """Distances are between preprocessed rows, with every view weighing the same."""

    rows: Array
    widths: tuple[int, ...]
    limit: float  # nearly all training samples have another subject's sample closer than this

    @classmethod
    def fit(cls, rows: Array, widths: tuple[int, ...], groups: Array | None) -> "Novelty":
        own = np.arange(len(rows)) if groups is None else groups
        return cls(rows, widths, float(np.quantile(cls(rows, widths, 0).nearest(rows, own), QUANTILE)))

    def nearest(self, x: Array, groups: Array | None = None) -> Array:
        """The squared distance to the closest training row. With `groups`, x is those rows themselves."""
        scale = np.repeat(np.sqrt(self.widths), self.widths)
        known, found = self.rows / scale, []
        for start in range(0, len(x), CHUNK):
            d2 = squared_distances(known, x[start : start + CHUNK] / scale)
            if groups is not None:
                d2[groups[:, None] == groups[start : start + CHUNK]] = np.inf
            found.append(d2.min(axis=0))
        return np.concatenate(found)

"""A row's signed LIONESS edge weights as its features. Diffusion over a dense graph would average them away."""

from dataclasses import dataclass

import numpy as np

from omicsgp.arrays import Array
from omicsgp.graphs.lioness import Lioness

MAX_NODES = 150


@dataclass(frozen=True)
class Edges:
    lioness: Lioness

    def adjacency(self, values: Array, abundance: Array, training: bool) -> Array:
        return self.lioness.weights(values, training)

    def embed(self, values: Array, abundance: Array, training: bool, steps: int) -> Array:
        upper = np.triu_indices(values.shape[1], 1)
        embedding = np.empty((len(values), len(upper[0])))
        for edges, row in zip(embedding, values, strict=True):
            edges[:] = self.lioness.weights(row, training)[upper]
        return embedding

    def describe(self, abundance: Array) -> dict[str, float | str]:
        return {}

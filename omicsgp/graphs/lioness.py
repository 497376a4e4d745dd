"""LIONESS networks (Kuijjer et al. 2019) by rank-one updates of the training correlations."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import blas

from omicsgp.arrays import Array, varies
from omicsgp.graphs.diffusion import diffuse

CONSTANT = 1e-12  # a feature is constant once this share of its scatter is all that remains
BATCH_CELLS = 400_000  # edge weights held at once


@dataclass(frozen=True)
class Lioness:
    """The training rows' correlations. Removing or adding one row changes them by a rank-one term."""

    rows: int
    mean: Array
    norm: Array  # root of each feature's scatter; 1 for a constant feature
    correlation: Array  # (m, m); a constant feature's row is all 0
    floor: Array  # each feature's smallest training value: for a taxon, "absent"

    @classmethod
    def fit(cls, values: Array) -> "Lioness":
        varying = varies(values)
        mean = np.where(varying, values.mean(axis=0), values[0])
        centred = (values - mean) * varying
        norm = np.where(varying, np.linalg.norm(centred, axis=0), 1.0)
        centred /= norm
        return cls(len(values), mean, norm, centred.T @ centred, values.min(axis=0))

    def weights(self, row: Array, training: bool, nodes: Array | None = None) -> Array:
        """Signed edge weights from `nodes` (default: all) to every node, with no self-loops."""
        n = self.rows
        nodes = np.arange(len(row)) if nodes is None else nodes
        # With r' the correlations after the update, the weights are own·r + other·r'.
        own, other, update = (n, 1 - n, -n / (n - 1)) if training else (-n, n + 1, n / (n + 1))
        shift = (row - self.mean) / self.norm
        before = self.correlation.diagonal()
        after = before + update * shift**2
        rescale = np.zeros(len(row))
        np.power(after, -0.5, out=rescale, where=after > CONSTANT * before)
        shift *= rescale
        # r'_uv = r_uv·rescale_u·rescale_v + update·shift_u·shift_v
        left = np.column_stack([np.full(len(nodes), float(own)), other * rescale[nodes]])
        strip = left @ np.array([np.ones(len(row)), rescale])
        strip *= self.correlation[nodes]
        if len(nodes):
            blas.dger(other * update, shift, shift[nodes], a=strip.T, overwrite_a=1)
        strip[np.arange(len(nodes)), nodes] = 0
        return strip

    def adjacency(self, values: Array, abundance: Array, training: bool) -> Array:
        return np.abs(self.weights(values, training))

    def embed(self, values: Array, abundance: Array, training: bool, steps: int) -> Array:
        """Diffuse each row over its own graph.

        An edge depends only on the row's values at its two ends, so edges between absent taxa are the same
        in every row. Those are computed once, and each row adds the strip of edges from its present taxa.
        """
        shared = np.abs(self.weights(self.floor, training))
        present = np.abs(values - self.floor) > 1e-14 * self.norm
        cells = np.cumsum(present.sum(axis=1) + 1) * values.shape[1]
        embedding = np.empty_like(values)
        for batch in np.split(np.arange(len(values)), np.flatnonzero(np.diff(cells // BATCH_CELLS)) + 1):
            nodes = [np.flatnonzero(present[i]) for i in batch]
            strips = [self.weights(values[i], training, own) for i, own in zip(batch, nodes, strict=True)]
            strips = [np.abs(strip, out=strip) for strip in strips]
            multiply = partial(_multiply, shared, ~present[batch], nodes, strips)
            embedding[batch] = diffuse(multiply, values[batch], steps)
        return embedding

    def describe(self, abundance: Array) -> dict[str, float | str]:
        return {}


def _multiply(shared: Array, absent: Array, nodes: list[Array], strips: list[Array], signal: Array) -> Array:
    """Each row's adjacency matrix times that row's signal."""
    product = (signal * absent) @ shared
    for result, row, own, strip in zip(product, signal, nodes, strips, strict=True):
        result += row[own] @ strip
        result[own] = strip @ row
    return product

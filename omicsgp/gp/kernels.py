"""The hybrid kernel: a constant plus one stationary term per block of columns.

Block b contributes σ²_b · shape_b(d²/ℓ²_b), with d² divided by its training median so
that one set of priors suits all data. theta is (log σ²_0, log ℓ_0, log σ²_1, log ℓ_1,
...).
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from omicsgp.arrays import Array


class Shape(NamedTuple):
    value: Callable[[Array], Array]  # k(r²)
    slope: Callable[[Array, Array], Array]  # dk/dr², given r² and k


def _matern32(r2: Array) -> Array:
    s = np.sqrt(3 * r2)
    return (1 + s) * np.exp(-s)


def _matern52(r2: Array) -> Array:
    s = np.sqrt(5 * r2)
    return (1 + s + s * s / 3) * np.exp(-s)


def _matern12_slope(r2: Array, k: Array) -> Array:
    # The cusp at r = 0 has no derivative; 0 is its symmetric subgradient.
    return np.divide(-0.5 * k, np.sqrt(r2), out=np.zeros_like(k), where=r2 > 0)


def _matern52_slope(r2: Array, k: Array) -> Array:
    s = np.sqrt(5 * r2)
    return -5 / 6 * k * (1 + s) / (1 + s + s * s / 3)


KERNELS = {
    "rbf": Shape(lambda r2: np.exp(-0.5 * r2), lambda r2, k: -0.5 * k),
    "matern12": Shape(lambda r2: np.exp(-np.sqrt(r2)), _matern12_slope),
    "matern32": Shape(_matern32, lambda r2, k: -1.5 * k / (1 + np.sqrt(3 * r2))),
    "matern52": Shape(_matern52, _matern52_slope),
}


def squared_distances(a: Array, b: Array) -> Array:
    """(len(a), len(b)) squared distances by one matrix product.

    Equal rows give exactly 0.
    """
    centre = a.mean(axis=0)
    left = a - centre
    right = left if b is a else b - centre
    norms = np.einsum("ij,ij->i", left, left)[:, None] + np.einsum(
        "ij,ij->i", right, right
    )
    d2 = left @ right.T
    d2 *= -2
    d2 += norms
    d2[d2 < 1e-13 * norms] = 0
    return d2


def median_distance(d2: Array) -> float:
    apart = d2[d2 > 0]
    return float(np.median(apart, overwrite_input=True)) if apart.size else 1.0


def _slices(widths: tuple[int, ...]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def _by_block(widths: tuple[int, ...], a: Array, b: Array) -> list[Array]:
    blocks = [(a[:, columns], b[:, columns]) for columns in _slices(widths)]
    return [
        squared_distances(left, left if b is a else right) for left, right in blocks
    ]


@dataclass(frozen=True)
class Kernel:
    """The kernel's structure, which training rows fix before any hyperparameter is
    fitted.
    """

    widths: tuple[int, ...]
    shapes: tuple[str, ...]
    medians: tuple[float, ...]
    constant: float

    @classmethod
    def fit(
        cls,
        a: Array,
        b: Array,
        widths: tuple[int, ...],
        shapes: tuple[str, ...],
        constant: float,
    ) -> "tuple[Kernel, list[Array]]":
        """The kernel scaled to the distances between a and b, and those scaled
        distances.
        """
        raw = _by_block(widths, a, b)
        kernel = cls(widths, shapes, tuple(median_distance(d2) for d2 in raw), constant)
        return kernel, kernel._scaled(raw)

    @property
    def columns(self) -> list[slice]:
        return _slices(self.widths)

    def distances(self, a: Array, b: Array) -> list[Array]:
        """Scaled squared distances, one (len(a), len(b)) matrix per block.

        a holds the fitted rows.
        """
        return self._scaled(_by_block(self.widths, a, b))

    def variance(self, theta: Array) -> float:
        """k(x, x), which is the same for every x."""
        return self.constant + float(np.exp(theta[::2]).sum())

    def shares(self, theta: Array) -> Array:
        """Each block's share of the prior variance of f(x) − f(x'), at the median
        distance.
        """
        typical = [
            KERNELS[name].value(r2)
            for name, r2 in zip(self.shapes, np.exp(-2 * theta[1::2]), strict=True)
        ]
        variation = np.exp(theta[::2]) * (1 - np.array(typical))
        return variation / variation.sum()

    def _scaled(self, raw: list[Array]) -> list[Array]:
        return [
            np.divide(d2, median, out=d2)
            for d2, median in zip(raw, self.medians, strict=True)
        ]


class Gram:
    """The kernel matrix at theta, keeping the terms that its derivatives reuse."""

    def __init__(self, kernel: Kernel, theta: Array, distances: list[Array]) -> None:
        self.kernel, self.variances = kernel, np.exp(theta[::2])
        self.inverse_squares = np.exp(-2 * theta[1::2])
        self.shapes = [KERNELS[name] for name in kernel.shapes]
        self.r2 = [
            d2 * factor
            for d2, factor in zip(distances, self.inverse_squares, strict=True)
        ]
        self.terms = [
            shape.value(r2) for shape, r2 in zip(self.shapes, self.r2, strict=True)
        ]
        self.matrix = self.variances[0] * self.terms[0]
        for variance, term in zip(self.variances[1:], self.terms[1:], strict=True):
            self.matrix += variance * term
        if kernel.constant:
            self.matrix += kernel.constant

    def slope(self, block: int) -> Array:
        """The block's dk/dr², without its variance."""
        return self.shapes[block].slope(self.r2[block], self.terms[block])

    def gradient(self, weights: Array) -> Array:
        """Σ_ij weights_ij · ∂K_ij/∂theta: the chain rule from an objective's derivative
        in K.
        """
        pairs = [
            (
                np.vdot(weights, self.terms[b]),
                -2 * np.vdot(weights, self.slope(b) * self.r2[b]),
            )
            for b in range(len(self.terms))
        ]
        return (np.array(pairs) * self.variances[:, None]).ravel()

    def row_gradient(self, weights: Array, a: Array, b: Array) -> Array:
        """Σ_j weights_ij · ∂k(a_i, b_j)/∂a_i, in the shape of a."""
        blocks = []
        for block, (columns, median) in enumerate(
            zip(self.kernel.columns, self.kernel.medians, strict=True)
        ):
            pull = (
                weights
                * self.slope(block)
                * (2 * self.variances[block] * self.inverse_squares[block] / median)
            )
            blocks.append(
                pull.sum(axis=1)[:, None] * a[:, columns] - pull @ b[:, columns]
            )
        return np.hstack(blocks)


class SymmetricGram(Gram):
    """The training rows' own kernel matrix, from `condensed` distances, so each pair is
    evaluated once.
    """

    def __init__(self, kernel: Kernel, theta: Array, distances: list[Array]) -> None:
        super().__init__(kernel, theta, distances)
        self.matrix = squareform(self.matrix)
        self.matrix.flat[:: len(self.matrix) + 1] = kernel.variance(theta)

    def gradient(self, weights: Array) -> Array:
        gradient = super().gradient(condensed(weights + weights.T))
        gradient[::2] += weights.trace() * self.variances
        return gradient


def condensed(symmetric: Array) -> Array:
    """The entries above the diagonal."""
    return squareform(symmetric, checks=False)

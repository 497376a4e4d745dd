"""A kernel evaluated at given hyperparameters, and the chain rule back to them."""

import numpy as np
from scipy.spatial.distance import squareform

from omicsgp.arrays import Array
from omicsgp.gp.kernels import KERNELS, Kernel


class Gram:
    """The kernel matrix at theta, keeping the terms that its derivatives reuse."""

    def __init__(self, kernel: Kernel, theta: Array, distances: list[Array]) -> None:
        self.kernel, self.variances = kernel, np.exp(theta[::2])
        self.inverse_squares = np.exp(-2 * theta[1::2])
        self.shapes = [KERNELS[name] for name in kernel.shapes]
        self.r2 = [d2 * factor for d2, factor in zip(distances, self.inverse_squares, strict=True)]
        self.terms = [shape.value(r2) for shape, r2 in zip(self.shapes, self.r2, strict=True)]
        self.matrix = self.variances[0] * self.terms[0]
        for variance, term in zip(self.variances[1:], self.terms[1:], strict=True):
            self.matrix += variance * term
        if kernel.constant:
            self.matrix += kernel.constant

    def slope(self, block: int) -> Array:
        """The block's dk/dr², without its variance."""
        return self.shapes[block].slope(self.r2[block], self.terms[block])

    def gradient(self, weights: Array) -> Array:
        """Σ_ij weights_ij · ∂K_ij/∂theta: the chain rule from an objective's derivative in K."""
        pairs = [
            (np.vdot(weights, self.terms[b]), -2 * np.vdot(weights, self.slope(b) * self.r2[b]))
            for b in range(len(self.terms))
        ]
        return (np.array(pairs) * self.variances[:, None]).ravel()

    def row_gradient(self, weights: Array, a: Array, b: Array) -> Array:
        """Σ_j weights_ij · ∂k(a_i, b_j)/∂a_i, in the shape of a."""
        blocks = []
        for block, (columns, median) in enumerate(zip(self.kernel.columns, self.kernel.medians, strict=True)):
            pull = weights * self.slope(block) * (2 * self.variances[block] * self.inverse_squares[block] / median)
            blocks.append(pull.sum(axis=1)[:, None] * a[:, columns] - pull @ b[:, columns])
        return np.hstack(blocks)


class SymmetricGram(Gram):
    """The training rows' own kernel matrix, from `condensed` distances, so each pair is evaluated once."""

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

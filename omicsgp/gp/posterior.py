"""Posteriors in which each training row acts as a Gaussian site, and the factor that they are solved with."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from omicsgp.arrays import Array, Prediction
from omicsgp.gp.kernels import Gram, Kernel
from omicsgp.gp.likelihood import expected_sigmoid


def cholesky(matrix: Array) -> Array:
    """The lower factor of a symmetric matrix, in the matrix's own memory."""
    factor, info = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if info:
        raise np.linalg.LinAlgError("a covariance matrix is not positive definite")
    return factor


class SiteFactor:
    """The Cholesky factor L of B = I + W^½ K W^½. B's eigenvalues are at least 1, so K needs no jitter."""

    def __init__(self, k: Array, precision: Array) -> None:
        self.precision = precision
        self.root = np.sqrt(precision)
        b = k * self.root
        b *= self.root[:, None]
        b.flat[:: len(b) + 1] += 1
        self.lower = cholesky(b)

    @property
    def half_log_det(self) -> float:
        return float(np.log(self.lower.diagonal()).sum())

    def solve(self, v: Array) -> Array:
        """(K + W⁻¹)⁻¹ v."""
        half = blas.dtrsv(self.lower, self.root * v, lower=1)
        return self.root * blas.dtrsv(self.lower, half, lower=1, trans=1)

    def explained(self, columns: Array) -> Array:
        """cᵀ (K + W⁻¹)⁻¹ c for each column c."""
        scaled = (columns * self.root[:, None]).T
        v = blas.dtrsm(1.0, self.lower, scaled, side=1, lower=1, trans_a=1, overwrite_b=1)
        return np.einsum("ij,ij->i", v, v)

    def b_inverse(self) -> Array:
        half = lapack.dpotri(self.lower, lower=1)[0]
        full = half + half.T
        full.flat[:: len(full) + 1] /= 2
        return full


@dataclass(frozen=True)
class SitePosterior:
    """An equal mixture over draws of theta; a point estimate is one draw.

    Each draw has latent mean `mean + k*ᵀ alpha` and variance `k** − k*ᵀ (K + W⁻¹)⁻¹ k*` (eq. 28–29).
    """

    kernel: Kernel
    rows: Array  # (n, d)
    theta: Array  # (draws, 2 × blocks)
    alpha: Array  # (draws, n)
    precision: Array  # (draws, n): the diagonal of W
    mean: float = 0.0

    def predict(self, x: Array) -> Prediction:
        within, across = self.kernel.distances(self.rows, self.rows), self.kernel.distances(self.rows, x)
        draws = []
        for theta, alpha, precision in zip(self.theta, self.alpha, self.precision, strict=True):
            factor = SiteFactor(Gram(self.kernel, theta, within).matrix, precision)
            cross = Gram(self.kernel, theta, across).matrix
            variance = self.kernel.variance(theta) - factor.explained(cross)
            draws.append(logistic_prediction(self.mean + alpha @ cross, variance))
        return Prediction.mixture(draws)


def logistic_prediction(mean: Array, variance: Array) -> Prediction:
    variance = np.maximum(variance, 0)
    return Prediction(expected_sigmoid(mean, variance), mean, np.sqrt(variance))

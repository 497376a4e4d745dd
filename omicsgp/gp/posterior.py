"""Posteriors in which each training row acts as a Gaussian site, and the factor that
they are solved with.
"""

from collections.abc import Iterable
from dataclasses import InitVar, dataclass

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
    """The Cholesky factor L of B = I + W^½ K W^½. B's eigenvalues are at least 1, so K
    needs no jitter.
    """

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
        v = blas.dtrsm(
            1.0, self.lower, scaled, side=1, lower=1, trans_a=1, overwrite_b=1
        )
        return np.einsum("ij,ij->i", v, v)

    def lower_inverse(self) -> Array:
        return lapack.dtrtri(self.lower, lower=1)[0]

    def b_inverse(self) -> Array:
        half = lapack.dpotri(self.lower, lower=1)[0]
        full = half + half.T
        full.flat[:: len(full) + 1] /= 2
        return full


@dataclass(frozen=True)
class SitePosterior:
    """An equal mixture over draws of theta; a point estimate is one draw.

    Each draw has latent mean `k*ᵀ alpha` and variance `k** − k*ᵀ (K + W⁻¹)⁻¹ k*` (eq.
    28–29).
    """

    kernel: Kernel
    rows: Array  # (n, d)
    theta: Array  # (draws, 2 × blocks)
    alpha: Array  # (draws, n)
    precision: Array  # (draws, n): the diagonal of W
    # A single draw's, if the fit has it at hand; it is never saved.
    factor: InitVar[SiteFactor | None] = None

    def __post_init__(self, factor: SiteFactor | None) -> None:
        vars(self)["_known"] = [factor] if factor else []

    def _factors(self) -> Iterable[SiteFactor]:
        if known := vars(self)["_known"]:
            return known
        within = self.kernel.distances(self.rows, self.rows)
        draws = zip(self.theta, self.precision, strict=True)
        return (
            SiteFactor(Gram(self.kernel, theta, within).matrix, precision)
            for theta, precision in draws
        )

    def predict(self, x: Array) -> Prediction:
        across, draws = self.kernel.distances(self.rows, x), []
        for theta, alpha, factor in zip(
            self.theta, self.alpha, self._factors(), strict=True
        ):
            cross = Gram(self.kernel, theta, across).matrix
            variance = self.kernel.variance(theta) - factor.explained(cross)
            draws.append(logistic_prediction(alpha @ cross, variance))
        return Prediction.mixture(draws)


def logistic_prediction(mean: Array, variance: Array) -> Prediction:
    variance = np.maximum(variance, 0)
    return Prediction(expected_sigmoid(mean, variance), mean, np.sqrt(variance))

"""q(u) at M inducing points, in O(NM²) time and O(NM) memory.

u = mean + chol(K_zz)·v, and q(v) = N(m, LLᵀ). The prior on v is then the standard
normal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular
from sklearn.cluster import kmeans_plusplus

from omicsgp.gp.kernels import Gram, Kernel
from omicsgp.gp.posterior import cholesky, logistic_prediction
from omicsgp.gp.prediction import Prediction
from omicsgp.helpers.arrays import Array

JITTER = 1e-7  # times the prior variance


def choose_points(kernel: Kernel, x: Array, count: int, seed: int) -> Array:
    """Training rows picked by k-means++, with every block of columns weighing the
    same.
    """
    if count >= len(x):
        return x
    scaled = x[:, : sum(kernel.widths)] / np.repeat(
        np.sqrt(kernel.medians), kernel.widths
    )
    return x[np.sort(kmeans_plusplus(scaled, count, random_state=seed)[1])]


class Projection:
    """Rows in terms of v: f = mean + featuresᵀ·v, plus an independent part of variance
    `rest`.
    """

    def __init__(
        self,
        kernel: Kernel,
        theta: Array,
        within: list[Array],
        across: list[Array],
        x: Array,
    ) -> None:
        self.within, self.across = (
            Gram(kernel, theta, within),
            Gram(kernel, theta, across),
        )
        self.prior_variance = kernel.variance(theta)
        self.root = cholesky(
            self.within.matrix + JITTER * self.prior_variance * np.eye(len(within[0]))
        )
        # (M, N).
        self.features = blas.dtrsm(
            1.0, self.root, self.across.matrix.T, side=1, lower=1, trans_a=1
        ).T
        explained = np.einsum("ij,ij->j", self.features, self.features)
        self.rest = np.maximum(kernel.diagonal(theta, x) - explained, 0)

    def unwhiten(self, matrix: Array) -> Array:
        return solve_triangular(
            self.root, matrix, lower=True, trans="T", check_finite=False
        )


class InducingQ:
    """The q(v) that the sites imply, and its marginals at the rows."""

    def __init__(
        self, projection: Projection, constant: float, precision: Array, shift: Array
    ) -> None:
        features, size = projection.features, len(projection.features)
        weighted = features * np.sqrt(precision)
        factor = cholesky(weighted @ weighted.T + np.eye(size))
        inverse = lapack.dtrtri(factor, lower=1)[0]
        self.covariance = inverse.T @ inverse
        self.m = self.covariance @ (features @ (shift - precision * constant))
        spread = blas.dtrmm(1.0, inverse, features.T, side=1, lower=1, trans_a=1)
        self.mean = constant + self.m @ features
        self.variance = projection.rest + np.einsum("ij,ij->i", spread, spread)
        self.kl = float(
            (self.covariance.trace() + self.m @ self.m - size) / 2
            + np.log(factor.diagonal()).sum()
        )


def kernel_derivatives(
    projection: Projection, q: InducingQ, by_mean: Array, precision: Array
) -> tuple[Array, Array]:
    """∂ELBO/∂K_zz and ∂ELBO/∂K_zx at the optimal q, where ∂ELBO/∂variance is
    −precision/2.
    """
    features = projection.features
    by_features = np.outer(q.m, by_mean) + (np.eye(len(q.m)) - q.covariance) @ (
        features * precision
    )
    inner = by_features @ features.T
    return projection.unwhiten(
        projection.unwhiten(-(inner + inner.T) / 4).T
    ), projection.unwhiten(by_features)


@dataclass(frozen=True)
class VariationalPosterior:
    kernel: Kernel
    points: Array  # (M, d)
    theta: Array
    mean: float
    q_mean: Array  # (M,)
    q_root: Array  # (M, M), lower triangular

    def predict(self, x: Array) -> Prediction:
        within, across = (
            self.kernel.distances(self.points, self.points),
            self.kernel.distances(self.points, x),
        )
        projection = Projection(self.kernel, self.theta, within, across, x)
        variance = projection.rest + ((self.q_root.T @ projection.features) ** 2).sum(
            axis=0
        )
        return logistic_prediction(
            self.mean + self.q_mean @ projection.features, variance
        )

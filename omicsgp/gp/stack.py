"""The stack: a sparse GP and a GP on ranks, pooled by their own held-out predictions.

Expectation propagation gives those predictions without a refit, so the pool is also
the model's calibration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import expit, logit, ndtr, softmax

from omicsgp.arrays import Array
from omicsgp.design import RANKS, SCORES, SETS, Design
from omicsgp.gp.hybrid import check_exact_size
from omicsgp.gp.kernels import median_distance, squared_distances
from omicsgp.gp.sparse import (
    LOGIT_PER_PROBIT,
    Component,
    Joint,
    Schedule,
    Sites,
    propagate,
)
from omicsgp.prediction import Prediction

EXPECTED_FEATURES, SLAB = 40, 0.1
SPARSE_SWEEPS, RANK_SWEEPS = Schedule(10, 0.6, 0.95), Schedule(6, 0.8, 0.97)
SPARSE_VARIANCE, RANK_VARIANCE = 0.5, 15.0
GROUP_VARIANCE = 1.0
CLIP = 0.005
LOG_SLOPE_MEAN, LOG_SLOPE_SD = 0.1, 0.3


def _l1_distances(a: Array, b: Array) -> Array:
    if b is a:
        return squareform(pdist(a, "cityblock"))
    return cdist(a, b, "cityblock")


@dataclass(frozen=True)
class Smooth:
    """The kernel 1 + variance × the mean over views of exp(−distance / its median)."""

    rows: tuple[Array, ...]  # of each view
    medians: tuple[float, ...]
    variance: float
    l1: bool  # or else squared Euclidean distances

    @classmethod
    def fit(
        cls, views: Sequence[Array], variance: float, l1: bool
    ) -> "tuple[Smooth, Array]":
        """The kernel, and its matrix between these rows."""
        distance = _l1_distances if l1 else squared_distances
        distances = [distance(view, view) for view in views]
        kernel = cls(tuple(views), tuple(map(median_distance, distances)), variance, l1)
        return kernel, kernel._of(distances)

    def between(self, views: Sequence[Array]) -> Array:
        distance = _l1_distances if self.l1 else squared_distances
        return self._of(list(map(distance, self.rows, views)))

    def _of(self, distances: list[Array]) -> Array:
        pairs = zip(distances, self.medians, strict=True)
        terms = [np.exp(-distance / median) for distance, median in pairs]
        return 1 + self.variance * np.mean(terms, axis=0)


def held_out(
    joint: Joint, b_inverse: Array, groups: Array | None
) -> tuple[Array, Array]:
    """Each row's latent mean and variance without its own site, or its group's."""
    precision, root = joint.factor.precision, joint.factor.root
    # With B as in SiteFactor: the inverse of a group's block of B⁻¹, less the identity.
    excess = 1 / b_inverse.diagonal() - 1
    pull = excess * joint.alpha / precision
    for group in () if groups is None else np.unique(groups):
        rows = np.flatnonzero(groups == group)
        block = np.linalg.inv(b_inverse[np.ix_(rows, rows)]) - np.eye(len(rows))
        excess[rows] = block.diagonal()
        pull[rows] = block @ (joint.alpha[rows] / root[rows]) / root[rows]
    return joint.latent - pull, np.maximum(excess / precision, 0)


def _log_odds(mean: Array, variance: Array) -> Array:
    return logit(np.clip(ndtr(mean / np.sqrt(1 + variance)), CLIP, 1 - CLIP))


@dataclass(frozen=True)
class Member:
    """f = Xβ + h under EP's sites. The rank member's X has no columns."""

    kernel: Smooth
    rows: Array  # X
    sites: Sites
    alpha: Array
    whitener: Array  # L⁻¹W^½, so that |whitener · k|² is the variance that k explains
    own_variance: float  # of a new row's group

    @classmethod
    def fit(
        cls,
        smooth: tuple[Smooth, Array],
        x: Array,
        y: Array,
        groups: Array | None,
        schedule: Schedule,
    ) -> "tuple[Member, Component, Array]":
        """The member, what EP found, and each row's held-out log odds."""
        kernel, k = smooth
        if groups is not None:
            k = k + GROUP_VARIANCE * (groups[:, None] == groups)
        chance = EXPECTED_FEATURES / max(x.shape[1], 2 * EXPECTED_FEATURES)
        found = propagate(x, y, k, chance, SLAB, schedule)
        joint = Joint(x, k, found.sites)
        inverse = joint.factor.lower_inverse()
        moments = held_out(joint, inverse.T @ inverse, groups)
        own_variance = 0.0 if groups is None else GROUP_VARIANCE
        whitener = np.ascontiguousarray(inverse * joint.factor.root)
        member = cls(kernel, x, found.sites, joint.alpha, whitener, own_variance)
        return member, found, _log_odds(*moments)

    def moments(self, views: Sequence[Array], x: Array) -> tuple[Array, Array]:
        weighted = x * self.sites.variance
        between = self.kernel.between(views) + self.rows @ weighted.T
        prior = (
            1 + self.kernel.variance + self.own_variance + (weighted * x).sum(axis=1)
        )
        explained = ((self.whitener @ between) ** 2).sum(axis=0)
        mean = x @ self.sites.mean + self.alpha @ between
        return mean, np.maximum(prior - explained, 0)


def _base_without_each(y: Array, groups: Array | None) -> Array:
    """The log odds of the prevalence without each row, or without its group."""
    own = np.arange(len(y)) if groups is None else groups
    positives = y.sum() - np.bincount(own, y)[own]
    rows = len(y) - np.bincount(own)[own]
    return logit((positives + 0.5) / (rows + 1))


def fit_pool(centred: Array, base: float, y: Array) -> Array:
    """Each member's weight times the slope, by maximum a posteriori.

    `centred` has a column for each member: held-out log odds less their own base.
    """

    def loss(parameters: Array) -> tuple[float, Array]:
        log_slope, t = parameters[0], parameters[1:]
        shares = softmax(t)
        weights = np.exp(log_slope) * shares
        z = base + centred @ weights
        off = (log_slope - LOG_SLOPE_MEAN) / LOG_SLOPE_SD
        value = (np.logaddexp(0, z) - y * z).sum() + (off**2 + t @ t) / 2
        pulls = weights * ((expit(z) - y) @ centred)
        by_slope = pulls.sum() + off / LOG_SLOPE_SD
        return value, np.append(by_slope, pulls - shares * pulls.sum() + t)

    start = np.append(LOG_SLOPE_MEAN, np.zeros(centred.shape[1]))
    best = minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-7}).x
    return np.exp(best[0]) * softmax(best[1:])


@dataclass(frozen=True)
class Stack:
    """It reads each view's normal scores, then any sets, then each view's ranks."""

    sparse: Member
    rank: Member
    base: float  # the log odds of the training prevalence
    weights: Array  # of the sparse and the rank member; their sum is the slope

    @classmethod
    def fit(cls, design: Design, y: Array) -> "tuple[Stack, Component, Array]":
        """The stack, its sparse member's findings, and the held-out probabilities."""
        check_exact_size(len(y))
        groups = design.groups
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        scores = [block.values for block in design.only([SCORES]).blocks]
        ranks = [block.values for block in design.only([RANKS]).blocks]
        x = design.only([SCORES, SETS]).matrix()
        smooth = Smooth.fit(scores, SPARSE_VARIANCE, l1=False)
        sparse, found, by_sparse = Member.fit(smooth, x, y, groups, SPARSE_SWEEPS)
        smooth = Smooth.fit(ranks, RANK_VARIANCE, l1=True)
        rank, _, by_rank = Member.fit(smooth, x[:, :0], y, groups, RANK_SWEEPS)
        base = float(logit(y.mean()))
        centred = np.column_stack([by_sparse, by_rank])
        centred -= _base_without_each(y, groups)[:, None]
        weights = fit_pool(centred, base, y)
        return cls(sparse, rank, base, weights), found, expit(base + centred @ weights)

    def predict(self, x: Array) -> Prediction:
        """The latent mean is the one that, with the pooled SD, gives the
        probability.
        """
        linear, ranks = np.split(x, [self.sparse.rows.shape[1]], axis=1)
        ends = list(accumulate(rows.shape[1] for rows in self.rank.kernel.rows))
        moments = [
            self.sparse.moments(np.split(linear, ends, axis=1)[:-1], linear),
            self.rank.moments(np.split(ranks, ends, axis=1)[:-1], linear[:, :0]),
        ]
        centred = np.array([_log_odds(*own) for own in moments]) - self.base
        log_odds = self.base + self.weights @ centred
        sd = LOGIT_PER_PROBIT * self.weights @ np.sqrt([own[1] for own in moments])
        mean = log_odds * np.sqrt(1 + np.pi * sd**2 / 8)
        return Prediction(expit(log_odds), mean, sd)

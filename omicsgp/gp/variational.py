"""Variational inference: L-BFGS on the hyperparameters, around updates of q.

For a fixed kernel, the optimal q is the prior times one Gaussian site per row,
exp(shift·f − precision·f²/2), and natural-gradient steps find those 2N numbers. At that
q the ELBO's gradient needs no derivative of q, so it is available in closed form.

An objective's argument is theta, then the constant mean, then the inducing locations if
they are to move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np

from omicsgp.gp.inducing import (
    JITTER,
    InducingQ,
    Projection,
    VariationalPosterior,
    kernel_derivatives,
)
from omicsgp.gp.kernels import SymmetricGram, condensed
from omicsgp.gp.likelihood import expected_log_likelihood
from omicsgp.gp.posterior import SiteFactor
from omicsgp.gp.priors import PRIORS
from omicsgp.gp.problem import GPFit, Optimum, Problem, maximize
from omicsgp.helpers.arrays import Array

STEP = 0.7
MAX_SWEEPS = 300
MEMORY = 5  # sweeps that Anderson's extrapolation looks back on
MIN_PRECISION = 1e-8


class Marginals(Protocol):
    """q at the training rows, and its divergence from the prior."""

    mean: Array
    variance: Array
    kl: float


Q = TypeVar("Q", bound=Marginals)


@dataclass(frozen=True)
class Solution(Generic[Q]):
    q: Q
    sites: Array  # (2, n): precision and shift
    elbo: float
    by_mean: Array  # ∂ expected log likelihood / ∂ q.mean
    converged: bool


def _extrapolate(history: list[tuple[Array, Array]]) -> Array:
    """Anderson acceleration: the blend of recent steps whose residuals come closest to
    cancelling.
    """
    steps, residuals = (np.array(part) for part in zip(*history, strict=True))
    blend = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-8)[0]
    return steps[-1] - np.tensordot(blend, np.diff(steps, axis=0), 1)


def fit_sites(
    condition: Callable[[Array, Array], Q],
    y: Array,
    start: Array | None,
    tolerance: float,
) -> Solution[Q]:
    """`condition(precision, shift)` gives q for those sites.

    A step that lowers the ELBO is taken back.
    """

    def evaluate(sites: Array) -> tuple[Solution[Q], Array, Array]:
        sites[0] = np.maximum(sites[0], MIN_PRECISION)
        q = condition(*sites)
        expected, by_mean, by_variance = expected_log_likelihood(y, q.mean, q.variance)
        precision = np.maximum(-2 * by_variance, MIN_PRECISION)
        move = np.array([precision, by_mean + precision * q.mean]) - sites
        # What the move would do to each marginal, in units of its own spread.
        residual = np.append(
            move[0] * q.variance, (move[1] - move[0] * q.mean) * np.sqrt(q.variance)
        )
        converged = bool(np.abs(residual).max() < tolerance)
        return (
            Solution(q, sites, float(expected.sum() - q.kl), by_mean, converged),
            move,
            residual,
        )

    best, move, residual = evaluate(
        np.array([np.full(len(y), 0.2), y - 0.5]) if start is None else start.copy()
    )
    step, history = STEP, [(best.sites + STEP * move, residual)]
    for _ in range(MAX_SWEEPS):
        if best.converged:
            break
        plain = best.sites + step * move
        proposal = plain if len(history) < 2 else _extrapolate(history)
        trial = evaluate(np.where(proposal[0] > 0.2 * plain[0], proposal, plain))
        if trial[0].elbo < best.elbo - 1e-8 * (1 + abs(best.elbo)):
            step, history = step / 2 if len(history) < 2 else step, []
        else:
            (best, move, residual), step = trial, min(STEP, 1.5 * step)
            history = [*history[-MEMORY:], (best.sites + STEP * move, residual)]
    return best


LOCATION_STEPS = 50


class _FullQ:
    """q when every training row is an inducing point. It needs no inverse of K."""

    def __init__(
        self, k: Array, constant: float, precision: Array, shift: Array
    ) -> None:
        self.factor = SiteFactor(k, precision)
        centred = shift - precision * constant
        self.alpha = centred - self.factor.solve(k @ centred)
        inverse = self.factor.lower_inverse()
        learned = 1 - np.einsum("ij,ij->j", inverse, inverse)  # 1 − diag(B⁻¹)
        self.mean = constant + k @ self.alpha
        self.variance = np.maximum(learned / precision, 0)
        self.kl = float(
            (self.alpha @ (self.mean - constant) - learned.sum()) / 2
            + self.factor.half_log_det
        )


class Elbo:
    """The ELBO at its optimal q, plus the log prior.

    Each call starts from the last call's sites.
    """

    def __init__(self, problem: Problem, tolerance: float = 1e-4) -> None:
        self.problem, self.tolerance = problem, tolerance
        self.size = 2 * len(problem.kernel.widths)
        self.points = problem.x if problem.points is None else problem.points
        self.across = (
            problem.distances
            if problem.points is not None
            else list(map(condensed, problem.distances))
        )
        self.sites: Array | None = None
        self.trace: list[float] = []
        self.best = -np.inf

    def __call__(self, point: Array) -> tuple[float, Array]:
        solution, gradient = (
            self._full if self.problem.points is None else self._sparse
        )(point)
        log_prior, prior_gradient = PRIORS[self.problem.options.prior](
            point[: self.size]
        )
        gradient[: self.size] += prior_gradient
        self.sites, self.solution = solution.sites, solution
        if solution.elbo + log_prior > self.best:
            self.best = solution.elbo + log_prior
            self.trace.append(solution.elbo)
        return solution.elbo + log_prior, gradient

    def _full(self, point: Array) -> tuple[Solution, Array]:
        theta = point[: self.size]
        gram = SymmetricGram(self.problem.kernel, theta, self.across, self.problem.x)
        found = fit_sites(
            partial(_FullQ, gram.matrix, point[self.size]),
            self.problem.y,
            self.sites,
            self.tolerance,
        )
        q, root = found.q, found.q.factor.root
        weights = 0.5 * (
            np.outer(q.alpha, q.alpha) - root[:, None] * q.factor.b_inverse() * root
        )
        return found, np.append(gram.gradient(weights), q.alpha.sum())

    def _project(self, theta: Array) -> Projection:
        kernel = self.problem.kernel
        within = kernel.distances(self.points, self.points)
        return Projection(
            kernel,
            theta,
            within,
            within if self.problem.points is None else self.across,
            self.problem.x,
        )

    def _sparse(self, point: Array) -> tuple[Solution, Array]:
        problem, theta, locations = (
            self.problem,
            point[: self.size],
            point[self.size + 1 :],
        )
        if len(locations):
            self.points = locations.reshape(self.points.shape).copy()
            self.across = problem.kernel.distances(self.points, problem.x)
        projection = self._project(theta)
        found = fit_sites(
            partial(InducingQ, projection, point[self.size]),
            problem.y,
            self.sites,
            self.tolerance,
        )
        within, across = kernel_derivatives(
            projection, found.q, found.by_mean, found.sites[0]
        )
        gradient = projection.within.gradient(within) + projection.across.gradient(
            across
        )
        gradient[::2] += (JITTER * within.trace() - found.sites[0].sum() / 2) * np.exp(
            theta[::2]
        )
        gradient = np.append(gradient, found.by_mean.sum())
        if len(locations):
            moves = projection.across.row_gradient(across, self.points, problem.x)
            moves += projection.within.row_gradient(
                2 * within, self.points, self.points
            )
            gradient = np.append(gradient, moves)
        return found, gradient

    def posterior(self, point: Array) -> VariationalPosterior:
        self(point)
        theta, mean = point[: self.size], float(point[self.size])
        q = InducingQ(self._project(theta), mean, *self.solution.sites)
        return VariationalPosterior(
            self.problem.kernel,
            self.points,
            theta,
            mean,
            q.m,
            np.linalg.cholesky(q.covariance),
        )


def infer(problem: Problem) -> GPFit:
    elbo = Elbo(problem)
    if problem.theta is not None:
        best = Optimum(np.append(problem.theta, problem.mean), 0, True)
    else:
        best = maximize(elbo, np.zeros(elbo.size + 1), problem.scale)
        if problem.options.optimize_inducing:
            # The locations get a fixed budget: any of them gives a valid bound, so
            # stopping early is no failure.
            start = np.append(best.point, elbo.points)
            moved = maximize(elbo, start, bounded=elbo.size + 1, steps=LOCATION_STEPS)
            best = Optimum(
                moved.point, best.iterations + moved.iterations, best.converged
            )
    posterior = elbo.posterior(best.point)
    diagnostics = {
        "constant_mean": posterior.mean,
        "inducing_points": len(posterior.points),
        "evidence": elbo.solution.elbo,
        "iterations": best.iterations,
        "converged": best.converged and elbo.solution.converged,
    }
    return GPFit(
        posterior,
        posterior.theta,
        diagnostics,
        posterior.mean,
        posterior.points,
        np.array(elbo.trace),
    )

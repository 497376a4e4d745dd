"""MCMC over the hyperparameters, with the latent function integrated out by Laplace (eq. 31)."""

import numpy as np
from scipy.optimize import approx_fprime

from omicsgp.arrays import Array
from omicsgp.gp import laplace
from omicsgp.gp.chains import metropolis, mixing
from omicsgp.gp.posterior import SitePosterior
from omicsgp.gp.problem import BOUND, GPFit, Problem

CHAINS = 2
KEPT_DRAWS = 100


def log_posterior(evidence: laplace.Evidence, theta: Array) -> float:
    """One Metropolis step's work. The mode need not be exact to settle an acceptance."""
    if np.abs(theta).max() > BOUND:
        return -np.inf
    return evidence.mode(theta, tolerance=1e-4)[1].evidence + evidence.prior(theta)[0]


def _proposal_shape(evidence: laplace.Evidence, mode: Array) -> Array:
    """A square root of the covariance that the curvature at the mode implies."""
    hessian = approx_fprime(mode, lambda theta: evidence(theta)[1], 1e-3)
    curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
    return axes / np.sqrt(np.maximum(curvature, 0.25)) @ axes.T


def infer(problem: Problem) -> GPFit:
    start = laplace.infer(problem)
    if problem.theta is not None:
        return start
    rng = np.random.default_rng(problem.seed)
    evidence = laplace.Evidence(problem)
    shape = _proposal_shape(evidence, start.theta)
    starts = np.clip(start.theta + rng.standard_normal((CHAINS, len(shape))) @ shape, -BOUND, BOUND)
    chains = [
        metropolis(lambda theta: log_posterior(evidence, theta), point, shape, problem.options.draws, rng)
        for point in starts
    ]
    draws = np.array([chain.draws for chain in chains])
    pooled = draws.reshape(-1, len(shape))
    theta = pooled[:: max(len(pooled) // KEPT_DRAWS, 1)]
    modes = (evidence.mode(draw)[1] for draw in theta)
    alpha, precision = map(np.array, zip(*((m.alpha, m.factor.precision) for m in modes), strict=True))
    sizes, rhats = zip(*(mixing(draws[:, :, j]) for j in range(len(shape))), strict=True)
    acceptance = float(np.mean([chain.acceptance for chain in chains]))
    diagnostics = start.diagnostics | {"acceptance": acceptance, "ess": min(sizes), "rhat": max(rhats)}
    if min(sizes) < 50 or max(rhats) > 1.1 or not 0.1 < acceptance < 0.5:
        diagnostics["warning"] = "the MCMC chains mixed poorly; raise --draws"
    return GPFit(SitePosterior(problem.kernel, problem.x, theta, alpha, precision), start.theta, diagnostics)

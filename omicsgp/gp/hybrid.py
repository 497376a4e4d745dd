"""Fit the hybrid GP with the inference method that the options name."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from omicsgp.arrays import Array
from omicsgp.errors import InputError, choose
from omicsgp.gp import laplace, mcmc, variational
from omicsgp.gp.inducing import choose_points
from omicsgp.gp.kernels import KERNELS, Kernel
from omicsgp.gp.priors import PRIORS
from omicsgp.gp.problem import GPFit, GPOptions, Problem

INFERENCE: dict[str, Callable[[Problem], GPFit]] = {
    "laplace": laplace.infer,
    "mcmc": mcmc.infer,
    "variational": variational.infer,
}
MAX_EXACT_ROWS = 5000


def check_options(options: GPOptions) -> None:
    choose(KERNELS, options.kernel, "kernel")
    choose(INFERENCE, options.inference, "inference method")
    choose(PRIORS, options.prior, "prior")
    if options.draws < 10:
        raise InputError(f"MCMC needs at least 10 draws, not {options.draws}.")
    if options.inducing is not None and (
        options.inducing < 1 or options.inference != "variational"
    ):
        raise InputError(
            "--inducing takes a positive number of points, and needs --inference "
            "variational."
        )
    if options.optimize_inducing and options.inducing is None:
        raise InputError("--optimize-inducing needs --inducing M.")
    if not options.constant >= 0:
        raise InputError(
            f"The kernel's constant term cannot be {options.constant}; use 0 or more."
        )


def check_exact_size(rows: int) -> None:
    if rows > MAX_EXACT_ROWS:
        raise InputError(
            f"Exact GP inference takes at most {MAX_EXACT_ROWS:,} training rows, and "
            f"this needs {rows:,}. Use --model gp --inference variational --inducing "
            "200."
        )


@dataclass(frozen=True)
class HybridGP:
    """The model before it sees data.

    Columns beyond the views' widths are a graph embedding.
    """

    views: tuple[int, ...]
    options: GPOptions
    seed: int = 0

    def fit(self, x: Array, y: Array, theta: Array | None = None) -> GPFit:
        check_options(self.options)
        widths, shapes = self.views, (self.options.kernel,) * len(self.views)
        if rest := x.shape[1] - sum(widths):
            widths, shapes = (*widths, rest), (*shapes, "rbf")
        if self.options.inducing is None:
            check_exact_size(len(x))
            points, (kernel, distances) = (
                None,
                Kernel.fit(x, x, widths, shapes, self.options.constant),
            )
        else:
            # The median distance from M evenly spaced rows, so that no N × N matrix is
            # formed.
            spaced = (
                np.linspace(0, len(x) - 1, min(self.options.inducing, len(x)))
                .round()
                .astype(int)
            )
            kernel = Kernel.fit(x[spaced], x, widths, shapes, self.options.constant)[0]
            points = choose_points(kernel, x, self.options.inducing, self.seed)
            distances = kernel.distances(points, x)
        fit = self._infer(
            Problem(
                x, y, kernel, distances, self.options, self.seed, theta, points=points
            )
        )
        if not fit.diagnostics["converged"]:
            return replace(
                fit,
                diagnostics=fit.diagnostics
                | {"warning": "the GP fit did not converge"},
            )
        return fit

    def refit(self, fit: GPFit, x: Array, y: Array) -> GPFit:
        """The posterior on other rows, under the kernel and hyperparameters of
        `fit`.
        """
        kernel, points = (
            fit.posterior.kernel,
            fit.points if self.options.inducing else None,
        )
        distances = kernel.distances(x if points is None else points, x)
        return self._infer(
            Problem(
                x,
                y,
                kernel,
                distances,
                self.options,
                self.seed,
                fit.theta,
                fit.mean,
                points,
            )
        )

    def _infer(self, problem: Problem) -> GPFit:
        return INFERENCE[self.options.inference](problem)

"""Fit the hybrid GP with the inference method that the options name."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from omicsgp.arrays import Array
from omicsgp.errors import InputError, choose
from omicsgp.gp import laplace, mcmc
from omicsgp.gp.kernels import KERNELS, Kernel
from omicsgp.gp.priors import PRIORS
from omicsgp.gp.problem import GPFit, GPOptions, Problem

INFERENCE: dict[str, Callable[[Problem], GPFit]] = {"laplace": laplace.infer, "mcmc": mcmc.infer}


def check_options(options: GPOptions) -> None:
    choose(KERNELS, options.kernel, "kernel")
    choose(INFERENCE, options.inference, "inference method")
    choose(PRIORS, options.prior, "prior")
    if options.draws < 10:
        raise InputError(f"MCMC needs at least 10 draws, not {options.draws}.")
    if not options.constant >= 0:
        raise InputError(f"The kernel's constant term cannot be {options.constant}; use 0 or more.")


@dataclass(frozen=True)
class HybridGP:
    """The model before it sees data. Columns beyond the views' widths are a graph embedding."""

    views: tuple[int, ...]
    options: GPOptions
    seed: int = 0

    def fit(self, x: Array, y: Array, theta: Array | None = None) -> GPFit:
        check_options(self.options)
        widths, shapes = self.views, (self.options.kernel,) * len(self.views)
        if rest := x.shape[1] - sum(widths):
            widths, shapes = (*widths, rest), (*shapes, "rbf")
        kernel, distances = Kernel.fit(x, x, widths, shapes, self.options.constant)
        fit = self._infer(Problem(x, y, kernel, distances, self.options, self.seed, theta))
        if not fit.diagnostics["converged"]:
            return replace(fit, diagnostics=fit.diagnostics | {"warning": "the GP fit did not converge"})
        return fit

    def refit(self, fit: GPFit, x: Array, y: Array) -> GPFit:
        """The posterior on other rows, under the kernel and hyperparameters of `fit`."""
        kernel = fit.posterior.kernel
        return self._infer(Problem(x, y, kernel, kernel.distances(x, x), self.options, self.seed, fit.theta))

    def _infer(self, problem: Problem) -> GPFit:
        return INFERENCE[self.options.inference](problem)

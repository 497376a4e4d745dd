"""Monotone maps from a model's probabilities to calibrated ones, fitted on out-of-fold
predictions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from omicsgp.helpers.arrays import Array

# positive, so that a weak model is flattened and never turned upside down.
SLOPES = (1e-3, 1e3)


class Calibrator(Protocol):
    def apply(self, probability: Array) -> Array: ...


def _log_odds(probability: Array) -> Array:
    return logit(np.clip(probability, 1e-12, 1 - 1e-12))


def _targets(y: Array) -> Array:
    """Platt's softened labels, which keep a few samples from yielding a probability of
    0 or 1.
    """
    return np.where(y == 1, (y.sum() + 1) / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))


@dataclass(frozen=True)
class Sigmoid:
    """A straight line in log odds."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, probability: Array, y: Array, intercept: bool) -> "Sigmoid":
        design, targets = (
            np.column_stack([_log_odds(probability), np.ones(len(y))]),
            _targets(y),
        )

        def loss(line: Array) -> tuple[float, Array]:
            z = design @ line
            return float((np.logaddexp(0, z) - targets * z).sum()), (
                expit(z) - targets
            ) @ design

        bounds = [SLOPES, (None, None) if intercept else (0, 0)]
        found = minimize(
            loss,
            [1.0, 0.0],
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"ftol": 1e-14},
        )
        return cls(*found.x.tolist())

    def apply(self, probability: Array) -> Array:
        return expit(self.slope * _log_odds(probability) + self.intercept)


@dataclass(frozen=True)
class Isotonic:
    knots: Array
    values: Array

    @classmethod
    def fit(cls, probability: Array, y: Array) -> "Isotonic":
        fitted = IsotonicRegression().fit(probability, _targets(y))
        return cls(fitted.X_thresholds_, fitted.y_thresholds_)

    def apply(self, probability: Array) -> Array:
        return np.interp(probability, self.knots, self.values)


class Recalibration(NamedTuple):
    fit: Callable[[Array, Array], Calibrator]
    # Temperature leaves 0.5 at 0.5, so it keeps the prior that oversampling gave.
    restores_prevalence: bool


RECALIBRATIONS: dict[str, Recalibration | None] = {
    "none": None,
    "temperature": Recalibration(
        partial(Sigmoid.fit, intercept=False), restores_prevalence=False
    ),
    "platt": Recalibration(
        partial(Sigmoid.fit, intercept=True), restores_prevalence=True
    ),
    "isotonic": Recalibration(Isotonic.fit, restores_prevalence=True),
}

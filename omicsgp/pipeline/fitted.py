"""What every model is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from omicsgp.arrays import Array, Prediction


@dataclass(frozen=True)
class Rows:
    """Rows to fit: the real ones first, then any synthetic ones."""

    x: Array  # the views side by side, then the graph embedding if there is one
    y: Array
    real: int
    groups: Array | None  # of the real rows
    views: dict[str, int]  # name: width


class Predictor(Protocol):
    def predict(self, x: Array) -> Prediction: ...


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    refit: Callable[[Rows], Predictor]  # on an inner fold, reusing the hyperparameters
    diagnostics: dict[str, Any] = field(default_factory=dict)
    # Longer findings, such as the ELBO at each step.
    arrays: dict[str, Array] = field(default_factory=dict)

"""A predicted number's 90% interval, from the residuals of held-out training rows."""

from dataclasses import dataclass

import numpy as np

from omicsgp.helpers.arrays import Array

COVERAGE = 0.9


@dataclass(frozen=True)
class Forecast:
    """Predicted numbers with their intervals, in the outcome's units."""

    predicted: Array
    low: Array
    high: Array
    note: str = ""

    @property
    def scores(self) -> tuple[Array, ...]:
        """What the metrics read."""
        return self.predicted, self.low, self.high

    @property
    def columns(self) -> dict[str, Array]:
        return {"predicted": self.predicted, "low": self.low, "high": self.high}


@dataclass(frozen=True)
class Margins:
    """What is added to a prediction for each end, on the scale that was fitted."""

    low: float
    high: float
    is_logged: bool = False

    @classmethod
    def fit(cls, residuals: Array, is_logged: bool = False) -> "Margins":
        """A new residual falls in each of the n + 1 gaps between these alike."""
        tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        low, high = np.quantile(residuals, tails, method="weibull").tolist()
        return cls(min(low, 0.0), max(high, 0.0), is_logged)

    def forecast(self, expected: Array) -> Forecast:
        columns = np.array([expected, expected + self.low, expected + self.high])
        predicted, low, high = np.exp(columns) if self.is_logged else columns
        return Forecast(predicted, low, high)

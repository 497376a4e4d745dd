"""Statistics of times to an event, some of which are censored.

Ties are handled as Breslow did. A sample that is censored at a time was still at risk
for the events at that time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from omicsgp.utils.arrays import Array

FOLLOW_UP = np.dtype([("event", bool), ("time", float)])
NEWTON_STEPS, LARGEST_STEP, LARGEST_EFFECT = 15, 1.0, 5.0


def as_follow_up(times: Array, events: Array) -> Array:
    """Return the structured array that scikit-survival takes as y."""
    y = np.empty(len(times), FOLLOW_UP)
    y["event"], y["time"] = events, times
    return y


class RiskSets:
    """The samples that were at risk at each time. `weights` are case weights."""

    def __init__(self, y: Array, weights: Array | None = None) -> None:
        self.times, self.place = np.unique(y["time"], return_inverse=True)
        self.weights = np.ones(len(y)) if weights is None else weights
        self.events = self.weights * y["event"]
        self.deaths = np.bincount(self.place, self.events, len(self.times))
        self._order = np.argsort(-self.place, kind="stable")
        self._last = np.bincount(self.place)[::-1].cumsum()[::-1] - 1

    def sums(self, x: Array) -> Array:
        """Return the sum of x, whose rows are samples, over each time's risk set."""
        return x[self._order].cumsum(axis=0)[self._last]

    def hazards(self, scores: Array) -> Array:
        """Return Breslow's baseline hazard at each time, for these scores."""
        return self.deaths / np.maximum(
            self.sums(self.weights * np.exp(scores)), 1e-300
        )

    def gradient(self, scores: Array) -> tuple[float, Array]:
        """Return the log partial likelihood, and its gradient in the scores."""
        scores = scores - scores.max()
        relative = self.weights * np.exp(scores)
        at_risk = np.maximum(self.sums(relative), 1e-300)
        value = self.events @ scores - self.deaths @ np.log(at_risk)
        return value, self.events - relative * (self.deaths / at_risk).cumsum()[
            self.place
        ]

    def hessian(self, scores: Array) -> Array:
        """Return the negative Hessian of the log partial likelihood."""
        relative = self.weights * np.exp(scores - scores.max())
        at_risk = np.maximum(self.sums(relative), 1e-150)
        first, second = (
            (self.deaths / at_risk**k).cumsum()[self.place] for k in (1, 2)
        )
        hessian = -np.minimum.outer(second, second) * relative * relative[:, None]
        hessian[np.diag_indices(len(scores))] += relative * first
        return hessian

    def column_derivatives(self, x: Array, slopes: Array) -> tuple[Array, Array]:
        """Return the score and the information of each column's own Cox model."""
        relative = self.weights[:, None] * np.exp(x * slopes)
        total = np.maximum(self.sums(relative), 1e-300)
        mean, square = (self.sums(relative * x**k) / total for k in (1, 2))
        return self.events @ x - self.deaths @ mean, self.deaths @ (square - mean**2)


def martingale_residuals(
    y: Array, weights: Array | None = None, cells: Array | None = None
) -> Array:
    """Return each sample's event less the events expected by its time, with no model.

    An early event scores highest, and a long time without one lowest.
    """
    residuals = np.zeros(len(y))
    for rows, risk in _by_cell(
        y, np.ones(len(y)) if weights is None else weights, cells
    ):
        expected = risk.hazards(np.zeros(len(rows))).cumsum()[risk.place]
        residuals[rows] = y["event"][rows] - expected
    return residuals


def _by_cell(
    y: Array, weights: Array, cells: Array | None
) -> list[tuple[Array, RiskSets]]:
    codes = np.zeros(len(y)) if cells is None else cells
    parts = pd.Series(weights).groupby(codes).indices.values()
    return [(r, RiskSets(y[r], weights[r])) for r in parts if y["event"][r].any()]


def score_test(basis: Array, y: Array, weights: Array, cells: Array | None) -> float:
    """Return the p-value of Cox's score test of a basis, stratified by `cells`."""
    score, information = np.zeros(basis.shape[1]), np.zeros((basis.shape[1],) * 2)
    for rows, risk in _by_cell(y, weights, cells):
        x, null = basis[rows], np.zeros(len(rows))
        score += risk.gradient(null)[1] @ x
        information += x.T @ risk.hessian(null) @ x
    values, vectors = np.linalg.eigh(information)
    is_known = values > 1e-8
    statistic = ((score @ vectors[:, is_known]) ** 2 / values[is_known]).sum()
    return float(chdtrc(is_known.sum(), statistic)) if is_known.any() else 1.0


def cox_by_column(
    x: Array, y: Array, weights: Array, cells: Array | None = None
) -> tuple[Array, Array]:
    """Return each column's own log hazard ratio, and the p-value of its score test."""
    parts, slopes = _by_cell(y, weights, cells), np.zeros(x.shape[1])
    p_values = np.ones(x.shape[1])
    for step in range(NEWTON_STEPS if parts else 0):
        found = [risk.column_derivatives(x[rows], slopes) for rows, risk in parts]
        score, information = np.sum(found, axis=0)
        information = np.where(information > 1e-10, information, np.inf)
        if not step:
            p_values = 2 * ndtr(-np.abs(score) / np.sqrt(information))
        move = (score / information).clip(-LARGEST_STEP, LARGEST_STEP)
        slopes = (slopes + move).clip(-LARGEST_EFFECT, LARGEST_EFFECT)
        if np.abs(move).max(initial=0) < 1e-7:
            break
    return slopes, p_values


def proportional_hazards_test(
    scores: Array, y: Array, weights: Array, cells: Array | None = None
) -> tuple[float, float]:
    """Test whether the scores' effect changes with the rank of time.

    This is the score test of Grambsch and Therneau. Return its z, which is negative if
    the effect fades, and its p-value.
    """
    x = ((scores - scores.mean()) / (scores.std() or 1))[:, None]
    slope, sums = cox_by_column(x, y, weights, cells)[0], np.zeros(4)
    for rows, risk in _by_cell(y, weights, cells):
        own = x[rows, 0]
        relative = risk.weights * np.exp(own * slope)
        mean, square = (
            risk.sums(relative * own**k) / risk.sums(relative) for k in (1, 2)
        )
        rank = (risk.deaths.cumsum() - risk.deaths / 2) / risk.deaths.sum()
        residuals = np.bincount(risk.place, risk.events * own) - risk.deaths * mean
        variances = risk.deaths * (square - mean**2)
        sums += rank @ residuals, *(variances @ rank**k for k in range(3))
    score, total, first, second = sums
    variance = second - first**2 / total if total > 1e-10 else 0
    z = score / np.sqrt(variance) if variance > 1e-10 else 0.0
    return float(z), float(2 * ndtr(-abs(z)))


@dataclass(frozen=True)
class KaplanMeier:
    """The estimated share that is free of the event, after each of the `times`."""

    times: Array
    shares: Array
    variances: Array  # Greenwood's, of the log of each share

    @classmethod
    def fit(cls, y: Array, of_censoring: bool = False) -> "KaplanMeier":
        """Fit to the events, or to the censoring, which follows a tied event."""
        risk = RiskSets(y)
        at_risk, lost = risk.sums(risk.weights), risk.deaths
        if of_censoring:
            at_risk, lost = at_risk - lost, np.bincount(risk.place) - lost
        hazards = lost / np.maximum(at_risk, 1)
        variances = hazards / np.maximum(at_risk - lost, 1)
        return cls(risk.times, (1 - hazards).cumprod(), variances.cumsum())

    def at(self, times: Array | float) -> Array:
        return np.append(1, self.shares)[self.times.searchsorted(times, "right")]

    def before(self, times: Array | float) -> Array:
        return np.append(1, self.shares)[self.times.searchsorted(times)]

    @property
    def median(self) -> float:
        """The first time at which half are left or fewer; NaN if there is none."""
        return float(np.append(self.times[self.shares <= 0.5 + 1e-9], np.nan)[0])


class AtHorizon(NamedTuple):
    """Each sample's state at a time, and the inverse chance of its being known."""

    had_event: Array  # 1 or 0
    weights: Array  # 0 for a sample that was censored earlier


def at_horizon(y: Array, horizon: float) -> AtHorizon:
    censoring = KaplanMeier.fit(y, of_censoring=True)
    had_event = y["event"] & (y["time"] <= horizon)
    is_known = had_event | (y["time"] >= horizon)
    chance = censoring.before(np.minimum(y["time"], horizon))
    return AtHorizon(had_event.astype(int), is_known / np.maximum(chance, 1e-12))


def comparable(y: Array, cells: Array | None = None) -> Array:
    """Tell, for each event, which samples are known to have outlived it."""
    times, is_event = y["time"], y["event"]
    own = times[is_event, None]
    pairs = (own < times) | ((own == times) & ~is_event)
    return pairs if cells is None else pairs & (cells[is_event, None] == cells)


def harrell(
    y: Array, scores: Array, weights: Array, cells: Array | None = None
) -> Array:
    """Return Harrell's concordance for each row of `weights`. A tie counts half."""
    pairs, is_event = comparable(y, cells), y["event"]
    in_order = pairs * (1 + np.sign(scores[is_event, None] - scores)) / 2
    won, every = (
        ((weights[:, is_event] @ m) * weights).sum(1) for m in (in_order, pairs * 1.0)
    )
    return np.divide(won, every, out=np.full(len(weights), np.nan), where=every > 0)

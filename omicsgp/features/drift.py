"""Each feature's drift through one batch, by a GP on the logs of its QC injections.

The model is an unknown constant, plus a Matérn 3/2 curve, plus noise. All features
share each factorisation: a gap is filled with its conditional mean, which leaves the
fit to the other QCs exactly as it is.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from omicsgp.helpers.arrays import Array

LENGTHS = (0.1, 0.3, 1)  # times the span of a batch's QCs
RATIOS = (0.1, 0.3, 1, 3, 10, 30, 100)  # of the drift's variance to the noise's
# The first has no drift, and so leaves a steady feature alone.
CHOICES = ((1.0, 0.0), *product(LENGTHS, RATIOS))
PRICE_OF_DRIFT = 4  # in deviance: Akaike's, for a length and a ratio
MOST_CELLS = 2_000_000  # in the arrays of one block of features


class BatchQCs(NamedTuple):
    order: Array  # (QCs,)
    logs: Array  # (features, QCs), NaN in the gaps


class Curves(NamedTuple):
    """Logs, for each feature."""

    at_injections: Array  # (features, injections)
    held_out: Array  # (features, QCs): at each QC, fitted without it


class _Model:
    """One choice of length and ratio, in one batch."""

    def __init__(self, order: Array, length: float, ratio: float) -> None:
        self.order, self.ratio = order, ratio
        self.scale = length * np.ptp(order) or 1.0
        covariance = self.kernel(order) + np.eye(len(order))
        inverse = np.linalg.inv(covariance)
        sums = inverse.sum(axis=0)
        self.mean_weights = sums / sums.sum()
        self.precision = inverse - np.outer(sums, self.mean_weights)
        self.log_det = np.linalg.slogdet(covariance)[1] + np.log(sums.sum())

    def kernel(self, order: Array) -> Array:
        r = np.sqrt(3) * np.abs(self.order[:, None] - order) / self.scale
        return self.ratio * (1 + r) * np.exp(-r)

    def _blocks(self, logs: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Features with one number of gaps, their places, and the precision
        among those.
        """
        is_gap = np.isnan(logs)
        counts, size = is_gap.sum(axis=1), len(self.order)
        for count in np.setdiff1d(counts, [0, size]):
            every = np.flatnonzero(counts == count)
            for rows in np.array_split(
                every, len(every) * count * size // MOST_CELLS + 1
            ):
                gaps = np.nonzero(is_gap[rows])[1].reshape(len(rows), count)
                yield rows, gaps, self.precision[gaps[:, :, None], gaps[:, None, :]]

    def filled(self, logs: Array) -> tuple[Array, Array]:
        """The logs without gaps, and each feature's log determinant for its
        likelihood.
        """
        filled, log_det = np.nan_to_num(logs), np.full(len(logs), self.log_det)
        pulls = filled @ self.precision
        for rows, gaps, among in self._blocks(logs):
            at_gaps = rows[:, None], gaps
            filled[at_gaps] = -np.linalg.solve(among, pulls[at_gaps][..., None])[..., 0]
            log_det[rows] += np.linalg.slogdet(among)[1]
        return filled, np.where(np.isnan(logs).all(axis=1), 0, log_det)

    def curves(self, logs: Array, order: Array) -> Curves:
        """Beyond the first and the last QC, a curve stays level."""
        filled = self.filled(logs)[0]
        alpha, means = filled @ self.precision, (filled @ self.mean_weights)[:, None]
        diagonal = np.tile(self.precision.diagonal(), (len(logs), 1))
        for rows, gaps, among in self._blocks(logs):
            cross = self.precision[gaps]
            diagonal[rows] -= (cross * np.linalg.solve(among, cross)).sum(axis=1)
        # At a gap, or for a lone value, the curve is that of the others already.
        held_out = filled - alpha / np.where(diagonal > 1e-9, diagonal, np.inf)
        inside = order.clip(self.order.min(), self.order.max())
        is_known = np.where(np.isnan(logs).all(axis=1), np.nan, 0)[:, None]
        return Curves(
            means + alpha @ self.kernel(inside) + is_known, held_out + is_known
        )


def best_choices(batches: Sequence[BatchQCs]) -> Array:
    """Each feature's place in CHOICES, by the restricted likelihood of all batches."""
    freedom = sum(
        np.maximum((~np.isnan(logs)).sum(axis=1) - 1, 0) for _, logs in batches
    )
    losses = []
    for choice in CHOICES:
        misfit, log_det = np.zeros((2, len(batches[0].logs)))
        for order, logs in batches:
            model = _Model(order, *choice)
            filled, of_batch = model.filled(logs)
            misfit += ((filled @ model.precision) * filled).sum(axis=1)
            log_det += of_batch
        losses.append(freedom * np.log(np.maximum(misfit, 1e-9)) + log_det)
    losses[0] -= PRICE_OF_DRIFT
    return np.argmin(losses, axis=0)


def curves(batch: BatchQCs, choices: Array, order: Array) -> Curves:
    """For the injections at this `order`. NaN for a feature that no QC has."""
    found = Curves(np.empty((len(choices), len(order))), np.empty(batch.logs.shape))
    for choice in np.unique(choices):
        rows = choices == choice
        fitted = _Model(batch.order, *CHOICES[choice]).curves(batch.logs[rows], order)
        found.at_injections[rows], found.held_out[rows] = fitted
    return found

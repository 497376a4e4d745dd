"""The steps that read only QC injections and blanks: blanks, drift and precision.

No study sample's value reaches another's result, so they run once, before the folds.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.features.drift import BatchQCs, best_choices, curves
from omicsgp.helpers.arrays import Array

NEIGHBOURS = 4  # QCs that each is compared with, to tell a wild value
WILD_SDS, WILD_LOG = 5, 0.4  # it is further from them than both
FAILED = 0.5  # the share of wild or lost features in a failed injection
# Why a feature is dropped, in the order of the steps.
IN_BLANKS, NOT_IN_QCS, IMPRECISE = (
    "high in the blanks",
    "missing from the QCs",
    "imprecise in the QCs",
)


@dataclass(frozen=True)
class Injections:
    """What is known of each row of a table, before any value is read."""

    names: Array
    batch: Array
    order: Array | None  # within its batch
    is_qc: Array
    is_blank: Array
    guides: Array  # the QCs that curves are fitted to

    def guides_of(self, batch: str) -> Array:
        return np.flatnonzero(self.guides & (self.batch == batch))

    def order_of(self, rows: Array) -> Array:
        return (
            np.zeros(len(rows))
            if self.order is None
            else np.nan_to_num(self.order[rows])
        )


class Correction(NamedTuple):
    values: Array  # each QC is corrected by a curve that was fitted without it
    drift: Array  # the factor by which each was divided; NaN where none is known
    level: Array  # each feature's mean log in the QCs, which is restored
    sound: Array  # the guides, without those whose injection failed


def _logs(values: Array) -> Array:
    return np.log(np.where(values > 0, values, np.nan))


def _from_neighbours(logs: Array, order: Array) -> Array:
    """Each QC's logs, less the median of its nearest others'."""
    apart = np.abs(order[:, None] - order)
    np.fill_diagonal(apart, np.inf)
    nearest = np.argsort(apart, kind="stable")[:, : min(NEIGHBOURS, len(order) - 1)]
    return logs - np.array([pd.DataFrame(logs[rows]).median() for rows in nearest])


def _screened(values: Array, run: Injections) -> tuple[Array, Array]:
    """The guides' logs with gaps for wild values, and which guides are sound."""
    logs, order = _logs(values[run.guides]), run.order_of(np.flatnonzero(run.guides))
    off, batches = np.empty(logs.shape), run.batch[run.guides]
    for batch in np.unique(batches):
        off[batches == batch] = _from_neighbours(
            logs[batches == batch], order[batches == batch]
        )
    spread = 1.4826 * np.nanmedian(np.abs(off), axis=0)
    is_wild = np.abs(off) > np.fmax(WILD_SDS * spread, WILD_LOG)
    is_common = (~np.isnan(logs)).mean(axis=0) > 0.5
    has_failed = (is_wild | np.isnan(logs))[:, is_common].mean(axis=1) > FAILED
    logs[is_wild | has_failed[:, None]] = np.nan
    sound = run.guides.copy()
    sound[run.guides] = ~has_failed
    return logs, sound


def corrected(values: Array, run: Injections, level: Array | None = None) -> Correction:
    """Without drift or differences between batches. A model gives its own `level`."""
    with warnings.catch_warnings(action="ignore"):  # a feature may be in no QC
        logs, sound = _screened(values, run)
        own_level = np.nanmean(logs, axis=0)
    centred, names = logs - own_level, list(dict.fromkeys(run.batch[run.guides]))
    batches = [
        BatchQCs(
            run.order_of(run.guides_of(name)), centred[run.batch[run.guides] == name].T
        )
        for name in names
    ]
    choices = (
        np.zeros(values.shape[1], int) if run.order is None else best_choices(batches)
    )
    drift = np.full(values.shape, np.nan)
    for name, batch in zip(names, batches, strict=True):
        rows = np.flatnonzero(run.batch == name)
        found = curves(batch, choices, run.order_of(rows))
        drift[rows], drift[run.guides_of(name)] = (
            found.at_injections.T,
            found.held_out.T,
        )
    level = own_level if level is None else level
    drift += own_level - level
    np.exp(drift, out=drift)
    return Correction(values / np.nan_to_num(drift, nan=1), drift, level, sound)


def rsd(qcs: Array) -> Array:
    """Each feature's relative standard deviation, in per cent."""
    found = pd.DataFrame(np.where(qcs > 0, qcs, np.nan))
    return (100 * found.std() / found.mean()).to_numpy()


def judged(
    raw: Array,
    correction: Correction,
    run: Injections,
    blank_ratio: float,
    max_rsd: float,
) -> pd.DataFrame:
    """Each feature's figures, and the first step that drops it."""
    qcs, ratio = np.nan_to_num(raw[correction.sound]), np.full(raw.shape[1], np.nan)
    if run.is_blank.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = qcs.mean(axis=0) / np.nan_to_num(raw[run.is_blank]).clip(0).mean(
                axis=0
            )
    # Uncorrected in one batch, a feature would tell that batch from the others.
    lacks_a_batch = np.isnan(correction.drift[run.guides]).any(axis=0)
    after = rsd(correction.values[correction.sound])
    steps = {
        IN_BLANKS: ratio < blank_ratio,
        NOT_IN_QCS: ((qcs > 0).mean(axis=0) < 0.5) | lacks_a_batch,
        IMPRECISE: after > max_rsd,
    }
    reason = np.select(list(steps.values()), list(steps), "")
    columns = {"rsd_before": rsd(qcs), "rsd_after": after, "blank_ratio": ratio}
    return pd.DataFrame(columns).assign(kept=(reason == "").astype(int), reason=reason)

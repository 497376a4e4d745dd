"""Read depth: recognising counts, and drawing the same number from every sample."""

import zlib
from dataclasses import replace

import numpy as np

from omicsgp.features.view import View
from omicsgp.helpers.arrays import Array

MOST_READS = 1e9  # NumPy draws from no more
GLANCE = 8  # rows that are enough to tell counts from percentages


def read_totals(values: Array) -> Array | None:
    """Each row's total, if the values are counts."""
    totals = values.sum(axis=1)
    is_whole = not (totals % 1).any() and not (values[:GLANCE] % 1).any()
    return totals if is_whole and totals.max(initial=0) < MOST_READS else None


def _draw(counts: Array, name_order: Array, depth: int) -> Array:
    """The draw depends on this sample's counts alone, in whatever order they come."""
    present = name_order[counts[name_order] > 0]
    present = present[np.argsort(counts[present], kind="stable")]
    rng = np.random.default_rng(zlib.crc32(counts[present].astype("<i8").tobytes()))
    drawn = np.zeros(len(counts))
    drawn[present] = rng.multivariate_hypergeometric(counts[present], depth)
    return drawn


def rarefied_view(view: View, depth: int) -> View:
    """Without replacement. A sample with no more reads than that stays as it is."""
    assert view.totals is not None
    name_order = np.argsort(np.array(view.features, dtype=object))
    values = view.values.copy()
    for i in np.flatnonzero(view.totals > depth):
        counts = np.rint(values[i] * view.totals[i]).astype(np.int64)
        values[i] = _draw(counts, name_order, min(depth, counts.sum())) / depth
    return replace(
        view,
        values=values,
        totals=np.minimum(view.totals, depth),
    )


def too_shallow(depth: int) -> str:
    return f"fewer than the {depth} reads of --rarefy"


def too_few_reads(least: int) -> str:
    return f"fewer than the {least} reads of --min-reads"

"""Read depth: recognising counts, and drawing the same number from every sample."""

import zlib
from dataclasses import replace

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset, View
from omicsgp.errors import InputError

MOST_READS = 1e9  # NumPy draws from no more
GLANCE = 8  # rows that are enough to tell counts from percentages


def read_totals(values: Array) -> Array | None:
    """Each row's total, if the values are counts."""
    totals = values.sum(axis=1)
    is_whole = not (totals % 1).any() and not (values[:GLANCE] % 1).any()
    return totals if is_whole and totals.max() < MOST_READS else None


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
        recipe=view.recipe | {"rarefy": depth},
    )


def too_shallow(depth: int) -> str:
    return f"fewer than the {depth} reads of --rarefy"


def rarefied(dataset: Dataset, depth: int) -> Dataset:
    """Every view of counts, without the samples that have too few."""
    totals = [view.totals for view in dataset.views if view.totals is not None]
    if not totals:
        raise InputError(
            "--rarefy needs counts of taxa, and no table has them: these values are "
            "fractions, or not taxa. Give the table of counts, or --kind taxa."
        )
    reads = np.min(totals, axis=0)
    deepest = min(reads[dataset.y == y].max() for y in np.unique(dataset.y))
    if depth > deepest:
        raise InputError(
            f"--rarefy {depth} would leave out a whole class, whose deepest sample has "
            f"{deepest:.0f} reads. 95% of the samples reach "
            f"{np.quantile(reads, 0.05, method='lower'):.0f}."
        )
    if (reads < depth).any():
        dataset = dataset.take(reads >= depth, too_shallow(depth))
    views = (
        view if view.totals is None else rarefied_view(view, depth)
        for view in dataset.views
    )
    return replace(dataset, views=tuple(views))

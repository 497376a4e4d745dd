"""One class was sequenced more deeply, so that it shows more of the rare taxa."""

from dataclasses import replace

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset, View, relative_abundance
from omicsgp.datasets.depth import MOST_READS, rarefied_view
from omicsgp.stats.association import rank_test
from omicsgp.threats.threat import Threat

LEVEL = 0.01
SHALLOWEST = 0.05  # the share of samples that the remedy leaves out


def _smallest(view: View) -> Array:
    return view.values.min(axis=1, where=view.values > 0, initial=1)


def _with_reads(view: View) -> View:
    """Fractions that are multiples of a sample's smallest one were counts."""
    if view.totals is not None:
        return view
    smallest = _smallest(view)
    multiples = view.values / smallest[:, None]
    small = multiples[(multiples > 1.05) & (multiples < 10)]
    is_whole = np.abs(small - small.round()) < 0.1
    if not len(small) or is_whole.mean() < 0.9 or smallest.min() < 1 / MOST_READS:
        return view
    counts = multiples.round()
    return replace(view, values=relative_abundance(counts), totals=counts.sum(axis=1))


def _depth(view: View) -> Array:
    return 1 / _smallest(view) if view.totals is None else view.totals


def _common_depth(view: View) -> int:
    return int(np.quantile(_depth(view), SHALLOWEST, method="lower"))


def _levelled(dataset: Dataset, names: list[str]) -> Dataset:
    """Counts are rarefied. Fractions lose what a shallow sample could not show."""
    views, is_deep_enough = [], np.ones(len(dataset.y), dtype=bool)
    for view in dataset.views:
        if view.name in names:
            view = _with_reads(view)
            depth = _common_depth(view)
            is_deep_enough &= _depth(view) >= depth
            if view.totals is None:
                seen = np.where(view.values > 1 / depth, view.values, 0)
                view = replace(view, values=relative_abundance(seen))
            else:
                view = rarefied_view(view, depth)
        views.append(view)
    return replace(dataset, views=tuple(views)).take(is_deep_enough)


def detect(dataset: Dataset) -> Threat | None:
    taxa = [view for view in dataset.views if view.kind == "taxa"]
    uneven = []
    for view in taxa:
        # In single precision, depths that differ by rounding error are ties.
        depth = _depth(view).astype(np.float32)
        auroc, p_value = rank_test(depth, dataset.y, dataset.studies)
        if p_value < LEVEL:
            uneven.append((view, int(auroc > 0.5)))
    if not uneven:
        return None
    view, deeper = uneven[0]
    depth = _depth(view)
    ratio = np.median(depth[dataset.y == deeper]) / np.median(
        depth[dataset.y != deeper]
    )
    how_much = f"{ratio:.1f} times deeper" if ratio >= 1.05 else "deeper"
    deep, shallow = dataset.names if deeper else dataset.names[::-1]
    finding = f"sequencing was {how_much} for {deep} than for {shallow}"
    advice = f"Use --rarefy {_common_depth(view)}."
    if view.totals is None:
        finding += ", going by each sample's smallest fraction"
        advice = "Give the table of counts, and use --rarefy."
    names = [own.name for own, _ in uneven]
    return Threat(
        finding,
        "at equal depth",
        advice,
        lambda data: _levelled(data, names),
        dead_end="The classes hardly overlap in depth, so --rarefy cannot mend that.",
    )

"""One class was sequenced more deeply, so that it shows more of the rare taxa."""

from dataclasses import replace
from functools import partial

import numpy as np

from omicsgp.datasets.dataset import Dataset
from omicsgp.features.depth import MOST_READS, rarefied_view
from omicsgp.features.view import View, relative_abundance
from omicsgp.helpers.arrays import Array
from omicsgp.stats.association import rank_test
from omicsgp.threats.threat import Threat

LEVEL = 0.01
SHALLOWEST = 0.05  # the share of samples that the remedy leaves out


def _smallest(view: View) -> Array:
    return view.values.min(axis=1, where=view.values > 0, initial=1)


def _as_sequenced(view: View) -> View:
    """Counts per million are whole numbers too, but their totals say nothing of depth.

    They have zeros and yet no single reads, and either one total or no small number.
    """
    if view.totals is None or (view.values == 0).mean() < 0.1:
        return view
    least = _smallest(view) * view.totals
    is_even = np.ptp(view.totals) < 0.01 * view.totals.max()
    is_scaled = (least > 1.5).mean() >= 0.9 and (is_even or np.median(least) >= 10)
    return replace(view, totals=None) if is_scaled else view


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
            view = _with_reads(_as_sequenced(view))
            depth = _common_depth(view)
            is_deep_enough &= _depth(view) >= depth
            if view.totals is None:
                seen = np.where(view.values > 1 / depth, view.values, 0)
                view = replace(view, values=relative_abundance(seen))
            else:
                view = rarefied_view(view, depth)
        views.append(view)
    return replace(dataset, views=tuple(views)).take(is_deep_enough)


def _finding(dataset: Dataset, view: View) -> str | None:
    # In single precision, depths that differ by rounding error are ties.
    depth = _depth(view).astype(np.float32)
    tests = [
        rank_test(depth, y, dataset.studies) for y in dataset.outcome.binary_labels()
    ]
    if min(p_value for _, p_value in tests) >= LEVEL:
        return None
    auroc, p_value = tests[0]
    if p_value >= LEVEL:
        return "sequencing depth differs between the classes"
    is_deep = dataset.y == (auroc > 0.5)
    ratio = np.median(depth[is_deep]) / np.median(depth[~is_deep])
    how_much = f"{ratio:.1f} times deeper" if ratio >= 1.05 else "deeper"
    deep, shallow = dataset.names if auroc > 0.5 else dataset.names[::-1]
    return f"sequencing was {how_much} for {deep} than for {shallow}"


def detect(dataset: Dataset) -> Threat | None:
    taxa = [_as_sequenced(view) for view in dataset.views if view.kind == "taxa"]
    uneven = [(view, own) for view in taxa if (own := _finding(dataset, view))]
    if not uneven:
        return None
    view, finding = uneven[0]
    advice = f"Use --rarefy {_common_depth(view)}."
    if view.totals is None:
        finding += ", going by each sample's smallest fraction"
        advice = "Give the table of raw counts, and use --rarefy."
    return Threat(
        finding,
        "at equal depth",
        advice,
        partial(_levelled, names=[own.name for own, _ in uneven]),
        dead_end="The classes hardly overlap in depth, so --rarefy cannot mend that.",
    )

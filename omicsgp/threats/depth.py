"""A sample that was sequenced more deeply shows more of the rare taxa."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.vocabulary import kind_of_names
from omicsgp.features.counts import counts_behind, log_base
from omicsgp.features.depth import rarefied_view
from omicsgp.features.view import View, relative_abundance
from omicsgp.helpers.arrays import Array
from omicsgp.stats.balance import number_basis
from omicsgp.threats.threat import Suspect, Threat, Tier

SHALLOWEST = 0.05  # the share of samples that the remedy leaves out
NEARLY_EMPTY = 0.05  # of the median depth in a sample's class


def holds_reads(view: View) -> bool:
    """Taxa do, and so do their log ratios."""
    if view.kind == "taxa" or not view.is_transformed:
        return view.kind == "taxa"
    is_named = view.lineages or kind_of_names(view.features) == "taxa"
    return bool(is_named or log_base(view))


def common_depth(depths: Array, strata: Array) -> int:
    """What nearly all samples reach, without those whose sequencing failed."""
    typical = pd.Series(depths).groupby(strata).transform("median").to_numpy()
    usable = depths[depths >= NEARLY_EMPTY * typical]
    return int(np.quantile(usable, SHALLOWEST, method="lower"))


def _rarefied(view: View, counts: Array, depth: int) -> View:
    """In the view's own form, so that a saved model can still read it."""
    totals = counts.sum(axis=1)
    drawn = rarefied_view(
        replace(view, values=relative_abundance(counts), totals=totals), depth
    )
    if view.kind == "taxa":
        return drawn
    logs = np.log1p(drawn.values * depth) / np.log(log_base(view) or np.e)
    shift = view.values.mean(axis=1) - logs.mean(axis=1)
    is_centred = np.ptp(view.values.mean(axis=1)) < 0.01
    return replace(view, values=logs + (shift[:, None] if is_centred else shift.mean()))


def _levelled(
    dataset: Dataset, levelled: Callable[[], View], samples: list[str], is_deep: Array
) -> Dataset:
    """Another remedy may have left some of the `samples` out already."""
    rows = pd.Index(samples).get_indexer(dataset.samples)
    view = levelled().take(rows)
    views = (view if given.name == view.name else given for given in dataset.views)
    return replace(dataset, views=tuple(views)).take(is_deep[rows])


def _by_its_traces(view: View, name: str) -> Suspect:
    """Deep samples show more taxa, and the rarest of them are rarer."""
    ordered = np.sort(np.nan_to_num(view.values), axis=1)
    above = ordered - ordered[:, :1]
    richness = (above > 0).sum(axis=1).astype(float)
    # In single precision, gaps that differ by rounding error are ties.
    gap = above.min(axis=1, where=above > 0, initial=np.inf).astype(np.float32)
    bases = [number_basis(richness), number_basis(gap.astype(float))]
    return Suspect(
        f"the number of taxa (for the unknown {name})",
        Tier.TECHNICAL,
        [*bases, np.hstack(bases)],
        richness,
        "depth",
        advice="Give the table of raw counts, which tells depth from diversity.",
    )


def depth_suspect(dataset: Dataset, view: View, name: str) -> Suspect:
    counts = counts_behind(view)
    if counts is None:
        return _by_its_traces(view, name)
    depths = counts.sum(axis=1)
    depth = common_depth(depths, dataset.outcome.strata)
    advice = f"Use --rarefy {depth}."
    if view.totals is None or not np.array_equal(view.totals, depths):
        advice = f"Give the table of raw counts, and use --rarefy {depth}."
    remedy = partial(
        _levelled,
        levelled=cache(partial(_rarefied, view, counts, depth)),
        samples=dataset.samples,
        is_deep=depths >= depth,
    )
    threat = Threat(
        dataset.outcome.link(name, depths),
        "at equal depth",
        advice,
        (remedy,),
        dead_end="The classes hardly overlap in depth, so --rarefy cannot mend that.",
    )
    return Suspect(
        name, Tier.TECHNICAL, [number_basis(depths)], depths, "depth", threat=threat
    )


def filter_suspects(view: View, name: str) -> Iterator[Suspect]:
    """Two pipelines may drop small counts at different limits."""
    counts = None if view.totals is None else counts_behind(view)
    if counts is None or (counts.sum(axis=1) != view.totals).any():
        return
    smallest = counts.min(axis=1, where=counts > 0, initial=counts.max())
    # Where no taxon is absent, the smallest count is an abundance like any other.
    if np.ptp(smallest) and (counts == 0).any(axis=1).mean() > 0.9:
        advice = "Process all samples in one pipeline, with one filter of small counts."
        bases = [number_basis(smallest)]
        yield Suspect(name, Tier.TECHNICAL, bases, smallest, "filter", advice=advice)

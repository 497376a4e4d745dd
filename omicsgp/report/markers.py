"""Show the top markers: their values by class, a heat map, and their table."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from omicsgp.errors import rounded
from omicsgp.preprocessing.kinds import VIEW_KINDS
from omicsgp.report.cached import primary
from omicsgp.report.document import Element, Group, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import (
    DARK_AND_LIGHT,
    NAMED_BELOW,
    distinct_labels,
    new_figure,
    strip,
)
from omicsgp.results.markers import (
    KEPT,
    SAME_WAY,
    UNCLEAR,
    directions,
    is_mixed,
    shown_markers,
)
from omicsgp.results.run import Run
from omicsgp.wording.followups import LISTED, adjusted_for

DRAWN, MAPPED = 8, 15
COLUMNS = 2
NONE_CLEAR = (
    f"No marker is shown: none of the top {KEPT} differs by itself, even at a false "
    f"discovery rate of {UNCLEAR:.0%}."
)
FOLD_CHANGE = "The fold change compares geometric means."
# Gives a kind of outcome's own columns, for the top rows of markers.csv.
Columns = Callable[[Run, pd.DataFrame], dict[str, pd.Series]]


def top_values(run: Run, count: int) -> list[tuple[pd.Series, pd.Series]]:
    """Return each shown marker's row, with a `title` for a panel, and its values."""
    rows = shown_markers(run.tables.markers).set_index("rank")
    rows["title"] = distinct_labels(rows["name"], 24, 3)
    return [
        (rows.loc[rank], rows_of_rank.set_index("sample")["value"])
        for rank, rows_of_rank in run.tables.marker_values.groupby("rank")
        if rank in rows.index
    ][:count]


def is_share(run: Run, marker: pd.Series) -> bool:
    """Tell whether a marker's values are relative abundances."""
    return any(
        view.name == marker["view"] and VIEW_KINDS[view.kind].is_shares
        for view in run.dataset.views
    )


def scaled_heights(axes: Axes, values: pd.Series, are_shares: bool) -> pd.Series:
    """Choose the y axis's scale for these values, and return the heights to draw.

    On a log axis, zeros get a tick of their own at the foot.
    """
    if (values < 0).any() or not (values > 0).any():
        return values
    values = values.fillna(0) * (100 if are_shares else 1)
    least, most = values[values > 0].min(), values.max()
    if most < 20 * least:
        axes.locator_params(axis="y", nbins=4)
        axes.yaxis.set_major_formatter("{x:g}%" if are_shares else "{x:g}")
        return values
    floor = least / max((most / least) ** 0.18, 2)
    ticks = LogLocator(numticks=5).tick_values(least, most)
    labels = {
        tick: f"{tick:g}%" if are_shares else f"{tick:g}"
        for tick in ticks
        if least <= tick <= most
    }
    if (values == 0).any():
        labels[floor] = "0"
    axes.set_yscale("log")
    axes.set_yticks(list(labels), list(labels.values()))
    axes.yaxis.set_minor_locator(NullLocator())
    return values.where(values > 0, floor)


def _abundance_figure(
    run: Run, classes: pd.Series, top: list[tuple[pd.Series, pd.Series]]
) -> Figure:
    names = list(classes.cat.categories)
    rows = math.ceil(len(top) / COLUMNS)
    figure = new_figure(4.8, 1.7 * rows + 0.22 * math.ceil(len(names) / COLUMNS))
    rng = np.random.default_rng(0)
    size = float(np.clip(1200 / len(classes), 2, 10))
    legend_names = distinct_labels(names, 28)
    for panel, (marker, values) in enumerate(top, 1):
        axes = figure.add_subplot(
            rows, COLUMNS, panel, xticks=[], xlim=(-0.6, len(names) - 0.4)
        )
        heights = scaled_heights(axes, values, is_share(run, marker))
        for k, name in enumerate(names):
            of_class = heights.reindex(classes.index[classes == name]).dropna()
            strip(axes, k, of_class, size, rng, f" {legend_names[k]}")
        axes.set_title(marker["title"], fontsize=8.5)
        if panel > len(top) - COLUMNS and len(names) <= NAMED_BELOW:
            axes.set_xticks(
                range(len(names)),
                distinct_labels(names, 26 // len(names), 2),
            )
        axes.tick_params(labelsize=7.5)
    legend = axes.get_legend_handles_labels()
    figure.legend(
        *legend, loc="outside upper center", ncols=COLUMNS, markerscale=5 / size**0.5
    )
    return figure


def abundance_plots(run: Run, classes: pd.Series, count: int) -> Group:
    """Plot the top markers in two figures, which a phone shows in turn.

    `classes` is categorical, and indexed by sample.
    """
    top = top_values(run, count)
    halves = {
        "abundance": (
            top[: count // 2],
            "The first markers, with a point for each sample and a line at the median.",
        ),
        "abundance-next": (top[count // 2 :], "The markers that follow, drawn alike."),
    }
    plots = [
        Plot(
            f"{run.name}-{name}",
            caption,
            partial(_abundance_figure, run, classes, half),
        )
        for name, (half, caption) in halves.items()
        if half
    ]
    return Group("row", plots)


def _heat_map(run: Run, classes: pd.Series, probability: pd.Series) -> Figure:
    top, order = top_values(run, MAPPED), probability.sort_values(kind="stable").index
    figure = new_figure(8, 2 + 0.2 * len(top))
    above, below = figure.subplots(
        2, sharex=True, height_ratios=[1, 0.2 * len(top) + 0.1]
    )
    labels = distinct_labels(classes.cat.categories, 28)
    for k, name in enumerate(classes.cat.categories):
        at = np.flatnonzero(classes[order] == name)
        bars = [
            [(x - 0.5, 0), (x + 0.5, 0), (x + 0.5, height), (x - 0.5, height)]
            for x, height in zip(at, probability[order].iloc[at], strict=True)
        ]
        style: dict[str, Any] = {
            "facecolor": DARK_AND_LIGHT[k],
            "linewidth": 0,
            "snap": True,
        }
        # As one artist, since `bar` would make and draw one for each sample.
        above.add_collection(PolyCollection(bars, label=f" {labels[k]}", **style))
    above.set(ylim=(0, 1), ylabel="Probability")
    above.tick_params(bottom=False)
    ranks = [values.rank(pct=True, na_option="top").reindex(order) for _, values in top]
    image = below.imshow(
        ranks, "cividis", vmin=0, vmax=1, aspect="auto", interpolation="none"
    )
    below.set_yticks(
        range(len(top)),
        distinct_labels((marker["name"] for marker, _ in top), 42),
        fontsize=8,
    )
    below.set(
        xticks=[], xlabel="Samples, by their predicted probability", frame_on=False
    )
    bar = figure.colorbar(image, ax=below, ticks=[0, 1], aspect=25)
    bar.set_ticklabels(["lowest", "highest"])
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def direction_columns(top: pd.DataFrame, title: str) -> dict[str, pd.Series]:
    """Tabulate each marker's direction; in a validation, beside that in training."""
    words = {True: "higher", False: "lower"}
    here = (directions(top) > 0).map(words).mask(is_mixed(top), "mixed")
    if SAME_WAY not in top:
        return {title: here}
    trained = (top["trend"] > 0).map(words)
    return {
        f"{title}, in training": trained,
        "here": here.mask(top[SAME_WAY].isna(), "absent"),
    }


def remarks(run: Run, count: int = LISTED) -> str:
    """Return a sentence on the top markers that point two ways, if any does."""
    if not is_mixed(shown_markers(run.tables.markers).head(count)).any():
        return ""
    return (
        " A mixed marker is higher by one of its ranks, its fold change and its "
        "adjusted test, but lower by another."
    )


def in_per_cent(shares: pd.Series) -> pd.Series:
    return shares.map("{:.0%}".format, "ignore")


def class_columns(run: Run, top: pd.DataFrame) -> dict[str, pd.Series]:
    """Describe markers of two classes. Prevalence is left out if it is all 100%."""
    columns = direction_columns(top, f"in {run.outcome.names[0]}")
    changes = 2 ** top["log2_fold_change"]
    columns["fold change"] = changes.map(partial(rounded, digits=2), "ignore")
    found_in = top[["prevalence_positive", "prevalence_negative"]]
    if (found_in < 1).any(axis=None):
        for name, side in zip(run.outcome.names, found_in, strict=True):
            columns[f"found in {name}"] = in_per_cent(top[side])
    return columns | {"own AUROC": top["auroc"].map("{:.2f}".format, "ignore")}


def marker_table(run: Run, own_columns: Columns, count: int = LISTED) -> Table:
    """Show each top marker's association with the outcome, and its use in the model."""
    table = run.tables.markers
    top = shown_markers(table).head(count)
    shown = {"marker": top["name"], **own_columns(run, top)}
    if run.record.markers_adjusted_for:
        shown |= {"FDR, adjusted": top["fdr_adjusted"], "FDR, plain": top["fdr"]}
    else:
        shown["FDR"] = top["fdr"]
    shown |= {
        "rank in the model": top["model_rank"].map("{:.0f}".format, "ignore"),
        "explained by": top["explained_by"].where(top["explained_by"] != ""),
    }
    view = pd.DataFrame(shown).dropna(axis=1, how="all")
    return Table(f"{run.name}-markers", table, view)


def marker_note(run: Run, more: str) -> Paragraph:
    """Say how the markers were ranked, and how to read their table."""
    table = next(iter(run.parts.values())).tables.markers
    order = "No model here ranks its features, so the markers' own tests order them."
    if SAME_WAY in table:
        order = "These are the saved model's markers, by their weight in it."
    elif ranked := table["model_rank"].count():
        order = (
            "Markers that the model uses and that are clearly associated come first. "
            f"Of the {ranked:,} features and clades that it ranks, correlated ones "
            "share its evidence, so a true marker can rank low."
        )
    rate = "FDR is the false discovery rate"
    if names := adjusted_for(run):
        rate += f", and the adjusted one allows for {names}"
        if (recorded := table["samples_adjusted"].max()) < run.dataset.samples:
            rate += f", in the {recorded:.0f} samples that have those"
    text = (
        f"{order} {rate}. {more} These statistics are no validation, and show no cause."
    )
    return Paragraph(" ".join(text.split()), "aside")


def _classes(run: Run) -> pd.Series:
    y = run.tables.samples.set_index("sample")["y"]
    return pd.Series(pd.Categorical.from_codes(1 - y, run.outcome.names), y.index)


def markers_section(run: Run) -> list[Element]:
    if run.tables.markers.empty:
        return []
    if shown_markers(run.tables.markers).empty:
        return [Heading("Markers", 3), Paragraph(NONE_CLEAR)]
    return [
        Heading("Markers", 3),
        marker_table(run, class_columns),
        marker_note(run, FOLD_CHANGE + remarks(run)),
        abundance_plots(run, _classes(run), DRAWN),
    ]


def heat_map_section(run: Run) -> list[Element]:
    """Draw each sample's rank in the top markers, under its predicted probability."""
    fixed = primary(run)
    if fixed is None or run.tables.markers.empty or not top_values(run, MAPPED):
        return []
    probability = fixed.rows(run.predictions).groupby("sample")["probability"].mean()
    caption = (
        f"Each sample's probability of {run.outcome.names[0]}, above its rank in each "
        "marker."
    )
    draw = partial(_heat_map, run, _classes(run), probability)
    return [Plot(f"{run.name}-marker-map", caption, draw)]

"""Picture the samples: their principal components, and the diversity of taxa."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsgp.report.document import Element, Plot
from omicsgp.report.inputs import Subsets
from omicsgp.report.plotting import (
    NAMED_BELOW,
    class_style,
    distinct_labels,
    new_figure,
    strip,
    wrapped,
)
from omicsgp.results.run import Run

UNKNOWN = "#bbbbbb"


def _by_level(
    axes: Axes, points: pd.DataFrame, levels: pd.Series, size: float, first: int
) -> None:
    """Colour the points by categorical levels, from the `first` style onwards."""
    names = list(levels.cat.categories)
    for k, (name, label) in enumerate(
        zip(names, distinct_labels(names, 14, 2), strict=True)
    ):
        some = points[points["sample"].map(levels) == name]
        axes.scatter(
            some["pc1"],
            some["pc2"],
            size,
            alpha=0.7,
            linewidths=0,
            label=f" {label}",
            **class_style(first + k),
        )
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.14),
        ncols=2,
        fontsize=7.5,
        markerscale=4.5 / size**0.5,
        handletextpad=0,
        columnspacing=0.8,
    )


def _by_the_column(axes: Axes, points: pd.DataFrame, size: float) -> None:
    if "level" in points:
        levels = points.set_index("sample")["level"].astype("category")
        _by_level(axes, points, levels, size, first=2)
        return
    unknown = points[points["percentile"].isna()]
    axes.scatter(unknown["pc1"], unknown["pc2"], size, UNKNOWN, linewidths=0)
    shown = axes.scatter(
        points["pc1"],
        points["pc2"],
        size,
        points["percentile"],
        cmap="cividis",
        vmin=0,
        vmax=100,
        linewidths=0,
    )
    below = axes.inset_axes((0.15, -0.22, 0.7, 0.04))
    bar = axes.figure.colorbar(shown, below, orientation="horizontal", ticks=[0, 100])
    bar.set_ticklabels(["lowest", "highest"], fontsize=7.5)


def _diversity(
    axes: Axes, points: pd.DataFrame, classes: pd.Series, size: float
) -> None:
    names, rng = list(classes.cat.categories), np.random.default_rng(0)
    for k, name in enumerate(names):
        values = points.loc[points["sample"].map(classes) == name, "diversity"]
        strip(axes, k, values, size, rng)
    axes.set(title="Shannon diversity", xticks=[])
    if len(names) <= NAMED_BELOW:
        axes.set_xticks(range(len(names)), distinct_labels(names, 28 // len(names), 2))
    axes.tick_params(labelsize=7.5)


def _figure(run: Run, table: pd.DataFrame, classes: pd.Series) -> Figure:
    views, column = table.groupby("view", sort=False), table["column"].iloc[0]
    across = 1 + bool(column) + int(table["diversity"].notna().any())
    legend_rows = max(
        len(classes.cat.categories), table.get("level", classes).nunique()
    )
    height = 2.5 + 0.09 * legend_rows
    figure = new_figure(2.7 * across, height * len(views))
    size = float(np.clip(1800 / len(classes), 2, 14))
    names = distinct_labels(list(views.groups), 14)
    for row, ((_, points), name) in enumerate(zip(views, names, strict=True)):
        add = partial(figure.add_subplot, len(views), across)
        shares = points[["share1", "share2"]].iloc[0]
        whose = f"{name}: " * (len(views) > 1)
        for k, title in enumerate(filter(None, ["the outcome", column])):
            axes = add(row * across + k + 1, xticks=[], yticks=[])
            axes.set_xlabel(f"PC1 ({shares.iloc[0]:.0%})")
            axes.set_ylabel(f"{whose}PC2 ({shares.iloc[1]:.0%})")
            axes.set_title(wrapped(f"By {title}", 28, 2))
            if k:
                _by_the_column(axes, points, size)
            else:
                _by_level(axes, points, classes, size, first=0)
        if points["diversity"].notna().any():
            _diversity(add((row + 1) * across), points, classes, size)
    return figure


def ordination_section(run: Run, subsets: Subsets) -> list[Element]:
    """Draw each view's samples by the outcome's `subsets` and a technical column."""
    table = next(iter(run.parts.values())).tables.ordination
    if table.empty:
        return []
    members = {name: rows["sample"] for name, rows in subsets(run)}
    named = {sample: name for name, samples in members.items() for sample in samples}
    classes = pd.Series(named).astype(pd.CategoricalDtype(list(members)))
    caption = "Principal components, with a point for each sample"
    if table["diversity"].notna().any():
        caption += " (Hellinger distances for taxa)"
    if table["column"].iloc[0]:
        caption += ". The second colouring is by the strongest technical variable"
    caption += ". This figure describes the data, and tests nothing."
    draw = partial(_figure, run, table, classes)
    return [Plot(f"{run.name}-ordination", caption, draw)]

"""Show the features and views that drive the prediction."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import COLOURS, distinct_labels, new_figure, wrapped
from omicsgp.results.markers import TOP
from omicsgp.results.run import Run
from omicsgp.taxonomy.lineages import marker_name
from omicsgp.utils.files import distinct

SHOWN = 15
LONGEST_LABEL = 42


def _inclusion_figure(top: pd.DataFrame, positive: str) -> Figure:
    figure = new_figure(7, 1.3 + 0.25 * len(top))
    axes = figure.add_subplot(
        xlim=(0, 1), xlabel="Inclusion probability (mean and SD over folds)"
    )
    higher = top["effect"] > 0
    for rows, label, colour, hatch in (
        (top[higher], "higher", COLOURS[1], ""),
        (top[~higher], "lower", COLOURS[0], "///"),
    ):
        if rows.empty:
            continue
        axes.barh(
            rows.index,
            rows["inclusion_probability"],
            xerr=rows["inclusion_sd"],
            label=wrapped(f"{label} in {positive}", 40),
            color=colour,
            hatch=hatch,
            edgecolor="white",
            error_kw={"linewidth": 0.8},
        )
    axes.set_yticks(top.index, distinct_labels(top["feature"], LONGEST_LABEL))
    axes.set_ylim(len(top) - 0.4, -0.6)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def features_section(run: Run) -> list[Element]:
    """Rank the features by their inclusion probability."""
    if run.tables.features.empty:
        return []
    features = run.tables.features
    top = features.head(SHOWN)
    # These two columns are written only where there are lineages, or sets of features.
    known = top.get("lineage", [""] * len(top))
    kinds = top.get("kind", ["feature"] * len(top))
    names = list(map(marker_name, top["feature"], known, kinds))
    if len(run.tables.markers):
        shown = run.tables.markers.set_index(["view", "feature"])["name"].to_dict()
        keys = zip(top["view"], top["feature"], strict=True)
        names = list(map(shown.get, keys, names))  # as in the table of markers
    top = top.assign(feature=distinct(names))
    text = (
        "The inclusion probability is the sparse model's belief that a feature has an "
        "effect of its own, so correlated features share theirs. The effect is the "
        "change in log odds per SD. Stability is the share of folds that rank the "
        f"feature in their top {TOP}. These are associations, not causes."
    )
    return [
        Heading("The model's evidence", 4),
        Paragraph(text),
        Plot(
            f"{run.name}-features",
            "The features with the most evidence in the model, whether or not each "
            "differs by itself.",
            partial(_inclusion_figure, top, run.outcome.names[0]),
        ),
        Table(
            f"{run.name}-features",
            features,
            top.drop(columns=["inclusion_sd", "lineage", "kind"], errors="ignore"),
        ),
    ]


def kernel_shares_section(run: Run) -> list[Element]:
    fits = run.tables.fits
    columns = [column for column in fits if column.startswith("share_")]
    if len(columns) < 2:
        return []
    shares = (
        fits.groupby(["model", "graph", "sampler"], sort=False)[columns]
        .mean()
        .dropna(how="all")
        .reset_index()
    )
    text = (
        "Each view's and the graph's share of the hybrid kernel's variation between "
        "typical samples, over folds."
    )
    return [
        Heading("Views and graphs", 4),
        Paragraph(text),
        Table(f"{run.name}-kernel-shares", shares),
    ]

"""The features and views that drive the prediction."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.tables import TOP
from omicsgp.evaluation.verdict.checks import signal
from omicsgp.names import distinct, short_name
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import COLOURS, new_figure

SHOWN = 15
LONGEST_LABEL = 42


def _name(feature: str, lineage: str, kind: str) -> str:
    name = short_name(feature, lineage)
    prefixes = {"clade": "all ", "set": "set: ", "neighbourhood": "around "}
    return prefixes.get(kind, "") + name


def _label(name: str) -> str:
    if len(name) <= LONGEST_LABEL:
        return name
    return name[: LONGEST_LABEL - 1] + "…"


def _figure(top: pd.DataFrame) -> Figure:
    figure = new_figure(7, 1 + 0.25 * len(top))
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
            label=f"{label} in positives",
            color=colour,
            hatch=hatch,
            edgecolor="white",
            error_kw={"linewidth": 0.8},
        )
    axes.set_yticks(top.index, [_label(name) for name in top["feature"]])
    axes.set_ylim(len(top) - 0.4, -0.6)
    axes.legend(loc="lower right")
    return figure


def _ranking(run: Run) -> list[Element]:
    if "features" not in run.tables:
        return []
    features = run.tables["features"]
    top = features.head(SHOWN)
    known = top.get("lineage", [""] * len(top))
    kinds = top.get("kind", ["feature"] * len(top))
    top = top.assign(feature=distinct(map(_name, top["feature"], known, kinds)))
    text = (
        "The inclusion probability is the sparse model's belief that a feature has an "
        "effect of its own, so correlated features share theirs. The effect is the "
        "change in log odds per SD. Stability is the share of folds that rank the "
        f"feature in their top {TOP}. These are associations, not causes."
    )
    elements: list[Element] = []
    if signal(run) != "yes":
        caveat = (
            "The model does not reliably beat chance on these data, so this list means "
            "little."
        )
        elements.append(Paragraph(caveat, lead=True))
    return [
        *elements,
        Paragraph(text),
        Plot(
            f"{run.name}-features",
            "The features most likely to matter.",
            partial(_figure, top),
        ),
        Table(
            f"{run.name}-features",
            features,
            top.drop(columns=["inclusion_sd", "lineage", "kind"], errors="ignore"),
        ),
    ]


def _kernel_shares(run: Run) -> list[Element]:
    fits = run.tables["fits"]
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
    return [Paragraph(text), Table(f"{run.name}-kernel-shares", shares)]


def features_section(run: Run) -> list[Element]:
    elements = _ranking(run) + _kernel_shares(run)
    if not elements:
        return []
    return [Heading("What drives the prediction", 3), *elements]

"""The grid as a heat map, and ROC and precision-recall curves."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import METRIC_NAMES, Element, Heading, Plot
from omicsgp.report.plotting import GUIDE, new_figure
from omicsgp.report.selection import first_of_each_model, fitted_rows


def _heat_map(rows: pd.DataFrame) -> Figure:
    rows = rows.assign(
        row=rows["model"]
        + np.where(rows["graph"] == "vector", "", ", " + rows["graph"]),
        column=rows["sampler"] + ", " + rows["rule"],
    )
    down, across = rows["row"].unique(), rows["column"].unique()
    figure = new_figure(3 + 0.9 * max(len(across), 2), 1.7 + 0.3 * len(down))
    for axes, (metric, floor) in zip(
        figure.subplots(1, 2, sharey=True), (("auroc", 0.5), ("f1", 0.0)), strict=True
    ):
        values = (
            rows.pivot(index="row", columns="column", values=f"{metric}_pooled")
            .loc[down, across]
            .to_numpy()
        )
        axes.pcolormesh(
            np.arange(len(across) + 1) - 0.5,
            np.arange(len(down) + 1) - 0.5,
            values,
            cmap="cividis",
            vmin=floor,
            vmax=1,
            edgecolors="white",
        )
        for i, j in np.argwhere(~np.isnan(values)):
            colour = "black" if values[i, j] > floor + 0.55 * (1 - floor) else "white"
            axes.text(
                j,
                i,
                f"{values[i, j]:.2f}",
                ha="center",
                va="center",
                color=colour,
                fontsize=8,
            )
        axes.set_xticks(
            range(len(across)), across, rotation=40, ha="right", rotation_mode="anchor"
        )
        axes.set_yticks(range(len(down)), down)
        axes.set(
            title=METRIC_NAMES[metric], ylim=(len(down) - 0.5, -0.5), frame_on=False
        )
    return figure


def _curves(run: Run) -> Figure:
    figure = new_figure(7, 4)
    roc, precision_recall = figure.subplots(1, 2)
    for configuration in first_of_each_model(run):
        held_out = configuration.rows(run.predictions)
        roc.plot(
            *roc_curve(held_out["y"], held_out["probability"])[:2],
            label=configuration.label,
        )
        precision, recall, _ = precision_recall_curve(
            held_out["y"], held_out["probability"]
        )
        precision_recall.plot(recall[:-1], precision[:-1], drawstyle="steps-post")
    roc.plot([0, 1], [0, 1], **GUIDE)
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    precision_recall.axhline(run.dataset["positives"] / run.dataset["samples"], **GUIDE)
    precision_recall.set(
        title="Precision and recall",
        xlabel="Recall",
        ylabel="Precision",
        ylim=(-0.03, 1.03),
    )
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def curves_section(run: Run) -> list[Element]:
    rows = fitted_rows(run)
    if rows.empty:
        return []
    return [
        Heading("The grid at a glance", 3),
        Plot(
            f"{run.name}-heatmap",
            "Pooled scores by sampler and rule; lighter is better.",
            partial(_heat_map, rows),
        ),
        Plot(
            f"{run.name}-curves",
            "Each model's first configuration, over all held-out predictions. Grey "
            "dashes are chance.",
            partial(_curves, run),
        ),
    ]

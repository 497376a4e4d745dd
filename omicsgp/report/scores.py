"""Show a run's grid of scores, and the paired comparisons between its rows."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.learners.configurations import CONFIGURATION, Configuration
from omicsgp.report.cached import (
    claim_of,
    compare,
    first_of_each_model,
    fitted_rows,
    primary,
)
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table, interval
from omicsgp.report.plotting import GUIDE, annotated_grid, new_figure
from omicsgp.results.run import Run
from omicsgp.results.selection import distinguishing, is_one_fit
from omicsgp.utils.arrays import Array
from omicsgp.wording.phrases import BELOW_CHANCE, METRIC_NAMES, means_over_studies
from omicsgp.wording.trust import on_the_models

GRID_METRICS = ("auprc", "recall", "specificity", "f1", "accuracy", "mcc", "brier")
DARKEST = {"auroc": 0.5, "f1": 0.0}  # where each heat map's colours start


def models_section(run: Run) -> list[Element]:
    """Say in words how the models compare. A validation says that on page one."""
    sentences = [] if run.validated else on_the_models(run, claim_of(run))
    return [Heading("The models", 3), *map(Paragraph, sentences)] if sentences else []


def plain_grid_section(run: Run) -> list[Element]:
    """Tabulate every configuration's score, by the verdict's measure alone."""
    summary, measure = run.summary, run.measure
    scores = pd.DataFrame(
        [measure.in_row(row) for _, row in summary.iterrows()],
        summary.index,
        [measure.title, "low", "high"],
    )
    p_values = summary.filter(["p_value", "p_value_adjusted"])
    view = distinguishing(summary).join([scores, p_values])
    text = (
        "Low and high bound a 95% interval. The table is for the record, and ranks no "
        "model above another. A constant prediction can score below guessing."
    ) + means_over_studies(run)
    return [
        Heading("Every configuration", 4),
        Paragraph(text),
        Table(f"{run.name}-grid", summary, view),
    ]


def grid_section(run: Run) -> list[Element]:
    summary = run.summary
    names = {"auroc_pooled": "AUROC", "auroc_low": "low", "auroc_high": "high"}
    names |= {"paired_pooled": "within pairs"} if "paired_pooled" in summary else {}
    names |= {name: name for name in ("p_value", "p_value_adjusted") if name in summary}
    names |= {
        f"{m}_pooled": METRIC_NAMES[m] for m in GRID_METRICS if f"{m}_pooled" in summary
    }
    names["recall_pooled"] = "sensitivity"
    how = "pooled over the held-out predictions of each repeat"
    if run.validated:
        how = "those of all these samples"
    if run.dataset.studies:
        how = "means over the studies, unlike any pooled counts above"
        names |= {
            column: f"mean {name}"
            for column, name in names.items()
            if column.endswith("_pooled")
        }
    scores = summary[list(names)].rename(columns=names)
    return [
        Heading("Every configuration", 4),
        Paragraph(
            f"Metrics are {how}, and low and high bound a 95% interval for AUROC. "
            f"always-positive calls every sample {run.outcome.names[0]}, and "
            "has the F1 to beat. prevalence gives every sample the same probability, "
            "and has the accuracy and the Brier score to beat."
            + ("" if run.validated else f" {BELOW_CHANCE}")
        ),
        Table(f"{run.name}-grid", summary, distinguishing(summary).join(scores)),
    ]


def _heat_map(rows: pd.DataFrame) -> Figure:
    graph = np.where(rows["graph"] == "vector", "", ", " + rows["graph"])
    rows = rows.assign(
        row=rows["model"] + graph, column=rows["sampler"] + ", " + rows["rule"]
    )
    down, across = rows["row"].unique(), rows["column"].unique()
    figure = new_figure(3 + 0.9 * max(len(across), 2), 1.7 + 0.3 * len(down))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (metric, floor) in zip(panels, DARKEST.items(), strict=True):
        grid = rows.pivot(index="row", columns="column", values=f"{metric}_pooled")
        grid = grid.loc[down, across]
        annotated_grid(
            axes, grid, grid.to_numpy(), "{:.2f}", cmap="cividis", vmin=floor, vmax=1
        )
        axes.set_title(METRIC_NAMES[metric])
    return figure


def _counts_above(held_out: pd.DataFrame) -> tuple[Array, Array]:
    """Count the true and the false positives as the threshold falls past each value."""
    counts = held_out.groupby("probability")["y"].agg(["sum", "size"])
    true, called = counts[::-1].cumsum().to_numpy().T
    return true, called - true


def _roc_corners(true: Array, false: Array) -> tuple[Array, Array]:
    """Return the ROC curve of these counts, without the points within straight runs."""
    is_corner = np.ones(len(true), bool)
    is_corner[1:-1] = np.diff([true, false], 2).any(axis=0)
    return np.r_[0, false[is_corner] / false[-1]], np.r_[0, true[is_corner] / true[-1]]


def _curves_figure(run: Run) -> Figure:
    figure = new_figure(7, 4)
    roc, precision_recall = figure.subplots(1, 2)
    for configuration in first_of_each_model(run):
        true, false = _counts_above(configuration.rows(run.predictions))
        recall, precision = true / true[-1], true / (true + false)
        roc.plot(*_roc_corners(true, false), label=configuration.label)
        precision_recall.plot(recall[::-1], precision[::-1], drawstyle="steps-post")
    roc.plot([0, 1], [0, 1], **GUIDE)
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    precision_recall.axhline(run.dataset.prevalence, **GUIDE)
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
    if rows.empty or is_one_fit(run):
        return []
    return [
        Heading("The grid at a glance", 4),
        Plot(
            f"{run.name}-heatmap",
            "Each configuration's scores, where lighter is better."
            + means_over_studies(run, "They"),
            partial(_heat_map, rows),
        ),
        Plot(
            f"{run.name}-curves",
            "The curves of each model's first configuration. The grey dashes are "
            "guessing.",
            partial(_curves_figure, run),
        ),
    ]


def comparisons_section(run: Run) -> list[Element]:
    table = compare(run)
    if table.empty:
        return []
    shown = table[table["metric"] == run.measure.name]
    labels = [Configuration(*row).label for row in shown[CONFIGURATION].to_numpy()]
    view = shown[["family", "against", "difference", "low", "high", "p_value_adjusted"]]
    view = view.copy()
    view.insert(1, "configuration", labels)
    return [
        Heading("Paired comparisons", 4),
        Paragraph(
            f"Mean differences in {run.outcome.measure.title} on the same folds, with "
            "95% intervals from a t-test corrected for the overlap of training sets. "
            "P-values, but not the intervals, are Holm-adjusted within each family."
        ),
        Table(f"{run.name}-comparisons", table, view),
    ]


def _covariate_view(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    shown = table.filter(
        ["covariate", "study", "missing", "positives", "negatives", "p_value"]
    )
    positive, negative = run.outcome.names
    return shown.rename(
        columns={"positives": f"in {positive}", "negatives": f"in {negative}"}
    )


def covariates_section(run: Run) -> list[Element]:
    if run.tables.covariates.empty:
        return []
    table, name = run.tables.covariates, run.measure.name
    if fixed := primary(run):
        ends = [f"{name}_{end}" for end in ("pooled", "low", "high")]
        model = pd.DataFrame(
            [run.measure.in_row(fixed.rows(run.summary).iloc[0])]
        ).set_axis(ends, axis=1)
        table = pd.concat(
            [table, model.assign(covariate=f"(the model: {fixed.label})")],
            ignore_index=True,
        )
    table = table.astype({"missing": "Int64"})
    view = _covariate_view(run, table)
    view[run.measure.title] = table.apply(interval, axis=1, name=name)
    elements: list[Element] = [
        Heading("Covariates", 3),
        Paragraph(
            f"Each covariate in each {run.outcome.wording.side} of "
            "the outcome, a test of the difference that allows for repeated "
            f"subjects, and the {run.measure.title} of a linear model of covariates "
            "alone over the same folds. Where that nears the model's, the model may be "
            "detecting them."
        ),
        Table(f"{run.name}-covariates", table, view),
    ]
    if not (within := run.tables.study_covariates).empty:
        elements.append(
            Table(f"{run.name}-study-covariates", within, _covariate_view(run, within))
        )
    return elements

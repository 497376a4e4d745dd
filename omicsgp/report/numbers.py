"""Show a predicted number against the observed one, its scores and its markers."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsgp.errors import rounded
from omicsgp.report.accuracy import calibration_line, calibration_note, estimates_table
from omicsgp.report.cached import primary
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table, interval
from omicsgp.report.gates import MAY_BE_SIGNAL, allows
from omicsgp.report.markers import (
    DRAWN,
    NONE_CLEAR,
    direction_columns,
    in_per_cent,
    is_share,
    marker_note,
    marker_table,
    remarks,
    scaled_heights,
    top_values,
)
from omicsgp.report.plotting import (
    GUIDE,
    class_style,
    distinct_labels,
    log_axis,
    new_figure,
    wrapped,
)
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat
from omicsgp.stats.clinical import linear_calibration
from omicsgp.stats.intervals import Estimate
from omicsgp.stats.splits import as_classes
from omicsgp.wording.phrases import METRIC_NAMES, means_over_studies

METRIC_TITLES = {
    "concordance": "Concordance",
    "spearman": "Spearman's correlation",
    "r2": "R²",
    "mae": "Mean absolute error",
    "rmse": "Root mean squared error",
    "coverage": "Coverage of the 90% intervals",
}

ACROSS = 4


def outcome_range(run: Run) -> str:
    """Describe the outcome by its quartiles, as either end is one sample's value."""
    low, median, high = map(rounded, run.dataset.quartiles[1:4])
    return (
        f"with a median {run.outcome.label} of {median} (middle half {low} to {high})"
    )


def halves(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the samples with the higher and with the lower values of the outcome."""
    is_upper = as_classes(run.outcome.y) == 1
    yield f"high {run.outcome.label}", run.tables.samples[is_upper]
    yield f"low {run.outcome.label}", run.tables.samples[~is_upper]


def _outcome_axis(axes: Axes, run: Run, axis: str) -> None:
    """Give an axis a log scale if the log was fitted, or the ordered words as ticks."""
    if run.outcome.is_logged:
        log_axis(axes, axis)
    if words := run.outcome.labelling().order:
        labels = distinct_labels(words, 12)
        axes.set(**{f"{axis}ticks": range(len(words)), f"{axis}ticklabels": labels})


def _agreement_figure(run: Run, rows: pd.DataFrame, has_intervals: bool) -> Figure:
    figure = new_figure(7.5, 3.3)
    agreement, residuals = figure.subplots(1, 2)
    label, size = wrapped(run.outcome.label, 30), min(max(1200 / len(rows), 4), 16)
    sets = [(rows.index.notna(), "", 1)]
    if has_intervals:
        agreement.vlines(
            rows["y"], rows["low"], rows["high"], "#dddddd", linewidth=0.6, zorder=0
        )
        is_covered = rows["y"].between(rows["low"], rows["high"])
        sets = [(is_covered, "inside", 1), (~is_covered, "outside", 0)]
    errors = (
        rows["y"] / rows["predicted"]
        if run.outcome.is_logged
        else rows["y"] - rows["predicted"]
    )
    for chosen, name, k in sets:
        some, style = rows[chosen], class_style(k) | {"alpha": 0.7, "linewidths": 0}
        legend = f"{name} its 90% interval ({len(some)})"
        agreement.scatter(some["y"], some["predicted"], size, label=legend, **style)
        residuals.scatter(some["predicted"], errors[chosen], size, **style)
    ends = rows["y"].quantile([0, 1])
    agreement.plot(ends, ends, **GUIDE)
    agreement.set(xlabel=f"Observed {label}", ylabel=f"Predicted {label}")
    residuals.set(xlabel=f"Predicted {label}", ylabel="Observed − predicted")
    if run.outcome.is_logged:
        log_axis(residuals, "y")
        residuals.set(ylabel="Observed ÷ predicted")
    residuals.axhline(float(run.outcome.is_logged), **GUIDE)
    for axes, axis in ((agreement, "x"), (agreement, "y"), (residuals, "x")):
        _outcome_axis(axes, run, axis)
    if has_intervals:
        figure.legend(loc="outside upper center", ncols=2)
    return figure


def _metric_text(row: pd.Series, metric: str) -> str:
    value, low, high = Estimate.in_row(row, metric)
    if metric in ("mae", "rmse") and pd.notna(value):
        return f"{rounded(value)} ({rounded(low)} to {rounded(high)})"
    return interval(row, metric)


def agreement_section(run: Run) -> list[Element]:
    """Draw the predictions and their errors, and with signal their intervals."""
    fixed, has_intervals = primary(run), allows(run, MAY_BE_SIGNAL)
    if fixed is None:
        return []
    rows = fixed.rows(run.predictions).query("repeat == 0")
    intervals = ", with its 90% interval in grey" if has_intervals else ""
    caption = (
        f"Each sample's prediction by {fixed.label}, which never trained on "
        f"it{intervals}; and its error. The dashes are a perfect prediction."
    )
    if run.predictions["repeat"].any():
        caption += " It shows the first repeat."
    draw = partial(_agreement_figure, run, rows, has_intervals)
    return [Plot(f"{run.name}-predicted", caption, draw)]


def errors_section(run: Run) -> list[Element]:
    """Tabulate the errors, and with signal how the intervals cover."""
    fixed, has_intervals = primary(run), allows(run, MAY_BE_SIGNAL)
    if fixed is None:
        return []
    row, guessed = fixed.rows(run.summary).iloc[0], run.summary.iloc[-1]
    view = pd.DataFrame(
        [
            (
                title,
                _metric_text(row, name),
                rounded(guessed[f"{name}_pooled"]) if name in ("mae", "rmse") else "",
            )
            for name, title in METRIC_TITLES.items()
            if has_intervals or name != "coverage"
        ],
        columns=["measure", "value (95% interval)", "guessing the mean"],
    )
    meaning = "The errors are in the outcome's own unit."
    meaning += means_over_studies(run, "The table's figures")
    if repeats := run.predictions["repeat"].max():
        meaning += f" The table's figures are means over {repeats + 1} repeats."
    return [
        Table(f"{run.name}-errors", view),
        Paragraph(meaning, "aside"),
    ]


def calibration_section(run: Run) -> list[Element]:
    """Show the calibration of a number, or of its log."""
    fixed = primary(run)
    if fixed is None:
        return []
    repeats = by_repeat(run, fixed, "predicted")
    if run.outcome.is_logged:
        with np.errstate(divide="ignore"):  # a study that was not scored has zeros
            repeats = np.log(repeats)
    found = calibration_line(run, linear_calibration, run.outcome.target, repeats)
    return [
        Heading("Calibration", 3),
        estimates_table(f"{run.name}-calibration-line", found),
        Paragraph(calibration_note(run), "aside"),
    ]


def number_grid_section(run: Run) -> list[Element]:
    summary = run.summary
    view = summary[["model"]].copy()
    for metric in METRIC_TITLES:
        view[METRIC_NAMES[metric]] = summary.apply(_metric_text, axis=1, metric=metric)
    view = view.join(summary.filter(["paired_pooled", "p_value", "p_value_adjusted"]))
    text = (
        "Each metric with its 95% interval. The row mean always predicts the training "
        "mean, and has the errors to beat."
    ) + means_over_studies(run)
    if not run.validated:
        text += (
            " It can rank below chance, as a fold of high values trains on lower ones."
        )
    return [
        Heading("Every model", 4),
        Paragraph(text),
        Table(f"{run.name}-grid", summary, view),
    ]


def _markers_figure(run: Run) -> Figure:
    top, y = top_values(run, DRAWN), run.tables.samples.set_index("sample")["y"]
    rows = math.ceil(len(top) / ACROSS)
    figure = new_figure(8.5, 0.3 + 1.7 * rows)
    size = min(max(1200 / len(y), 2), 10)
    for panel, (marker, values) in enumerate(top, 1):
        axes = figure.add_subplot(rows, ACROSS, panel)
        heights = scaled_heights(axes, values, is_share(run, marker))
        axes.scatter(
            y[heights.index], heights, size, alpha=0.6, linewidths=0, **class_style(1)
        )
        _outcome_axis(axes, run, "x")
        axes.set_title(marker["title"], fontsize=8.5)
        axes.tick_params(labelsize=7.5)
    figure.supxlabel(wrapped(run.outcome.label, 60), fontsize=9)
    return figure


def _marker_columns(run: Run, top: pd.DataFrame) -> dict[str, pd.Series]:
    return direction_columns(top, f"at {run.outcome.names[0]}") | {
        "rank correlation": top["spearman"].map("{:.2f}".format, "ignore"),
        "found in": in_per_cent(top["prevalence"]),
    }


def number_markers_section(run: Run) -> list[Element]:
    if run.tables.markers.empty:
        return []
    if not top_values(run, DRAWN):
        return [Heading("Markers", 3), Paragraph(NONE_CLEAR)]
    caption = "The first markers against the outcome, with a point for each sample."
    return [
        Heading("Markers", 3),
        marker_table(run, _marker_columns),
        marker_note(run, remarks(run)),
        Plot(f"{run.name}-abundance", caption, partial(_markers_figure, run)),
    ]

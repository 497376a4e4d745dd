"""Show a predicted time to an event: its thirds of risk, calibration and markers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.errors import in_words, rounded
from omicsgp.learners.configurations import Configuration
from omicsgp.learners.registry import KAPLAN_MEIER
from omicsgp.report.cached import claim_of, primary
from omicsgp.report.document import (
    Element,
    Group,
    Heading,
    Paragraph,
    Plot,
    Table,
    interval,
)
from omicsgp.report.inputs import flow_section
from omicsgp.report.markers import (
    NONE_CLEAR,
    direction_columns,
    in_per_cent,
    marker_note,
    marker_table,
    remarks,
)
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    LINES,
    MARKERS,
    distinct_labels,
    log_axis,
    new_figure,
    wrapped,
)
from omicsgp.report.studies import Effects
from omicsgp.results.markers import shown_markers
from omicsgp.results.risk_groups import (
    FEWEST_AT_RISK,
    THIRDS,
    calibration_by_third,
    curves_by_third,
    hazards_test,
)
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Estimate, Z
from omicsgp.wording.followups import LISTED
from omicsgp.wording.phrases import means_over_studies

STYLES: dict[str, dict[str, Any]] = {
    third: {"color": COLOURS[k], "marker": MARKERS[k]}
    for third, k in zip(THIRDS, (0, 2, 1), strict=True)
}
ACROSS = 3
HAZARD_RATIO = (
    "A hazard ratio is that of the marker by itself, with no covariate, for one SD of "
    "its normal scores."
)

# The cohort


def _follow_up(run: Run) -> str:
    if (median := run.dataset.median_follow_up) is None:
        return "too few censored samples for a median follow-up"
    return f"a median follow-up of {rounded(median, 2)} in {run.outcome.label}"


def events_and_follow_up(run: Run) -> str:
    data = run.dataset
    return f"with {data.events} events ({data.event}) and {_follow_up(run)}"


def by_event(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the samples that had the event, and those that were censored."""
    samples = run.tables.samples
    yield "with the event", samples[samples["event"] == 1]
    yield "censored", samples[samples["event"] == 0]


def event_flow_section(run: Run) -> list[Element]:
    """Count the samples and their events, and say how long they were followed."""
    sizes = {name: len(samples) for name, samples in by_event(run)}
    text = f"The event is {run.dataset.event}. The cohort has {_follow_up(run)}"
    if run.dataset.median_follow_up is not None:
        text += ", by the reverse Kaplan-Meier method"
    return [*flow_section(run, sizes), Paragraph(f"{text}.", "aside")]


# Thirds of risk


def _about_thirds(run: Run) -> str:
    """Say what the thirds are made of, where the design makes that a question."""
    data, text = run.dataset, ""
    if (
        covariates := (run.validated and run.validated.covariates)
        or run.settings.adjust
    ):
        text += f" The predicted risk draws on {in_words(covariates)} too."
    if data.studies:
        text += " The thirds pool the studies."
    if data.paired:
        text += " They compare all samples, and the verdict only those of one pair."
    if data.groups:
        text += " Samples that share a subject and an outcome count once in a third."
    return text


def _curves_figure(curves: pd.DataFrame, label: str, caveat: str) -> Figure:
    figure = new_figure(4.6, 3.7)
    axes, below = figure.subplots(2, sharex=True, height_ratios=[4.2, 1])
    thirds = curves.groupby("third", sort=False)
    for k, (third, rows) in enumerate(thirds):
        style: dict[str, Any] = {"color": STYLES[third]["color"], "linestyle": LINES[k]}
        axes.step(rows["time"], rows["event_free"], where="post", label=third, **style)
        for row in rows[rows["is_round"]].itertuples():
            below.text(row.time, k, str(row.at_risk), ha="center", va="center")
    ticks = curves.loc[curves["is_round"], "time"].unique()
    end = curves["time"].max() or 1
    axes.set(xticks=ticks, xlim=(-0.06 * end, 1.04 * end), ylim=(0, 1.02))
    axes.set(xlabel=wrapped(label, 40), ylabel="Share without the event")
    axes.tick_params(labelbottom=True)
    below.set_yticks(range(len(thirds)), list(curves["third"].unique()))
    below.set(ylim=(len(thirds) - 0.5, -0.5), frame_on=False)
    below.set_title("Number at risk", loc="left", fontsize=9)
    below.tick_params(length=0, labelbottom=False)
    title = ", ".join(filter(None, ["Third of predicted risk", caveat]))
    figure.legend(loc="outside upper center", ncols=3, title=title)
    return figure


def curves_section(run: Run) -> list[Element]:
    """Draw the Kaplan-Meier curve of each third of the held-out scores."""
    fixed = primary(run)
    if fixed is None:
        return []
    curves, name = curves_by_third(run, fixed), f"{run.name}-kaplan-meier"
    caption = (
        f"Kaplan-Meier curves for thirds of the risk predicted by {fixed.label}, for "
        "samples that it never trained on. A curve ends where fewer than "
        f"{FEWEST_AT_RISK} are at risk."
    )
    if not run.validated:
        caption += " A log-rank test is not valid for cross-validated groups."
    draw = partial(_curves_figure, curves, run.outcome.label, claim_of(run).caveat)
    counted = curves[curves["is_round"]].drop(columns="is_round")
    return [
        Plot(name, caption + _about_thirds(run), draw),
        Group("hidden", [Table(name, counted)]),
    ]


# Scores


def _metric_titles(run: Run) -> dict[str, str]:
    titles = {"concordance": "Concordance", "integrated_brier": "Integrated Brier"}
    for horizon in run.dataset.horizons:
        titles[f"auroc_{horizon}"] = f"AUROC at {horizon}"
        titles[f"brier_{horizon}"] = f"Brier at {horizon}"
    return titles


def horizons_section(run: Run) -> list[Element]:
    """Tabulate the primary model's scores, overall and at each horizon."""
    fixed = primary(run)
    if fixed is None:
        return []
    row = fixed.rows(run.summary).iloc[0]
    guessed = run.summary.set_index("model").loc[KAPLAN_MEIER]
    table = pd.DataFrame(
        [
            (title, *Estimate.in_row(row, name), guessed[f"{name}_pooled"])
            for name, title in _metric_titles(run).items()
        ],
        columns=["measure", *Estimate._fields, "no_model"],
    )
    view = table[["measure", "no_model"]].copy()
    shown = [interval(row, name) for name in _metric_titles(run)]
    view.insert(1, "value (95% interval)", shown)
    view["no_model"] = view["no_model"].map("{:.2f}".format, "ignore")
    meaning = (
        "AUROC is that of telling who has had the event by a horizon, in "
        f"{run.outcome.label}. A lower Brier score is better. With no model, everyone "
        "gets the training samples' Kaplan-Meier curve."
    ) + means_over_studies(run, "The table's figures")
    listed = Table(f"{run.name}-horizons", table, view)
    return [Group("column", [listed, Paragraph(meaning, "aside")])]


def time_grid_section(run: Run) -> list[Element]:
    summary = run.summary
    view = summary[["model"]].copy()
    for metric, title in _metric_titles(run).items():
        view[title] = summary.apply(interval, axis=1, name=metric)
    view = view.join(summary.filter(["paired_pooled", "p_value", "p_value_adjusted"]))
    text = (
        f"Each metric with its 95% interval. The row {KAPLAN_MEIER} gives everyone the "
        "training samples' curve, and has the Brier scores to beat."
    ) + means_over_studies(run)
    return [
        Heading("Every model", 4),
        Paragraph(text),
        Table(f"{run.name}-grid", summary, view),
    ]


def _calibration_figure(table: pd.DataFrame, label: str) -> Figure:
    horizons = table.groupby("horizon", sort=False)
    across, down = min(len(horizons), ACROSS), -(-len(horizons) // ACROSS)
    figure = new_figure(max(2.7 * across, 3.6), 0.6 + 2.6 * down)
    for panel, (horizon, rows) in enumerate(horizons, 1):
        axes = figure.add_subplot(
            down, across, panel, xlabel="Predicted risk", ylabel="Observed risk"
        )
        top = 1.04 * rows[["predicted", "observed_high"]].max(axis=None)
        axes.plot([0, top], [0, top], **GUIDE)
        for row in rows.itertuples():
            style = STYLES[row.third]
            ends = row.observed_low, row.observed_high
            axes.vlines(row.predicted, *ends, style["color"])
            axes.plot(
                row.predicted, row.observed, label=row.third, linestyle="", **style
            )
        axes.set_title(f"By {wrapped(label, 20)} {horizon}")
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=3,
        title="Third of predicted risk",
    )
    return figure


def _hazards(run: Run, fixed: Configuration) -> list[Element]:
    z, p_value = hazards_test(run, fixed)
    test = {"test": ["Proportional hazards"], "z": [z], "p_value": [p_value]}
    text = (
        "The predicted risks assume that the score's effect is the same at all times. "
        "A small p-value speaks against that: the effect fades if z is negative, and "
        "grows if it is positive."
    )
    return [Table(f"{run.name}-hazards", pd.DataFrame(test)), Paragraph(text, "aside")]


def calibration_section(run: Run) -> list[Element]:
    """Show the calibration of the risks, and their hazards."""
    fixed = primary(run)
    if fixed is None:
        return []
    table, name = calibration_by_third(run, fixed), f"{run.name}-calibration"
    view = table[["horizon", "third", "subjects"]].assign(
        **{
            "predicted risk": table["predicted"].map("{:.0%}".format),
            "observed (95% interval)": [
                Estimate.in_row(r, "observed").in_per_cent()
                if pd.notna(r["observed"])
                else "not followed so long"
                for r in table.to_dict("records")
            ],
        }
    )
    caption = (
        "Each third's mean predicted risk against its Kaplan-Meier risk, with a 95% "
        "interval. Dashes are perfect calibration."
    ) + _about_thirds(run)
    return [
        Heading("Calibration", 3),
        Plot(name, caption, partial(_calibration_figure, table, run.outcome.label)),
        Table(name, table, view),
        *_hazards(run, fixed),
    ]


# Markers


def _forest_figure(top: pd.DataFrame) -> Figure:
    figure = new_figure(6, 0.8 + 0.22 * len(top))
    axes = figure.add_subplot(xlabel="Hazard ratio per SD, with its 95% interval")
    places = np.arange(len(top))
    axes.axvline(1, **GUIDE)
    axes.hlines(places, top["hazard_ratio_low"], top["hazard_ratio_high"], COLOURS[0])
    axes.plot(top["hazard_ratio"], places, "s", color=COLOURS[0])
    log_axis(axes, "x")
    axes.set_yticks(places, distinct_labels(top["name"], 42))
    axes.set_ylim(len(top) - 0.5, -0.5)
    return figure


def _marker_columns(run: Run, top: pd.DataFrame) -> dict[str, pd.Series]:
    return direction_columns(top, "with an early event") | {
        "hazard ratio (95% interval)": top.apply(interval, axis=1, name="hazard_ratio"),
        "found in": in_per_cent(top["prevalence"]),
    }


def time_markers_section(run: Run) -> list[Element]:
    table = run.tables.markers
    if table.empty:
        return []
    top = shown_markers(table).head(LISTED)
    if top.empty:
        return [Heading("Markers", 3), Paragraph(NONE_CLEAR)]
    caption = "A marker to the right of the dashes is higher with an earlier event."
    if not run.validated:
        caption += " They were chosen on these same samples, which flatters them."
    drawn = top.dropna(subset="hazard_ratio_low")
    plot = Plot(f"{run.name}-hazard-ratios", caption, partial(_forest_figure, drawn))
    return [
        Heading("Markers", 3),
        marker_table(run, _marker_columns),
        marker_note(run, HAZARD_RATIO + remarks(run)),
        *([plot] if len(drawn) else []),
    ]


def hazard_effects(run: Run, rows: pd.DataFrame) -> Effects:
    """Return a marker's log hazard ratios, with the variances that its tests imply.

    Where a test implies none, one over the study's events serves.
    """
    slopes = rows["log_hazard_ratio"].to_numpy()
    ends = run.outcome.marker_columns(slopes, rows["p_value"].to_numpy())
    variances = ((np.log(ends["hazard_ratio_high"]) - slopes) / Z) ** 2
    events = run.tables.samples.groupby("study")["event"].sum()[rows["study"]]
    otherwise = 1 / events.clip(lower=1).to_numpy()
    return Effects(slopes, np.where(variances > 0, variances, otherwise), np.asarray)

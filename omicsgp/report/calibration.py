"""Show how well probabilities match the outcomes, and what recalibration changes."""

import math
from collections.abc import Mapping
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.learners.configurations import CONFIGURATION, Configuration
from omicsgp.learners.decisions import RULES
from omicsgp.report.cached import first_of_each_model, fitted_rows
from omicsgp.report.document import (
    Element,
    Heading,
    Paragraph,
    Plot,
    Table,
    mean_and_sd,
)
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    MARKERS,
    distinct_labels,
    new_figure,
    wrapped,
)
from omicsgp.results.run import Run
from omicsgp.results.selection import configurations, distinguishing, title
from omicsgp.stats.metrics import bin_of, score
from omicsgp.wording.phrases import METRIC_NAMES, means_over_studies

SCORES = ("ece", "brier", "nll")
CAPTION = (
    "The dashed line is perfect calibration, and a point's area shows how many "
    "predictions it stands for."
)
STAGES = {"before": "uncalibrated_probability", "after": "probability"}


def _observed_label(run: Run) -> str:
    return wrapped(f"Share that is {run.outcome.names[0]}", 36, 2)


def reliability_panels(panels: Mapping[str, pd.DataFrame], observed: str) -> Figure:
    """Draw a reliability curve for each title, from columns `probability` and `y`."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(max(2.9 * columns, 4), 2.8 * rows + 0.5)
    titles = distinct_labels(panels, 34, 2)
    for panel, held_out in enumerate(panels.values(), 1):
        bins = held_out.groupby(bin_of(held_out["probability"].to_numpy()))
        points = bins["probability"].mean(), bins["y"].mean()
        axes = figure.add_subplot(rows, columns, panel)
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.plot(*points, color=COLOURS[0], linestyle="-", linewidth=1)
        areas = 4 + 500 * bins.size() / len(held_out)
        axes.scatter(*points, areas, COLOURS[0], alpha=0.7, clip_on=False)
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), title=titles[panel - 1])
    figure.supxlabel("Mean predicted probability", fontsize=9)
    figure.supylabel(observed, fontsize=9)
    return figure


def reliability_figure(run: Run, chosen: list[Configuration]) -> Figure:
    panels = {
        configuration.label: configuration.rows(run.predictions)
        for configuration in chosen
    }
    figure = reliability_panels(panels, _observed_label(run))
    figure.suptitle(wrapped(f"Reliability: {title(run)}", 45, 2))
    return figure


def primary_reliability(run: Run, fixed: Configuration) -> Plot:
    panels = {"": fixed.rows(run.predictions)}
    draw = partial(reliability_panels, panels, _observed_label(run))
    return Plot(f"{run.name}-calibration-curve", CAPTION, draw)


def errors_section(run: Run) -> list[Element]:
    summary = run.summary
    scores = [column for column in summary if column.startswith(SCORES)]
    data = summary[CONFIGURATION + scores]
    view = distinguishing(summary)
    for metric in SCORES:
        view[METRIC_NAMES[metric]] = summary[f"{metric}_pooled"]
        if not run.validated:
            view[f"{METRIC_NAMES[metric]} by fold"] = mean_and_sd(summary, metric)
    by_fold = (
        " The columns by fold have the mean ± SD, and ECE is biased upward there."
    ) * (not run.validated)
    oversampled = ""
    if run.settings.samplers != ("none",):
        oversampled = (
            " Oversampling makes probabilities speak for a balanced population."
        )
    elements: list[Element] = [
        Heading("Calibration", 4),
        Paragraph(
            "Lower is better in the calibration error (ECE), the Brier score and the "
            f"log loss (NLL).{means_over_studies(run)}{by_fold}{oversampled}"
        ),
        Table(f"{run.name}-calibration", data, view),
    ]
    if len(chosen := first_of_each_model(run)) > 1 or run.settings.preset == "paper":
        caption = f"Each model's first configuration. {CAPTION}"
        elements.append(
            Plot(
                f"{run.name}-reliability",
                caption,
                partial(reliability_figure, run, chosen),
            )
        )
    return elements


def _before_and_after(run: Run, configuration: Configuration) -> dict[str, object]:
    held_out = configuration.rows(run.predictions)
    y = held_out["y"].to_numpy()
    predicted = held_out["predicted"].to_numpy()
    row: dict[str, object] = {
        "model": configuration.model,
        "graph": configuration.graph,
        "sampler": configuration.sampler,
    }
    scores = {}
    for stage, column in STAGES.items():
        row[f"mean_probability_{stage}"] = held_out[column].mean()
        scores[stage] = score(y, held_out[column].to_numpy(), predicted)
    for metric in SCORES:
        for stage in STAGES:
            row[f"{metric}_{stage}"] = scores[stage][metric]
    return row


def _recalibration_figure(run: Run, chosen: list[Configuration]) -> Figure:
    figure = new_figure(max(2.9 * len(chosen), 4), 3.1)
    panels = figure.subplots(1, len(chosen), squeeze=False)[0]
    for axes, configuration in zip(panels, chosen, strict=True):
        held_out = configuration.rows(run.predictions)
        for (stage, column), marker in zip(STAGES.items(), MARKERS, strict=False):
            bins = held_out.groupby(bin_of(held_out[column].to_numpy()))
            axes.plot(
                bins[column].mean(),
                bins["y"].mean(),
                marker=marker,
                markersize=4,
                label=stage,
            )
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(
            title=configuration.label,
            xlabel="Mean predicted probability",
            ylabel=_observed_label(run),
        )
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=2
    )
    return figure


def recalibration_section(run: Run) -> list[Element]:
    rows = fitted_rows(run)
    batch_rules = [name for name, rule in RULES.items() if rule.reads_batch]
    rows = rows[~rows["rule"].isin(batch_rules)]
    chosen = configurations(rows.drop_duplicates(["model", "graph", "sampler"]))
    if STAGES["before"] not in run.predictions or not chosen:
        return []
    prevalence = run.dataset.prevalence
    first = chosen[0]
    drawn = [
        other
        for other in chosen
        if other.model == first.model and other.graph == first.graph
    ]
    table = pd.DataFrame(_before_and_after(run, each) for each in chosen)
    return [
        Heading("Recalibration", 4),
        Paragraph(
            f"Held-out probabilities before and after {run.settings.recalibrate} "
            "recalibration, which is fitted inside each training fold. The scores pool "
            "all folds, repeats and studies. The mean probability "
            "should be near the prevalence, "
            f"{prevalence:.3f}; oversampling pulls it toward 0.5."
        ),
        Table(f"{run.name}-recalibration", table),
        Plot(
            f"{run.name}-recalibration",
            "Reliability before and after.",
            partial(_recalibration_figure, run, drawn),
        ),
    ]

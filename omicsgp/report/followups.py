"""Show the follow-up tables: views, added value, panels, subgroups and the curve."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from omicsgp.outcomes.measure import Measure
from omicsgp.report.anonymous import WITHHELD_VALUES
from omicsgp.report.cached import claim_of, primary, run_bootstrap
from omicsgp.report.document import (
    Element,
    Group,
    Heading,
    Paragraph,
    Plot,
    Table,
    interval,
)
from omicsgp.report.plotting import COLOURS, GUIDE, log_axis, new_figure
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat
from omicsgp.stats.intervals import Estimate
from omicsgp.wording.followups import (
    borrowing,
    by_view,
    covariates_baseline,
    more_samples,
    other_prevalence,
    smallest_panel,
)
from omicsgp.wording.phrases import METRIC_NAMES

# The columns that `Outcome.second_score` may give a table.
SECOND_SCORES = {"brier": "Brier score", "r2": "R²"}
LISTED = 12


def _said(text: str) -> list[Element]:
    return [Paragraph(text)] if text else []


def _learning_figure(table: pd.DataFrame, measure: Measure) -> Figure:
    figure = new_figure(4.5, 2.8)
    axes = figure.add_subplot(xlabel="Training samples", ylabel=measure.heading)
    size = table["training_samples"]
    axes.fill_between(
        size,
        table[f"{measure.name}_low"],
        table[f"{measure.name}_high"],
        color=COLOURS[0],
        alpha=0.15,
        linewidth=0,
    )
    axes.plot(size, table[measure.name], "o-", color=COLOURS[0])
    axes.axhline(measure.guessing, **GUIDE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _baseline_note(run: Run, table: pd.DataFrame) -> str:
    seconds = (title for name, title in SECOND_SCORES.items() if name in table)
    return covariates_baseline(run) + "".join(
        f" The covariates' {second} is always that of a model." for second in seconds
    )


def views_section(run: Run) -> list[Element]:
    table = run.tables.views
    if table.empty:
        return []
    view = table[["inputs"]].copy()
    view[run.measure.title] = table.apply(interval, axis=1, name=run.measure.name)
    view["what it adds to the rest"] = table.apply(interval, axis=1, name="gain")
    text = (
        "The primary model on each view alone and on all, with the same folds and "
        "paired 95% intervals. Views that carry the same signal add little to each "
        "other."
    )
    if any(read.lacking for read in run.dataset.views):
        text += " Where enough samples have every view, only those are scored here."
    return [
        Heading("View by view", 3),
        *_said(by_view(run, claim_of(run))),
        Table(f"{run.name}-views", table, view),
        Paragraph(text, "aside"),
    ]


def _gain_table(run: Run, name: str, table: pd.DataFrame, baseline: str) -> Table:
    view = table.filter(["inputs", *SECOND_SCORES]).rename(columns=METRIC_NAMES)
    scores = table.apply(interval, axis=1, name=run.measure.name)
    view.insert(1, run.measure.title, scores)
    view[f"gain over {baseline}"] = table.apply(interval, axis=1, name="gain")
    return Table(f"{run.name}-{name}", table, view)


def gains_section(run: Run) -> list[Element]:
    """Show what the omics add to the covariates, and a borrowed model to the cohort."""
    elements: list[Element] = []
    if not (table := run.tables.added_value).empty:
        elements += [
            Heading("What the omics add to the covariates", 3),
            _gain_table(run, "added_value", table, "covariates"),
        ]
        if run.record.baseline_is_best:
            elements.append(Paragraph(_baseline_note(run, table), "aside"))
    if not (table := run.tables.borrowing).empty:
        elements += [
            Heading("What borrowing adds", 3),
            *_said(borrowing(run)),
            _gain_table(run, "borrowing", table, "the cohort alone"),
        ]
    return elements


def prevalence_section(run: Run) -> list[Element]:
    table = run.tables.prevalence
    if table.empty:
        return []
    text = (
        "The scores as the model gives them, and with its probabilities restated "
        f"for the share of {run.outcome.names[0]} among these samples."
    )
    if run.dataset.studies:
        text += " They pool all samples, and are not means over the studies."
    return [
        Heading("Prevalence", 3),
        *_said(other_prevalence(run, claim_of(run)).text),
        Paragraph(text),
        Table(f"{run.name}-prevalence", table, table.rename(columns=METRIC_NAMES)),
    ]


def learning_curve_section(run: Run) -> list[Element]:
    table = run.tables.learning_curve
    if table.empty:
        return []
    caption = (
        "The same held-out samples, scored from growing shares of the training "
        "subjects, with a 95% band. It says nothing of sizes beyond these."
    )
    draw = partial(_learning_figure, table.sort_values("training_samples"), run.measure)
    return [
        Heading("Would more samples help?", 3),
        *_said(more_samples(run)),
        Plot(f"{run.name}-learning-curve", caption, draw),
    ]


def _panels_figure(
    panels: pd.DataFrame, measure: Measure, whole: Estimate, label: str
) -> Figure:
    figure = new_figure(4.2, 3)
    axes = figure.add_subplot(xlabel="Features in the panel", ylabel=measure.heading)
    size, value = panels["size"], panels[measure.name]
    axes.axhspan(whole.low, whole.high, color="#e6e6e6", linewidth=0)
    axes.axhline(whole.value, color="black", linestyle="-", linewidth=1, label=label)
    axes.vlines(
        size, panels[f"{measure.name}_low"], panels[f"{measure.name}_high"], COLOURS[0]
    )
    axes.plot(size, value, "o:", color=COLOURS[0], label="panels")
    axes.axhline(measure.guessing, **GUIDE)
    log_axis(axes, "x")
    axes.set_xticks(size)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _chosen_features(run: Run) -> Table:
    table = run.tables.panel_features
    feature = ["name", "feature", "view"]
    shares = table.pivot(index=feature, columns="size", values="chosen").fillna(0)
    top = shares.loc[shares.sum(axis=1).nlargest(LISTED).index]
    is_positive = table.groupby(feature)["weight"].mean()[top.index] > 0
    view = top.map("{:.0%}".format).rename(columns="in panels of {}".format)
    view.insert(0, "weight", is_positive.map({True: "positive", False: "negative"}))
    view = (
        view.reset_index().drop(columns="feature").rename(columns={"name": "feature"})
    )
    return Table(f"{run.name}-panel-features", table, view)


def panels_section(run: Run) -> list[Element]:
    fixed, measure = primary(run), run.measure
    if run.tables.panels.empty or fixed is None:
        return []
    panels = run.tables.panels.sort_values("size")
    view = panels[["size"]].assign(
        **{measure.title: panels.apply(interval, axis=1, name=measure.name)},
        loss=panels.apply(interval, axis=1, name="loss"),
    )
    whole = measure.in_row(fixed.rows(run.summary).iloc[0])
    caption = (
        "Each size with its 95% interval, and the full model with its own in grey."
    )
    how = (
        "Each panel's features were chosen within each training set. The loss is "
        f"against {fixed.label} on the same samples. The verdict's checks were of "
        "the full model."
    )
    plot = Plot(
        f"{run.name}-panels",
        caption,
        partial(_panels_figure, panels, measure, whole, fixed.label),
    )
    beside = Group(
        "column", [Table(f"{run.name}-panels", panels, view), Paragraph(how, "aside")]
    )
    choices: list[Element] = [
        Paragraph(
            "How often each feature was chosen, as a share of the training sets. One "
            "that is seldom chosen has stand-ins, or is noise."
        ),
        _chosen_features(run),
    ]
    if not claim_of(run).is_yes:
        choices = [Group("hidden", choices)]
    else:
        choices = [Group("fold", choices, "The features of the panels")]
    return [
        Heading("A small panel", 3),
        *_said(smallest_panel(run, claim_of(run))),
        Group("row", [plot, beside]),
        *choices,
    ]


def subgroups_section(run: Run) -> list[Element]:
    table = run.tables.subgroups
    if table.empty:
        return []
    view = table.filter(["column", "value", "samples", "positives", "events"])
    view = view.rename(columns={"positives": run.outcome.names[0]})
    view[run.measure.title] = table.apply(interval, axis=1, name=run.measure.name)
    text = (
        "The same predictions, scored within each subgroup. Intervals that overlap "
        "widely show no difference."
    )
    if table["against"].any():
        classes = dict(zip(run.outcome.sides, run.outcome.names, strict=True))
        view["scored against"] = "all of " + table["against"].map(classes)
        text += (
            " A subgroup with one class is scored against all of the other, from which "
            "it may differ in more than the outcome."
        )
    if (table["value"] == WITHHELD_VALUES).any():
        text += " Small subgroups are only counted here; the run folder lists them."
    return [
        Heading("Subgroups", 3),
        Table(f"{run.name}-subgroups", table, view),
        Paragraph(text, "aside"),
    ]


def subjects_section(run: Run) -> list[Element]:
    """Score each subject by the mean of its samples.

    A subject with both classes counts once in each, as does one with several times to
    an event. The observed values of a number are averaged too.
    """
    fixed, samples = primary(run), run.tables.samples
    units = [name for name in ("study", "group", "time", "event") if name in samples]
    units += ["y"] if run.outcome.sides else []
    if fixed is None or not samples.duplicated(units).any():
        return []
    column = run.outcome.score_columns[0]
    unit = samples.groupby(units, sort=False).ngroup()
    is_first = ~unit.duplicated().to_numpy()
    means = pd.DataFrame(by_repeat(run, fixed, column).T).groupby(unit).mean()
    table = samples.loc[is_first, units].reset_index(drop=True)
    table["y"] = samples["y"].groupby(unit).mean().astype(run.outcome.y.dtype)
    bootstrap = replace(run_bootstrap(run).among(is_first), y=table["y"].to_numpy())
    if not bootstrap.subjects:  # as where a number is compared within subjects
        return []
    table = table.iloc[np.concatenate(bootstrap.parts)]
    group = run.dataset.group
    each = f"value of {group}" if group else "group of related samples"
    text = (
        f"With each {each} scored by the mean of its samples, "
        f"{run.measure.title} is "
        f"{run.measure.estimate(bootstrap, means.to_numpy().T)}, over "
        f"{table['group'].nunique()} of them. By sample it is "
        f"{run.measure.in_row(fixed.rows(run.summary).iloc[0]).value:.2f}."
    )
    if "time" in units:
        text += " One with several times counts once for each."
    elif not run.outcome.sides:
        text += " Observed values are averaged alike."
    elif run.dataset.mixed_groups:
        text += " One with both classes counts once in each."
    return [Heading("Subject by subject", 3), Paragraph(text)]

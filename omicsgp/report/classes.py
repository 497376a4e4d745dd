"""Show which of three or more classes can be told apart, how well, and by what."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.learners.configurations import Configuration
from omicsgp.report.accuracy import roc_axes
from omicsgp.report.cached import claim_of, once_per_run, primary, run_bootstrap
from omicsgp.report.calibration import CAPTION, reliability_panels
from omicsgp.report.document import (
    Element,
    Group,
    Heading,
    Paragraph,
    Plot,
    Table,
    interval,
)
from omicsgp.report.markers import (
    FOLD_CHANGE,
    NONE_CLEAR,
    abundance_plots,
    class_columns,
    marker_note,
    marker_table,
    remarks,
)
from omicsgp.report.plotting import (
    LINES,
    annotated_grid,
    class_style,
    distinct_labels,
    new_figure,
)
from omicsgp.results.markers import shown_markers
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat, distinguishing
from omicsgp.stats.roc import FALSE_RATES, mean_roc
from omicsgp.wording.classes import pairs_apart
from omicsgp.wording.phrases import means_over_studies

DRAWN, LISTED = 4, 5


@once_per_run
def class_runs(run: Run) -> dict[str, Run]:
    """Return the run of each class against the rest, if any, named for its files."""
    folders = run.record.class_folders
    return {
        name: replace(part, name=f"{run.name}-{folders[name]}")
        for name, part in run.classes.items()
    }


def each_class(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the samples of each class."""
    for part in run.parts.values():
        yield part.outcome.names[0], part.tables.samples[part.outcome.sides["positive"]]


def _roc_figure(run: Run, fixed: Configuration) -> Figure:
    figure = new_figure(4, 3.1 + 0.2 * ((len(run.parts) + 1) // 2))
    axes = roc_axes(figure)
    labels = distinct_labels(run.parts, 20)
    for k, (name, part) in enumerate(class_runs(run).items()):
        # The curves are of the probabilities that sum to 1, not of each part's own.
        joint = part.with_tables({"predictions": run.predictions})
        curve = mean_roc(run_bootstrap(part), by_repeat(joint, fixed, f"p_{name}"))
        style = {
            "color": class_style(k)["color"],
            "linestyle": LINES[(k + k // 7) % len(LINES)],
        }
        axes.plot([0, *FALSE_RATES], [0, *curve], label=f" {labels[k]}", **style)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _confusion_figure(counts: pd.DataFrame) -> Figure:
    side = max(0.36 * len(counts), 2)
    figure = new_figure(side + 1.8, side + 1.3)
    axes = figure.add_subplot(xlabel="Called", ylabel="Actual")
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    labels = distinct_labels(counts.index, 18)
    named = pd.DataFrame(counts.to_numpy(), labels, labels)
    annotated_grid(axes, named, shares, "{:.0f}", cmap="Blues", vmin=0, vmax=1)
    return figure


def class_roc_section(run: Run) -> list[Element]:
    """Draw the ROC curve of each class against the rest."""
    fixed = primary(run)
    if fixed is None:
        return []
    caption = (
        f"The ROC curve of each class against the rest, by {fixed.label}. The grey "
        "dashes are guessing."
    ) + means_over_studies(run, "The curves, and the pairs' scores,")
    return [Plot(f"{run.name}-roc", caption, partial(_roc_figure, run, fixed))]


def confusion_section(run: Run) -> list[Element]:
    """Count the samples of each class by the class that they were called."""
    fixed = primary(run)
    if fixed is None:
        return []
    held_out, names = fixed.rows(run.predictions), list(run.parts)
    repeats = held_out["repeat"].nunique()
    counts = pd.crosstab(held_out["y"], held_out["predicted"]) / repeats
    counts = counts.reindex(index=names, columns=names, fill_value=0)
    caption = "The samples of each class, by the class that was most probable for them."
    caption += f" Counts are means over {repeats} repeats." * (repeats > 1)
    if run.dataset.studies:
        caption += " The counts pool the studies."
    name = f"{run.name}-confusion"
    table = counts.add_prefix("called_", axis=1).reset_index(names="actual")
    return [
        Plot(name, caption, partial(_confusion_figure, counts)),
        Group("hidden", [Table(name, table)]),
    ]


def pairs_section(run: Run) -> list[Element]:
    """Tabulate how well each two classes are told apart."""
    if primary(run) is None:
        return []
    pairs = run.tables.pairs.assign(told_apart=pairs_apart(run, claim_of(run)))
    view = pairs[["class", "other"]].assign(AUROC=pairs.apply(interval, axis=1))
    view["told apart"] = np.where(pairs["told_apart"], "yes", "not reliably")
    return [Table(f"{run.name}-pairs", pairs, view)]


def class_markers_section(run: Run) -> list[Element]:
    first = next(iter(run.parts.values()))
    named = pd.Categorical.from_codes(run.outcome.y, list(run.parts))
    classes = pd.Series(named, pd.Index(first.tables.samples["sample"]))
    claim = claim_of(run)
    shown = {
        name: part
        for name, part in class_runs(run).items()
        if claim.parts[name].is_yes and not part.tables.markers.empty
    }
    if not shown:
        return []
    elements: list[Element] = []
    for name, part in shown.items():
        elements.append(Heading(f"Markers of {name}", 3))
        if shown_markers(part.tables.markers).empty:
            elements.append(Paragraph(NONE_CLEAR))
            continue
        elements += [
            marker_table(part, class_columns, LISTED),
            abundance_plots(part, classes, DRAWN),
        ]
        if remark := remarks(part, LISTED).strip():
            elements.append(Paragraph(remark, "aside"))
    return [*elements, marker_note(run, FOLD_CHANGE)]


def class_models_section(run: Run) -> list[Element]:
    summary = run.summary
    names = {
        "nll": "log loss",
        "brier": "Brier",
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced accuracy",
    }
    view = distinguishing(summary).assign(
        **{"mean AUROC": summary.apply(interval, axis=1)}
    )
    view = view.assign(
        **{title: summary[f"{name}_pooled"] for name, title in names.items()}
    )
    elements: list[Element] = [Table(f"{run.name}-grid", summary, view)]
    if note := means_over_studies(run):
        elements.append(Paragraph(note.strip(), "aside"))
    if fixed := primary(run):
        held_out = fixed.rows(run.predictions)
        panels = {
            name: pd.DataFrame(
                {"probability": held_out[f"p_{name}"], "y": held_out["y"] == name}
            )
            for name in run.parts
        }
        draw = partial(reliability_panels, panels, "Share that is of the class")
        elements.append(
            Plot(
                f"{run.name}-reliability",
                f"The calibration of {fixed.label}. {CAPTION}",
                draw,
            )
        )
    return elements

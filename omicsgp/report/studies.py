"""Show each study's score, its model on the others, and the markers by study."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.outcomes.measure import Measure
from omicsgp.outcomes.outcome import MarkerScore
from omicsgp.report.cached import first_of_each_model, primary
from omicsgp.report.document import Element, Group, Heading, Plot, Table, interval
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    annotated_grid,
    distinct_labels,
    new_figure,
)
from omicsgp.results.markers import shown_markers
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Z, auroc_variance, random_effects
from omicsgp.utils.arrays import Array
from omicsgp.wording.phrases import p_text

DRAWN, ACROSS = 8, 4
POOLED = "(pooled)"


class Effects(NamedTuple):
    """One marker's effect in each study, on the scale at which studies are pooled."""

    values: Array
    variances: Array
    to_score: Callable[[Array], Array]  # back to the outcome's `marker_score`


# Takes a run, and one marker's rows of study_markers.csv.
StudyEffects = Callable[[Run, pd.DataFrame], Effects]


def _forest_plot(rows: pd.DataFrame, mean: pd.Series, measure: Measure) -> Figure:
    figure = new_figure(6, 1 + 0.28 * len(rows))
    left = min(rows[f"{measure.name}_low"].min(), measure.in_row(mean).low, 0.45) - 0.02
    axes = figure.add_subplot(
        xlabel=f"{measure.heading}, with its 95% interval", xlim=(left, 1.01)
    )
    axes.axvline(measure.guessing, **GUIDE)
    every = [*(row for _, row in rows.iterrows()), mean]
    for i, row in enumerate(every):
        colour, marker = (COLOURS[1], "D") if row is mean else (COLOURS[0], "s")
        value, low, high = measure.in_row(row)
        axes.hlines(i, low, high, colour)
        axes.plot(value, i, marker, color=colour)
    sized = zip(distinct_labels(rows["study"], 26), rows["samples"], strict=True)
    names = [f"{study} (n = {samples})" for study, samples in sized]
    axes.set_yticks(range(len(every)), [*names, "mean"])
    axes.set_ylim(len(every) - 0.5, -0.5)
    return figure


def _transfer_figure(table: pd.DataFrame, across: str, down: str) -> Figure:
    figure = new_figure(3.2 + 0.5 * table.shape[1], 1.7 + 0.27 * len(table))
    axes = figure.add_subplot(xlabel=across, ylabel=down)
    named = table.set_axis(distinct_labels(table.index, 38))
    named.columns = distinct_labels(table.columns, 20)
    annotated_grid(
        axes, named, table.to_numpy(float), "{:.2f}", cmap="Blues", vmin=0.5, vmax=1
    )
    return figure


def studies_section(run: Run) -> list[Element]:
    fixed = primary(run)
    if run.tables.studies.empty or fixed is None:
        return []
    table, measure = run.tables.studies, run.outcome.measure
    rows, mean = fixed.rows(table), fixed.rows(run.summary).iloc[0]
    mean = pd.Series(run.measure.in_row(mean).columns(measure.name))
    studies = list(rows["study"])
    view = pd.DataFrame({"study": studies, "samples": list(rows["samples"])})
    if "positives" in rows:
        view[f"with {run.outcome.names[0]}"] = list(rows["positives"])
    if "events" in rows:
        view["with the event"] = list(rows["events"])
    for configuration in first_of_each_model(run):
        view[configuration.label] = list(
            configuration.rows(table).apply(interval, axis=1, name=measure.name)
        )
    elements: list[Element] = [
        Heading("Study by study", 3),
        Plot(
            f"{run.name}-studies",
            f"{fixed.label} on each study, having trained on none of its samples.",
            partial(_forest_plot, rows, mean, measure),
        ),
        Table(f"{run.name}-studies", table, view),
    ]
    if not run.tables.transfer.empty:
        grid = run.tables.transfer.pivot(
            index="train", columns="test", values=measure.name
        )
        caption = (
            f"{measure.heading} of a model of one study alone. The diagonal is "
            "cross-validation."
        )
        draw = partial(
            _transfer_figure,
            grid.reindex(index=studies, columns=studies),
            "Tested on",
            "Trained on",
        )
        elements.append(Plot(f"{run.name}-transfer", caption, draw))
    return elements


def _subjects(samples: pd.DataFrame, studies: pd.Series) -> Array:
    """Count the subjects that these samples have in each of the studies."""
    return samples.groupby("study")["group"].nunique()[studies].to_numpy()


def auroc_effects(run: Run, rows: pd.DataFrame) -> Effects:
    """Return a marker's AUROCs, which are pooled as they are."""
    auroc = rows["auroc"].to_numpy()
    sizes = (
        _subjects(run.tables.samples[side], rows["study"])
        for side in run.outcome.sides.values()
    )
    return Effects(auroc, auroc_variance(auroc, *sizes), lambda ends: ends.clip(0, 1))


def correlation_effects(run: Run, rows: pd.DataFrame) -> Effects:
    """Return a marker's rank correlations, which are pooled as Fisher's z."""
    z = np.arctanh(rows["spearman"].clip(-0.999, 0.999).to_numpy())
    subjects = _subjects(run.tables.samples, rows["study"])
    return Effects(z, 1.06 / np.maximum(subjects - 3, 1), np.tanh)


def _pooled(rows: pd.DataFrame, by_study: Effects) -> pd.DataFrame:
    """Tabulate one marker's score and interval in each study, and then pooled."""
    effects, variances, to_score = by_study
    pooled, half = random_effects(effects, variances), Z * np.sqrt(variances)
    ends = np.vstack(
        [np.column_stack([effects, effects - half, effects + half]), pooled.estimate]
    )
    table = pd.DataFrame(to_score(ends), columns=["value", "low", "high"])
    table.insert(0, "study", [*rows["study"], POOLED])
    table.insert(0, "name", rows["name"].iloc[0])
    table.loc[len(rows), ["i_squared", "p_value_heterogeneity"]] = pooled[1:]
    return table


def _markers_figure(
    markers: list[pd.DataFrame], studies: list[str], score: MarkerScore
) -> Figure:
    across, places = min(len(markers), ACROSS), pd.Index([*studies, POOLED])
    down = math.ceil(len(markers) / across)
    figure = new_figure(1.8 + 1.7 * across, 0.3 + down * (0.85 + 0.17 * len(places)))
    panels = figure.subplots(
        down, across, sharex=True, sharey=True, squeeze=False
    ).ravel()
    titles = distinct_labels((rows["name"].iloc[0] for rows in markers), 24, 2)
    for axes, rows, title in zip(panels, markers, titles, strict=False):
        y, pooled = places.get_indexer(rows["study"]), rows.iloc[-1]
        axes.axvline(score.null, **GUIDE)
        axes.hlines(y, rows["low"], rows["high"], COLOURS[0])
        axes.plot(rows["value"][:-1], y[:-1], "s", color=COLOURS[0], markersize=3.5)
        axes.plot(pooled["value"], y[-1], "D", color="black", markersize=5)
        spread = "in one study"
        if pd.notna(pooled["i_squared"]):
            spread = (
                f"I² {pooled['i_squared']:.0%}, "
                f"{p_text(pooled['p_value_heterogeneity'])}"
            )
        axes.set_title(f"{title}\n{spread}", fontsize=8)
        axes.tick_params(labelsize=7.5)
    for unused in panels[len(markers) :]:
        unused.set_axis_off()
    panels[0].set_yticks(range(len(places)), distinct_labels(places, 24))
    panels[0].set_ylim(len(places) - 0.5, -0.5)
    figure.supxlabel(
        f"The marker's own {score.title}, with its 95% interval", fontsize=9
    )
    return figure


def study_markers_section(run: Run, effects_of: StudyEffects) -> list[Element]:
    if run.tables.study_markers.empty:
        return []
    table, shown = run.tables.study_markers, shown_markers(run.tables.markers)
    known = table[table["rank"].isin(shown["rank"])].dropna()
    markers = [
        _pooled(rows, effects_of(run, rows)) for _, rows in known.groupby("rank")
    ]
    if not markers:
        return []
    caption = (
        "The top markers in each study that has them. Right of the dashes, a marker is "
        f"higher in {run.outcome.names[0]}. The diamond pools the studies by random "
        "effects. I² is the share of their differences that is beyond chance, and p "
        "tests for any."
    )
    if not run.validated:
        caption += (
            " The markers were chosen on these same studies, which flatters them."
        )
    studies = list(table["study"].unique())
    draw = partial(_markers_figure, markers[:DRAWN], studies, run.outcome.marker_score)
    name = f"{run.name}-study-markers"
    return [
        Plot(name, caption, draw),
        Group("hidden", [Table(name, pd.concat(markers))]),
    ]

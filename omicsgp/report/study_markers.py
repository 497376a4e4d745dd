"""Each top marker in each study, as forest plots with their heterogeneity."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.markers import shown_markers
from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.claim import Answer, claim_of
from omicsgp.evaluation.verdict.phrases import p_text
from omicsgp.helpers.arrays import Array
from omicsgp.report.document import Element, Group, Plot, Table
from omicsgp.report.plotting import COLOURS, GUIDE, new_figure, wrapped
from omicsgp.stats.meta_analysis import Z, auroc_variance, random_effects

DRAWN, ACROSS = 8, 4
POOLED = "(pooled)"


def _pooled(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """One marker's studies with their intervals, and then all of them together."""
    samples, studies = run.tables["samples"], rows["study"]

    def subjects(chosen: pd.DataFrame) -> Array:
        return chosen.groupby("study")["group"].nunique()[studies].to_numpy()

    if run.settings.continuous:  # by Fisher's z
        effects = np.arctanh(rows["spearman"].clip(-0.999, 0.999).to_numpy())
        variances = 1.06 / np.maximum(subjects(samples) - 3, 1)
    else:
        effects = rows["auroc"].to_numpy()
        variances = auroc_variance(
            effects, *(subjects(samples[samples["y"] == y]) for y in (1, 0))
        )
    pooled, half = random_effects(effects, variances), Z * np.sqrt(variances)
    ends = np.vstack(
        [np.column_stack([effects, effects - half, effects + half]), pooled.estimate]
    )
    ends = np.tanh(ends) if run.settings.continuous else ends.clip(0, 1)
    table = pd.DataFrame(ends, columns=["value", "low", "high"])
    table.insert(0, "study", [*studies, POOLED])
    table.insert(0, "name", rows["name"].iloc[0])
    table.loc[len(rows), ["i_squared", "p_value_heterogeneity"]] = pooled[1:]
    return table


def _figure(
    markers: list[pd.DataFrame], studies: list[str], label: str, null: float
) -> Figure:
    across, places = min(len(markers), ACROSS), pd.Index([*studies, POOLED])
    down = math.ceil(len(markers) / across)
    figure = new_figure(1.8 + 1.7 * across, 0.3 + down * (0.85 + 0.17 * len(places)))
    panels = figure.subplots(
        down, across, sharex=True, sharey=True, squeeze=False
    ).ravel()
    for axes, rows in zip(panels, markers, strict=False):
        y, pooled = places.get_indexer(rows["study"]), rows.iloc[-1]
        axes.axvline(null, **GUIDE)
        axes.hlines(y, rows["low"], rows["high"], COLOURS[0])
        axes.plot(rows["value"][:-1], y[:-1], "s", color=COLOURS[0], markersize=3.5)
        axes.plot(pooled["value"], y[-1], "D", color="black", markersize=5)
        spread = "in one study"
        if pd.notna(pooled["i_squared"]):
            spread = (
                f"I² {pooled['i_squared']:.0%}, "
                f"{p_text(pooled['p_value_heterogeneity'])}"
            )
        axes.set_title(f"{wrapped(pooled['name'], 24, 2)}\n{spread}", fontsize=8)
        axes.tick_params(labelsize=7.5)
    for unused in panels[len(markers) :]:
        unused.set_axis_off()
    panels[0].set_yticks(range(len(places)), [wrapped(name, 24) for name in places])
    panels[0].set_ylim(len(places) - 0.5, -0.5)
    figure.supxlabel(f"The marker's own {label}, with its 95% interval", fontsize=9)
    return figure


def study_markers_section(run: Run) -> list[Element]:
    if "study_markers" not in run.tables or claim_of(run).answer is not Answer.YES:
        return []
    table, shown = run.tables["study_markers"], shown_markers(run.tables["markers"])
    known = table[table["rank"].isin(shown["rank"])].dropna()
    markers = [_pooled(run, rows) for _, rows in known.groupby("rank")]
    if not markers:
        return []
    label, null = ("rank correlation", 0) if run.settings.continuous else ("AUROC", 0.5)
    caption = (
        "The top markers in each study that has them. Right of the dashes, a marker is "
        f"higher in {run.outcome.names[0]}. The diamond pools the studies by random "
        "effects. "
        "I² is the share of their differences that is beyond chance, and p tests for "
        "any."
    )
    if not run.validated:
        caption += (
            " The markers were chosen on these same studies, which flatters them."
        )
    draw = partial(_figure, markers[:DRAWN], list(table["study"].unique()), label, null)
    name = f"{run.name}-study-markers"
    return [
        Plot(name, caption, draw),
        Group("hidden", [Table(name, pd.concat(markers))]),
    ]

"""Show the samples that a run read, and what reading and the QC steps did."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.checks.findings import Remedy
from omicsgp.data.record import ViewRecord
from omicsgp.errors import in_words
from omicsgp.preprocessing.quality import IMPRECISE, IN_BLANKS, NOT_IN_QCS
from omicsgp.report.cached import claim_of
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    class_style,
    log_axis,
    new_figure,
    wrapped,
)
from omicsgp.results.folder import MANIFEST
from omicsgp.results.run import Run
from omicsgp.stats.intervals import FEWEST
from omicsgp.utils.files import file_name

QC_STYLE: dict[str, Any] = {"color": "black", "marker": "^", "s": 16, "label": "QC"}
# Yields named sets of the rows of a run's samples.csv.
Subsets = Callable[[Run], Iterator[tuple[str, pd.DataFrame]]]


def _reading_notes(view: ViewRecord) -> Iterator[str]:
    """Yield a sentence for each decision that was made in reading a view."""
    if view.logged:
        yield f"{view.name} holds logarithms of taxa, which were used as they are."
    elif view.negatives:
        yield (
            f"{view.name} has {view.negatives} negative values, so it counts as "
            "already transformed and no log is taken."
        )
    parts = [f"{group.count} as {group.reason}" for group in view.left_out]
    if parts:
        yield f"Rows or columns left out of {view.name}: {'; '.join(parts)}."


def class_sizes(run: Run) -> str:
    sizes = (f"{name} ({size})" for name, size in run.outcome.sizes.items())
    return f"of {in_words(sizes)}"


def cohort_line(run: Run, described: str, splitting: str) -> str:
    """State the size of the data, their outcome as `described`, and the folds."""
    data = run.dataset
    views = in_words(
        f"{view.features:,} features" + f" of {view.name}" * (len(data.views) > 1)
        for view in data.views
    )
    samples = "simulated samples" if data.simulated else "samples"
    text = f"The run {run.name} has {data.samples} {samples} {described}, and {views}."
    if not run.validated:
        text += f" It was cross-validated in {splitting}."
    if run.failures:
        text += (
            f" {len(run.failures)} fits failed, and what rests on them has no score."
        )
    return text


def input_section(run: Run) -> list[Element]:
    """List how the views were read, and count the warnings, which may quote IDs."""
    notes = [note for view in run.dataset.views for note in _reading_notes(view)]
    listed = {
        "Samples left out": run.record.left_out,
        "Warnings about the input": run.record.warnings,
    }
    notes += [
        f"{title}: {len(found)}. The run folder's {MANIFEST} lists them."
        for title, found in listed.items()
        if found
    ]
    return [Heading("About the input", 4), *map(Paragraph, notes)] if notes else []


def _flow_table(run: Run, sizes: dict[str, int]) -> Table:
    left_out, data = Counter(run.record.left_out.values()), run.dataset
    steps = [("Read", data.samples + left_out.total())]
    steps += [(f"Left out: {why}", count) for why, count in left_out.items()]
    steps.append(("Analysed", data.samples))
    steps += [(f"of which {name}", size) for name, size in sizes.items()]
    steps += [
        (f"of which without {view.name}", view.lacking)
        for view in data.views
        if view.lacking
    ]
    return Table(f"{run.name}-flow", pd.DataFrame(steps, columns=["step", "samples"]))


def both_classes(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the samples of the positive and of the negative class."""
    for name, rows in zip(run.outcome.names, run.outcome.sides.values(), strict=True):
        yield name, run.tables.samples[rows]


def depth_section(run: Run, subsets: Subsets) -> list[Element]:
    """Tabulate the quartiles of each subset's read depths."""
    rows = [
        (name, *samples["reads"].astype(float).quantile([0.25, 0.5, 0.75]))
        for name, samples in subsets(run)
        if "reads" in samples and samples["reads"].count() >= FEWEST
    ]
    if not rows:
        return []
    remedies = {finding.remedy for finding in claim_of(run).applied}
    is_rarefied = run.settings.rarefy or Remedy.EQUAL_DEPTH in remedies
    title = "reads, once rarefied" if is_rarefied else "reads"
    table = pd.DataFrame(
        rows, columns=[title, "lower_quartile", "median", "upper_quartile"]
    )
    view = table.set_index(title).map("{:,.0f}".format, "ignore").reset_index()
    return [Table(f"{run.name}-reads", table, view)]


def flow_section(run: Run, sizes: dict[str, int] | None = None) -> list[Element]:
    """Count the samples that were read and analysed.

    `sizes` divides those analysed, where the outcome has no classes to do so.
    """
    return [Heading("Samples", 3), _flow_table(run, sizes or run.outcome.sizes)]


def _filter_steps(run: Run, quality: pd.DataFrame) -> pd.DataFrame:
    settings, left = run.settings, len(quality)
    steps = {
        IN_BLANKS: (
            f"Mean in the QCs under {settings.blank_ratio:g} times that in the blanks"
        ),
        NOT_IN_QCS: "Missing from most QCs, or from all of a batch's",
        IMPRECISE: f"RSD in the QCs over {settings.max_rsd:g}%, after correction",
    }
    rows = [("In the table", 0, left)]
    for reason, words in steps.items():
        removed = int((quality["reason"] == reason).sum())
        left -= removed
        if reason != IN_BLANKS or settings.blank:
            rows.append((words, removed, left))
    return pd.DataFrame(rows, columns=["step", "removed", "features left"])


def _rsd_figure(quality: pd.DataFrame, limit: float) -> Figure:
    figure = new_figure(5, 2.6)
    axes = figure.add_subplot(
        xlabel="RSD in the QCs (%)",
        ylabel="Features with that RSD or less",
        xlim=(0, max(60, 2 * limit)),
    )
    for stage in ("after", "before"):
        values = np.sort(quality[f"rsd_{stage}"].dropna())
        axes.step(values, np.arange(1, len(values) + 1), label=f"{stage} correction")
    axes.axvline(limit, **GUIDE)
    axes.legend(loc="lower right")
    return figure


def _pca_figure(points: pd.DataFrame) -> Figure:
    figure = new_figure(7.5, 3.2)
    for axes, (stage, rows) in zip(
        figure.subplots(1, 2), points.groupby("stage", sort=False), strict=True
    ):
        samples, qcs = rows[rows["role"] == "sample"], rows[rows["role"] == "QC"]
        for k, (batch, some) in enumerate(samples.groupby("batch", sort=False)):
            style = class_style(k % 6) | {
                "alpha": 0.6,
                "linewidths": 0,
                "marker": "osDvPX"[(k + k // 6) % 6],
            }
            axes.scatter(
                some["pc1"],
                some["pc2"],
                10,
                label=f"batch {wrapped(batch, 12)}",
                **style,
            )
        axes.scatter(qcs["pc1"], qcs["pc2"], **QC_STYLE)
        first = rows.iloc[0]
        axes.set(
            title=f"{stage.capitalize()} correction",
            xlabel=f"PC1 ({first['share1']:.0%})",
            ylabel=f"PC2 ({first['share2']:.0%})",
        )
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles[-12:], names[-12:], loc="outside right upper")
    return figure


def _drift_figure(points: pd.DataFrame) -> Figure:
    """Draw each feature's drift, batch after batch, as their orders may restart."""
    features = list(points.groupby("feature", sort=False))
    figure = new_figure(7.5, 0.5 + 1.3 * len(features))
    panels = figure.subplots(len(features), sharex=True, squeeze=False)[:, 0]
    for axes, (feature, rows) in zip(panels, features, strict=True):
        starts = rows.groupby("batch")["order"].transform("min")
        rows = rows.assign(start=starts).sort_values(
            ["start", "batch", "order"], ignore_index=True
        )
        samples, qcs = rows[rows["role"] == "sample"], rows[rows["role"] == "QC"]
        found = samples[samples["value"] > 0]
        axes.scatter(found.index, found["value"], 5, "#bbbbbb", linewidths=0)
        axes.scatter(qcs.index, qcs["value"].where(qcs["value"] > 0), **QC_STYLE)
        for _, batch in samples.groupby("batch"):
            axes.plot(batch.index, batch["curve"], color=COLOURS[1], linestyle="-")
        log_axis(axes, "y")
        axes.set_title(wrapped(feature, 70), fontsize=8.5)
    panels[-1].set_xlabel("Injections in their order, batch after batch")
    return figure


def quality_section(run: Run) -> list[Element]:
    tables = next(iter(run.parts.values())).tables
    if tables.quality.empty:
        return []
    elements: list[Element] = [Heading("Quality control", 3)]
    for view, quality in tables.quality.groupby("view", sort=False):
        name, kept = f"{run.name}-{file_name(view)}", quality[quality["kept"] == 1]
        pca, drift = (
            table[table["view"] == view]
            for table in (tables.quality_pca, tables.quality_drift)
        )
        qcs = pca.query("stage == 'after' and role == 'QC'")
        text = (
            f"{view} was corrected by {len(qcs)} QC injections. The median RSD of the "
            f"QCs is {quality['rsd_before'].median():.1f}% before and "
            f"{quality['rsd_after'].median():.1f}% after, and "
            f"{kept['rsd_after'].median():.1f}% in the {len(kept)} features that were "
            "kept. Each QC is judged by a curve that was fitted without it."
        )
        elements += [
            Paragraph(text),
            Table(f"{name}-quality", quality, _filter_steps(run, quality)),
            Plot(
                f"{name}-rsd",
                "The precision of all features. The dashed line is the limit.",
                partial(_rsd_figure, quality, run.settings.max_rsd),
            ),
            Plot(
                f"{name}-pca",
                "A PCA of the kept features' standardised logs. Corrected QCs should "
                "lie close together.",
                partial(_pca_figure, pca),
            ),
        ]
        if run.settings.injection:
            caption = (
                "The features that the correction helped most, as measured: samples in "
                "grey, QCs as triangles, and the fitted curve."
            )
            elements.append(
                Plot(f"{name}-drift", caption, partial(_drift_figure, drift))
            )
    return elements

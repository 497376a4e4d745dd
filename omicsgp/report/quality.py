"""What the QC steps did: features removed, RSDs, a PCA, and some features' drift."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.run_folder import Run
from omicsgp.features.quality import IMPRECISE, IN_BLANKS, NOT_IN_QCS
from omicsgp.helpers.names import file_name
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    class_style,
    log_axis,
    new_figure,
    wrapped,
)

QC_STYLE: dict[str, Any] = {"color": "black", "marker": "^", "s": 16, "label": "QC"}


def _steps(run: Run, quality: pd.DataFrame) -> pd.DataFrame:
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


def _rsds(quality: pd.DataFrame, limit: float) -> Figure:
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


def _pca(points: pd.DataFrame) -> Figure:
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


def _drift(points: pd.DataFrame) -> Figure:
    """Batches stand side by side, as their orders may restart."""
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
    if "quality" not in tables:
        return []
    elements: list[Element] = [Heading("Quality control", 3)]
    for view, quality in tables["quality"].groupby("view", sort=False):
        name, kept = f"{run.name}-{file_name(view)}", quality[quality["kept"] == 1]
        pca, drift = (
            tables[part][tables[part]["view"] == view]
            for part in ("quality_pca", "quality_drift")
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
            Table(f"{name}-quality", quality, _steps(run, quality)),
            Plot(
                f"{name}-rsd",
                "The precision of all features. The dashed line is the limit.",
                partial(_rsds, quality, run.settings.max_rsd),
            ),
            Plot(
                f"{name}-pca",
                "A PCA of the kept features' standardised logs. Corrected QCs should "
                "lie close together.",
                partial(_pca, pca),
            ),
        ]
        if run.settings.injection:
            caption = (
                "The features that the correction helped most, as measured: samples in "
                "grey, QCs as triangles, and the fitted curve."
            )
            elements.append(Plot(f"{name}-drift", caption, partial(_drift, drift)))
    return elements

"""The top markers of a number: each against the outcome, and their table."""

import math
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.markers import SAME_WAY, shown_markers
from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.claim import claim_of
from omicsgp.evaluation.verdict.findings import LISTED
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.markers import (
    DOUBT,
    DRAWN,
    NONE_CLEAR,
    OF_A_MODEL,
    WITHHELD,
    is_share,
    on_its_scale,
    remarks,
    top_values,
    way_columns,
)
from omicsgp.report.numbers import outcome_axis
from omicsgp.report.plotting import class_style, new_figure, wrapped

ACROSS = 4
RANKING = (
    "Markers are ranked by their correlation with the outcome and by their weight "
    "in the model. Stability is the share of folds with a marker among their ten "
    "largest weights. "
)
PLAIN = (
    "The correlation and the false discovery rate (FDR) use all "
    "samples: they describe the markers and do not validate them, and they show no "
    "cause."
)


def _figure(run: Run) -> Figure:
    top, y = top_values(run, DRAWN), run.tables["samples"].set_index("sample")["y"]
    rows = math.ceil(len(top) / ACROSS)
    figure = new_figure(8.5, 0.3 + 1.7 * rows)
    size = min(max(1200 / len(y), 2), 10)
    for panel, (marker, values) in enumerate(top, 1):
        axes = figure.add_subplot(rows, ACROSS, panel)
        heights = on_its_scale(axes, values, is_share(run, marker))
        axes.scatter(
            y[heights.index], heights, size, alpha=0.6, linewidths=0, **class_style(1)
        )
        outcome_axis(axes, run, "x")
        axes.set_title(wrapped(marker["name"], 24, 2), fontsize=8.5)
        axes.tick_params(labelsize=7.5)
    figure.supxlabel(wrapped(run.outcome.label, 60), fontsize=9)
    return figure


def _table(run: Run) -> Table:
    table = run.tables["markers"]
    top = shown_markers(table).head(LISTED)
    shown = {
        "marker": top["name"],
        **way_columns(top, f"at {run.outcome.names[0]}"),
        "rank correlation": top["spearman"].map("{:.2f}".format, "ignore"),
        "FDR": top["fdr"],
        "stability": top["stability"].map("{:.0%}".format, "ignore"),
        "found in": top["prevalence"].map("{:.0%}".format, "ignore"),
        "explained by": top["explained_by"].where(top["explained_by"] != ""),
    }
    return Table(
        f"{run.name}-markers", table, pd.DataFrame(shown).dropna(axis=1, how="all")
    )


def number_markers_section(run: Run) -> list[Element]:
    claim = claim_of(run)
    if not claim.has_signal:
        return [Heading("Markers", 3), Paragraph(WITHHELD[claim.answer])]
    if "markers" not in run.tables:
        return []
    if not top_values(run, DRAWN):
        return [Heading("Markers", 3), Paragraph(NONE_CLEAR)]
    ranking = OF_A_MODEL if SAME_WAY in run.tables["markers"] else RANKING
    caption = "The top markers against the outcome. A point is a sample."
    return [
        Heading("Markers", 3),
        *([Paragraph(DOUBT, "doubt")] if claim.doubts else []),
        Plot(f"{run.name}-abundance", caption, partial(_figure, run)),
        _table(run),
        Paragraph(ranking + PLAIN + remarks(run), "aside"),
    ]

"""Show the omics beside each existing test: their ROC curves, and their scores."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.report.accuracy import roc_axes
from omicsgp.report.cached import claim_of
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table, interval
from omicsgp.report.gates import MAY_BE_SIGNAL, allows
from omicsgp.report.plotting import COLOURS, distinct_labels, new_figure
from omicsgp.results.run import Run
from omicsgp.wording.existing_tests import whose_scores

STYLES: list[dict[str, Any]] = [  # of a test, of the omics, and of both
    {"color": COLOURS[1], "linestyle": "--"},
    {"color": COLOURS[0], "linestyle": "-"},
    {"color": "black", "linestyle": ":"},
]


def _titles(run: Run, rows: pd.DataFrame, name: str) -> list[str]:
    """Name one test's rows, which are the test, the omics, and any model of both."""
    titles = [name, whose_scores(run), f"the omics with {name}"]
    return titles[: len(rows)]


def _curves_figure(run: Run) -> Figure:
    tests = run.tables.compared.groupby("test", sort=False)
    across = min(len(tests), 2)
    down = -(-len(tests) // across)
    figure = new_figure(4.2 * across, 3.3 * down)
    names = distinct_labels(list(tests.groups), 16)
    for k, ((test, rows), name) in enumerate(zip(tests, names, strict=True)):
        axes = roc_axes(figure, (down, across, k + 1))
        curves = run.tables.compared_curves.groupby("test").get_group(test)
        titles = _titles(run, rows, name)
        size = len(curves) // len(rows)
        for j, title in enumerate(titles):
            curve = curves.iloc[j * size : (j + 1) * size]
            axes.plot(
                [0, *curve["false_positive_rate"]],
                [0, *curve["sensitivity"]],
                label=f" {title}: {rows['auroc'].iloc[j]:.2f}",
                **STYLES[j],
            )
        if rows["positive_result"].iloc[0]:
            specificity, sensitivity = rows[["specificity", "sensitivity"]].iloc[0]
            axes.plot(1 - specificity, sensitivity, "o", color=COLOURS[1])
        heading = ", ".join(filter(None, [run.measure.title, claim_of(run).caveat]))
        axes.legend(loc="lower right", title=heading, fontsize=8)
    return figure


def curves_section(run: Run) -> list[Element]:
    """Draw the ROC curves of each test, of the omics, and of both."""
    if run.tables.compared_curves.empty:
        return []
    caption = "ROC curves on the same samples. The diagonal is guessing."
    if run.tables.compared["positive_result"].any():
        caption += " A dot marks a test that has only two results."
    return [Plot(f"{run.name}-compared", caption, partial(_curves_figure, run))]


def scores_section(run: Run) -> list[Element]:
    """Tabulate the scores, and with signal the sensitivity at a test's specificity."""
    table, measure = run.tables.compared, run.measure
    if table.empty:
        return []
    if not allows(run, MAY_BE_SIGNAL):
        table = table.drop(columns=table.filter(regex="^sensitivity").columns)
    titles = [
        title
        for name, rows in table.groupby("test", sort=False)
        for title in _titles(run, rows, name)
    ]
    view = pd.DataFrame({"scored by": titles, "samples": list(table["samples"])})
    for name, title in ((measure.name, measure.title), ("gain", "gain over the test")):
        view[title] = list(table.apply(interval, axis=1, name=name))
    if "sensitivity" in table:
        shown = table.apply(interval, axis=1, name="sensitivity")
        view["sensitivity at the test's specificity"] = list(shown)
    text = (
        "A test is scored as it is, in the direction that suits it better. Brackets "
        "hold 95% intervals, which are paired for a gain."
    )
    return [
        Heading("Against existing tests", 3),
        Table(f"{run.name}-compared", table, view),
        Paragraph(text, "aside"),
    ]

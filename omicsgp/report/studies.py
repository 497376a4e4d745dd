"""Each study's own score, each study's model on the others, and markers by study."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.selection import first_of_each_model, primary
from omicsgp.outcomes.measure import Measure
from omicsgp.report.document import Element, Heading, Plot, Table, interval
from omicsgp.report.plotting import COLOURS, GUIDE, annotated_grid, new_figure, wrapped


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
    names = [
        f"{wrapped(row.study, 26)} (n = {row.samples})" for row in rows.itertuples()
    ]
    axes.set_yticks(range(len(every)), [*names, "mean"])
    axes.set_ylim(len(every) - 0.5, -0.5)
    return figure


def _grid(table: pd.DataFrame, across: str, down: str) -> Figure:
    figure = new_figure(3.2 + 0.5 * table.shape[1], 1.7 + 0.27 * len(table))
    axes = figure.add_subplot(xlabel=across, ylabel=down)
    named = table.rename(
        index=partial(wrapped, width=38), columns=partial(wrapped, width=20)
    )
    annotated_grid(
        axes, named, table.to_numpy(float), "{:.2f}", cmap="Blues", vmin=0.5, vmax=1
    )
    return figure


def studies_section(run: Run) -> list[Element]:
    fixed = primary(run)
    if "studies" not in run.tables or fixed is None:
        return []
    table, measure = run.tables["studies"], run.outcome.measure
    rows, mean = fixed.rows(table), fixed.rows(run.summary).iloc[0]
    mean = pd.Series(run.measure.in_row(mean).columns(measure.name))
    studies = list(rows["study"])
    view = pd.DataFrame({"study": studies, "samples": list(rows["samples"])})
    if "positives" in rows:
        view[f"with {run.outcome.names[0]}"] = list(rows["positives"])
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
    if "transfer" in run.tables:
        grid = run.tables["transfer"].pivot(
            index="train", columns="test", values=measure.name
        )
        caption = (
            f"{measure.heading} of a model of one study alone. The diagonal is "
            "cross-validation."
        )
        draw = partial(
            _grid,
            grid.reindex(index=studies, columns=studies),
            "Tested on",
            "Trained on",
        )
        elements.append(Plot(f"{run.name}-transfer", caption, draw))
    return elements

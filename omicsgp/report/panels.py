"""Small panels beside the full model, and the features that they choose."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.claim import claim_of
from omicsgp.evaluation.verdict.selection import primary
from omicsgp.outcomes.measure import Measure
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
from omicsgp.stats.intervals import Estimate

LISTED = 12


def _figure(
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


def _choices(run: Run) -> Table:
    table = run.tables["panel_features"]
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
    if "panels" not in run.tables or fixed is None:
        return []
    panels = run.tables["panels"].sort_values("size")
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
        f"against {fixed.label} on the same samples. Picking a size from this curve is "
        "slightly "
        "optimistic. The verdict's checks were of the full model; --model panel-K "
        "checks a panel."
    )
    plot = Plot(
        f"{run.name}-panels",
        caption,
        partial(_figure, panels, measure, whole, fixed.label),
    )
    beside = Group(
        "column", [Table(f"{run.name}-panels", panels, view), Paragraph(how, "aside")]
    )
    choices: list[Element] = [
        Paragraph(
            "How often each feature was chosen, as a share of the training sets. One "
            "that is "
            "seldom chosen has stand-ins, or is noise. The command fit --panel K "
            "writes a formula."
        ),
        _choices(run),
    ]
    if not claim_of(run).has_signal:
        choices = [Group("hidden", choices)]
    return [Heading("A small panel", 3), Group("row", [plot, beside]), *choices]

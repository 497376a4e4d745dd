"""Draw the checked score, above the scores that the checks compared it with."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsgp.outcomes.measure import Measure
from omicsgp.report.cached import claim_of
from omicsgp.report.confounders import associations, figure_in
from omicsgp.report.document import Element, Plot
from omicsgp.report.plotting import COLOURS, GUIDE, distinct_labels, new_figure
from omicsgp.results.claim import Answer, Claim
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Estimate

MOST_DRAWN = 8
CHECKED: dict[str, Any] = {"color": "black", "marker": "D"}
TABLED: dict[str, Any] = {"color": "#888888", "marker": "o", "markerfacecolor": "white"}
HOLDS: dict[str, Any] = {"color": COLOURS[0], "marker": "s"}
FAILS: dict[str, Any] = {"color": COLOURS[1], "marker": "X"}


class Row(NamedTuple):
    """One line of the figure."""

    name: str
    estimate: Estimate | None
    gain: Estimate | None
    style: dict[str, Any]
    remark: str = ""


def _is_corrected(claim: Claim) -> bool:
    parts = (claim, *claim.parts.values())
    return any(part.correction or part.applied for part in parts)


def _checked_row(name: str, claim: Claim, style: dict[str, Any]) -> Row:
    remark = claim.estimate.shown() if claim.estimate else "none can be given"
    if claim.gain:
        remark = f"gain {claim.gain.shown()}"
    return Row(name, claim.estimate, claim.gain, style, remark)


def _claim_rows(run: Run) -> Iterator[Row]:
    """Yield the checked scores, and that of the tables where it differs.

    The score from before any applied remedy is for the opening paragraph alone.
    """
    claim = claim_of(run)
    mean = ", mean of the classes" if claim.parts else ""
    yield _checked_row(f"checked score{mean}", claim, CHECKED)
    for name, part in claim.parts.items():
        title = run.parts[name].outcome.names[0]
        yield _checked_row(f"{title}, checked", part, HOLDS if part.is_yes else FAILS)
    if claim.caveat and claim.tabled and claim.tabled.estimate != claim.estimate:
        yield Row(f"{claim.caveat}{mean}", *claim.tabled, TABLED)


def _column_rows(run: Run) -> list[Row]:
    """Return a row for each possible confounder, those that remove the signal first.

    Among equals, columns of the tier "other" come last.
    """
    table = associations(run)
    if table.empty or run.classes or claim_of(run).answer is Answer.NO:
        return []
    table = table[table["restates_outcome"] == 0]
    table = table.assign(
        stands=table["status"] == "stands", other=table["tier"] == "other"
    )
    return [
        Row(
            row["column"],
            figure_in(row, run.measure.name),
            figure_in(row, "gain"),
            HOLDS if row["stands"] else FAILS,
            f"{row['signal']} ({row['tier']})",
        )
        for _, row in table.sort_values(
            ["stands", "other", run.measure.name]
        ).iterrows()
    ]


def _intervals(axes: Axes, rows: Sequence[Row], field: str, null: float) -> None:
    axes.axvline(null, **GUIDE)
    for i, row in enumerate(rows):
        if found := getattr(row, field):
            axes.hlines(i, found.low, found.high, row.style["color"])
            axes.plot(found.value, i, linestyle="", **row.style)


def _scores_figure(rows: Sequence[Row], measure: Measure) -> Figure:
    has_gain = any(row.gain for row in rows)
    figure = new_figure(7.5, 0.7 + 0.22 * len(rows))
    panels = figure.subplots(1, 1 + has_gain, sharey=True, squeeze=False)[0]
    first, last = panels[0], panels[-1]
    _intervals(first, rows, "estimate", measure.guessing)
    lows = (row.estimate.low for row in rows if row.estimate)
    first.set_xlim(min([measure.guessing - 0.05, *lows]) - 0.02, 1.01)
    first.set_xlabel(f"{measure.heading}, with its 95% interval")
    if has_gain:
        _intervals(last, rows, "gain", 0)
        last.set_xlabel("Gain over the covariates")
    beside = last.get_yaxis_transform()
    for i, row in enumerate(rows):
        last.text(1.02, i, row.remark, va="center", transform=beside)
    first.set_yticks(range(len(rows)), distinct_labels((row.name for row in rows), 50))
    first.get_yticklabels()[0].set_fontweight("bold")
    first.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def _plot(run: Run) -> Plot:
    claim, columns = claim_of(run), _column_rows(run)
    rows = list(_claim_rows(run))
    caption = (
        "The checked score allows for what the checks found, and is the one to quote. "
    )
    caption += "The dashed line is guessing."
    if claim.estimate is None:
        caption = "No checked score can be given. The dashed line is guessing."
    if rows[-1].style is TABLED:
        caption += f" The {claim.caveat} score, in grey, is that of the run's tables."
    if columns:
        caption += (
            " Each further row allows for one thing that is associated with "
            "the outcome, and says what becomes of the signal. A technical "
            "variable comes from the lab, a background one is a trait such as age, and "
            "any other may be a consequence of the outcome."
        )
        caption += " Those rows are unchecked." * (claim.caveat == "unchecked")
    if len(columns) > MOST_DRAWN:
        caption += " The table of associations has the rest."
    draw = partial(_scores_figure, rows + columns[:MOST_DRAWN], run.measure)
    return Plot(f"{run.name}-confounders", caption, draw)


def corrected_section(run: Run) -> list[Element]:
    """Draw the figure that must come first, where the checks changed the score."""
    return [_plot(run)] if _is_corrected(claim_of(run)) else []


def confirmed_section(run: Run) -> list[Element]:
    """Draw the same figure, where the checks found associations but changed nothing."""
    claim = claim_of(run)
    if _is_corrected(claim) or not (claim.estimate and _column_rows(run)):
        return []
    return [_plot(run)]

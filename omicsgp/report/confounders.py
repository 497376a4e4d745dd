"""List everything that is associated with the outcome, and its effect on the signal."""

from functools import partial

import numpy as np
import pandas as pd

from omicsgp.checks.held_out import Signal
from omicsgp.checks.suspects import Tier
from omicsgp.errors import listing
from omicsgp.report.cached import claim_of, once_per_run
from omicsgp.report.document import Element, Heading, Paragraph, Table
from omicsgp.report.gates import labelled
from omicsgp.results.claim import tabled_claim
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Estimate
from omicsgp.utils.cells import is_among
from omicsgp.wording.findings import in_sentences

FATES = {
    Signal.REMAINS: "remains",
    Signal.LOST: "is lost",
    Signal.INSEPARABLE: "cannot be separated",
}
NOTHING_TO_LOSE = "none either way"
INCONCLUSIVE = "is inconclusive"  # the fall does not count, but its interval is wide
MOST_NAMED = 3


def figure_in(row: pd.Series, name: str) -> Estimate | None:
    """Return a row's estimate of this name, if it has one."""
    return Estimate.in_row(row, name) if pd.notna(row.get(name)) else None


def _with_fates(part: Run) -> pd.DataFrame:
    table, fates = part.tables.confounders, dict(FATES)
    if not tabled_claim(part).is_yes:
        fates[Signal.LOST] = NOTHING_TO_LOSE
    words = table["status"].map(lambda status: fates.get(status, status))
    is_clear = [
        (found := figure_in(row, part.measure.name))
        and part.measure.shows_signal(found, figure_in(row, "gain"))
        for _, row in table.iterrows()
    ]
    is_open = (table["status"] == Signal.REMAINS) & ~np.array(is_clear, bool)
    return table.assign(signal=words.mask(is_open, INCONCLUSIVE))


@once_per_run
def associations(run: Run) -> pd.DataFrame:
    """Return every part's confounders.csv, the strongest association first.

    A further column, `signal`, has each row's status in words. A test of --compare
    has a table of its own.
    """
    tables = {
        name: _with_fates(part)
        for name, part in run.parts.items()
        if len(part.tables.confounders)
    }
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, names=["class"]).reset_index(0, drop=not run.classes)
    is_test = table["column"].map(partial(is_among, names=run.settings.compare))
    table = table[~(is_test & (table["tier"] == Tier.OTHER))]
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def confounders_section(run: Run) -> list[Element]:
    """Tabulate every association, whatever the verdict."""
    table = associations(run)
    if table.empty:
        return []
    view = table.filter(["class", "column", "tier", "p_value"])
    view = view.rename(columns={"column": "variable", "tier": "kind"})
    for name, title in ((run.measure.name, run.measure.title), ("gain", "gain")):
        found = [figure_in(row, name) for _, row in table.iterrows()]
        if any(found):
            shown = [one.shown() if one else None for one in found]
            view[f"{title}, adjusted"] = shown
    view["the signal"] = table["signal"]
    text = (
        "Each score is adjusted for that row alone. Technical and background variables "
        "can lower the checked score. Others cannot, as they may be consequences of "
        "the outcome."
    )
    if (table["status"] == Signal.INSEPARABLE).any():
        text += (
            " The signal cannot be separated from a column where too few samples are "
            "alike in it and differ in the outcome."
        )
    if (restates := table["restates_outcome"] == 1).any():
        names = listing(table.loc[restates, "column"].unique(), MOST_NAMED)
        text += f" These only restate the outcome, and are not judged: {names}."
    listed = Table(
        f"{run.name}-confounders", table.drop(columns="signal"), view[~restates]
    )
    is_leaky = claim_of(run).caveat == "unchecked"  # which no adjustment mends
    return [
        Heading("What else is associated with the outcome", 3),
        labelled(listed, "unchecked" * is_leaky),
        Paragraph(text, "aside"),
    ]


def checks_section(run: Run) -> list[Element]:
    """Tabulate every check, with what it saw."""
    rows = [
        (
            name,
            found.check,
            found.status.value,
            in_sentences(found, part.outcome).detail,
        )
        for name, part in run.parts.items()
        for found in part.record.findings
    ]
    table = pd.DataFrame(rows, columns=["class", "check", "status", "detail"])
    return [Table(f"{run.name}-checks", table if run.classes else table.iloc[:, 1:])]

"""Print a finished run."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from omicsgp.cli.console import say, say_paragraph, say_table, warn
from omicsgp.cli.data import simulated_mark
from omicsgp.options.settings import AXES

if TYPE_CHECKING:
    from omicsgp.results.run import Run

RANKING_METRICS = ("auroc", "concordance", "paired", "spearman")


def _scheme(run: "Run") -> str:
    if run.dataset.studies:
        return "each study left out in turn, metrics averaged over studies"
    folds = f"{run.settings.repeats} x {run.settings.folds} folds"
    return f"{folds}, metrics pooled over held-out samples"


def say_paragraphs(paragraphs: Iterable[str]) -> None:
    for paragraph in paragraphs:
        say_paragraph(paragraph)
        say()
    sys.stdout.flush()


def say_verdict(run: "Run", said: Sequence[str] = ()) -> None:
    """Print the answer. How the models compare is left to the table and the report."""
    from omicsgp.results.claim import claim_of
    from omicsgp.wording.answer import answer

    say_paragraphs([text for text in answer(run, claim_of(run)) if text not in said])


def say_run(run: "Run", said: Sequence[str] = ()) -> None:
    """Print the verdict and the scores.

    A terminal is spared the columns that do not vary. A script gets them all.
    """
    from omicsgp.learners.configurations import CONFIGURATION
    from omicsgp.learners.registry import REFERENCES
    from omicsgp.results.selection import distinguishing

    notes = [note for part in run.parts.values() for note in part.tables.fits["note"]]
    for note, count in Counter(notes).most_common():
        if note and not note.startswith("failed"):
            warn(f"in {count} of {len(notes)} fits, {note} (see fits.csv).")
    say_verdict(run, said)
    name = run.dataset.name + simulated_mark(run.dataset.simulated)
    caveat = "".join(f", {word}" for word in set(run.summary.get("caveat", ())))
    say_paragraph(f"{name}: {_scheme(run)}{caveat}")
    columns = (
        list(distinguishing(run.summary)) if sys.stdout.isatty() else CONFIGURATION
    )
    if not any(run.outcome.supports(axis) for axis in AXES if axis != "models"):
        columns = ["model"]
    wording = run.outcome.wording
    metrics = wording.metrics | (wording.more_metrics if sys.stdout.isatty() else {})
    shown = {f"{name}_pooled": title for name, title in metrics.items()}
    if run.measure.headline:
        shown = {run.measure.in_summary: run.measure.headline} | shown
    table = run.summary[[*columns, *shown]].copy()
    # A constant prediction ranks nothing. Its pooled score only shows how folds differ.
    ranking = [name for name in shown if name.startswith(RANKING_METRICS)]
    table.loc[run.summary["model"].isin(REFERENCES), ranking] = float("nan")
    say_table([*columns, *shown.values()], table.to_numpy().tolist())


def say_next(out: Path) -> None:
    folder = "" if out.parent == Path("results") else f" {out}"
    say(f"\nResults are in {out}. Next: omicsgp report{folder}")

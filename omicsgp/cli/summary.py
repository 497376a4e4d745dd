"""What the terminal shows of a finished run."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from omicsgp.cli.console import say, say_paragraph, say_table, warn
from omicsgp.cli.data import simulated_mark

if TYPE_CHECKING:
    from omicsgp.evaluation.run_folder import Run

SHOWN = {
    "auroc_pooled": "AUROC",
    "f1_pooled": "F1",
    "accuracy_pooled": "acc.",
    "brier_pooled": "Brier",
}


def _scheme(run: "Run") -> str:
    if run.dataset["studies"]:
        return "each study left out in turn, metrics averaged over studies"
    folds = f"{run.settings.repeats} x {run.settings.folds} folds"
    return f"{folds}, metrics pooled over held-out samples"


def say_verdict(run: "Run") -> None:
    from omicsgp.evaluation.verdict.sentences import verdict

    for paragraph in verdict(run).sentences:
        say_paragraph(paragraph)
        say()


def say_run(run: "Run") -> None:
    """A terminal is spared the columns that do not vary. A script gets them all."""
    from omicsgp.evaluation.verdict.selection import distinguishing
    from omicsgp.pipeline.configurations import CONFIGURATION

    notes = run.tables["fits"]["note"]
    for note, count in notes.value_counts().items():
        if note and not note.startswith("failed"):
            warn(f"in {count} of {len(notes)} fits, {note} (see fits.csv).")
    say_verdict(run)
    name = run.dataset["name"] + simulated_mark(run.dataset["simulated"])
    say_paragraph(f"{name}: {_scheme(run)}")
    columns = (
        list(distinguishing(run.summary)) if sys.stdout.isatty() else CONFIGURATION
    )
    rows = run.summary[[*columns, *SHOWN]].to_numpy().tolist()
    say_table([*columns, *SHOWN.values()], rows)
    say()
    say("always-positive has the F1 to beat; prevalence, the accuracy and Brier score.")


def say_next(out: Path) -> None:
    folder = "" if out.parent == Path("results") else f" {out}"
    say(f"\nResults are in {out}. Next: omicsgp report{folder}")

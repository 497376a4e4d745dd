"""The command that cross-validates a grid."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from omicsgp.cli.command import FAILED
from omicsgp.cli.console import progress_bar, tell
from omicsgp.cli.data import DataOptions
from omicsgp.cli.options import (
    CHECK_SETTINGS,
    COST_SETTINGS,
    FOLD_SETTINGS,
    INPUT_SETTINGS,
    MODEL_SETTINGS,
    Changes,
    Overwrite,
    SettingOptions,
    Title,
    option,
    warn_of_restated,
)
from omicsgp.cli.summary import say_next, say_run

if TYPE_CHECKING:
    from omicsgp.evaluation.executors import Executor

SETTINGS = SettingOptions(
    *MODEL_SETTINGS,
    *COST_SETTINGS,
    *FOLD_SETTINGS,
    *("permutations", "covariates", *CHECK_SETTINGS, "learning_curve"),
    *INPUT_SETTINGS,
)

MOST_FAILURES = 10


@dataclass(frozen=True)
class WorkOptions:
    """They never change a result."""

    jobs: Annotated[
        int | None,
        option(Title.WORK, "Worker processes [default: one per core].", "N", min=1),
    ] = None
    scheduler: Annotated[
        str | None,
        option(
            Title.WORK,
            "Run on Dask instead: a scheduler's address, or its scheduler file.",
            "ADDRESS",
        ),
    ] = None

    def executor(self) -> "Executor":
        from joblib import cpu_count

        from omicsgp.evaluation.cluster import Cluster
        from omicsgp.evaluation.executors import Processes

        if not self.scheduler:
            return Processes(self.jobs or cpu_count())
        # Dask logs a traceback for each attempt to reconnect; a lost scheduler gets one
        # message of our own.
        logging.getLogger("distributed.client").disabled = True
        return Cluster(self.scheduler)


def run(
    data: DataOptions,
    given: Annotated[Changes, SETTINGS],
    work: WorkOptions,
    no_groups: Annotated[
        bool,
        option(
            Title.FOLDS,
            "Split by sample even where subjects repeat.",
            None,
            "--no-groups",
        ),
    ] = False,
    out: Annotated[
        Path | None,
        option(Title.OUTPUT, "The run folder [default: results/<name>].", "DIR"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cross-validate a grid of models."""
    from omicsgp.evaluation.run import cross_validate

    settings = data.settings(given | {"use_groups": not no_groups})
    dataset = data.load(settings)
    warn_of_restated(settings, given)
    changed = settings.changes()
    if settings.preset != data.default_preset:
        changed = {"preset": settings.preset} | changed
    out = out or Path("results") / data.folder_name(dataset, changed)
    with progress_bar("folds") as advance:
        result = cross_validate(
            dataset,
            settings,
            out,
            overwrite=overwrite,
            executor=work.executor(),
            progress=advance,
        )
    say_run(result, out)
    say_next(out)
    if result.failures:
        for failure in result.failures[:MOST_FAILURES]:
            tell(f"Failed: {failure}")
        tell(
            f"{len(result.failures)} fits failed; manifest.json lists them. Repeat the "
            "command to retry them."
        )
        raise typer.Exit(FAILED)

"""Find the runs that a report covers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from omicsgp.errors import InputError
from omicsgp.evaluation.run_folder import MANIFEST, Run, open_run
from omicsgp.names import distinct, file_name

log = logging.getLogger(__name__)


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each folder is a run or holds runs. A run that was named must open; one that was found may be skipped."""
    runs: dict[Path, Run] = {}
    for folder in folders:
        inside = [] if (folder / MANIFEST).exists() else sorted(folder.glob(f"*/{MANIFEST}"))
        if not inside:
            runs[folder.resolve()] = open_run(folder)
        for manifest in inside:
            try:
                runs[manifest.parent.resolve()] = open_run(manifest.parent)
            except InputError as error:
                log.warning("Skipped: %s", error)
    if not runs:
        raise InputError("There is no finished run to report on. Use `omicsgp run` first.")
    names = distinct(file_name(run.name) for run in runs.values())
    return [replace(run, name=name) for run, name in zip(runs.values(), names, strict=True)]

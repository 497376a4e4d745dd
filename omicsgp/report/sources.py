"""Find the runs and audits that a report covers."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from omicsgp.errors import InputError
from omicsgp.evaluation.audit_folder import ABOUT, Audit, open_audit
from omicsgp.evaluation.run_folder import MANIFEST, Run, open_run
from omicsgp.names import distinct, file_name

T = TypeVar("T", Run, Audit)
log = logging.getLogger(__name__)


def _find(
    folders: Sequence[Path], marker: str, open_folder: Callable[[Path], T]
) -> list[T]:
    """A folder that was named must open; one that was found inside another may be
    skipped.
    """
    found: dict[Path, T] = {}
    for folder in folders:
        if (folder / marker).exists():
            found[folder.resolve()] = open_folder(folder)
            continue
        for inside in sorted(folder.glob(f"*/{marker}")):
            try:
                found[inside.parent.resolve()] = open_folder(inside.parent)
            except InputError as error:
                log.warning("Skipped: %s", error)
    names = distinct(file_name(source.name) for source in found.values())
    return [
        replace(source, name=name)
        for source, name in zip(found.values(), names, strict=True)
    ]


def find_sources(folders: Sequence[Path]) -> tuple[list[Run], list[Audit]]:
    """Each folder is a run or an audit, or holds some.

    A run brings the audit named after it, where there is one.
    """
    for folder in folders:
        if not any(
            next(folder.glob(f"{depth}{marker}"), None)
            for marker in (MANIFEST, ABOUT)
            for depth in ("", "*/")
        ):
            raise InputError(
                f"{folder} is not a run folder and holds none. Use `omicsgp run` first."
            )
    beside = [Path(f"{folder.resolve()}-audit") for folder in folders]
    runs, audits = (
        _find(folders, MANIFEST, open_run),
        _find([*folders, *beside], ABOUT, open_audit),
    )
    if not runs and not audits:
        raise InputError(
            "There is no finished run to report on. Use `omicsgp run` first."
        )
    return runs, audits

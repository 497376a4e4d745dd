"""Lock a run folder, and write a run into it without harming anything else there."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omicsgp.errors import InputError
from omicsgp.evaluation.run_folder import (
    MANIFEST,
    Run,
    class_folders,
    open_run,
    read_manifest,
)
from omicsgp.evaluation.table_columns import COLUMNS, COLUMNS_OF_CLASSES
from omicsgp.evaluation.verdict.sentences import Verdict, verdict
from omicsgp.helpers.files import PARTIAL, write_csv, write_json
from omicsgp.helpers.locking import LOCK, locked
from omicsgp.pipeline.provenance import checksum

VERDICT, WORK = "verdict.json", ".omicsgp-work"


def _files(
    folder: Path, tables: Iterable[str] = (*COLUMNS, *COLUMNS_OF_CLASSES)
) -> list[Path]:
    known = [name for name in tables if name in COLUMNS | COLUMNS_OF_CLASSES]
    return [folder / VERDICT, *(folder / f"{name}.csv" for name in known)]


def _written(folder: Path, manifest: dict[str, Any]) -> list[Path]:
    """An unfinished run lists no tables, but it checked that their names were free."""
    return (
        _files(folder, manifest["tables"]) if "tables" in manifest else _files(folder)
    )


def _clear(folder: Path) -> None:
    """Remove what a run wrote there, but for its manifest, and nothing else."""
    if manifest := read_manifest(folder):
        for file in _written(folder, manifest):
            file.unlink(missing_ok=True)
        for part in class_folders(folder, manifest).values():
            if read_manifest(part):
                with locked(part):
                    _clear(part)
                    (part / MANIFEST).unlink()
                (part / LOCK).unlink(missing_ok=True)
            with suppress(OSError):  # the user keeps something of their own there
                part.rmdir()
                part.parent.rmdir()
    shutil.rmtree(folder / WORK, ignore_errors=True)


class RunFolder:
    """A folder that this process has locked for one run."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        # Folds fitted under other library versions are not mixed with new ones.
        stamp = checksum([manifest["fingerprint"], manifest["versions"]])[:16]
        self.work = path / WORK / stamp

    def prepare(self, overwrite: bool) -> bool:
        """Make the folder this run's. Returns whether the run is already complete."""
        found = read_manifest(self.path)
        written = [self.path / MANIFEST, *_written(self.path, found)] if found else []
        if found and not overwrite:
            if found.get("fingerprint") != self.manifest["fingerprint"]:
                raise InputError(
                    f"{self.path} holds a run with other inputs, settings or omicsgp "
                    "version. Choose another --out, or add --overwrite."
                )
            if found["status"] == "complete" and all(file.exists() for file in written):
                return True
        for file in (self.path / MANIFEST, *_files(self.path)):
            if file.exists() and file not in written:
                raise InputError(
                    f"No run is known to have written {file}. Move it away, or choose "
                    "another --out."
                )
        if overwrite:
            _clear(self.path)
        for leftover in self.path.glob(f".*{PARTIAL}"):
            leftover.unlink()
        write_json(self.path / MANIFEST, self.manifest)
        return False

    def write(self, run: Run) -> None:
        """The manifest goes last, so a run is never marked complete before its tables
        are there.
        """
        for name, table in run.tables.items():
            write_csv(self.path / f"{name}.csv", table)
        write_json(self.path / VERDICT, asdict(verdict(run)))
        write_json(self.path / MANIFEST, run.manifest)
        if not run.failures:
            shutil.rmtree(self.path / WORK, ignore_errors=True)


@contextmanager
def locked_folder(path: Path, manifest: dict[str, Any]) -> Iterator[RunFolder]:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give --out a folder.")
    path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        yield RunFolder(path, manifest)


def written_verdict(folder: Path) -> Verdict:
    return Verdict(**json.loads((folder / VERDICT).read_bytes()))


def in_folder(
    out: str | Path | None,
    manifest: dict[str, Any],
    overwrite: bool,
    complete: Callable[[Run, Path], Run],
) -> Run:
    """Open the finished run in `out`, or else complete it and write it there.

    `complete` gets the run without tables, and a folder for its saved work.
    """
    if out is None:
        with TemporaryDirectory() as scratch:
            return complete(
                Run(manifest["dataset"]["name"], manifest, {}), Path(scratch)
            )
    with locked_folder(Path(out), manifest) as folder:
        if folder.prepare(overwrite):
            return open_run(out)
        run = complete(Run(folder.path.resolve().name, manifest, {}), folder.work)
        folder.write(run)
        return run

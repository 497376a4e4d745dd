"""The run folder: claiming it, writing it, and opening it again."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from omicsgp.errors import InputError
from omicsgp.evaluation.manifest import FORMAT_VERSION, checksum
from omicsgp.evaluation.saved_work import SavedTasks
from omicsgp.files import PARTIAL, read_csv, write_csv, write_json
from omicsgp.settings import Settings

MANIFEST, LOCK, WORK = "manifest.json", ".omicsgp.lock", ".omicsgp-work"
ALWAYS = ("predictions", "metrics", "summary", "fits", "samples")
OPTIONAL = ("traces", "features", "covariates")


@dataclass(frozen=True)
class Run:
    """A run's manifest and its tables, each under the name of its file."""

    name: str
    manifest: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    @property
    def settings(self) -> Settings:
        return Settings(**self.manifest["settings"])

    @property
    def dataset(self) -> dict[str, Any]:
        return self.manifest["dataset"]

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"]

    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["predictions"]

    @property
    def failures(self) -> list[str]:
        return self.manifest["failures"]


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, if it has one that a run wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    ours = isinstance(manifest, dict) and isinstance(
        manifest.get("format_version"), int
    )
    return manifest if ours and "status" in manifest else None


def open_run(folder: str | Path) -> Run:
    folder = Path(folder)
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a run folder: it has no readable {MANIFEST}. Use "
            "`omicsgp run` first."
        )
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, newer than "
            f"this omicsgp reads ({FORMAT_VERSION}). Upgrade omicsgp."
        )
    if manifest["status"] == "unfinished":
        raise InputError(
            f"The run in {folder} is unfinished. Repeat its command to finish it."
        )
    tables = {}
    for name, rows in manifest["tables"].items():
        path = folder / f"{name}.csv"
        try:
            tables[name] = read_csv(path)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read {path} ({error}). Repeat the run with --overwrite."
            ) from None
        if len(tables[name]) != rows:
            raise InputError(
                f"{path} has {len(tables[name])} rows, not {rows}. Repeat the run with "
                "--overwrite."
            )
    return Run(folder.resolve().name, manifest, tables)


class RunFolder:
    """A folder that this process has locked for one run."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self.manifest = path, manifest
        # Folds fitted under other library versions are not mixed with new ones.
        self.work = SavedTasks(
            path / WORK / checksum([manifest["fingerprint"], manifest["versions"]])[:16]
        )

    def _files(self, names: Iterable[str]) -> list[Path]:
        return [
            self.path / f"{name}.csv" for name in ALWAYS + OPTIONAL if name in names
        ]

    def prepare(self, overwrite: bool) -> bool:
        """Make the folder this run's. Returns whether the run is already complete."""
        found = read_manifest(self.path)
        # An unfinished run lists no tables yet, but it checked that their names were
        # free.
        written = (
            [self.path / MANIFEST, *self._files(found.get("tables", ALWAYS + OPTIONAL))]
            if found
            else []
        )
        if found and not overwrite:
            if found.get("fingerprint") != self.manifest["fingerprint"]:
                raise InputError(
                    f"{self.path} holds a run with other inputs, settings or omicsgp "
                    "version. Choose another --out, or add --overwrite."
                )
            if found["status"] == "complete" and all(file.exists() for file in written):
                return True
        for file in (self.path / MANIFEST, *self._files(ALWAYS + OPTIONAL)):
            if file.exists() and file not in written:
                raise InputError(
                    f"No run is known to have written {file}. Move it away, or choose "
                    "another --out."
                )
        if overwrite:
            for file in written[1:]:
                file.unlink(missing_ok=True)
            shutil.rmtree(self.path / WORK, ignore_errors=True)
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
        write_json(self.path / MANIFEST, run.manifest)
        if not run.failures:
            shutil.rmtree(self.path / WORK, ignore_errors=True)


@contextmanager
def claim(path: Path, manifest: dict[str, Any]) -> Iterator[RunFolder]:
    """The operating system drops the lock when its holder dies, so a stale one never
    blocks.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give --out a folder.")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another process is working in {path}. Wait for it, or choose another "
            "--out."
        ) from None
    try:
        yield RunFolder(path, manifest)
    finally:
        lock.release()

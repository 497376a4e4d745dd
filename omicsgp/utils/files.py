"""Write files whole or not at all, under safe names, and read CSV tables back."""

import hashlib
import json
import os
import re
import shutil
import socket
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from omicsgp.utils.lazy import psutil

PARTIAL = ".omicsgp-partial"
LONGEST_WRITE = 24 * 3600  # seconds
_FORMULA = r"'*(?:[=@\t\r]|[+-](?![\d.]*$))"
_ESCAPE = f"^'(?={_FORMULA})"
TEXT_COLUMNS = (
    *("model", "graph", "sampler", "rule", "sample", "group", "pair", "note"),
    *("feature", "lineage", "view", "covariate", "protocol", "labels", "inputs"),
    *("check", "status", "detail", "condition", "advice"),
    *("column", "tier", "explained_by", "caveat"),
    *("study", "train", "test", "probabilities", "name", "kind"),
    *("reason", "injection", "role", "batch", "stage"),
    *("model_feature", "new_feature", "how"),
    *("direction", "positive_result", "baseline", "against", "level"),
)

# Windows has no file of such a name.
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def partial_path(folder: Path) -> Path:
    """Return a hidden name for unfinished work, which tells whose it is."""
    return folder / f".{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}{PARTIAL}"


def _is_abandoned(partial: Path) -> bool:
    """Tell whether the process that owns some unfinished work has ended.

    Only age can tell that a process on another machine has ended.
    """
    owner = re.match(r"\.(\w+)-(\d+)-", partial.name)
    if owner and owner[1] != _machine():
        return time.time() - partial.stat().st_mtime > LONGEST_WRITE
    return not (owner and psutil.pid_exists(int(owner[2])))


def remove_abandoned(folder: Path) -> None:
    """Remove the unfinished work that killed processes left in this folder."""
    for partial in folder.glob(f".*{PARTIAL}"):
        with suppress(OSError):  # it is another user's, or has just been removed
            if not _is_abandoned(partial):
                continue
            if partial.is_dir():
                shutil.rmtree(partial)
            else:
                partial.unlink()


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.parent)
    try:
        with partial.open("wb") as handle:
            yield handle
            handle.flush()
            os.fsync(handle.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def files_in(folder: Path) -> list[Path]:
    """Return the files of a folder and of its own folders, without hidden ones."""
    paths = [*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]
    return sorted(path for path in paths if path.is_file())


def sha256(path: Path) -> str:
    if path.is_dir():  # the reads that may lie beside the counts count by their size
        sums = (
            f"{file.relative_to(path)} "
            f"{size if (size := file.stat().st_size) > 10**8 else sha256(file)}"
            for file in files_in(path)
        )
        return hashlib.sha256("\n".join(sums).encode()).hexdigest()
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as handle:
        handle.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and re.match(_FORMULA, cell):
        return f"'{cell}"
    return cell


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table as CSV, whole or not at all.

    A name that a spreadsheet would take for a formula gets a leading apostrophe, in a
    cell or in the header.
    """
    table = table.rename(columns=_escape_formula)
    for position, dtype in enumerate(table.dtypes):  # names may repeat
        if is_numeric_dtype(dtype):
            continue
        cells = table.iloc[:, position]
        if any(_escape_formula(cell) is not cell for cell in cells.unique()):
            table.isetitem(position, cells.map(_escape_formula))
    with atomic(path) as handle:
        table.to_csv(handle, index=False, lineterminator="\n")


def read_csv(path: Path, text: Sequence[str] = TEXT_COLUMNS) -> pd.DataFrame:
    """Read what `write_csv` wrote. Names such as `001` and `NA` come back as typed."""
    text = [column for column in pd.read_csv(path, nrows=0) if column in text]
    table = pd.read_csv(
        path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""]
    )
    for column in text:
        table[column] = table[column].fillna("").str.replace(_ESCAPE, "", regex=True)
    return table.rename(columns=lambda name: re.sub(_ESCAPE, "", name))


def header_of(path: Path) -> list[str]:
    """Return the names of a CSV file's columns, or none if it is no such file."""
    if not path.is_file():
        return []
    try:
        return list(pd.read_csv(path, nrows=0))
    except (OSError, ValueError):
        return []


def distinct(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, ignoring case as some file systems do."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        candidate = name
        while seen[candidate.lower()]:
            seen[name.lower()] += 1
            candidate = f"{name}_{seen[name.lower()]}"
        seen[candidate.lower()] += 1
        result.append(candidate)
    return result


def file_name(name: str) -> str:
    """Reduce text to what is safe as part of a path."""
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", name)[:100].strip("._") or "unnamed"
    return _DEVICE.sub(r"\g<0>_", safe)

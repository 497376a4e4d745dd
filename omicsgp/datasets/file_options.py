"""From the data options, as they are typed, to the files that they name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omicsgp.datasets.formats.base import ReadOptions
from omicsgp.datasets.reading.sources import MetadataFile, TableFile
from omicsgp.errors import InputError
from omicsgp.settings import flag

# Each takes one value for all tables, or a comma list with an entry a table.
PER_TABLE = (
    *("kind", "format", "orientation", "separator", "decimal", "encoding"),
    *("skip_rows", "sheet", "rank", "mothur_label", "names"),
)
OF_METADATA = ("separator", "encoding", "skip_rows", "sheet")


def _for_table(options: Mapping[str, Any], index: int, tables: int) -> dict[str, Any]:
    chosen = {}
    for name in PER_TABLE:
        entries = (options.get(name) or "auto").split(",")
        if len(entries) not in (1, tables):
            raise InputError(
                f"{flag(name)} has {len(entries)} entries for {tables} tables."
            )
        if (entry := entries[index % len(entries)].strip()) not in ("auto", ""):
            chosen[name] = entry
    return chosen


def _read_options(skip_rows: str | int | None = None, **options: Any) -> ReadOptions:
    if skip_rows is not None and not str(skip_rows).isdecimal():
        raise InputError(f"--skip-rows takes a number of lines, not {skip_rows!r}.")
    return ReadOptions(
        skip_rows=None if skip_rows is None else int(skip_rows), **options
    )


def table_files(options: Mapping[str, Any]) -> list[TableFile]:
    """`table`, `drop`, `keep` and `missing` are lists."""
    paths, files = options.get("table") or (), []
    for index, path in enumerate(paths):
        chosen = _for_table(options, index, len(paths))
        kind = chosen.pop("kind", None)
        read = _read_options(
            taxonomy=options.get("taxonomy"),
            drop=options.get("drop") or (),
            keep=options.get("keep") or (),
            missing=[
                word
                for words in options.get("missing") or ()
                for word in words.split(",")
            ],
            id_column=None if options.get("metadata") else options.get("id_column"),
            **chosen,
        )
        files.append(TableFile(Path(path), kind, read))
    return files


def metadata_file(options: Mapping[str, Any]) -> MetadataFile | None:
    read = _read_options(
        **{name: options.get(f"metadata_{name}") for name in OF_METADATA}
    )
    if not options.get("metadata"):
        return None
    return MetadataFile(Path(options["metadata"]), options.get("id_column"), read)

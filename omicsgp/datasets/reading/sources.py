"""The files that a user names, each with what should not be guessed about it."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from omicsgp.datasets.formats.base import ReadOptions
from omicsgp.datasets.formats.opening import open_sheet
from omicsgp.datasets.formats.sheets import Sheet
from omicsgp.datasets.formats.text import fitness_as_metadata, fitness_as_table
from omicsgp.datasets.reading.metadata import by_sample, id_columns, metadata_frame
from omicsgp.datasets.reading.pairing import pair_with
from omicsgp.datasets.reading.taxonomy import is_taxonomy, read_taxonomy
from omicsgp.errors import InputError, choose, listing

READING_COST = 4  # times a file's size: its bytes, its text, its rows and its numbers


@dataclass(frozen=True)
class TableFile:
    """A feature table, with what should not be guessed about it.

    Parameters
    ----------
    path : path or DataFrame
    kind : {"taxa", "other"}, optional
        Taxa are scaled to relative abundance.
    options : ReadOptions
    name : str, optional
        The name of its view; by default, the file's.
    """

    path: Path | pd.DataFrame
    kind: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    name: str | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            choose(dict.fromkeys(("taxa", "other")), self.kind, "--kind")

    @classmethod
    def of(cls, table: "str | Path | pd.DataFrame | TableFile") -> "TableFile":
        """The `table` as a TableFile, if it is not one."""
        if isinstance(table, TableFile):
            return table
        return cls(Path(table) if isinstance(table, str) else table)

    @property
    def source(self) -> str:
        """Its name in messages."""
        if isinstance(self.path, pd.DataFrame):
            return f"the DataFrame {self.name}" if self.name else "the DataFrame"
        return str(self.path)


@dataclass(frozen=True)
class MetadataFile:
    """The samples' metadata, with what should not be guessed about it.

    Parameters
    ----------
    path : path or DataFrame
    id_column : str, optional
        The column of sample IDs.
    options : ReadOptions
    """

    path: Path | pd.DataFrame
    id_column: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(cls, metadata: "str | Path | pd.DataFrame | MetadataFile") -> "MetadataFile":
        """The `metadata` as a MetadataFile, if it is not one."""
        if isinstance(metadata, MetadataFile):
            return metadata
        return cls(Path(metadata) if isinstance(metadata, str) else metadata)

    @property
    def source(self) -> str:
        """Its name in messages."""
        return "the metadata" if isinstance(self.path, pd.DataFrame) else str(self.path)


def open_table(file: TableFile) -> Sheet:
    try:
        sheet = open_sheet(file.path, file.options, fitness_as_table, file.source)
    except MemoryError as error:
        if str(error) or isinstance(file.path, pd.DataFrame):  # NumPy states the size
            raise
        megabytes = READING_COST * Path(file.path).stat().st_size / 1e6
        raise MemoryError(
            f"reading {file.source} needs at least {megabytes:,.0f} MB"
        ) from None
    if is_taxonomy(sheet):
        raise InputError(
            f"{file.source} is a taxonomy, not a table of samples. Give it as "
            "--taxonomy."
        )
    return sheet


def open_metadata(file: MetadataFile, label: str) -> Sheet:
    """Where a phyloseq object or a BIOM table is given, the metadata inside it."""
    fitness = partial(fitness_as_metadata, label)
    return metadata_inside(open_sheet(file.path, file.options, fitness, file.source))


def metadata_inside(sheet: Sheet) -> Sheet:
    if sheet.metadata is None:
        return sheet
    return Sheet.of_frame(
        sheet.metadata.rename_axis("sample"), sheet.source, sheet.description
    )


def open_taxonomy(given: str | Path | pd.DataFrame | None) -> dict[str, str]:
    if given is None:
        return {}
    source = "the taxonomy" if isinstance(given, pd.DataFrame) else str(given)
    path = Path(given) if isinstance(given, str) else given
    fitness = partial(fitness_as_metadata, "Taxon")
    sheet = open_sheet(path, ReadOptions(), fitness, source)
    return read_taxonomy(sheet)


class MetadataRows(NamedTuple):
    """Metadata whose column of sample IDs is yet to be found."""

    sheet: Sheet
    frame: pd.DataFrame
    id_columns: list[int]  # those that it may be

    @classmethod
    def of(cls, sheet: Sheet, file: MetadataFile, label: str) -> "MetadataRows":
        frame = metadata_frame(sheet, label, file.options.skip_rows is not None)
        return cls(sheet, frame, id_columns(frame, file.id_column, file.source))

    def turned(self) -> "MetadataRows":
        """For metadata whose samples are columns."""
        sheet = self.sheet.facing("columns")
        frame = metadata_frame(sheet, "")
        return MetadataRows(sheet, frame, list(range(min(frame.shape[1], 20))))


def rows_by_sample(
    metadata: MetadataRows, samples: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The metadata, indexed as these samples are named, and any warnings."""
    sheet, frame, columns = metadata
    named = Sheet.of_frame(pd.DataFrame(index=samples), "the table", "sample IDs")
    pairing = pair_with(named, frame, columns, "rows", lambda name: False)
    if pairing is None:
        sheet, frame, columns = metadata.turned()
        pairing = pair_with(named, frame, columns, "rows", lambda name: False)
    if pairing is None:
        raise InputError(
            f"No column of {sheet.source} has the table's sample IDs, such as "
            f"{listing(samples, 3)}. Make the names agree."
        )
    warnings = pairing.match.note("the table", sheet.source)
    sample_of = {known: sample for sample, known in pairing.match.pairs.items()}
    rows = by_sample(frame, pairing.column, set(sample_of), sheet)
    return rows[rows.index.isin(sample_of)].rename(index=sample_of), warnings

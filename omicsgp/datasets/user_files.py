"""A Dataset from the user's own tables and metadata."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset, FeatureTable
from omicsgp.datasets.formats.base import ReadOptions
from omicsgp.datasets.formats.metadata import read_metadata
from omicsgp.datasets.formats.tables import orient, read_matrix
from omicsgp.datasets.ids import reconcile
from omicsgp.datasets.join import join
from omicsgp.datasets.labels import Labelling, is_missing, tally
from omicsgp.errors import InputError, choose
from omicsgp.files import sha256
from omicsgp.names import distinct

SUBJECT = re.compile(
    r"(host)?(subj(ect)?|patient|participant|individual|donor|person|volunteer|family|household|infant|child|mother"
    r"|twin|animal|mouse|cage|litter)(id|no|nr|number|code|name|identifier)?|pid"
)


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

    @classmethod
    def of(cls, table: "str | Path | pd.DataFrame | TableFile") -> "TableFile":
        """The `table` as a TableFile, if it is not one."""
        if isinstance(table, TableFile):
            return table
        return cls(Path(table) if isinstance(table, str) else table)

    @property
    def source(self) -> str:
        """Its name in messages."""
        return "table" if isinstance(self.path, pd.DataFrame) else str(self.path)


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

    def read(
        self, label: str, axes: Sequence[Sequence[str]]
    ) -> tuple[pd.DataFrame, str]:
        """The rows by sample, found by the `label` and the `axes` of a table."""
        return read_metadata(self.path, label, axes, self.options, self.id_column)


def view_names(files: Sequence[TableFile]) -> list[str]:
    """Each file's name without its extensions.

    `graph` is taken: the kernel's last block has it.
    """
    return distinct(
        [
            "graph",
            *(
                file.name or Path(file.source.removesuffix(".gz")).stem
                for file in files
            ),
        ]
    )[1:]


def as_taxa(table: FeatureTable) -> tuple[FeatureTable, list[str]]:
    """A table that is known to hold abundances, with its missing values as absences."""
    if table.values.min() >= 0:
        return table, []
    for i, j in np.argwhere(table.values < 0)[:1]:
        raise InputError(
            f"{table.source}, sample {table.samples[i]!r}, feature "
            f"{table.features[j]!r}: taxa cannot be negative. Give untransformed "
            "abundances, or train with --kind other."
        )
    warning = (
        f"{np.isnan(table.values).sum()} missing taxa in {table.source} count as 0."
    )
    return replace(table, values=np.nan_to_num(table.values)), [warning]


def _ungrouped_repeats(metadata: pd.DataFrame) -> list[str]:
    warnings = []
    for name, column in metadata.items():
        if SUBJECT.fullmatch(re.sub(r"[\W_]", "", name.lower())):
            counts = tally([value for value in column if not is_missing(value)])
            if 1 < len(counts) < sum(counts.values()):
                warnings.append(
                    f"column {name!r} repeats ({len(counts)} values in "
                    f"{sum(counts.values())} samples) and there is no --group, so "
                    f"scores may be inflated. Add --group {shlex.quote(name)}"
                )
    return warnings


def load_tables(
    tables: Sequence[str | Path | pd.DataFrame | TableFile],
    metadata: str | Path | pd.DataFrame | MetadataFile,
    labelling: Labelling,
    views: Sequence[str] | slice = slice(None),
) -> Dataset:
    """Join your own tables with their metadata.

    Parameters
    ----------
    tables : list of path, DataFrame or TableFile
        Each becomes a view, named after its file.
    metadata : path, DataFrame or MetadataFile
    labelling : Labelling
    views : list of str, or slice
        The tables to use, by name or by position.

    Returns
    -------
    Dataset
    """
    files, sheet = [TableFile.of(table) for table in tables], MetadataFile.of(metadata)
    known = dict(zip(view_names(files), files, strict=True))
    names = (
        list(known)[views] if isinstance(views, slice) else list(dict.fromkeys(views))
    )
    matrices = {
        name: read_matrix(
            choose(known, name, "view").path, known[name].options, known[name].source
        )
        for name in names
    }
    if not matrices:
        raise InputError("Give at least one table.")
    frame, description = sheet.read(
        labelling.label, (matrices[names[0]].rows, matrices[names[0]].columns)
    )
    read, kinds = [], []
    warnings = [
        f"the table {name} is not used; --views chooses the tables."
        for name in known
        if name not in names
    ]
    for name in names:
        file = known[name]
        table = orient(
            matrices.pop(name), name, file.source, file.options, list(frame.index)
        )
        samples, respelled = reconcile(
            table.samples, list(frame.index), table.source, sheet.source
        )
        first = file is files[0]
        kind = file.kind or ("taxa" if first and table.values.min() >= 0 else "other")
        choose(dict.fromkeys(("taxa", "other")), kind, "--kind")
        if first and not file.kind and kind == "other":
            warnings.append(
                f"{file.source} has negative or missing values, so it is not scaled as "
                "taxa; see --kind."
            )
        table, filled = as_taxa(table) if kind == "taxa" else (table, [])
        read.append(replace(table, samples=samples))
        kinds.append(kind)
        warnings += respelled + filled
    dataset = join(names[0], read, kinds, frame, labelling, sheet.source)
    if not labelling.group:
        warnings += _ungrouped_repeats(dataset.metadata)
    paths = [*(known[name].path for name in names), sheet.path]
    checksums = {str(path): sha256(path) for path in paths if isinstance(path, Path)}
    return replace(
        dataset, warnings=tuple(warnings), checksums=checksums, description=description
    )

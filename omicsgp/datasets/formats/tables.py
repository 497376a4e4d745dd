"""Read a feature table in any format, and turn it so that samples are rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import FeatureTable
from omicsgp.datasets.formats import biom
from omicsgp.datasets.formats.base import Matrix, ReadOptions
from omicsgp.datasets.formats.columns import ID_HEADER
from omicsgp.datasets.formats.containers import unpack
from omicsgp.datasets.formats.dialects import DIALECTS, one_rank
from omicsgp.datasets.formats.grid import numeric_cells, read_grid
from omicsgp.datasets.formats.sheets import read_sheet
from omicsgp.datasets.ids import overlap
from omicsgp.errors import InputError, choose, listing

# Formats that are not sheets: a pattern for their first bytes, and their reader.
STRUCTURED = {
    "biom-hdf5": (re.escape(biom.HDF5), biom.read_hdf5),
    "biom-json": (rb'(\xef\xbb\xbf)?\s*\{\s*"', biom.read_json),
}
TOTALS = ("total", "totals", "sum", "grand total")


def read_matrix(path: Path | pd.DataFrame, options: ReadOptions, source: str) -> Matrix:
    if options.format:
        choose({**STRUCTURED, **DIALECTS}, options.format, "--format")
    data, wrappers = unpack(path)
    name = options.format or next(
        (name for name, (start, _) in STRUCTURED.items() if re.match(start, data)), ""
    )
    if name in STRUCTURED:
        matrix = STRUCTURED[name][1](data, source)
    else:
        sheet = read_sheet(data, options, numeric_cells, source)
        del data
        matrix = read_grid(sheet, options)
    if not matrix.values.size:
        raise InputError(f"{source} holds an empty table. Export it again.")
    return replace(
        matrix, description=" in ".join([matrix.description, *reversed(wrappers)])
    )


def _orientation(
    matrix: Matrix, known: Collection[str], of_samples: bool, source: str
) -> str:
    down, across = overlap(matrix.rows, known), overlap(matrix.columns, known)
    if min(down, across) < 0.9 * max(down, across):
        return "rows" if (down > across) == of_samples else "columns"
    if matrix.orientation:
        return matrix.orientation
    what = "the metadata's sample IDs" if of_samples else "the model's features"
    if down:
        raise InputError(
            f"Both the rows and the columns of {source} match {what}. Give "
            "--orientation rows or columns."
        )
    raise InputError(
        f"Neither the rows ({listing(matrix.rows, 3)}) nor the columns "
        f"({listing(matrix.columns, 3)}) of {source} match {what} "
        f"({listing(known, 3)}). Make the names agree"
        + (
            "."
            if of_samples
            else ", and give the tables in the order they had in `fit`."
        )
    )


def _total(features: list[str], values: Array) -> int | None:
    """The position of a spreadsheet's line of totals, which would otherwise pass for a
    feature.
    """
    for j, name in enumerate(features):
        if name.lower() in TOTALS and np.allclose(
            2 * values[:, j], np.nansum(values, axis=1), rtol=1e-3
        ):
            return j
    return None


def orient(
    matrix: Matrix,
    name: str,
    source: str,
    options: ReadOptions,
    known: Collection[str],
    of_samples: bool = True,
) -> FeatureTable:
    """`known` holds sample IDs, or feature names.

    The axis that matches them decides.
    """
    if matrix.corner in known and not ID_HEADER.fullmatch(matrix.corner):
        raise InputError(
            f"{source} starts with {matrix.corner!r}, which is a "
            f"{'sample' if of_samples else 'feature'}, so it seems to lack a header or "
            "a column of names. It needs both sample IDs and feature names."
        )
    orientation = options.orientation or _orientation(matrix, known, of_samples, source)
    samples, features, values = matrix.rows, matrix.columns, matrix.values
    if orientation == "columns":
        samples, features, values = features, samples, values.T
    for what, names in (("sample IDs", samples), ("feature names", features)):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{source} has duplicate {what}: {listing(repeated)}. Rename, merge or "
                "remove them."
            )
    description = f"{matrix.description}; samples are {orientation}"
    if found := one_rank(features, options.rank, "MetaPhlAn" in description, source):
        kept, rank = found
        description += (
            f"; rank {rank} kept, {len(features) - len(kept)} other rows left out"
        )
        features, values = [features[j] for j in kept], values[:, kept]
    if (total := _total(features, values)) is not None:
        description += f"; the sums in {features[total]!r} left out"
        features, values = (
            features[:total] + features[total + 1 :],
            np.delete(values, total, axis=1),
        )
    return FeatureTable(name, samples, features, values, source, description)

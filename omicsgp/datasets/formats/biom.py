"""BIOM 1.0 (JSON) and 2.1 (HDF5). Both store features as rows."""

import json
from io import BytesIO

import h5py
import numpy as np
from scipy.sparse import coo_array, csr_array

from omicsgp.arrays import Array
from omicsgp.datasets.formats.base import Matrix, check_cells, check_unpacked
from omicsgp.datasets.formats.containers import refusing_damage
from omicsgp.errors import InputError

HDF5 = b"\x89HDF\r\n\x1a\n"


def _matrix(
    features: list[str],
    samples: list[str],
    values: Array,
    description: str,
    source: str,
) -> Matrix:
    if values.shape != (len(features), len(samples)):
        raise ValueError(
            f"the matrix is {values.shape}, for {len(features)} features and "
            f"{len(samples)} samples"
        )
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise InputError(
            f"{source}, row {features[row]!r}, column {samples[column]!r}: infinity. "
            "Give a number."
        )
    return Matrix(features, samples, values, description, "columns")


def read_json(data: bytes, source: str) -> Matrix:
    with refusing_damage(source, "a BIOM 1.0 table"):
        table = json.loads(data)
        features, samples = (
            [str(entry["id"]) for entry in table[axis]] for axis in ("rows", "columns")
        )
        shape = len(features), len(samples)
        check_cells(
            max(shape[0] * shape[1], int(np.prod(table.get("shape", 0), dtype=float))),
            source,
        )
        values = np.array(table["data"], dtype=float)
        if {"sparse": True, "dense": False}[table["matrix_type"].lower()]:
            row, column, value = values.reshape(len(values), 3).T
            values = coo_array(
                (value, (row.astype(int), column.astype(int))), shape
            ).toarray()
        return _matrix(features, samples, values, "BIOM 1.0", source)


def read_hdf5(data: bytes, source: str) -> Matrix:
    with refusing_damage(source, "a BIOM 2.1 table"), h5py.File(BytesIO(data)) as table:
        names = [table[f"{axis}/ids"] for axis in ("observation", "sample")]
        parts = [
            table[f"observation/matrix/{part}"]
            for part in ("data", "indices", "indptr")
        ]
        check_cells(len(names[0]) * len(names[1]), source)
        check_unpacked(sum(part.nbytes for part in names + parts), source)
        features, samples = ([name.decode() for name in axis[:]] for axis in names)
        matrix = csr_array(
            tuple(part[:] for part in parts), (len(features), len(samples)), dtype=float
        )
        matrix.check_format(full_check=True)
        return _matrix(features, samples, matrix.toarray(), "BIOM 2.1", source)

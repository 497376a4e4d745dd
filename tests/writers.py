"""Write a samples × features DataFrame as other programs would."""

import csv
import gzip
import json
import zipfile
from io import BytesIO

import h5py
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from omicsgp import simulate


def cohort(samples=30, seed=0):
    """Counts, metabolites and metadata."""
    data = simulate(samples, taxa=12, metabolites=5, seed=seed, taxon_shift=2)
    index = pd.Index([f"S-{seed}-{i}" for i in range(samples)], name="sample")
    taxa, metabolites = (
        pd.DataFrame(view.values, index, view.features) for view in data.views
    )
    return (
        (taxa * 2000).round().astype(int),
        metabolites,
        pd.DataFrame({"status": np.where(data.y, "case", "control")}, index),
    )


def xlsx(table):
    buffer = BytesIO()
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame({"Read me": ["The data is on the next sheet"]}).to_excel(
            book, sheet_name="notes"
        )
        table.to_excel(book, sheet_name="data", startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "Supplementary table"
    return buffer.getvalue()


def biom_json(table, dense=False):
    values = table.T.to_numpy(float)
    entries = (
        values.tolist()
        if dense
        else [[int(i), int(j), values[i, j]] for i, j in np.argwhere(values)]
    )
    names = {
        "rows": [{"id": name} for name in table.columns],
        "columns": [{"id": name} for name in table.index],
    }
    return json.dumps(
        names | {"matrix_type": "dense" if dense else "sparse", "data": entries}
    ).encode()


def biom_hdf5(table):
    buffer, matrix = BytesIO(), csr_array(table.T.to_numpy(float))
    with h5py.File(buffer, "w") as file:
        file["observation/ids"], file["sample/ids"] = (
            [n.encode() for n in axis] for axis in (table.columns, table.index)
        )
        for part in ("data", "indices", "indptr"):
            file[f"observation/matrix/{part}"] = getattr(matrix, part)
    return buffer.getvalue()


def zipped(members):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def qza(table, kind="FeatureTable[Frequency]"):
    return zipped(
        {
            "id/provenance/metadata.yaml": "type: SampleData[Sequences]\n",
            "id/metadata.yaml": f"uuid: id\ntype: {kind}\n",
            "id/data/feature-table.biom": biom_hdf5(table),
        }
    )


def padded(text):
    return "Study 7, exported,,\n\n" + "".join(
        f"{line},,\n,,,\n" for line in text.splitlines()
    )


TEXT = {
    "tsv": lambda t: t.to_csv(sep="\t").encode(),
    "semicolon": lambda t: t.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode(
        "cp1252"
    ),
    "bom": lambda t: t.to_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": lambda t: t.to_csv(sep="\t", lineterminator="\r").encode("utf-16"),
    "title and padding": lambda t: padded(t.to_csv()).encode(),
    "row counter": lambda t: t.rename_axis("sample").reset_index().to_csv().encode(),
    "r": lambda t: t.to_csv(
        sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ).encode(),
    "r with an empty corner": lambda t: (
        t.rename_axis("").to_csv(sep=" ", quoting=csv.QUOTE_NONNUMERIC).encode()
    ),
    "gzip": lambda t: gzip.compress(t.to_csv().encode(), mtime=0),
    "zip": lambda t: zipped({"table.csv": t.to_csv()}),
    "xlsx": xlsx,
}
TABLES = TEXT | {
    "transposed": lambda t: t.T.to_csv().encode(),
    "totals": lambda t: t.assign(Total=t.sum(axis=1)).T.to_csv().encode(),
    "names last, with notes": lambda t: (
        t.assign(note="ok", sample=t.index).to_csv(index=False).encode()
    ),
    "biom tsv": lambda t: (
        "# Constructed from biom file\n"
        + t.T.assign(taxonomy="k__A; p__B").to_csv(sep="\t", index_label="#OTU ID")
    ).encode(),
    "biom sparse": biom_json,
    "biom dense": lambda t: biom_json(t, dense=True),
    "biom hdf5": biom_hdf5,
    "qza": qza,
}

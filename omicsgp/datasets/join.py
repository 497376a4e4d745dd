"""Join feature tables with metadata into a Dataset, accounting for every sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset, FeatureTable, View, relative_abundance
from omicsgp.datasets.labels import (
    Labelling,
    classify,
    find_column,
    fold_text,
    is_missing,
    tally,
)
from omicsgp.errors import InputError, listing


def _view(table: FeatureTable, kind: str, samples: list[str]) -> View:
    values = table.values
    if samples != table.samples:
        values = values[pd.Index(table.samples).get_indexer(samples)]
    values = (
        relative_abundance(values)
        if kind == "taxa"
        else np.ascontiguousarray(values, dtype=float)
    )
    return View(table.name, kind, table.features, values, table.description)


def _unusable(
    table: FeatureTable, kind: str, metadata: pd.DataFrame, classes: dict[str, int]
) -> dict[str, str]:
    """Why this table rules samples out."""
    own = set(table.samples)
    absent = [sample for sample in classes if sample not in own]
    if 2 * len(absent) > len(classes):
        raise InputError(
            f"Only {len(classes) - len(absent)} of the {len(classes)} labelled samples "
            f"are in {table.source}. The metadata has IDs such as "
            f"{listing(absent, 3)}; the table has {listing(table.samples, 3)}. Make "
            "the IDs agree, or remove the rows of other studies from the metadata."
        )
    reasons = dict.fromkeys(absent, f"not in the table {table.name}")
    for sample, largest in zip(
        table.samples, np.fmax.reduce(table.values, axis=1), strict=True
    ):
        if sample not in metadata.index:
            reasons[sample] = "not in the metadata"
        elif np.isnan(largest):
            reasons[sample] = f"all values are missing in {table.name}"
        elif kind == "taxa" and largest == 0:
            reasons[sample] = f"all taxa are zero in {table.name}"
    return reasons


def _groups(column: pd.Series, source: str) -> Array:
    if unknown := [sample for sample, value in column.items() if is_missing(value)]:
        raise InputError(
            f"Column {column.name!r} of {source} is empty for {listing(unknown)}. Fill "
            "in their groups; a sample that shares no subject can be a group of its "
            "own."
        )
    spelling = {fold_text(value): value.strip() for value in column}
    return np.array([spelling[fold_text(value)] for value in column])


def join(
    name: str,
    tables: Sequence[FeatureTable],
    kinds: Sequence[str],
    metadata: pd.DataFrame,
    labelling: Labelling,
    source: str,
) -> Dataset:
    """Samples keep the first table's order.

    `metadata` is text, indexed by sample and read from `source`.
    """
    label = find_column(metadata, labelling.label, "--label", source)
    group = labelling.group and find_column(
        metadata, labelling.group, "--group", source
    )
    if group == label:
        raise InputError(
            f"--group names the label, {label!r}. Give it the column of subjects or "
            "families."
        )
    classes, left_out = classify(metadata[label], labelling, source)
    for table, kind in zip(tables, kinds, strict=True):
        if fold_text(label) in map(fold_text, table.features):
            raise InputError(
                f"{table.source} has a feature named {label!r}, like the label. Remove "
                "or rename it."
            )
        left_out = _unusable(table, kind, metadata, classes) | left_out
    samples = [sample for sample in tables[0].samples if sample not in left_out]
    y = np.array([classes[sample] for sample in samples], dtype=int)
    for value, side in enumerate(("negative", "positive")):
        if value not in y:
            raise InputError(
                f"No {side} sample of {source} is usable and in every table. Check the "
                "IDs and labels."
            )
    rows = metadata.loc[samples]
    return Dataset(
        name,
        samples,
        y,
        tuple(
            _view(table, kind, samples)
            for table, kind in zip(tables, kinds, strict=True)
        ),
        groups=_groups(rows[group], source) if group else None,
        label=label,
        group=group or None,
        positive=tally(list(rows[label][y == 1])),
        negative=tally(list(rows[label][y == 0])),
        left_out=left_out,
        metadata=rows,
    )

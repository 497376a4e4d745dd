"""Read new samples, and line their features up with a model's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import FeatureTable, relative_abundance
from omicsgp.datasets.formats.tables import orient, read_matrix
from omicsgp.datasets.ids import reconcile
from omicsgp.datasets.user_files import TableFile, as_taxa
from omicsgp.deployment.model import Model, ViewSchema
from omicsgp.errors import InputError, listing

NewTable: TypeAlias = str | Path | TableFile | pd.DataFrame


@dataclass(frozen=True)
class NewSamples:
    samples: list[str]
    views: list[Array]  # with the model's features, in its order
    descriptions: list[str]
    left_out: dict[str, str]
    warnings: list[str]


def _read(given: NewTable, schema: ViewSchema) -> FeatureTable:
    if isinstance(given, pd.DataFrame):
        samples, features = list(map(str, given.index)), list(map(str, given.columns))
        values = given.to_numpy(float)
        if (
            len(set(samples)) < len(samples)
            or len(set(features)) < len(features)
            or np.isinf(values).any()
        ):
            raise InputError(
                f"The {schema.name} table needs distinct sample and feature names, and "
                "no infinity."
            )
        return FeatureTable(
            schema.name,
            samples,
            features,
            values,
            f"the {schema.name} table",
            "a DataFrame",
        )
    file = TableFile.of(given)
    if file.kind not in (None, schema.kind):
        raise InputError(
            f"The model takes {file.path} as {schema.kind}, not {file.kind}. Leave "
            "--kind out."
        )
    matrix = read_matrix(file.path, file.options, file.source)
    return orient(
        matrix,
        schema.name,
        str(file.path),
        file.options,
        schema.features,
        of_samples=False,
    )


def _align(
    table: FeatureTable, schema: ViewSchema, used: Array
) -> tuple[FeatureTable, list[str]]:
    """Taxa are scaled over all of the sample's own taxa first, as the training samples
    were.
    """
    table, warnings = as_taxa(table) if schema.kind == "taxa" else (table, [])
    values = relative_abundance(table.values) if schema.kind == "taxa" else table.values
    features, respelled = reconcile(
        table.features, schema.features, table.source, "the model"
    )
    position = pd.Index(features).get_indexer(schema.features)
    lacking = [schema.features[j] for j in used if position[j] < 0]
    found = (
        f"{len(used) - len(lacking)} of the model's {len(used)} {schema.name} features"
    )
    if 2 * len(lacking) > len(used):
        raise InputError(
            f"{table.source} has only {found}, under half; it lacks "
            f"{listing(lacking, 3)}. Give the tables in the order they had in `fit`, "
            "with features named in the same way."
        )
    filled = f"; the rest are {'0' if schema.kind == 'taxa' else 'imputed'}" * bool(
        lacking
    )
    if len(extra := np.setdiff1d(np.arange(len(features)), position)):
        filled += (
            f"; {len(extra)} features are new to it "
            f"({listing((features[j] for j in extra), 3)})"
        )
        if (
            schema.kind == "taxa"
            and (share := values[:, extra].sum(axis=1).mean()) > 0.5
        ):
            warnings.append(
                f"{share:.0%} of the abundance in {table.source} is in features that "
                "are new to the model."
            )
    aligned = np.where(position >= 0, values[:, position], schema.absent)
    description = f"{table.source}: {table.description}; has {found}{filled}"
    return replace(
        table, features=schema.features, values=aligned, description=description
    ), warnings + respelled


def read_new_samples(model: Model, tables: Sequence[NewTable]) -> NewSamples:
    """One table per view, in the order of training. A DataFrame has samples as rows."""
    if len(tables) != len(model.views):
        names = listing(view.name for view in model.views)
        raise InputError(
            f"The model needs one --table for each of {names}, in that order; "
            f"{len(tables)} given."
        )
    aligned: list[FeatureTable] = []
    warnings: list[str] = []
    left_out: dict[str, str] = {}
    for given, schema, scaler in zip(
        tables, model.views, model.classifier.preprocessor.scalers, strict=True
    ):
        raw = _read(given, schema)
        table, own = _align(raw, schema, scaler.kept)
        first = aligned[0] if aligned else table
        samples, respelled = reconcile(
            table.samples, first.samples, table.source, first.source
        )
        aligned.append(replace(table, samples=samples))
        warnings += own + respelled
        if schema.kind == "taxa":
            empty = np.flatnonzero(np.nansum(raw.values, axis=1) == 0)
            left_out |= {
                samples[i]: f"all taxa are zero in {table.source}" for i in empty
            }
    everyone = dict.fromkeys(sample for table in aligned for sample in table.samples)
    for table in aligned:
        present = set(table.samples)
        left_out |= {
            sample: f"not in {table.source}"
            for sample in everyone
            if sample not in present
        }
    samples = [sample for sample in everyone if sample not in left_out]
    if not samples:
        sample, reason = next(iter(left_out.items()))
        raise InputError(
            f"No sample can be scored: {sample!r}, for one, is left out as {reason}. "
            "Check the tables."
        )
    views = [
        table.values[pd.Index(table.samples).get_indexer(samples)] for table in aligned
    ]
    return NewSamples(
        samples, views, [table.description for table in aligned], left_out, warnings
    )

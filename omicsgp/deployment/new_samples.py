"""Read new samples as a model's own were read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from omicsgp.datasets.ids import reconcile
from omicsgp.datasets.join import check_distinct
from omicsgp.datasets.reading.roles import Evidence, wildcard
from omicsgp.datasets.reading.samples import guess_orientation, own_samples
from omicsgp.datasets.reading.sources import TableFile, open_table, open_taxonomy
from omicsgp.datasets.reading.tables import read_table
from omicsgp.deployment.alignment import (
    at_the_models_rank,
    lineages_and_rank,
    with_overlap,
)
from omicsgp.deployment.contents import Model, ViewSchema
from omicsgp.deployment.recognition import seen_by
from omicsgp.errors import InputError, listing
from omicsgp.features.recipe import Recipe
from omicsgp.features.view import FeatureTable, View
from omicsgp.helpers.arrays import Array

NewTable: TypeAlias = str | Path | TableFile | pd.DataFrame


@dataclass(frozen=True)
class NewSamples:
    samples: list[str]
    views: list[View]  # with their own features, at the model's rank and depth
    tables: list[FeatureTable]  # with how each was read
    left_out: dict[str, str]
    warnings: list[str]
    seen: Array  # whether the model was trained on each


def _read(file: TableFile, schema: ViewSchema, asked: Sequence[str]) -> FeatureTable:
    if file.kind not in (None, schema.kind):
        raise InputError(
            f"The model takes {file.source} as {schema.kind}, not {file.kind}. Leave "
            "--kind out."
        )
    recipe = Recipe.of(schema)
    options = replace(
        file.options,
        rank=lineages_and_rank(schema)[1],
        names=file.options.names or recipe.names,
        missing=(*file.options.missing, *recipe.missing),
        drop=(*file.options.drop, *recipe.drop),
    )
    evidence = Evidence(
        asked=asked,
        taxonomy=open_taxonomy(options.taxonomy),
        features=[*schema.features, *recipe.kept],
        no_features=recipe.no_features,
        former_taxonomy=recipe.taxonomy,
    )
    sheet = open_table(file)
    way, grounds = options.orientation, "as stated"
    if way is None:
        way, grounds = guess_orientation(sheet, [*schema.features, *recipe.taxonomy])
    hidden = wildcard(options.drop)
    samples = own_samples(
        sheet.facing(way), grounds, hidden, options.id_column, features=schema.features
    )
    table = read_table(samples, options, evidence, schema.name)
    check_distinct(table, set(table.samples))
    if file.options.rank:
        as_trained = f"at the rank {options.rank}" if options.rank else "by their names"
        table.warnings.append(
            f"--rank does not apply to {file.source}: the model reads its features "
            f"{as_trained}, as it was trained to."
        )
    return recipe.settled(table)


def read_new_samples(
    model: Model, tables: Sequence[NewTable], asked: Sequence[str] = ()
) -> NewSamples:
    """One table for each view, in the order of training.

    `asked` are columns that options name, which are no features.
    """
    if len(tables) != len(model.views):
        names = listing(view.name for view in model.views)
        raise InputError(
            f"The model needs one --table for each of {names}, in that order; "
            f"{len(tables)} given."
        )
    trained = model.about["dataset"]
    if model.covariates:
        asked = [*asked, *model.covariates.features]
    asked = [*asked, *filter(None, (trained["label"], trained["group"]))]
    read: list[FeatureTable] = []
    warnings: list[str] = []
    left_out: dict[str, str] = {}
    scalers = model.classifier.preprocessor.scalers
    for given, schema, scaler in zip(tables, model.views, scalers, strict=True):
        raw = _read(TableFile.of(given), schema, asked)
        table = with_overlap(at_the_models_rank(raw, schema), schema, scaler.kept)
        first = read[0] if read else table
        samples, renamed = reconcile(
            table.samples, first.samples, table.source, first.source
        )
        table = replace(table, samples=samples)
        check_distinct(table, set(samples))
        read.append(table)
        warnings += table.warnings + renamed
        left_out |= Recipe.of(table).unusable(table, table.source)
    everyone = dict.fromkeys(sample for table in read for sample in table.samples)
    for table in read:
        absent = everyone.keys() - set(table.samples)
        left_out |= {s: f"not in {table.source}" for s in everyone if s in absent}
    samples = [sample for sample in everyone if sample not in left_out]
    if not samples:
        sample, reason = next(iter(left_out.items()))
        raise InputError(
            f"No sample can be scored: {sample!r}, for one, is left out as {reason}. "
            "Check the tables."
        )
    views = [Recipe.of(table).view(table, samples) for table in read]
    return NewSamples(
        samples, views, read, left_out, warnings, seen_by(model, views, samples)
    )

"""Read new samples as a model's own were read, and line their features up with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from omicsgp import lineages
from omicsgp.arrays import Array
from omicsgp.datasets.dataset import FeatureTable, relative_abundance
from omicsgp.datasets.ids import reconcile, respelled
from omicsgp.datasets.join import check_distinct, rows_of
from omicsgp.datasets.reading.roles import Evidence, wildcard
from omicsgp.datasets.reading.samples import guess_orientation, own_samples
from omicsgp.datasets.reading.sources import TableFile, open_table, open_taxonomy
from omicsgp.datasets.reading.tables import as_taxa, read_table
from omicsgp.datasets.reading.taxonomy import summed_to
from omicsgp.deployment.model import Model, ViewSchema
from omicsgp.errors import InputError, listing

NewTable: TypeAlias = str | Path | TableFile | pd.DataFrame


@dataclass(frozen=True)
class NewSamples:
    samples: list[str]
    views: list[Array]  # with the model's features, in its order
    tables: list[FeatureTable]  # with how each was read
    left_out: dict[str, str]
    warnings: list[str]


def _lineages_and_rank(schema: ViewSchema) -> tuple[list[str], str | None]:
    """The model's rank is the one that was chosen, or else that of its names."""
    own = list(map(lineages.of_name, schema.features))
    deepest = max(map(lineages.rank_of, own))
    rank = lineages.RANKS[deepest] if deepest >= 0 else None
    return schema.lineages or own, schema.recipe.get("rank") or rank


def _read(file: TableFile, schema: ViewSchema, asked: Sequence[str]) -> FeatureTable:
    if file.kind not in (None, schema.kind):
        raise InputError(
            f"The model takes {file.source} as {schema.kind}, not {file.kind}. Leave "
            "--kind out."
        )
    recipe = schema.recipe
    options = replace(
        file.options,
        rank=_lineages_and_rank(schema)[1],
        names=file.options.names or recipe.get("names"),
        missing=(*file.options.missing, *recipe.get("missing", ())),
        drop=(*file.options.drop, *recipe.get("drop", ())),
    )
    trained_on = recipe.get("taxonomy", {})
    evidence = Evidence(
        asked=asked,
        taxonomy=open_taxonomy(options.taxonomy),
        features=[*schema.features, *recipe.get("kept", ())],
        no_features=recipe.get("no_features", ()),
        former_taxonomy=trained_on,
    )
    sheet = open_table(file)
    way, grounds = options.orientation, "as stated"
    if way is None:
        way, grounds = guess_orientation(sheet, [*schema.features, *trained_on])
    hidden = wildcard(options.drop)
    samples = own_samples(
        sheet.facing(way), grounds, hidden, options.id_column, features=schema.features
    )
    table = read_table(samples, options, evidence, schema.name)
    check_distinct(table, set(table.samples))
    return as_taxa(table) if schema.kind == "taxa" else table


def _at_the_models_rank(table: FeatureTable, schema: ViewSchema) -> FeatureTable:
    """A finer table is summed, and taxa are then matched by lineage."""
    own, rank = _lineages_and_rank(schema)
    if not table.lineages or not rank:
        return table
    deepest = max(map(lineages.rank_of, table.lineages))
    if deepest < lineages.RANKS.index(rank):
        return table
    name_of = dict(zip(own, schema.features, strict=True))
    as_named = len(respelled(table.features, schema.features).pairs)
    cut = {
        lineages.cut(lineage, lineages.RANKS.index(rank)) for lineage in table.lineages
    }
    by_lineage = len(cut.intersection(name_of))
    is_finer = deepest > lineages.RANKS.index(rank)
    if (
        not by_lineage
        or by_lineage < as_named
        or (by_lineage == as_named and not is_finer)
    ):
        return table
    summed = summed_to(table, rank)
    pairs = zip(summed.lineages or (), summed.features, strict=True)
    return replace(
        summed, features=[name_of.get(lineage, name) for lineage, name in pairs]
    )


def _other_taxa(table: FeatureTable, schema: ViewSchema, position: Array) -> list[str]:
    """A warning where the same names stand for other taxa, as ASV1 does in each run."""
    if not table.lineages or not schema.lineages:
        return []
    pairs = [
        (own, table.lineages[j])
        for own, j in zip(schema.lineages, position, strict=True)
        if j >= 0 and own and table.lineages[j]
    ]
    differ = sum(
        a.split(";")[-1] not in b and b.split(";")[-1] not in a for a, b in pairs
    )
    if 2 * differ <= len(pairs):
        return []
    return [
        f"{differ} features of {table.source} have the model's names but another "
        "lineage. If they were numbered anew, the scores mean nothing: name them by "
        "sequence, or train with --rank."
    ]


def _aligned(table: FeatureTable, schema: ViewSchema, used: Array) -> FeatureTable:
    """Taxa are scaled over all of a sample's own taxa first, as in training."""
    is_taxa = schema.kind == "taxa"
    values = relative_abundance(table.values) if is_taxa else table.values
    match = respelled(table.features, schema.features)
    warnings = table.warnings + match.note(table.source, "the model")
    at = {
        match.pairs[name]: j
        for j, name in enumerate(table.features)
        if name in match.pairs
    }
    position = np.array([at.get(name, -1) for name in schema.features])
    warnings += _other_taxa(table, schema, position)
    lacking = [schema.features[j] for j in used if position[j] < 0]
    found = (
        f"{len(used) - len(lacking)} of the model's {len(used)} {schema.name} features"
    )
    if 2 * len(lacking) > len(used):
        remedy = "with features named in the same way"
        if "taxonomy" in schema.recipe:
            remedy = "and their --taxonomy"
        raise InputError(
            f"{table.source} has only {found}, under half; it lacks "
            f"{listing(lacking, 3)} and has {listing(table.features, 3)}. Give the "
            f"tables in the order they had in `fit`, {remedy}."
        )
    described = [table.description, f"has {found}"]
    if lacking:
        described.append(f"the rest are {'0' if is_taxa else 'imputed'}")
    if len(extra := np.setdiff1d(np.arange(len(table.features)), position)):
        new = listing((table.features[j] for j in extra), 3)
        described.append(f"{len(extra)} features are new to it ({new})")
        if is_taxa and (share := values[:, extra].sum(axis=1).mean()) > 0.5:
            warnings.append(
                f"{share:.0%} of the abundance in {table.source} is in features that "
                "are new to the model."
            )
    return replace(
        table,
        features=schema.features,
        values=np.where(position >= 0, values[:, position], schema.absent),
        description="; ".join(described),
        warnings=warnings,
    )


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
    asked = [*asked, *filter(None, (trained["label"], trained["group"]))]
    aligned: list[FeatureTable] = []
    warnings: list[str] = []
    left_out: dict[str, str] = {}
    scalers = model.classifier.preprocessor.scalers
    for given, schema, scaler in zip(tables, model.views, scalers, strict=True):
        raw = _read(TableFile.of(given), schema, asked)
        table = _aligned(_at_the_models_rank(raw, schema), schema, scaler.kept)
        first = aligned[0] if aligned else table
        samples, renamed = reconcile(
            table.samples, first.samples, table.source, first.source
        )
        aligned.append(replace(table, samples=samples))
        check_distinct(aligned[-1], set(samples))
        warnings += table.warnings + renamed
        for sample, largest in zip(
            samples, np.fmax.reduce(raw.values, axis=1), strict=True
        ):
            if schema.kind == "taxa" and largest == 0:
                left_out[sample] = f"all taxa are zero in {table.source}"
            elif np.isnan(largest):
                left_out[sample] = f"all values are missing in {table.source}"
    everyone = dict.fromkeys(sample for table in aligned for sample in table.samples)
    for table in aligned:
        absent = everyone.keys() - set(table.samples)
        left_out |= {s: f"not in {table.source}" for s in everyone if s in absent}
    samples = [sample for sample in everyone if sample not in left_out]
    if not samples:
        sample, reason = next(iter(left_out.items()))
        raise InputError(
            f"No sample can be scored: {sample!r}, for one, is left out as {reason}. "
            "Check the tables."
        )
    views = [rows_of(table, samples) for table in aligned]
    return NewSamples(samples, views, aligned, left_out, warnings)

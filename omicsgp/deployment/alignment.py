"""Line a table's features up with a model's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from omicsgp.datasets.ids import Match, respelled
from omicsgp.deployment.contents import ViewSchema
from omicsgp.errors import InputError, listing
from omicsgp.features import lineages
from omicsgp.features.recipe import Recipe
from omicsgp.features.taxa import summed_to
from omicsgp.features.view import FeatureTable, View, relative_abundance
from omicsgp.helpers.arrays import Array


def lineages_and_rank(schema: ViewSchema) -> tuple[list[str], str | None]:
    """The model's rank is the one that was chosen, or else that of its names."""
    in_names = list(map(lineages.of_name, schema.features))
    deepest = max(map(lineages.rank_of, in_names))
    rank = lineages.RANKS[deepest] if deepest >= 0 else None
    return schema.lineages or in_names, Recipe.of(schema).rank or rank


def at_the_models_rank(table: FeatureTable, schema: ViewSchema) -> FeatureTable:
    """A finer table is summed, and taxa are then matched by lineage."""
    trained, rank = lineages_and_rank(schema)
    if not table.lineages or not rank:
        return table
    deepest = max(map(lineages.rank_of, table.lineages))
    if deepest < lineages.RANKS.index(rank):
        return table
    name_of = dict(zip(trained, schema.features, strict=True))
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
        (trained_lineage, table.lineages[j])
        for trained_lineage, j in zip(schema.lineages, position, strict=True)
        if j >= 0 and trained_lineage and table.lineages[j]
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


def positions(
    features: Sequence[str], schema: ViewSchema, match: Match | None = None
) -> Array:
    """Where each of the model's features is among these; -1 where it is not."""
    pairs = (match or respelled(features, schema.features)).pairs
    at = {pairs[name]: j for j, name in enumerate(features) if name in pairs}
    return np.array([at.get(name, -1) for name in schema.features])


def aligned(view: View, schema: ViewSchema) -> Array:
    """Taxa stay shares of all of a sample's own taxa, as in training."""
    position = positions(view.features, schema)
    return np.where(position >= 0, view.values[:, position], schema.absent)


def with_overlap(table: FeatureTable, schema: ViewSchema, used: Array) -> FeatureTable:
    """The table, with an account of how many of the `used` features it has.

    One with under half of them is refused.
    """
    is_taxa = schema.kind == "taxa"
    match = respelled(table.features, schema.features)
    warnings = table.warnings + match.note(table.source, "the model")
    position = positions(table.features, schema, match)
    warnings += _other_taxa(table, schema, position)
    lacking = [schema.features[j] for j in used if position[j] < 0]
    found = (
        f"{len(used) - len(lacking)} of the model's {len(used)} {schema.name} features"
    )
    if 2 * len(lacking) > len(used):
        remedy = "with features named in the same way"
        if Recipe.of(schema).taxonomy:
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
        if is_taxa:
            share = relative_abundance(table.values)[:, extra].sum(axis=1).mean()
            if share > 0.5:
                warnings.append(
                    f"{share:.0%} of the abundance in {table.source} is in features "
                    "that are new to the model."
                )
    return replace(table, description="; ".join(described), warnings=warnings)


def as_table(view: View) -> FeatureTable:
    source = f"The view {view.name!r}"
    return FeatureTable(
        view.name, [], view.features, view.values, source, lineages=view.lineages
    )


def counterpart(views: Sequence[View], schema: ViewSchema) -> View:
    """The view that has most of these features, summed to their rank if need be."""
    candidates = []
    for view in views:
        if view.kind == schema.kind:
            table = at_the_models_rank(as_table(view), schema)
            candidates.append(
                replace(
                    view,
                    features=table.features,
                    values=table.values,
                    lineages=table.lineages,
                )
            )
    if not candidates:
        raise InputError(
            f"The model reads {schema.name}, of the kind {schema.kind}, and no view "
            "here is of that kind."
        )
    return max(
        candidates, key=lambda view: (positions(view.features, schema) >= 0).sum()
    )

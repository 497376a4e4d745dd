"""Line a table's features up with a model's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from omicsgp.datasets.ids import Match, respelled
from omicsgp.datasets.matching import Link, exact_links, renamed, taxon_links
from omicsgp.deployment.contents import ViewSchema
from omicsgp.errors import InputError
from omicsgp.features import lineages
from omicsgp.features.recipe import Recipe
from omicsgp.features.taxa import summed_to
from omicsgp.features.taxon_names import full_lineages, taxa_at, usual_rank
from omicsgp.features.view import FeatureTable, View, as_table
from omicsgp.helpers.arrays import Array


def lineages_and_rank(schema: ViewSchema) -> tuple[list[str], str | None]:
    """The model's rank is the one that was chosen, or else that of its names."""
    in_names = list(map(lineages.of_name, schema.features))
    deepest = max(map(lineages.rank_of, in_names))
    rank = lineages.RANKS[deepest] if deepest >= 0 else None
    return schema.lineages or in_names, Recipe.of(schema).rank or rank


def _at_the_models_rank(table: FeatureTable, schema: ViewSchema) -> FeatureTable:
    """A finer table is summed as it would be for training."""
    trained, rank = lineages_and_rank(schema)
    if not table.lineages or not rank:
        return table
    level = lineages.RANKS.index(rank)
    deepest = max(map(lineages.rank_of, table.lineages))
    name_of = dict(zip(trained, schema.features, strict=True))
    if deepest < level or (deepest == level and len(name_of) < len(trained)):
        return table
    as_named = len(respelled(table.features, schema.features).pairs)
    cut = {lineages.cut(lineage, level) for lineage in table.lineages}
    by_lineage = len(cut.intersection(name_of))
    if 2 * by_lineage < min(len(cut), len(name_of)):  # another pipeline's
        return table
    if by_lineage < as_named or (by_lineage == as_named and deepest == level):
        return table
    summed = summed_to(table, rank)
    pairs = zip(summed.lineages or (), summed.features, strict=True)
    return replace(
        summed, features=[name_of.get(lineage, name) for lineage, name in pairs]
    )


def _taxon_links(table: FeatureTable, schema: ViewSchema) -> list[Link]:
    """A model of ASVs or OTUs under their IDs knows them by nothing else."""
    exact = exact_links(table.features, schema.features)
    rank = lineages_and_rank(schema)[1]
    if len(exact) == len(table.features) or (schema.lineages and not rank):
        return exact
    trained = full_lineages(schema.features, schema.lineages)
    level = lineages.RANKS.index(rank) if rank else usual_rank(trained)
    new = full_lineages(table.features, table.lineages, level)
    taxa = taxa_at(level, table.features, new)
    deepest_new, deepest = (max(map(lineages.rank_of, side)) for side in (new, trained))
    if deepest <= level < deepest_new:  # a taxon takes in those below it too
        exact = [link for link in exact if not taxa[link.new[0]]]
    return taxon_links(exact, taxa, taxa_at(level, schema.features, trained))


def with_the_models_names(table: FeatureTable, schema: ViewSchema) -> FeatureTable:
    """At the model's rank, with its names for taxa that another pipeline named."""
    table = _at_the_models_rank(table, schema)
    if schema.kind == "taxa" and set(table.features) != set(schema.features):
        links = _taxon_links(table, schema)
    else:
        links = exact_links(table.features, schema.features)
    found: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for new, known, how in links:
        for i, j in product(new, known):
            is_same = table.features[i] == schema.features[j]
            found[j].append((table.features[i], "exact" if is_same else how))
    matching = [
        (name, *pair)
        for j, name in enumerate(schema.features)
        for pair in found.get(j, [("", "absent")])
    ]
    if any(link.how != "exact" for link in links):
        trained = lineages_and_rank(schema)[0]
        table = renamed(table, links, schema.features, trained, schema.shares)
    return replace(table, matching=matching)


def matching_table(tables: Iterable[FeatureTable]) -> pd.DataFrame:
    rows = [(*row, table.name) for table in tables for row in table.matching]
    return pd.DataFrame(rows, columns=["model_feature", "new_feature", "how", "view"])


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
    values = np.where(position >= 0, view.values[:, position], schema.absent)
    values[~view.is_measured] = np.nan
    return values


def counterpart(views: Sequence[View], schema: ViewSchema) -> FeatureTable:
    """The view that has most of these features, under their rank and their names."""
    candidates = [
        with_the_models_names(as_table(view), schema)
        for view in views
        if view.kind == schema.kind
    ]
    if not candidates:
        raise InputError(
            f"The model reads {schema.name}, of the kind {schema.kind}, and no view "
            "here is of that kind."
        )
    return max(
        candidates, key=lambda table: (positions(table.features, schema) >= 0).sum()
    )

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
from omicsgp.errors import InputError, listing
from omicsgp.features import lineages
from omicsgp.features.display import short_name
from omicsgp.features.recipe import Recipe
from omicsgp.features.taxa import summed_to
from omicsgp.features.taxon_names import full_lineages, taxa_at, usual_rank
from omicsgp.features.view import FeatureTable, View, as_table, relative_abundance
from omicsgp.helpers.arrays import Array, has_values

TOP = 10  # markers, of which an absent one is named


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
    level, deepest = (
        lineages.RANKS.index(rank),
        max(map(lineages.rank_of, table.lineages)),
    )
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
    values = np.where(position >= 0, view.values[:, position], schema.absent)
    values[~view.is_measured] = np.nan
    return values


def _absent_markers(schema: ViewSchema, evidence: Array, position: Array) -> list[str]:
    top = np.argsort(-evidence, kind="stable")[:TOP]
    names = [schema.features[j] for j in top if position[j] < 0 < evidence[j]]
    return list(map(short_name, names))


def _remedy(schema: ViewSchema) -> str:
    if Recipe.of(schema).taxonomy:
        return "and their --taxonomy"
    if schema.kind == "taxa" and schema.lineages and not Recipe.of(schema).rank:
        return "or for another pipeline's taxa, fit with --rank genus"
    return "with features named in the same way"


def with_overlap(
    table: FeatureTable, schema: ViewSchema, evidence: Array
) -> FeatureTable:
    """The table, with an account of how much it has of what the model goes by.

    `evidence` is NaN for a feature that is not read. Taxa must carry half of it, and
    other features must be half of those that are read.
    """
    is_taxa, used = schema.kind == "taxa", np.flatnonzero(~np.isnan(evidence))
    match = respelled(table.features, schema.features)
    warnings = table.warnings + match.note(table.source, "the model")
    position = positions(table.features, schema, match)
    warnings += _other_taxa(table, schema, position)
    evidence, is_there = np.nan_to_num(evidence), position >= 0
    share = (
        evidence[is_there].sum() / evidence.sum()
        if evidence.any()
        else is_there[used].mean()
    )
    found = f"{is_there[used].sum()} of the model's {len(used)} {schema.name} features"
    absent = _absent_markers(schema, evidence, position)
    if (share if is_taxa else is_there[used].mean()) < 0.5:
        lacking = absent or [schema.features[j] for j in used if position[j] < 0]
        carried = f"with {share:.0%} of its evidence, " if is_taxa else ""
        raise InputError(
            f"{table.source} has only {found}, {carried}under half; it lacks "
            f"{listing(lacking, 3)} and has {listing(table.features, 3)}. Give the "
            f"tables in the order they had in `fit`, {_remedy(schema)}."
        )
    described = [table.description, f"has {found}"]
    renamed_ones = {
        name for name, _, how in table.matching if how in ("name", "synonym")
    }
    if by_name := sum(schema.features[j] in renamed_ones for j in used):
        described.append(f"{by_name} of them under other names")
    if not is_there[used].all():
        described.append(f"they carry {share:.0%} of its evidence")
        described.append(f"the rest are {'0' if is_taxa else 'imputed'}")
    if absent:
        warnings.append(
            f"{table.source} lacks the model's top markers {listing(absent)}."
        )
    is_empty = is_there & ~has_values(table.values.T)[position]
    if len(table.samples) > 1 and (
        empty := _absent_markers(schema, evidence, np.where(is_empty, -1, 0))
    ):
        warnings.append(
            f"the model's top markers {listing(empty)} have no value in "
            f"{table.source}, and count as "
            "undetected. If they were not measured, --drop them."
        )
    if len(extra := np.setdiff1d(np.arange(len(table.features)), position)):
        new = listing((short_name(table.features[j]) for j in extra), 3)
        described.append(f"{len(extra)} features are new to it ({new})")
        if is_taxa:
            unknown = np.nanmean(relative_abundance(table.values)[:, extra].sum(axis=1))
            described.append(f"its own hold {1 - unknown:.0%} of the abundance")
            if unknown > 0.5:
                warnings.append(
                    f"{unknown:.0%} of the abundance in {table.source} is in features "
                    "that are new to the model."
                )
    return replace(table, description="; ".join(described), warnings=warnings)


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

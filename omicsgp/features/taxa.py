"""What is done to a table of taxa alone: fill its gaps, and sum it to a rank."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from omicsgp.errors import InputError, listing
from omicsgp.features import lineages
from omicsgp.features.lineages import UNASSIGNED
from omicsgp.features.view import FeatureTable
from omicsgp.helpers.arrays import Array


def as_taxa(table: FeatureTable) -> FeatureTable:
    """A table that is known to hold abundances, with its missing values as absences."""
    if table.values.min() >= 0:
        return table
    if (table.values < 0).any():
        i, j = np.argwhere(table.values < 0)[0]
        raise InputError(
            f"{table.source}, sample {table.samples[i]!r}, feature "
            f"{table.features[j]!r}: taxa cannot be negative. Give untransformed "
            "abundances, as the model was trained on."
        )
    warning = (
        f"{np.isnan(table.values).sum()} missing taxa in {table.source} count as 0."
    )
    return replace(
        table, values=np.nan_to_num(table.values), warnings=[*table.warnings, warning]
    )


def sums(values: Array, codes: Array) -> Array:
    """A column for each code: the sum of the columns that have it."""
    membership = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    return values @ membership


def summed_to(table: FeatureTable, rank: str) -> FeatureTable:
    """A feature that is unnamed at this rank goes under its last named ancestor."""
    assert table.lineages is not None
    named = {
        part[0] for lineage in table.lineages for part in lineage.split(";") if part
    }
    present = [
        name
        for name, letter in zip(lineages.RANKS, lineages.LETTERS, strict=True)
        if letter in named
    ]
    if rank not in present:
        raise InputError(
            f"{table.source} has no rows of rank {rank}. Choose --rank from "
            f"{listing(present)}."
        )
    cut = [
        lineages.cut(lineage, lineages.RANKS.index(rank)) for lineage in table.lineages
    ]
    distinct = list(dict.fromkeys(cut))
    if distinct == table.lineages and lineages.mostly_lineages(table.features):
        return table
    if (table.values < 0).any():
        raise InputError(
            f"{table.source} has negative values, which cannot be summed to --rank "
            f"{rank}. Give untransformed abundances."
        )
    position = {lineage: j for j, lineage in enumerate(distinct)}
    codes = np.array([position[lineage] for lineage in cut])
    return replace(
        table,
        features=[lineage or UNASSIGNED for lineage in distinct],
        lineages=distinct,
        values=sums(np.nan_to_num(table.values), codes),
        description=f"{table.description}; {len(cut)} features summed to {rank}",
    )

"""Find a column of the metadata, and choose samples by some."""

import operator
from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsgp.errors import InputError, closest_first, listing
from omicsgp.helpers.arrays import Array
from omicsgp.helpers.cells import (
    ambiguous_mark,
    fold_text,
    has_no_class,
    is_missing,
    matcher,
    parse_number,
    tally,
)
from omicsgp.outcomes.classes import MOST_CLASSES
from omicsgp.outcomes.labelling import Labelling, named_values, parse_condition

FEW_NUMBERS = 5
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NOT_CHOSEN = "not chosen by --where"


def has_column(metadata: pd.DataFrame, name: str) -> bool:
    return fold_text(name) in map(fold_text, metadata.columns)


def find_column(metadata: pd.DataFrame, name: str, option: str, source: str) -> str:
    """The column of that name, or else of that name in another case or spacing."""
    matches = [column for column in metadata.columns if column == name]
    if not matches:
        matches = [c for c in metadata.columns if fold_text(c) == fold_text(name)]
    if len(matches) > 1:
        raise InputError(
            f"{source} has {len(matches)} columns named {name!r} ({option}). Rename "
            "all but one."
        )
    if not matches:
        known = closest_first(name, metadata.columns)
        raise InputError(
            f"{source} has no column {name!r} ({option}). Its columns are {known}."
        )
    return matches[0]


def _numbers(column: pd.Series, source: str) -> Array:
    """NaN, which meets no comparison, where a cell is missing."""
    numbers = [np.nan if has_no_class(cell) else parse_number(cell) for cell in column]
    stray = [
        cell for cell, number in zip(column, numbers, strict=True) if number is None
    ]
    if stray := stray or list(filter(None, [ambiguous_mark(column, ",")])):
        raise InputError(
            f"--where compares numbers, but column {column.name!r} of {source} has "
            f"{listing(dict.fromkeys(stray), 3)}. Write plain numbers, or give "
            "--missing for words that mean no value."
        )
    return np.array(numbers)


def chosen(metadata: pd.DataFrame, labelling: Labelling, source: str) -> pd.Series:
    """Whether each row meets every --where."""
    keep, missing = (
        pd.Series(True, metadata.index),
        list(map(fold_text, labelling.missing)),
    )
    for name, relation, values in map(parse_condition, labelling.where):
        column = metadata[find_column(metadata, name, "--where", source)]
        if relation in COMPARISONS:
            keep &= COMPARISONS[relation](
                _numbers(column.mask(column.map(fold_text).isin(missing), ""), source),
                parse_number(values[0]) or 0.0,
            )
            continue
        wanted = named_values(values, column, "--where", source)
        keep &= column.map(matcher(column)).isin(wanted).to_numpy() == (relation == "=")
    if not keep.any():
        raise InputError(f"No sample of {source} meets every --where. Loosen one.")
    return keep


def possible_labels(metadata: pd.DataFrame) -> dict[str, dict[str, int]]:
    """The columns with a few values that each recur, and the counts of those values."""
    found = {}
    for name, column in metadata.items():
        counts = tally([value for value in column if not is_missing(value)])
        if 2 <= len(counts) <= MOST_CLASSES and sorted(counts.values())[-2] > 1:
            found[name] = counts
    return found


def possible_outcomes(metadata: pd.DataFrame) -> list[str]:
    """The columns that mostly hold numbers, of more than a few values."""
    found = []
    for name, column in metadata.items():
        numbers = pd.Series([parse_number(value) for value in column], dtype=float)
        if numbers.count() > len(column) / 2 and numbers.nunique() > FEW_NUMBERS:
            found.append(name)
    return found


def rows_for(metadata: pd.DataFrame, samples: Sequence[str]) -> pd.DataFrame:
    """A row for each sample. IDs that repeat, as `QC` does, are paired in their
    order.
    """

    def numbered(ids: Sequence[str]) -> pd.MultiIndex:
        names = pd.Series(ids, dtype=object)
        return pd.MultiIndex.from_arrays([names, names.groupby(names).cumcount()])

    rows = metadata.set_axis(numbered(list(metadata.index))).reindex(numbered(samples))
    return rows.set_axis(list(samples)).fillna("")

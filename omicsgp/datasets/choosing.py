"""Find a column of the metadata, and choose samples by some."""

from collections.abc import Sequence

import pandas as pd

from omicsgp.errors import InputError, closest_first
from omicsgp.helpers.cells import (
    fold_text,
    is_missing,
    matcher,
    parse_number,
    tally,
)
from omicsgp.outcomes.classes import MOST_CLASSES
from omicsgp.outcomes.labelling import Labelling, named_values, parse_condition

FEW_NUMBERS = 5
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


def chosen(metadata: pd.DataFrame, labelling: Labelling, source: str) -> pd.Series:
    """Whether each row meets every --where."""
    keep = pd.Series(True, metadata.index)
    for name, among, values in map(parse_condition, labelling.where):
        column = metadata[find_column(metadata, name, "--where", source)]
        wanted = named_values(values, column, "--where", source)
        keep &= column.map(matcher(column)).isin(wanted).to_numpy() == among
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

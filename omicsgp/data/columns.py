"""Find metadata columns, choose samples by them, and code them as covariates."""

import operator
from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsgp.data.dataset import Dataset
from omicsgp.data.vocabulary import (
    BATCH,
    PLACES,
    SAMPLE_ID,
    SEQUENTIAL,
    SUBJECT,
    TECHNICAL,
)
from omicsgp.errors import InputError, closest_first, listing
from omicsgp.outcomes.classes import MOST_CLASSES
from omicsgp.outcomes.labelling import Labelling, named_values, parse_condition
from omicsgp.preprocessing.views import View
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import (
    ambiguous_mark,
    fold_text,
    has_no_class,
    is_missing,
    matcher,
    parse_number,
    tally,
    usual_spellings,
    words,
)

FEW_NUMBERS = 5
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NOT_CHOSEN = "not chosen by --where"

COVARIATES = "covariates"
FEW_LEVELS = 5  # numbers, which are then each a subgroup
MOST_CODES = 20  # whole numbers that may stand for categories


def has_column(metadata: pd.DataFrame, name: str) -> bool:
    return fold_text(name) in map(fold_text, metadata.columns)


def find_column(metadata: pd.DataFrame, name: str, option: str, source: str) -> str:
    """Return the column of this name, allowing for another case or spacing."""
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


def _comparable_numbers(column: pd.Series, source: str) -> Array:
    """Parse a column for --where. A missing value is NaN, and meets no comparison."""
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
    """Tell whether each row meets every --where."""
    keep, missing = (
        pd.Series(True, metadata.index),
        list(map(fold_text, labelling.missing)),
    )
    for name, relation, values in map(parse_condition, labelling.where):
        column = metadata[find_column(metadata, name, "--where", source)]
        if relation in COMPARISONS:
            keep &= COMPARISONS[relation](
                _comparable_numbers(
                    column.mask(column.map(fold_text).isin(missing), ""), source
                ),
                parse_number(values[0]) or 0.0,
            )
            continue
        wanted = named_values(values, column, "--where", source)
        keep &= column.map(matcher(column)).isin(wanted).to_numpy() == (relation == "=")
    if not keep.any():
        raise InputError(f"No sample of {source} meets every --where. Loosen one.")
    return keep


def possible_labels(metadata: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Return the columns with a few values that recur, and those values' counts."""
    found = {}
    for name, column in metadata.items():
        counts = tally([value for value in column if not is_missing(value)])
        if 2 <= len(counts) <= MOST_CLASSES and sorted(counts.values())[-2] > 1:
            found[name] = counts
    return found


def possible_outcomes(metadata: pd.DataFrame) -> list[str]:
    """Return the columns that mostly hold numbers, of more than a few values.

    Numbers that name a sample or a subject are no outcome.
    """
    found = []
    for name, column in metadata.items():
        if name in SAMPLE_ID | SUBJECT or (column == metadata.index).all():
            continue
        numbers = pd.Series([parse_number(value) for value in column], dtype=float)
        if numbers.count() > len(column) / 2 and numbers.nunique() > FEW_NUMBERS:
            found.append(name)
    return found


def rows_for(metadata: pd.DataFrame, samples: Sequence[str]) -> pd.DataFrame:
    """Return a row for each sample. IDs that repeat, as `QC`, are paired in order."""

    def numbered(ids: Sequence[str]) -> pd.MultiIndex:
        names = pd.Series(ids, dtype=object)
        return pd.MultiIndex.from_arrays([names, names.groupby(names).cumcount()])

    rows = metadata.set_axis(numbered(list(metadata.index))).reindex(numbered(samples))
    return rows.set_axis(list(samples)).fillna("")


def column_of(dataset: Dataset, name: str, option: str) -> pd.Series:
    metadata = pd.DataFrame() if dataset.metadata is None else dataset.metadata
    column = find_column(metadata, name, option, "The metadata")
    if column in dataset.outcome.columns:
        raise InputError(f"{column!r} is the label, so it cannot be given to {option}.")
    return metadata[column]


def categories(column: pd.Series) -> Array:
    """Return each sample's value under one spelling, and "" where it is missing."""
    text = column.fillna("").astype(str)
    spelling = usual_spellings([cell for cell in text if not is_missing(cell)])
    return np.array([spelling.get(value, "") for value in text])


def complete_categories(dataset: Dataset, name: str, option: str) -> Array:
    """Return a column's categories, refusing a missing value or a single category."""
    column = column_of(dataset, name, option)
    values = categories(column)
    if (values == "").any():
        raise InputError(
            f"The column {column.name!r} ({option}) is empty for "
            f"{listing(np.array(dataset.samples)[values == ''])}. Fill it in, or "
            "choose the other samples with --where."
        )
    if len(set(values)) < 2:
        raise InputError(
            f"All samples have {listing(values[:1])} in the column {column.name!r}. "
            f"Leave {option} out."
        )
    return values


def _known_values(text: pd.Series) -> pd.Series:
    cells = text.fillna("").astype(str)
    return cells.map(lambda cell: None if has_no_class(cell) else fold_text(cell))


def _numbers(known: pd.Series) -> pd.Series:
    if doubtful := ambiguous_mark(list(known), ","):
        raise InputError(
            f"In the covariate {known.name!r}, {doubtful!r} is ambiguous. Write it "
            "without a comma."
        )
    return known.map(parse_number).astype(float)


def _not_a_number(stray: pd.Series) -> InputError:
    return InputError(
        f"The covariate {stray.name!r} is numeric, but sample {stray.index[0]!r} has "
        f"{stray.iloc[0]!r}. Give a number or NA."
    )


def typed(text: pd.Series) -> pd.Series:
    """Return a column as numbers if it holds numbers, and else as categories."""
    text = _known_values(text)
    known = text.dropna()
    if known.nunique() < 2:
        raise InputError(
            f"The covariate {text.name!r} has fewer than two values among the samples. "
            "Leave it out."
        )
    numbers = _numbers(known)
    stray = known[numbers.isna()]
    if stray.empty:
        return numbers.reindex(text.index)
    if numbers.count() > 0.8 * len(known) and numbers.nunique() > 10:
        raise _not_a_number(stray)
    return text.astype(object)


def _holds_codes(dataset: Dataset, column: pd.Series) -> bool:
    """Tell whether a column's numbers are categories, by `#q2:types` or its name."""
    if declared := dataset.column_types.get(str(column.name)):
        return declared == "categorical"
    of_name = words(str(column.name))
    is_named = of_name & (TECHNICAL | PLACES) and not of_name & SEQUENTIAL
    return bool(is_named or column.name in BATCH) and column.nunique() <= MOST_CODES


def read_covariates(
    dataset: Dataset, names: Sequence[str], option: str = "--covariates"
) -> pd.DataFrame:
    table = {}
    for column in (column_of(dataset, name, option) for name in names):
        table[column.name] = values = typed(column)
        if (
            values.dtype == float
            and values.nunique() > 2
            and _holds_codes(dataset, column)
        ):
            table[column.name] = _known_values(column).astype(object)
    return pd.DataFrame(table)


def coded(text: pd.Series, levels: Sequence[str]) -> Array:
    """Code a column as numbers, or as positions among `levels`; NaN where missing."""
    text = _known_values(text)
    if levels:
        position = {level: k for k, level in enumerate(levels)}
        return np.array([position.get(value, np.nan) for value in text], dtype=float)
    known = text.dropna()
    numbers = _numbers(known)
    if numbers.isna().any():
        raise _not_a_number(known[numbers.isna()])
    return numbers.reindex(text.index).to_numpy()


def covariate_view(dataset: Dataset, names: Sequence[str]) -> View:
    """Return covariates as a view, whose recipe has each category's levels."""
    table = read_covariates(dataset, names, "--adjust")
    levels = {
        name: [] if column.dtype == float else sorted(column.dropna().unique())
        for name, column in table.items()
    }
    for name, known in levels.items():
        if len(known) > max(len(table) / 2, 20):
            raise InputError(
                f"The covariate {name!r} has {len(known)} different words, such as "
                f"{listing(known, 3)}. --adjust takes numbers, or a few categories."
            )
    values = [coded(column_of(dataset, n, "--adjust"), levels[n]) for n in levels]
    recipe = {"levels": list(levels.values())}
    return View(
        COVARIATES, "other", list(levels), np.column_stack(values), recipe=recipe
    )


def subgroups_of(dataset: Dataset, name: str) -> pd.Series:
    """Return each sample's value of a column as text, cutting numbers at the median."""
    column = column_of(dataset, name, "--by")
    values = categories(column)
    numbers = (
        _known_values(column)
        .dropna()
        .map(parse_number)
        .astype(float)
        .reindex(column.index)
    )
    is_stated = _known_values(column).notna()
    is_number = numbers.count() > 0.8 * is_stated.sum() and not _holds_codes(
        dataset, column
    )
    if is_number and numbers.nunique() > FEW_LEVELS:
        middle = numbers.median()
        values = np.where(numbers <= middle, f"{middle:g} or under", f"over {middle:g}")
        is_stated = numbers.notna()
    if len(set(values)) > MOST_CODES:
        raise InputError(
            f"--by {name} has {len(set(values))} different values. It takes numbers, "
            "or a few categories."
        )
    return pd.Series(np.where(is_stated, values, "(missing)"), name=column.name)

"""Read the result of an existing test or score from a column of the metadata."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.data.columns import COVARIATES, categories, column_of
from omicsgp.data.dataset import Dataset
from omicsgp.errors import InputError, listing
from omicsgp.preprocessing.views import View
from omicsgp.stats.intervals import FEWEST
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import ambiguous_mark, has_no_class, is_unstated, parse_number

_BOUND = re.compile(r"\s*([<>≤≥]?)=?(.*)", re.DOTALL)
SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
JUST_BEYOND = 1e-6  # of the results' range


class ExistingTest(NamedTuple):
    """One column of --compare."""

    name: str
    values: Array  # NaN for a sample without a result
    results: tuple[str, ...]  # the lower and the higher one, if it has only two

    def as_covariate(self) -> View:
        """Return the test as the only covariate of a model."""
        values, recipe = self.values[:, None], {"levels": [()]}
        return View(COVARIATES, "other", [self.name], values, recipe=recipe)


def _measurements(cells: pd.Series) -> pd.Series:
    """Read numbers. `<10` lies just under 10, and `<LOD` under every number."""
    bounds = cells.str.extract(_BOUND)
    sides = bounds[0].map(SIDES).fillna(0)
    if doubtful := ambiguous_mark(list(bounds[1]), ","):
        raise InputError(
            f"In the column {cells.name!r} (--compare), {doubtful!r} is ambiguous. "
            "Write it without a comma."
        )
    numbers = bounds[1].map(parse_number).astype(float)
    ends = sides.map({-1: numbers.min(), 1: numbers.max()})
    step = JUST_BEYOND * ((numbers.max() - numbers.min()) or 1)
    return (numbers + sides * step).fillna(ends + 2 * sides * step)


def read_test(dataset: Dataset, name: str) -> ExistingTest:
    """Read a column of --compare, as numbers or as two words."""
    column = column_of(dataset, name, "--compare")
    name, cells = str(column.name), pd.Series(categories(column), name=column.name)
    stated = cells[~cells.map(has_no_class)]
    numbers = _measurements(stated)
    if numbers.notna().all():
        spelt = stated.groupby(numbers).first()
        # A rare number is some sample's own value, which a report must not show.
        is_yes_or_no = len(spelt) == 2 and numbers.value_counts().min() >= FEWEST
        results = tuple(spelt) if is_yes_or_no else ()
        return ExistingTest(name, numbers.reindex(cells.index).to_numpy(), results)
    if stated.nunique() == 1:  # a dash is then the other result, as beside a plus
        stated = cells[~cells.map(is_unstated)]
    words = tuple(sorted(set(stated), key=str.casefold))
    if len(words) > 2:
        raise InputError(
            f"--compare takes numbers, or two words such as positive and negative, but "
            f"the column {name!r} has {listing(stated[numbers.isna()].unique(), 5)}. "
            "Write its results as numbers in their order, and leave the cell of a "
            "sample without a result empty."
        )
    codes = cells.map({word: float(k) for k, word in enumerate(words)})
    return ExistingTest(name, codes.to_numpy(float), words)


def check_test(dataset: Dataset, name: str) -> None:
    """Refuse a column of --compare that cannot be scored."""
    test = read_test(dataset, name)
    is_recorded = ~np.isnan(test.values)
    if len(np.unique(test.values[is_recorded])) < 2:
        raise InputError(
            f"The column {test.name!r} has fewer than two different results among the "
            "samples, so --compare cannot score it."
        )
    recorded = dataset.outcome.take(is_recorded)
    if absent := recorded.absent():
        raise InputError(
            f"The column {test.name!r} has a result for no {absent[0]} sample, so "
            "--compare cannot score it. To score its subgroups, use --by."
        )
    if recorded.fewest_subjects(dataset.subjects[is_recorded]) < FEWEST:
        raise InputError(
            f"The column {test.name!r} has too few results for --compare, which needs "
            f"{FEWEST} subjects with one in each {dataset.outcome.wording.side}."
        )

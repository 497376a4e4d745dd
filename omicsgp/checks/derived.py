"""Derive possible confounders that no single column records.

They are the order of the rows, the numbers and prefixes of IDs, cycles in dates and
orders, ways of writing, and two columns crossed. Labs sort and number their samples by
class, so each is gated: it counts only if the held-out scores follow it within the
classes too.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omicsgp.checks.columns import MOSTLY, Column, id_pieces, pieces_of
from omicsgp.checks.findings import Advice, IdPart, Source, Step, Variable
from omicsgp.checks.suspects import Suspect, Tier
from omicsgp.data.dataset import Dataset
from omicsgp.data.vocabulary import SEQUENTIAL, TECHNICAL
from omicsgp.options.settings import Settings
from omicsgp.stats.adjustment import category_basis, number_basis, stretch_bases
from omicsgp.stats.association import joint_codes
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import words

MOST_NUMBERS = 4  # of one ID
SPARSE = 5  # the span of a numbering with gaps, in times its count
TURNS = (2, 3, 4)  # instruments or columns that take the samples in turn
MOST_CROSSED = 8  # columns, of which each two are crossed
IN_A_CATEGORY = 4  # samples, on average
_DIGITS = re.compile(r"\d{1,15}")


def _numbers_in(ids: Sequence[str]) -> Iterator[Array]:
    """Yield each number of the IDs, counted from the start and from the end."""
    found = [list(map(float, _DIGITS.findall(name))) for name in ids]
    count = min(max(map(len, found)), MOST_NUMBERS)
    for k in (*range(count), *range(-count, 0)):
        numbers = np.array([x[k] if -len(x) <= k < len(x) else np.nan for x in found])
        if np.isfinite(numbers).mean() >= MOSTLY:
            yield numbers


def _leading_digits(numbers: Array) -> Iterator[Array]:
    """Yield the hundreds and the thousands of a numbering such as 1001, 1002, 2001."""
    if np.nanmax(numbers) - np.nanmin(numbers) > SPARSE * len(numbers):
        yield from (
            np.nan_to_num(numbers // unit, nan=-1) for unit in (100, 1000, 10_000)
        )


def _sorted_places(ids: Sequence[str]) -> Array:
    """Return each ID's place in a sorted list, in which S2 comes before S10."""
    padded = [_DIGITS.sub(lambda digits: digits[0].zfill(15), name) for name in ids]
    return np.unique(padded, return_inverse=True)[1].astype(float)


def _style(text: str) -> str:
    """Return what is left of a text without its content: case, padding, separators."""
    text = re.sub(r"\d+", lambda digits: "0" if digits[0][0] == "0" else "9", text)
    return re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", text))


def _kind_of_part(ids: Sequence[str], parts: Sequence[str]) -> IdPart:
    """Tell where in the IDs these parts stand."""
    pairs = [
        (" ".join(pieces_of(name)), part) for name, part in zip(ids, parts, strict=True)
    ]
    at_start = sum(name.startswith(part) for name, part in pairs if part)
    at_end = sum(name.endswith(part) for name, part in pairs if part)
    if max(at_start, at_end) < MOSTLY * sum(map(bool, parts)):
        return IdPart.MIDDLE
    return IdPart.START if at_start >= at_end else IdPart.END


def _cycles(column: Column) -> Iterator[Array]:
    """Yield a date's season, weekday and time of day, or an order's turns."""
    is_technical = column.is_date or words(column.name) & SEQUENTIAL & TECHNICAL
    for numbers in column.numbers if is_technical else ():
        if column.is_date:
            dates = pd.DatetimeIndex(pd.to_datetime(numbers, unit="s", errors="coerce"))
            cycles = [
                dates.month % 12 // 3,
                dates.month,
                dates.day_of_week,
                dates.hour // 3,
            ]
        else:
            cycles = [numbers % turns for turns in TURNS if column.is_a_queue()]
        yield from (np.nan_to_num(np.asarray(x, float), nan=-1) for x in cycles)


class _Readings(NamedTuple):
    """The ways to read one derived column."""

    variable: Variable
    bases: list[Array]
    parts: tuple[str, ...] = ()  # as in `Suspect`


class _Derived:
    """The readings of one dataset's derived columns. None is given twice."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.studies = (
            np.zeros(len(dataset.y)) if dataset.studies is None else dataset.studies
        )
        self.seen: set[bytes] = set()

    def _is_new(self, values: Array) -> bool:
        known = len(self.seen)
        self.seen.add(values.tobytes())
        return len(self.seen) > known

    def as_orders(self, sequences: Iterable[Array]) -> list[Array]:
        """Read each sequence as an order of handling, within each study."""
        bases = []
        for numbers in sequences:
            places = pd.Series(numbers).groupby(self.studies).rank(pct=True)
            if places.nunique() > 2 and self._is_new(order := places.to_numpy()):
                bases.append(number_basis(order))
                bases += stretch_bases(order, self.dataset.subjects)
        return bases

    def as_categories(self, columns: Iterable[Sequence[object] | Array]) -> list[Array]:
        bases = []
        for column in columns:
            codes, levels = pd.factorize(pd.Series(column))
            if 2 <= len(levels) <= len(codes) / IN_A_CATEGORY and self._is_new(codes):
                bases.append(category_basis(codes, self.dataset.subjects))
        return bases

    def of_rows(self) -> Iterator[_Readings]:
        in_files = self.dataset.row_orders
        orders = [np.arange(len(self.studies), dtype=float)]
        orders += [] if in_files is None else list(in_files.to_numpy(float).T)
        yield _Readings(Variable(Source.ROW_ORDER), self.as_orders(orders))

    def of_ids(self, ids: Sequence[str], column: str = "") -> Iterator[_Readings]:
        numbers = list(_numbers_in(ids))
        orders = self.as_orders([*numbers, _sorted_places(ids)])
        yield _Readings(Variable(Source.ID_NUMBER, column), orders)
        starts = (start for x in numbers for start in _leading_digits(x))
        columns: list[tuple[IdPart, Any]] = [
            *((_kind_of_part(ids, piece), piece) for piece in id_pieces(ids)),
            *((IdPart.LEADING_DIGITS, start) for start in starts),
            (IdPart.FORM, list(map(_style, ids))),
        ]
        bases, parts = [], []
        for part, values in columns:
            for basis in self.as_categories([values]):
                bases.append(basis)
                parts.append(part)
        yield _Readings(Variable(Source.ID_PREFIX, column), bases, tuple(parts))

    def of_column(self, column: Column) -> Iterator[_Readings]:
        """Yield a column's cycles, and its spellings, which differ between clerks."""
        yield _Readings(
            Variable(Source.CYCLE, column.name), self.as_categories(_cycles(column))
        )
        styles = pd.Series(column.as_typed).map(_style)
        if column.is_date:
            styles = styles.str.replace("0", "9")
        if (
            column.is_date
            or styles.groupby(column.cells).nunique().drop("", errors="ignore").max()
            > 1
        ):
            typed = styles.where(
                column.is_recorded, styles[column.is_recorded].mode()[0]
            )
            yield _Readings(
                Variable(Source.SPELLING, column.name), self.as_categories([typed])
            )

    def crossing(self, *columns: Array) -> list[Array]:
        """Return the basis of columns crossed within each study, if that is finer."""
        codes = joint_codes(self.studies, *columns)
        is_finer = all(codes.max() >= len(set(x)) for x in (self.studies, *columns))
        return self.as_categories([codes]) if is_finer else []


def _crossings(
    derived: _Derived, columns: Sequence[Column], settings: Settings
) -> Iterator[tuple[Tier, _Readings]]:
    """Yield each column within its study, and each technical one within another.

    Lane 1 of two runs, or plate 1 of two studies, have only their number in common.
    """
    known = []
    for column in columns:
        tier, codes = column.tier(settings), column.coarse_codes()
        if codes is not None and not column.is_dismissed(settings):
            in_study = Variable(Source.CROSSING, column.name)
            yield tier, _Readings(in_study, derived.crossing(codes))
            known += [(column.name, tier, codes)] * (tier is not Tier.OTHER)
    known.sort(key=lambda found: found[1] is not Tier.TECHNICAL)
    for (name, tier, first), (other, _, second) in combinations(
        known[:MOST_CROSSED], 2
    ):
        if tier is Tier.TECHNICAL:
            variable = Variable(Source.CROSSING, name, other)
            yield tier, _Readings(variable, derived.crossing(first, second))


def derived_suspects(
    dataset: Dataset, columns: Sequence[Column], settings: Settings
) -> Iterator[Suspect]:
    """Yield the gated possible confounders of a dataset and its metadata `columns`."""
    derived = _Derived(dataset)
    hidden = [*derived.of_rows(), *derived.of_ids(dataset.samples)]
    for column in (one for one in columns if not one.is_dismissed(settings)):
        if column.names_samples():
            hidden += derived.of_ids(column.cells.tolist(), column.name)
        if column.is_recorded.any() and not column.lacks_a_class():
            hidden += derived.of_column(column)
    found = [(Tier.TECHNICAL, readings) for readings in hidden]
    for tier, (variable, bases, parts) in (
        *found,
        *_crossings(derived, columns, settings),
    ):
        is_usable = [basis.size > 0 for basis in bases]
        if any(is_usable):
            yield Suspect(
                variable,
                tier,
                list(compress(bases, is_usable)),
                None,
                (Advice(Step.RECORD_HANDLING),),
                is_gated=True,
                parts=tuple(compress(parts, is_usable)),
            )

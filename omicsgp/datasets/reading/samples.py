"""The first step in reading a table: find its samples.

The sheet is then turned so that samples are rows, whichever way they lie in the file.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from omicsgp.datasets.formats.sheets import Sheet, count
from omicsgp.datasets.ids import respelled
from omicsgp.datasets.vendors import QUANTITY, bracken_fractions, msdial_summaries
from omicsgp.datasets.vocabulary import (
    ANNOTATION,
    AVERAGE,
    BOOKKEEPING,
    COUNTER,
    FEATURE_ID,
    GLANCE,
    MZ,
    SAMPLE_ID,
    SUBJECT,
    SUMMARY,
    TOTAL,
    UNDETECTED,
    is_chemical,
    is_taxon,
    kind_of_names,
    shape,
)
from omicsgp.errors import InputError
from omicsgp.helpers.arrays import Array
from omicsgp.helpers.cells import NUMBER, fold_text

ORIENTATIONS = ("rows", "columns")
MOST_LINES = 40  # that are searched for IDs, of each kind


def naming_columns(sheet: Sheet) -> list[int]:
    """The columns that could hold names: text, or whole numbers that differ."""
    words = sheet.words_down
    numbers = sheet.numbers_down
    filled = np.flatnonzero(words + numbers > 0)
    found = {*filled[:1], *np.flatnonzero(words > numbers)[:MOST_LINES]}
    for j in (*filled[:MOST_LINES], *filled[-3:]):
        values = sheet.numbers[sheet.is_number[:, j], j]
        whole = j in filled[:2] or (values % 1 == 0).all()
        if whole and len(np.unique(values)) >= 0.9 * len(values):
            found.add(j)
    return sorted(map(int, found))


def _top_rows(sheet: Sheet, most: int = 20) -> list[int]:
    """The first rows that could be headers."""
    words = sheet.wordy[: 3 * MOST_LINES].sum(axis=1)
    return sorted({0, *np.flatnonzero(words > 1)[:most].tolist()})


def orientation_by_corner(sheet: Sheet) -> str | None:
    """A column headed `OTU` or `m/z` has features down it, and so samples across."""
    for i in _top_rows(sheet):
        leading = [cell for cell in sheet.row(i)[:8] if cell]
        if leading and leading[0] in SAMPLE_ID:
            return None
        if any(cell in FEATURE_ID or cell in MZ for cell in leading):
            return "columns"
    return None


def names_along(sheet: Sheet) -> Iterator[list[str]]:
    """The lines that would name the features, if this sheet's rows were samples."""
    across = sheet.facing("rows" if sheet.turned else "columns")
    for i in naming_columns(across):
        names = [cell for cell in sheet.row(i) if cell]
        if 2 * len(set(names)) >= sheet.numbers.shape[1]:
            yield names


def guess_orientation(sheet: Sheet, features: Collection[str] = ()) -> tuple[str, str]:
    """Where the samples are, with no IDs to match, and on what grounds."""
    if features:
        down, across = (
            max(
                (
                    len(respelled(names, features).pairs)
                    for names in names_along(sheet.facing(way))
                ),
                default=0,
            )
            for way in ORIENTATIONS
        )
        hint = sheet.orientation or orientation_by_corner(sheet)
        if min(down, across) < 0.9 * max(down, across):
            return ORIENTATIONS[across > down], "by the model's features"
        if down and not hint:
            raise InputError(
                f"Both the rows and the columns of {sheet.source} match the model's "
                "features. Give --orientation rows or columns."
            )
    if sheet.orientation:
        return sheet.orientation, "as the format has them"
    named = [
        way
        for way in ORIENTATIONS
        if any(map(kind_of_names, names_along(sheet.facing(way))))
    ]
    way = named[0] if len(named) == 1 else orientation_by_corner(sheet) or "rows"
    return way, "which is a guess that --orientation overrides"


def find_label(
    sheet: Sheet, label: str, positive: Collection[str], orientation: str | None
) -> tuple[str, tuple[int, int]] | None:
    """The orientation and the place of the label's heading, if a line has it."""
    wanted = set(map(fold_text, positive))
    found = []
    for way in [orientation] if orientation else ORIENTATIONS:
        turned = sheet.facing(way)
        for i in _top_rows(turned):
            headings = [fold_text(cell.split("  ")[0]) for cell in turned.row(i)]
            if fold_text(label) not in headings:
                continue
            j = headings.index(fold_text(label))
            values = [fold_text(cell) for cell in turned.column(j)[i + 1 :] if cell]
            if len(set(values)) < len(values):
                variety = len(set(values)) / len(values)
                found.append((wanted.isdisjoint(values), variety, way, (i, j)))
    return min(found)[2:] if found else None


@dataclass(frozen=True)
class Samples:
    """Where a table's samples are."""

    sheet: Sheet  # with samples as rows
    id_column: int | None
    rows: Array
    ids: list[str]
    description: str
    strangers: dict[int, str] = field(default_factory=dict)  # not in the metadata
    siblings: dict[int, str] = field(default_factory=dict)  # as Bracken's fractions
    warnings: list[str] = field(default_factory=list)


def _text_rows(sheet: Sheet) -> set[int]:
    """Rows with more words than numbers, in the columns that have numbers."""
    has_numbers = sheet.numbers_down > 0
    words = count(sheet.wordy, 1) - sheet.wordy[:, ~has_numbers].sum(axis=1)
    numbers = count(sheet.is_number, 1)
    found = set()
    for i in np.flatnonzero(words > numbers).tolist():
        cells = compress(sheet.row(i), sheet.wordy[i] & has_numbers)
        if sum(not UNDETECTED.fullmatch(cell) for cell in cells) > numbers[i]:
            found.add(i)
    return found


def _header(sheet: Sheet) -> int:
    """The first row that has cells over half of the columns with numbers."""
    has_numbers = sheet.numbers_down > 0
    top = (sheet.wordy[:MOST_LINES] | sheet.is_number[:MOST_LINES])[:, has_numbers]
    return int(np.argmax(2 * top.sum(axis=1) >= has_numbers.sum()))


def annotation_rows(
    sheet: Sheet,
    ids: Sequence[str],
    id_column: int | None,
    labelled: Collection[int] = (),
) -> set[int]:
    """The rows that are no sample, whether or not they hold numbers.

    A row that has a label and is named SD may be someone's initials, unless the table
    has averages too.
    """
    found = _text_rows(sheet)
    header = _header(sheet)
    # Only where features are named in a last column can the first one be a sample.
    names_come_later = sheet.turned and bool(found) and bool(ids[header])
    if not names_come_later or ids[header] in SUBJECT:
        found.add(header)
    headings = [i for i, cell in enumerate(ids[:MOST_LINES]) if cell in SAMPLE_ID]
    found.update(range(max(headings[:1], default=-1) + 1))
    shapes = Counter(map(shape, ids))
    last_text = max((i for i in found if 2 * i < len(ids)), default=0)
    averages = {i for i, cell in enumerate(ids) if AVERAGE.fullmatch(cell)}
    if averages:
        found.update(averages, (i for i, cell in enumerate(ids) if cell in SUMMARY))
    for i, cell in enumerate(ids):
        is_leading = i < last_text and shapes[shape(cell)] == 1
        is_named = (
            not cell or cell in ANNOTATION or cell in SUMMARY or re.match(r"#\D", cell)
        )
        if cell in TOTAL or (i not in labelled and (is_leading or is_named)):
            found.add(i)
    if sheet.turned:
        above_ids = range(min(id_column or 0, MOST_LINES))
        found |= msdial_summaries(map(sheet.column, above_ids))
    return found


def check_not_long(sheet: Sheet, rows: Array, ids: Sequence[str]) -> None:
    repeats = np.median(list(Counter(ids).values()))
    with_numbers = sheet.is_number[rows[:GLANCE]].any(axis=0).sum()
    if repeats >= 3 and with_numbers < 10:
        raise InputError(
            f"{sheet.source} is a long table: each sample is on about {repeats:.0f} "
            "lines. Pivot it, so that each sample has one line and each feature "
            "another."
        )


def _could_be_ids(
    sheet: Sheet, j: int, heading: str, cells: list[str], features: Collection[str]
) -> bool:
    if heading in SAMPLE_ID:
        return True
    if heading in features or len(set(cells)) < 0.9 * len(cells):
        return False
    if heading in BOOKKEEPING and heading not in SUBJECT:
        return False
    if 2 * sheet.wordy[:, j].sum() > len(cells) + 1:
        return True
    if heading in SUBJECT or heading in COUNTER or heading in FEATURE_ID:
        return True
    # Numbers under any other heading could as well be the first feature.
    is_first = not (sheet.wordy[1:, :j].any() or sheet.is_number[1:, :j].any())
    like_a_feature = is_taxon(heading) or is_chemical(heading) or "#" in shape(heading)
    whole = all(map(str.isdecimal, cells))
    return is_first and whole and not like_a_feature


def _id_column(
    sheet: Sheet, stated: str | None, label: int | None, features: Collection[str]
) -> int | None:
    """Where the samples' names are, with no metadata to match them against."""
    beside = {*_text_rows(sheet), *range(_header(sheet) + 1)}
    titles = [sheet.row(i) for i in sorted(beside)[:MOST_LINES]]
    if stated:
        for cells in titles:
            if fold_text(stated) in (folded := list(map(fold_text, cells))):
                return folded.index(fold_text(stated))
        raise InputError(
            f"{sheet.source} has no row or column {stated!r} (--id-column)."
        )
    body = [i for i in np.flatnonzero(sheet.is_number.any(axis=1)) if i not in beside]
    headed = {
        j: cell
        for cells in titles
        for j, cell in enumerate(cells[:200])
        if cell in SAMPLE_ID
    }
    merits = {}
    for j in sorted({*naming_columns(sheet), *headed} - {label}):
        column = sheet.column(j)
        cells = [column[i] for i in body if column[i]]
        above = [cell for cell in column[: min(body, default=0)] if cell]
        heading = headed.get(j) or (above[-1] if above else "")
        if 2 * len(cells) > len(body) / 2 and _could_be_ids(
            sheet, j, heading, cells, features
        ):
            distinct = len(set(cells)) >= 0.9 * len(cells)
            is_text = not all(map(NUMBER.fullmatch, cells))
            merits[j] = (
                j in headed and distinct,
                j in headed,
                is_text,
                is_text or heading not in COUNTER,
            )
    return max(merits, key=merits.__getitem__, default=None)


def own_samples(
    sheet: Sheet,
    grounds: str,
    hidden: Callable[[str], bool],
    id_column: str | None = None,
    label: tuple[int, int] | None = None,
    features: Collection[str] = (),
) -> Samples:
    """The samples of a table that is its own metadata. They are the sheet's rows.

    `label` is the place of the label's heading, and `features` are known to be no IDs.
    """
    column = _id_column(sheet, id_column, label and label[1], set(features))
    numbered = [sheet.row_place(i) for i in range(len(sheet.numbers))]
    cells = numbered if column is None else sheet.column(column)
    labelled = set()
    if label is not None:
        labelled = {i for i, cell in enumerate(sheet.column(label[1])) if cell}
    beside = annotation_rows(sheet, cells, column, labelled)
    beside.update(label[:1] if label else ())
    siblings = bracken_fractions(cells)
    quantities = [i for i, cell in enumerate(cells) if QUANTITY.search(cell)]
    rows = [i for i in range(len(cells)) if i not in beside and i not in siblings]
    if 2 * len(quantities) > len(rows):
        rows = [i for i in rows if QUANTITY.search(cells[i])]
    rows = [i for i in rows if not hidden(cells[i])]
    if not rows:
        raise InputError(
            f"{sheet.source} has no table of numbers (read as {sheet.description}). "
            "Check it, or give --separator or --orientation."
        )
    if unnamed := [numbered[i] for i in rows if not cells[i]]:
        raise InputError(
            f"{sheet.source}, {unnamed[0]}, has a label and values but no sample ID. "
            "Name it if it is a sample, and delete it if it is a summary."
        )
    ids = [QUANTITY.sub("", cells[i]) for i in rows]
    check_not_long(sheet, np.array(rows), ids)
    description = f"samples are {'columns' if sheet.turned else 'rows'}, {grounds}"
    warnings = []
    if column is not None:
        description += f"; IDs in {sheet.column_place(column)}"
    else:
        warnings.append(
            f"{sheet.source} has no sample IDs, so samples are named by their place; "
            "--id-column names a line of IDs."
        )
    return Samples(
        sheet, column, np.array(rows), ids, description, {}, siblings, warnings
    )

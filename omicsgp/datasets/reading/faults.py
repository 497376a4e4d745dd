"""Faults in a table's cells, each refused with its place in the file."""

import re
from collections.abc import Iterator

from omicsgp.datasets.formats.sheets import TextCells
from omicsgp.datasets.reading.roles import Roles
from omicsgp.datasets.vocabulary import GLANCE
from omicsgp.errors import InputError
from omicsgp.helpers.cells import NUMBER, ambiguous_mark


def _place(roles: Roles, i: int, j: int) -> str:
    """A cell as the user would find it in the file."""
    samples = roles.samples
    line, row, column = i, samples.ids[samples.rows.searchsorted(i)], roles.names[j]
    if roles.sheet.turned:
        line, row, column = j, column, row
    return (
        f"{roles.sheet.source}, line {roles.sheet.line(line)}, row {row!r}, column "
        f"{column!r}"
    )


def check_widths(roles: Roles) -> None:
    """In a row with too few or too many cells, values may have moved."""
    sheet, text = roles.sheet, roles.sheet.cells
    if not isinstance(text, TextCells):
        return
    top, body = roles.naming.row, roles.samples.rows.tolist()
    if sheet.turned:
        top, body = max(roles.top, 0), roles.features
    for i in body:
        if text.filled[i] > text.written[top] or text.written[i] < text.filled[top]:
            raise InputError(
                f"{sheet.source}, line {text.lines[i]}: {text.written[i]} cells, but "
                f"the header on line {text.lines[top]} has {text.written[top]} (read "
                f"as {sheet.description}). Mend the line, or give --separator or "
                "--skip-rows."
            )


def check_headers(roles: Roles) -> None:
    """A second block may have been pasted below the first, under its own header."""
    lines = roles.features
    names = [roles.names[j] for j in lines]
    for line in roles.annotations.all:
        cells = [line.cells[j] for j in lines]
        is_later = line.is_text and line.row > roles.samples.rows[0]
        if is_later and cells != names and 2 * len({*cells} & {*names}) > len(names):
            raise InputError(
                f"{roles.sheet.source}, {roles.sheet.row_place(line.row)}, names the "
                "features again, and otherwise. Put all samples under one header."
            )


def check_words(roles: Roles) -> None:
    for j in roles.features:
        if j not in roles.words:
            continue
        i, word = next(iter(roles.words[j].items()))
        remedy = f"Correct it, or give --missing {word[:60]!r} if it means no value"
        if not word.strip("0123456789.,+-"):
            remedy = "Use one decimal mark, and state it with --decimal"
        raise InputError(
            f"{_place(roles, i, j)}: {word[:60]!r} is not a finite number. {remedy}."
        )


def _marked(roles: Roles, text: TextCells, mark: str) -> Iterator[tuple[int, int, str]]:
    """The features' cells that have this mark in a number."""
    lines, places = roles.samples.rows.tolist(), roles.features
    if roles.sheet.turned:
        lines, places = places, lines
    is_typed = roles.sheet.is_typed
    in_a_number = re.compile(rf"\{mark}\d+(e[+-]?\d+)?%?\s*(\t|$)", re.IGNORECASE)
    for line in lines:
        if mark in text.rows[line] and in_a_number.search(text.rows[line]):
            cells = text.row(line)
            for place in places:
                if mark in cells[place] and NUMBER.match(cells[place]):
                    i, j = (place, line) if roles.sheet.turned else (line, place)
                    if is_typed is None or not is_typed[i, j]:
                        yield i, j, cells[place]


def _has_counts(roles: Roles) -> bool:
    """Whether half of the first values are whole numbers, zeros aside."""
    values = roles.values[:GLANCE, roles.features[:GLANCE]]
    values = values[values > 0]
    return bool(2 * (values % 1 == 0).sum() >= len(values))


def decimal_mark(roles: Roles) -> str:
    """Each mark was read as a decimal one. This refuses where that is in doubt."""
    text = roles.sheet.cells
    if not isinstance(text, TextCells):
        return "point"
    comma = next(_marked(roles, text, ","), None)
    # Semicolons go with decimal commas, so there it is a point that is in doubt. So it
    # is among counts, where only the large ones would have it.
    if comma is None and text.separator != "semicolon" and not _has_counts(roles):
        return "point"
    point = next(_marked(roles, text, "."), None)
    mark, first = (",", comma) if comma else (".", point)
    is_usual = comma is not None and text.separator == "semicolon"
    marked = (cell for _, _, cell in _marked(roles, text, mark))
    if first and not is_usual and ambiguous_mark(marked, mark):
        raise InputError(
            f"{_place(roles, *first[:2])}: {first[2]!r} could have a decimal mark or a "
            "thousands mark. Say which mark is the decimal one with --decimal point or "
            "--decimal comma."
        )
    if comma and point:
        raise InputError(
            f"{_place(roles, *comma[:2])}: {comma[2]!r} has a comma, but {point[2]!r} "
            "has a point. Use one decimal mark, and state it with --decimal."
        )
    return "comma" if comma else "point"

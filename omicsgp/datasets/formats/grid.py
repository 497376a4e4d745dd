"""Find the header, the names and the numbers in a sheet."""

import re
from collections import Counter

from omicsgp.datasets.formats.base import Matrix, ReadOptions, check_cells
from omicsgp.datasets.formats.columns import (
    ID_HEADER,
    WORD,
    cell_at,
    plain_layout,
    text_columns,
    value_columns,
)
from omicsgp.datasets.formats.dialects import DIALECTS, SUFFIX
from omicsgp.datasets.formats.numbers import NUMBER, detect_decimal, parse_numbers
from omicsgp.datasets.formats.sheets import GLANCE, Sheet, cells
from omicsgp.datasets.labels import is_missing
from omicsgp.errors import InputError, listing


def numeric_cells(rows: list[list[str]]) -> float:
    """The right separator, or sheet, is the one that shows most numbers."""
    return sum(
        bool(NUMBER.fullmatch(cell.removesuffix("%")))
        for row in rows
        for cell in row[1:]
    )


def _is_text(row: str) -> bool:
    values = [cell for cell in cells(row[:GLANCE])[1:] if not is_missing(cell)]
    return bool(values) and not any(NUMBER.fullmatch(cell) for cell in values)


def _header_row(rows: list[str], widths: list[int]) -> int:
    """The first row about as wide as the table. What stands above it is a title."""
    width = max(
        Counter(widths).items(), key=lambda found: found[0] * found[1] * (found[0] > 1)
    )[0]
    for i, own in enumerate(widths[:-1]):
        below = widths[i + 1]
        title = own < below or rows[i].startswith("#")
        if (
            own >= width - 1
            and below > 1
            and not (title and _is_text(rows[i + 1]) and i + 2 < len(rows))
        ):
            return i
    return 0


def _cut(sheet: Sheet, header_is_first: bool) -> tuple[list[str], list[int], list[str]]:
    """The header's cells, and the rows below it with their lines, each as wide as the
    header.
    """
    # Cells up to the last one that is not empty.
    filled = [row.rstrip().count("\t") + 1 for row in sheet.rows]
    written = [
        own + row.count("\t", len(row.rstrip()))
        for own, row in zip(filled, sheet.rows, strict=True)
    ]
    top = 0 if header_is_first else _header_row(sheet.rows, filled)
    header = cells(sheet.rows[top])
    body = [
        i
        for i, row in enumerate(sheet.rows[top + 1 :], top + 1)
        if not (row.startswith("#") and (filled[i] < len(header) or _is_text(row)))
        and row != sheet.rows[top]
    ]
    wider = sum(filled[i] > len(header) for i in body)
    one_short = 2 * wider > len(body) or (
        wider and all(written[i] == len(header) + 1 for i in body)
    )
    # R gives the row names no heading.
    if one_short and header[0] and not ID_HEADER.fullmatch(header[0]):
        header.insert(0, "")
    check_cells(len(header) * len(body), sheet.source)
    for i in (i for i in body if not filled[i] <= len(header) <= written[i]):
        raise InputError(
            f"{sheet.source}, line {sheet.lines[i]}: {written[i]} cells, but the "
            f"header on line {sheet.lines[top]} has {len(header)} (read as "
            f"{sheet.description}). Mend the line, or give --separator or --skip-rows."
        )
    return (
        header,
        [sheet.lines[i] for i in body],
        [sheet.rows[i].rsplit("\t", written[i] - len(header))[0] for i in body],
    )


def _only(row: str, columns: list[int], width: int) -> str:
    if columns[-1] - columns[0] + 1 == len(columns):
        return row.split("\t", columns[0])[-1].rsplit("\t", width - 1 - columns[-1])[0]
    parts = row.split("\t")
    return "\t".join(parts[j] for j in columns)


def read_grid(sheet: Sheet, options: ReadOptions) -> Matrix:
    """It uses up the sheet's rows, so that a large file is not held twice."""
    source = sheet.source
    header, lines, rows = _cut(sheet, options.skip_rows is not None)
    sheet.rows.clear()
    start = "\t".join(header[:3]).lower()
    dialect = options.format or next(
        name for name, known in DIALECTS.items() if re.match(known.header, start)
    )
    firsts, text = [cell_at(row, 0) for row in rows], text_columns(rows)
    layout = (
        plain_layout(header, rows, text)
        if dialect == "plain"
        else DIALECTS[dialect].layout(firsts, options, source)
    )
    kept = [i for i, first in enumerate(firsts) if layout.keep(first)]
    lines, rows = [lines[i] for i in kept], [rows[i] for i in kept]
    columns = value_columns(header, rows, layout, text, source)
    if not columns or not rows:
        raise InputError(
            f"{source} has no table of numbers (read as {sheet.description}). Check "
            "it, or --separator."
        )
    names = [cell_at(row, layout.id_column) for row in rows]
    if "" in names:
        raise InputError(
            f"{source}, line {lines[names.index('')]}: the row has no name. Name it or "
            "remove it."
        )
    for i, row in enumerate(rows):
        rows[i] = _only(row, columns, len(header))

    def place(i: int, j: int) -> str:
        return (
            f"{source}, line {lines[i]}, row {names[i]!r}, column "
            f"{header[columns[j]]!r}"
        )

    if (
        len(rows) > 1
        and _is_text(f"\t{rows[0]}")
        and not _is_text(f"\t{rows[1]}")
        and WORD.match(rows[0])
    ):
        raise InputError(
            f"{place(0, 0)}: the line has text and no number. If it is the header, "
            f"give --skip-rows {lines[0] - 1}; otherwise remove it or give numbers."
        )
    decimal = options.decimal or detect_decimal(rows, sheet.separator, place)
    values = parse_numbers(
        rows, len(columns), decimal, options.decimal is not None, place
    )
    headings = [
        SUFFIX.sub("", header[j]) if layout.suffixed else header[j] for j in columns
    ]
    described = [
        layout.description,
        sheet.description,
        "decimal commas" * (decimal == "comma"),
    ]
    if notes := [header[j] for j in text if j != layout.id_column]:
        described.append(f"text columns left out: {listing(notes)}")
    return Matrix(
        names,
        headings,
        values,
        ", ".join(filter(None, described)),
        layout.orientation,
        header[layout.id_column],
    )

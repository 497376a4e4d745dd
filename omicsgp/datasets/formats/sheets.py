"""Delimited text and workbooks as rows of cells.

A row is one string with tabs between its cells: a list per row would cost gigabytes on
a wide table.
"""

import codecs
import csv
import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain

import openpyxl
from bs4 import UnicodeDammit

from omicsgp.datasets.formats.base import SEPARATORS, ReadOptions, check_cells
from omicsgp.datasets.formats.containers import ZIP, refusing_damage
from omicsgp.errors import InputError, choose

# How well some rows, each a list of cells, suit the caller. It picks the separator, or
# a workbook's sheet.
Fitness = Callable[[list[list[str]]], float]
# Undecodable text gets a message of our own.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)
GLANCE = 4000  # characters of a row that detection looks at


@dataclass(frozen=True)
class Sheet:
    source: str
    lines: list[int]  # each row's place in the file, from 1
    rows: list[str]  # none is blank
    description: str
    separator: str | None = None


def cells(row: str) -> list[str]:
    """The row's cells, trimmed, without the empty ones at its end."""
    return [cell.strip() for cell in row.rstrip().split("\t")]


def _joined(parts: Sequence[str]) -> str:
    return "\t".join(part.replace("\t", " ") for part in parts)


def _split(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _rows(
    lines: list[str], start: int, separator: str, source: str
) -> Iterator[tuple[int, str]]:
    numbered = enumerate(lines[start:], start + 1)
    for number, line in numbered:
        # Only the part up to the last quote needs the csv module.
        quote = line.rfind('"')
        cut = line.find(separator, quote + 1)
        head, tail = (line, "") if cut < 0 else (line[:cut], line[cut:])
        try:
            if (
                quote >= 0
                and line.count('"') % 2
                and (line[0] == '"' or f'{separator}"' in line)
                and line[0] != "#"
            ):  # a cell may go on in the next line
                following = (f" {text}" for _, text in numbered)
                yield (
                    number,
                    _joined(
                        next(
                            csv.reader(
                                chain([line], following),
                                delimiter=separator,
                                strict=True,
                            )
                        )
                    ),
                )
                continue
            head = _joined(
                _split(head, separator) if quote >= 0 or separator == " " else [head]
            )
        except csv.Error:
            raise InputError(
                f"{source}, line {number}: a quote is not closed. Close or remove it."
            ) from None
        if separator == " ":
            yield (
                number,
                "\t".join([head, *tail.split()])
                if quote >= 0
                else "\t".join(line.split()),
            )
        else:
            yield (
                number,
                head
                + (
                    tail
                    if separator == "\t"
                    else tail.replace("\t", " ").replace(separator, "\t")
                ),
            )


def _glance(lines: Sequence[str], separator: str) -> list[list[str]]:
    shown = [line[:GLANCE] for line in chain(lines[:40], lines[40:][-10:])]
    return [
        [cell.strip() for cell in _split(line, separator)]
        for line in shown
        if line.strip()
    ]


def _lines(data: bytes, encoding: str | None, source: str) -> tuple[list[str], str]:
    try:
        given = [codecs.lookup(encoding).name] if encoding else []
    except LookupError:
        raise InputError(
            f"Unknown --encoding {encoding!r}. Try utf-8, utf-16-le or windows-1252."
        ) from None
    decoded = UnicodeDammit(data, given, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or (text and decoded.contains_replacement_characters):
        raise InputError(
            f"{source} is not readable text, xlsx, BIOM or qza. Save it as CSV or "
            "xlsx, or name its encoding, such as --encoding utf-16-le for UTF-16 with "
            "no byte-order mark."
        )
    lines = (
        (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)
        .rstrip("\x1a")
        .split("\n")
    )
    lines[0] = lines[0].lstrip("\ufeff")
    return lines, decoded.original_encoding or "utf-8"


def _text(data: bytes, options: ReadOptions, fitness: Fitness, source: str) -> Sheet:
    lines, encoding = _lines(data, options.encoding, source)
    start = options.skip_rows or int(bool(re.fullmatch(r'"?sep=."?', lines[0])))
    # Splitting at spaces also splits at tabs and within names, so it must win clearly.
    scores = {
        name: fitness(_glance(lines[start:], mark)) / (1 + (mark == " "))
        for name, mark in SEPARATORS.items()
    }
    name = options.separator or max(scores, key=scores.__getitem__)
    found = [
        (number, row)
        for number, row in _rows(lines, start, SEPARATORS[name], source)
        if row and not row.isspace()
    ]
    return Sheet(
        source,
        [n for n, _ in found],
        [row for _, row in found],
        f"{name}-separated {encoding} text",
        name,
    )


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return (
        ""
        if value is None
        else re.sub(r"[\t\r\n]", " ", value)
        if isinstance(value, str)
        else str(value)
    )


def _never_calculated(data: bytes) -> bool:
    """Whether formulas lack their results, as when a script wrote them.

    They would pass for missing values.
    """
    with zipfile.ZipFile(BytesIO(data)) as archive:
        pages = (
            archive.read(name)
            for name in archive.namelist()
            if name.startswith("xl/worksheets/")
        )
        return any(
            b"</f>" in page
            and not re.search(rb"</f><v>[^<]", page)
            and b't="str"' not in page
            for page in pages
        )


def _workbook(
    data: bytes, options: ReadOptions, fitness: Fitness, source: str
) -> Sheet:
    sheets = []
    with (
        refusing_damage(source, "an xlsx workbook"),
        warnings.catch_warnings(action="ignore"),
    ):
        book = openpyxl.load_workbook(
            BytesIO(data), read_only=True, data_only=not _never_calculated(data)
        )
        pages = {
            page.title: page
            for page in book.worksheets
            if page.sheet_state == "visible" or options.sheet
        }
        for page in (
            [choose(pages, options.sheet, f"sheet of {source}")]
            if options.sheet
            else pages.values()
        ):
            page.reset_dimensions()  # some programs record them wrongly
            lines, rows, width = [], [], 0
            for number, values in enumerate(page.iter_rows(values_only=True), 1):
                if (
                    number > (options.skip_rows or 0)
                    and (row := "\t".join(map(_cell_text, values))).strip()
                ):
                    lines.append(number)
                    rows.append(row)
                    width = max(width, len(values))
                    check_cells(width * len(rows), source)
            rows = [row + "\t" * (width - 1 - row.count("\t")) for row in rows]
            sheets.append(
                Sheet(
                    source, lines, rows, f"xlsx, sheet {page.title!r} of {len(pages)}"
                )
            )
        return max(
            sheets,
            key=lambda sheet: fitness([cells(row[:GLANCE]) for row in sheet.rows[:50]]),
        )


def read_sheet(
    data: bytes, options: ReadOptions, fitness: Fitness, source: str
) -> Sheet:
    sheet = (_workbook if data.startswith(ZIP) else _text)(
        data, options, fitness, source
    )
    if len(sheet.rows) < 2:
        raise InputError(
            f"{source} is empty, or has only a header. It needs a header and at least "
            "one row."
        )
    return sheet

"""Delimited text and workbooks as rows of cells.

A row is one string with tabs between its cells: a list per row would cost gigabytes on
a wide table.
"""

import csv
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain

from charset_normalizer import from_bytes
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from omicsgp.datasets.formats.base import SEPARATORS, ReadOptions, check_cells
from omicsgp.datasets.formats.containers import ZIP, refusing_damage
from omicsgp.errors import InputError, choose

# How well some rows, each a list of cells, suit the caller. It picks the separator, or
# a workbook's sheet.
Fitness = Callable[[list[list[str]]], float]
# In order of preference: nearly any bytes are valid Windows-1252.
ENCODINGS = {"utf_8": "utf-8", "utf_16": "utf-16", "cp1252": "windows-1252"}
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


def _decode(data: bytes, encoding: str | None, source: str) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding:
        try:
            return data.decode(encoding), encoding
        except LookupError:
            raise InputError(
                f"Unknown --encoding {encoding!r}. Try utf-8, utf-16-le or "
                "windows-1252."
            ) from None
        except UnicodeError:
            raise InputError(
                f"{source} is not {encoding} text. Correct --encoding, or leave it out."
            ) from None
    # A table is no prose, so it is not judged by how much it looks like some.
    fitting = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=math.inf)
    best = min(fitting, key=lambda m: list(ENCODINGS).index(m.encoding), default=None)
    if best is None or "\0" in str(best):
        raise InputError(
            f"{source} is not readable text, a workbook, BIOM or qza. Save it as CSV "
            "or xlsx, or name its encoding, such as --encoding utf-16-le for UTF-16 "
            "with no byte-order mark."
        )
    return str(best), ENCODINGS[best.encoding]


def _lines(data: bytes, encoding: str | None, source: str) -> tuple[list[str], str]:
    text, encoding = _decode(data, encoding, source)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.rstrip("\x1a").split("\n")
    lines[0] = lines[0].lstrip("\ufeff")
    return lines, encoding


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


def _never_calculated(data: bytes, number: int) -> bool:
    """Whether a sheet's formulas lack their results, as when a script wrote them."""
    page = zipfile.Path(BytesIO(data), f"xl/worksheets/sheet{number}.xml")
    xml = page.read_bytes() if page.exists() else b""
    calculated = re.search(rb"</f><v>[^<]", xml) or b't="str"' in xml
    return b"</f>" in xml and not calculated


def _workbook(
    data: bytes, options: ReadOptions, fitness: Fitness, source: str
) -> Sheet:
    sheets = {}
    with refusing_damage(source, "a workbook"):
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        names = [
            s.name
            for s in book.sheets_metadata
            if s.visible == SheetVisibleEnum.Visible
        ]
        if options.sheet:
            choose(dict.fromkeys(book.sheet_names), options.sheet, f"sheet of {source}")
            names = [options.sheet]
        for name in names:
            page = book.get_sheet_by_name(name)
            check_cells(page.height * page.width, source)
            rows = {
                number: "\t".join(map(_cell_text, values))
                for number, values in enumerate(
                    page.to_python(skip_empty_area=False), 1
                )
                if number > (options.skip_rows or 0)
            }
            rows = {number: row for number, row in rows.items() if row.strip()}
            description = f"workbook, sheet {name!r} of {len(book.sheet_names)}"
            sheets[name] = Sheet(source, list(rows), list(rows.values()), description)
        best = max(
            sheets,
            key=lambda name: fitness(
                [cells(row[:GLANCE]) for row in sheets[name].rows[:50]]
            ),
        )
    if _never_calculated(data, book.sheet_names.index(best) + 1):
        raise InputError(
            f"{source}, sheet {best!r}: its formulas were never calculated, and would "
            "pass for missing values. Open and save it in a spreadsheet."
        )
    return sheets[best]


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

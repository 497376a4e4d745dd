"""Turn rows of text into numbers, or say which cell is not one."""

import re
from collections.abc import Callable, Iterable
from io import BytesIO

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.labels import MISSING, is_missing
from omicsgp.errors import InputError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
CHUNK_CELLS = 100_000
_NA = [spelling for word in MISSING for spelling in (word, word.upper())] + ["NaN"]

Place = Callable[[int, int], str]  # (row, column) as the user would find it


def _grouped(mark: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+"


def ambiguous_mark(cells: Iterable[str], mark: str) -> str | None:
    """The first cell with the mark, if in every one it could as well group
    thousands.
    """
    first = None
    for cell in cells:
        if mark in cell:
            if not re.fullmatch(_grouped(mark), cell.strip()):
                return None
            first = first or cell
    return first


def detect_decimal(rows: list[str], separator: str | None, place: Place) -> str:
    """`point` or `comma`. It refuses to guess where marks could group thousands."""
    commas = any("," in row for row in rows)
    # Semicolons go with decimal commas, so there it is a point that is in doubt.
    if commas != (separator == "semicolon"):
        mark = "," if commas else "."
        cells = (cell for row in rows if mark in row for cell in row.split("\t"))
        if doubtful := ambiguous_mark(cells, mark):
            i = next(i for i, row in enumerate(rows) if mark in row)
            j = rows[i].split("\t").index(doubtful)
            raise InputError(
                f"{place(i, j)}: {doubtful.strip()!r} could have a decimal mark or a "
                "thousands mark. Say which mark is the decimal one with --decimal "
                "point or --decimal comma."
            )
    return "comma" if commas and not any("." in row for row in rows) else "point"


def parse_number(cell: str, decimal: str, stated: bool = False) -> float | None:
    cell = cell.strip().replace("\u2212", "-")
    if is_missing(cell):
        return np.nan
    point, thousands = (",", ".") if decimal == "comma" else (".", ",")
    if stated and re.fullmatch(
        rf"{_grouped(thousands)}(?:{re.escape(point)}\d*)?", cell
    ):
        cell = cell.replace(thousands, "")
    if thousands in cell or not NUMBER.fullmatch(cell):
        return None
    value = float(cell.replace(",", "."))
    return value if np.isfinite(value) else None


def _counts(text: bytes) -> Array | None:
    """Tab-terminated cells of plain digits, the commonest large table, summed up one
    decimal place at a time.
    """
    if text.translate(None, b"0123456789\t"):
        return None
    # A tab wraps around to more than 9.
    digits = np.frombuffer(text, np.uint8) - ord("0")
    last = np.flatnonzero(digits > 9) - 1
    values = digits[last].astype(float)
    if values.max() > 9:  # an empty cell
        return None
    longer = np.flatnonzero(digits[last - 1] <= 9)
    for place in range(1, 15):
        values[longer] += 10.0**place * digits[last[longer] - place]
        longer = longer[digits[last[longer] - place - 1] <= 9]
        if not len(longer):
            return values
    return None


def _quickly(rows: list[str], decimal: str) -> Array | None:
    """All cells as one long column, which pandas parses much faster than many short
    ones.
    """
    text = "\t".join([*rows, ""]).encode()
    if (counts := _counts(text)) is not None:
        return counts
    column = text.replace(b"\t", b"\n") + b"0"
    if decimal == "comma" and b"." in column:
        return None
    try:
        parsed = pd.read_csv(
            BytesIO(column),
            sep="\t",
            names=["value"],
            dtype=float,
            decimal="," if decimal == "comma" else ".",
            na_values=_NA,
            keep_default_na=False,
            skip_blank_lines=False,
            quoting=3,
            low_memory=False,
        )
    except ValueError:
        return None
    values = parsed["value"].to_numpy()[:-1]
    return None if np.isinf(values).any() else values


def parse_numbers(
    rows: list[str], width: int, decimal: str, stated: bool, place: Place
) -> Array:
    """(rows, width) values, NaN where missing.

    Thousands marks are allowed once the decimal mark is `stated`.
    """
    values, step = np.empty((len(rows), width)), max(CHUNK_CELLS // width, 1)
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        if (quick := _quickly(chunk, decimal)) is not None and quick.size == len(
            chunk
        ) * width:
            values[start : start + step] = quick.reshape(-1, width)
            continue
        for i, row in enumerate(chunk, start):
            for j, cell in enumerate(row.split("\t")):
                if (value := parse_number(cell, decimal, stated)) is None:
                    marks = re.fullmatch(r"[\d\s+-]*[.,][\d.,\s]*", cell)
                    remedy = (
                        "Use one decimal mark, and state it with --decimal"
                        if marks
                        else "Give a number or NA"
                    )
                    raise InputError(
                        f"{place(i, j)}: {cell.strip()[:60]!r} is not a finite number. "
                        f"{remedy}."
                    )
                values[i, j] = value
    return values

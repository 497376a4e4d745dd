"""Turn rows of text into numbers, and mark the cells that hold something else."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import chain

import numpy as np
import pandas as pd

from omicsgp.helpers.arrays import Array
from omicsgp.helpers.cells import MISSING, parse_number

EXACT = 1e15  # smaller whole numbers lose nothing as floats
CHUNK_CELLS = 100_000
THREADS = 2  # NumPy and pandas parse one chunk while Python cuts the next
_NA = [spelling for word in MISSING for spelling in (word, word.upper())] + ["NaN"]


def _with_points(text: str, decimal: str | None) -> str | None:
    """The text with decimal points, unless it has marks that group thousands."""
    if decimal and ("." if decimal == "comma" else ",") in text:
        return None
    return text.replace(",", ".")


def _only_numbers(text: str, decimal: str | None) -> Array | None:
    """All cells as one long column, which pandas parses faster than many short ones."""
    pointed = _with_points(text, decimal)
    if pointed is None:
        return None
    data = pointed.encode() + b"\t"
    if not data.translate(None, b"0123456789\t") and b"\t\t" not in b"\t" + data:
        counts = np.fromstring(data, np.int64, sep="\t")  # the commonest large table
        if counts.max() < EXACT:
            return counts
    try:
        parsed = pd.read_csv(
            BytesIO(data.replace(b"\t", b"\n") + b"0"),
            sep="\t",
            names=["value"],
            dtype=float,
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


def _any_cells(text: str, decimal: str | None) -> tuple[Array, Array]:
    """The numbers, and which cells hold something else."""
    codes, cells = pd.factorize(np.array(text.split("\t"), dtype=object))
    values = np.full(len(cells), np.nan)
    if _with_points(text, decimal) is not None:
        values[:] = pd.to_numeric(cells, errors="coerce")
    wordy = np.zeros(len(cells), dtype=bool)
    for i in np.flatnonzero(~np.isfinite(values)):
        number = parse_number(cells[i], decimal)
        values[i] = np.nan if number is None else number
        wordy[i] = number is None
    return values[codes], wordy[codes]


def _numeric_span(rows: list[str], width: int, decimal: str | None) -> tuple[int, int]:
    """The longest run of columns that has no words in a few of the middle rows."""
    probes = rows[len(rows) // 2 :][:3]
    wordy = _any_cells("\t".join(probes), decimal)[1].reshape(-1, width).any(axis=0)
    walls = np.array([-1, *np.flatnonzero(wordy), width])
    widest = np.diff(walls).argmax()
    return int(walls[widest] + 1), int(walls[widest + 1])


def parse_cells(
    rows: list[str], width: int, decimal: str | None
) -> tuple[Array, Array]:
    """Each cell's number or NaN, and whether it holds words, from rows of one width.

    The columns that seem to hold numbers only are tried by a quicker way.
    """
    numbers = np.empty((len(rows), width))
    wordy = np.zeros((len(rows), width), dtype=bool)
    start, stop = _numeric_span(rows, width, decimal)
    if start == stop:
        start, stop = 0, width
    step = max(CHUNK_CELLS // width, 1)

    def parse_middles(top: int) -> list[str]:
        """Fills in some rows' numeric span, and returns their other cells."""
        middles, others = [], []
        for row in rows[top : top + step]:
            *before, rest = row.split("\t", start)
            middle, *after = rest.rsplit("\t", width - stop)
            middles.append(middle)
            others += before + after
        text = "\t".join(middles)
        block = np.s_[top : top + step, start:stop]
        values = _only_numbers(text, decimal)
        if values is None or values.size != numbers[block].size:
            values, words = _any_cells(text, decimal)
            wordy[block] = words.reshape(len(middles), -1)
        numbers[block] = values.reshape(len(middles), -1)
        return others

    with ThreadPoolExecutor(THREADS) as pool:
        edges = list(chain(*pool.map(parse_middles, range(0, len(rows), step))))
    if edges:
        outside = np.r_[:start, stop:width]
        values, words = _any_cells("\t".join(edges), decimal)
        numbers[:, outside] = values.reshape(len(rows), -1)
        wordy[:, outside] = words.reshape(len(rows), -1)
    return numbers, wordy

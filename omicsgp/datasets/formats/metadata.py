"""Read sample metadata.

Every cell stays text, so that `001`, `1.10` and `None` keep their meaning.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from omicsgp.datasets.formats.base import ReadOptions
from omicsgp.datasets.formats.columns import ID_HEADER
from omicsgp.datasets.formats.containers import unpack
from omicsgp.datasets.formats.sheets import Sheet, cells, read_sheet
from omicsgp.datasets.ids import overlap
from omicsgp.datasets.labels import find_column, fold_text, is_missing
from omicsgp.errors import InputError, listing


def _has_label(row: list[str], label: str) -> bool:
    return len(row) > 1 and fold_text(label) in map(fold_text, row)


def _fitness(label: str, rows: list[list[str]]) -> float:
    """Best is a split that shows the label's column; next, one that gives rows of equal
    length.
    """
    widths = Counter(
        len(row) for row in rows if len(row) > 1 and not row[0].startswith("#")
    )
    regular = max(widths.values(), default=0) / max(len(rows), 1)
    return 2 * any(_has_label(row, label) for row in rows) * (
        widths.total() > len(rows) / 4
    ) + round(regular, 1)


def _header_row(rows: list[list[str]], label: str) -> int:
    width = Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(1, 0)]
    wide = [
        i
        for i, row in enumerate(rows)
        if len(row) >= max(width[0][0] - 1, min(width[0][0], 2))
        and (
            not row[0].startswith("#")
            or ID_HEADER.fullmatch(row[0])
            or _has_label(row, label)
        )
    ]
    labelled = [i for i in wide if _has_label(rows[i], label)]
    return (labelled or wide or [0])[0]


def _frame(
    sheet: Sheet, options: ReadOptions, label: str, names: set[str]
) -> pd.DataFrame:
    rows = [cells(row) for row in sheet.rows]
    top = 0 if options.skip_rows is not None else _header_row(rows, label)
    header = rows[top]
    body = {
        line: row
        for line, row in zip(sheet.lines[top + 1 :], rows[top + 1 :], strict=True)
        if (not row[0].startswith("#") or row[0] in names) and row != header
    }
    written = dict(
        zip(sheet.lines, (row.count("\t") + 1 for row in sheet.rows), strict=True)
    )
    if written[sheet.lines[top]] == len(header) and {
        written[line] for line in body
    } == {len(header) + 1}:
        # R's row names.
        header = (
            ["", *header]
            if any(len(row) > len(header) for row in body.values())
            else header
        )
    room = max(written[sheet.lines[top]], len(header))
    for line, row in body.items():
        if len(row) > room:
            raise InputError(
                f"{sheet.source}, line {line}: {len(row)} cells, but the header on "
                f"line {sheet.lines[top]} has {room} (read as {sheet.description}). "
                "Quote cells that hold the separator, or name the column."
            )
    if _has_label(header, label):
        # Trailing cells are often left off. A short row with a label of its own has
        # more likely lost one in between.
        at = list(map(fold_text, header)).index(fold_text(label))
        labels = {
            line: fold_text(row[at]) for line, row in body.items() if len(row) > at
        }
        usual = {
            value for line, value in labels.items() if written[line] >= len(header)
        }
        for line in (
            line
            for line, value in labels.items()
            if usual and value not in usual and not is_missing(value)
        ):
            raise InputError(
                f"{sheet.source}, line {line}: {written[line]} cells under a header of "
                f"{len(header)}, which puts {body[line][at]!r} in the label's column. "
                "Add the cells that are missing."
            )
    padded = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    return pd.DataFrame(padded, index=list(body), columns=header, dtype=object)


def _id_column(frame: pd.DataFrame, axes: Sequence[Sequence[str]]) -> int:
    """The column that matches most names on an axis of the table, with a preference for
    one headed like an ID.
    """
    named = [bool(ID_HEADER.fullmatch(name)) for name in frame.columns]
    matches = [
        max((overlap(set(frame.iloc[:, j]), axis) for axis in axes), default=0)
        for j in range(len(named))
    ]
    return max(
        range(len(named)),
        key=lambda j: (matches[j] * (1 + named[j]), named[j], frame.iloc[:, j].any()),
    )


def read_metadata(
    path: Path | pd.DataFrame,
    label: str,
    axes: Sequence[Sequence[str]],
    options: ReadOptions,
    id_column: str | None = None,
) -> tuple[pd.DataFrame, str]:
    """The metadata indexed by sample, and how it was read.

    `axes` are names among which the samples are.
    """
    source = "the metadata" if isinstance(path, pd.DataFrame) else str(path)
    sheet = read_sheet(unpack(path)[0], options, partial(_fitness, label), source)
    frame = _frame(sheet, options, label, {name for axis in axes for name in axis})
    if id_column is None:
        column = _id_column(frame, axes)
    else:
        column = list(frame.columns).index(
            find_column(frame, id_column, "--id-column", source)
        )
    ids = frame.iloc[:, column]
    for line in frame.index[(ids == "") & ((frame != "").sum(axis=1) > 1)][:1]:
        raise InputError(
            f"{source}, line {line}: no sample ID in column {column + 1}. Fill it in "
            "or remove the line."
        )
    frame, ids = frame[ids != ""], ids[ids != ""]
    if ids.empty:
        raise InputError(
            f"{source} has no samples (read as {sheet.description}). It needs a row "
            "for each."
        )
    if len(repeated := ids[ids.duplicated(keep=False)]):
        raise InputError(
            f"{source} has duplicate sample IDs in column {ids.name!r}: "
            f"{listing(repeated.unique())} (first on line {repeated.index[0]}). Keep "
            "one row for each, or give --id-column."
        )
    description = (
        f"{sheet.description}; sample IDs in column {column + 1} "
        f"({ids.name or 'unnamed'})"
    )
    return frame.set_axis(ids.tolist()), description

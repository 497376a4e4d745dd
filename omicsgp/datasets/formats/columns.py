"""Tell a table's columns apart: the one with the names, those with values, and those
with notes.
"""

import re

from omicsgp.datasets.formats.dialects import ANNOTATIONS, Layout
from omicsgp.datasets.formats.numbers import NUMBER
from omicsgp.errors import InputError

ID_HEADER = re.compile(
    r"#?\s*((sample|feature|otu)[\s_.-]*(id|name)?|id)", re.IGNORECASE
)
# A word, but not a damaged number such as "5 mg" or a failed one such as "Inf".
WORD = re.compile(r"(?!(inf(inity)?|na|n/a|nan|null)$)[^\W\d]", re.IGNORECASE)


def cell_at(row: str, column: int) -> str:
    return row.split("\t", column + 1)[column].strip()


def text_columns(rows: list[str]) -> list[int]:
    """Columns with words and no number at all.

    A word among numbers is an error, found when they are parsed.
    """
    if len(rows) < 3:
        return []
    suspects = {
        j
        for row in rows[:3]
        for j, cell in enumerate(row.split("\t"))
        if WORD.match(cell.strip())
    }
    return [
        j
        for j in sorted(suspects)
        if not any(NUMBER.fullmatch(cell_at(row, j)) for row in rows)
    ]


def plain_layout(header: list[str], rows: list[str], text: list[int]) -> Layout:
    """The names are in the first column that is neither empty nor a row counter, unless
    a later one fits better.
    """
    first = 0
    while first + 2 < len(header) and not header[first]:
        counts = [cell_at(row, first) for row in rows]
        counter = all(map(str.isdigit, counts)) and (
            first + 1 in text or ID_HEADER.fullmatch(header[first + 1])
        )
        if any(counts) and not counter:
            break
        first += 1
    named = [j for j in range(first, len(header)) if ID_HEADER.fullmatch(header[j])]
    if first not in text and all(NUMBER.fullmatch(cell_at(row, first)) for row in rows):
        unique = (
            j for j in text if len({cell_at(row, j) for row in rows}) == len(rows)
        )
        named += [j for j in unique if header[j].lower() not in ANNOTATIONS]
    names = named[0] if named and header[first] else first
    # Row numbers beside the names are no feature, and in a table sorted by class they
    # would give the label away.
    counts_rows = any(
        all(cell_at(row, first) == str(i) for i, row in enumerate(rows, start))
        for start in (0, 1)
    )
    return Layout(id_column=names, first_value=first + (counts_rows and len(rows) > 2))


def value_columns(
    header: list[str], rows: list[str], layout: Layout, text: list[int], source: str
) -> list[int]:
    others = {layout.id_column, *text}
    columns = [
        j
        for j in range(layout.first_value, len(header))
        if j not in others and header[j].lower() not in ANNOTATIONS
    ]
    for j in (j for j in columns if not header[j]):
        if any(cell_at(row, j) for row in rows):
            raise InputError(
                f"{source}, column {j + 1}: it has values but no name. Name it or "
                "remove it."
            )
    return [j for j in columns if header[j]]

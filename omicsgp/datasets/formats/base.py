"""What readers are told, what they return, and the size limits that they share."""

from dataclasses import dataclass

from omicsgp.arrays import Array
from omicsgp.errors import InputError, choose

MAX_CELLS = 500_000_000
MAX_BYTES = 4 * 2**30
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " ", "bar": "|"}
RANKS = {
    "kingdom": "kd",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
    "strain": "t",
}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for one file. What is None is detected.

    Parameters
    ----------
    format, orientation, separator, decimal, encoding, skip_rows, sheet, rank,
        mothur_label
        As the command line's options of the same names.
    """

    format: str | None = None
    orientation: str | None = None  # where the samples are: "rows" or "columns"
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    rank: str | None = None
    mothur_label: str | None = None

    def __post_init__(self) -> None:
        for what, value, choices in (
            ("--orientation", self.orientation, ("rows", "columns")),
            ("--separator", self.separator, SEPARATORS),
            ("--decimal", self.decimal, ("point", "comma")),
            ("--rank", self.rank, RANKS),
        ):
            if value is not None:
                choose(dict.fromkeys(choices), value, what)


@dataclass(frozen=True)
class Matrix:
    """Named numbers, before it is known which axis holds the samples."""

    rows: list[str]
    columns: list[str]
    values: Array
    description: str
    orientation: str | None = None  # where the format itself puts samples
    corner: str = ""  # the heading above the rows' names


def check_cells(cells: int, source: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{source} has over {MAX_CELLS:,} cells, too many to hold in memory. "
            "Drop rare features, or sum them to a higher rank."
        )


def check_unpacked(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} unpacks to more than {MAX_BYTES / 2**30:g} GiB. Export a "
            "smaller table."
        )

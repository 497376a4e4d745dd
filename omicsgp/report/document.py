"""The elements that a report is made of.

Their text is plain; each renderer escapes it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: bool = False  # set off from the rest, where the format allows


@dataclass(frozen=True)
class Table:
    name: str  # of its files under tables/
    data: pd.DataFrame  # for the CSV file
    view: pd.DataFrame | None = None  # for readers, where that differs

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows, as readers see them."""
        shown = self.data if self.view is None else self.view
        columns = [[cell(value, name) for value in shown[name]] for name in shown]
        header = [name.replace("_", " ") for name in shown]
        rows = [list(row) for row in zip(*columns, strict=True)]
        return header, rows


@dataclass(frozen=True)
class Plot:
    name: str  # of its files under figures/
    caption: str
    draw: Callable[[], Figure]


Element = Heading | Paragraph | Table | Plot


def cell(value: object, column: str) -> str:
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    if column.startswith("p_value") and value < 0.001:
        return "<0.001"
    return f"{value:.3f}"


def mean_and_sd(table: pd.DataFrame, metric: str) -> list[str]:
    pairs = zip(table[f"{metric}_mean"], table[f"{metric}_sd"], strict=True)
    return ["–" if pd.isna(mean) else f"{mean:.3f} ± {sd:.3f}" for mean, sd in pairs]

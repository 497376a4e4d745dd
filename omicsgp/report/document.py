"""The blocks that a report is made of. Their text is plain; each renderer escapes it."""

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


@dataclass(frozen=True)
class Table:
    name: str  # of its files under tables/
    data: pd.DataFrame  # for the CSV file
    view: pd.DataFrame | None = None  # for readers, where that differs

    def cells(self) -> tuple[list[str], list[list[str]]]:
        shown = self.data if self.view is None else self.view
        return list(shown.columns), [[cell(value) for value in row] for row in shown.itertuples(index=False)]


@dataclass(frozen=True)
class Plot:
    name: str  # of its files under figures/
    caption: str
    draw: Callable[[], Figure]


Block = Heading | Paragraph | Table | Plot


def cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def mean_and_sd(table: pd.DataFrame, metric: str) -> list[str]:
    pairs = zip(table[f"{metric}_mean"], table[f"{metric}_sd"], strict=True)
    return ["–" if pd.isna(mean) else f"{mean:.3f} ± {sd:.3f}" for mean, sd in pairs]


METRIC_NAMES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "f1": "F1",
    "mcc": "MCC",
    "brier": "Brier",
    "nll": "NLL",
    "ece": "ECE",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
}

"""The wording that the verdict and the report share."""

from typing import NamedTuple

import pandas as pd

from omicsgp.results.run import Run
from omicsgp.stats.intervals import Estimate

AS_WELL = 0.03  # of the measure
METRIC_NAMES: dict[str, str] = {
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
    "specificity": "specificity",
    "concordance": "concordance",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "spearman": "Spearman",
    "coverage": "coverage",
    "integrated_brier": "integrated Brier",
}

BELOW_CHANCE = (
    "A constant prediction can have a pooled AUROC below 0.5, because a fold that "
    "tests more of a class trains on less of it."
)
MIXED_GROUPS = (
    " Some groups hold both labels and are shuffled only within themselves, so "
    "differences between those groups survive a shuffle."
)


class Remark(NamedTuple):
    """A paragraph, and apart from it any sentence that names an option."""

    text: str = ""
    advice: str = ""


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def means_over_studies(run: Run, subject: str = "These figures") -> str:
    """Return a sentence to append where figures of the summary average over studies."""
    return f" {subject} are means over the studies." if run.dataset.studies else ""


def with_caveat(paragraph: str, caveat: str) -> str:
    """Say of a paragraph's figures that they are unadjusted or unchecked, if so."""
    return (
        f"{paragraph} These figures are {caveat}."
        if paragraph and caveat
        else paragraph
    )


def with_interval(row: pd.Series, name: str = "auroc") -> str:
    return str(Estimate.in_row(row, name))

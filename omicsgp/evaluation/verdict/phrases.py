"""The wording that the verdict and the report share."""

import pandas as pd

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

MIXED_GROUPS = (
    " Some groups hold both labels and are shuffled only within themselves, so "
    "differences between those groups survive a shuffle."
)


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def with_interval(row: pd.Series) -> str:
    return (
        f"{row['auroc_pooled']:.2f} (95% interval {row['auroc_low']:.2f} to "
        f"{row['auroc_high']:.2f})"
    )

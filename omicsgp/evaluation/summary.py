"""One row per configuration: means and SDs over folds, and metrics pooled over each repeat."""

import pandas as pd

from omicsgp.evaluation.grid import CONFIGURATION
from omicsgp.evaluation.metrics import METRICS, score

STATISTICS = ("mean", "sd", "pooled")


def _pooled(rows: pd.DataFrame) -> pd.Series:
    repeats = [
        score(repeat["y"].to_numpy(), repeat["probability"].to_numpy(), repeat["predicted"].to_numpy())
        for _, repeat in rows.groupby("repeat")
    ]
    return pd.DataFrame(repeats).mean()


def summarize(predictions: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    """A configuration with a failed fold is left empty: the folds that happened to work would flatter it."""
    held_out = predictions.groupby(CONFIGURATION, sort=False)
    rows = []
    for configuration, folds in metrics.groupby(CONFIGURATION, sort=False):
        row = dict(zip(CONFIGURATION, configuration, strict=True))
        if not folds["note"].str.startswith("failed").any():
            values = folds[list(METRICS)]
            found = (values.mean(), values.std(ddof=0), _pooled(held_out.get_group(configuration)))
            for statistic, series in zip(STATISTICS, found, strict=True):
                row |= series.add_suffix(f"_{statistic}").to_dict()
        rows.append(row)
    columns = [f"{metric}_{statistic}" for metric in METRICS for statistic in STATISTICS]
    return pd.DataFrame(rows).reindex(columns=[*CONFIGURATION, *columns])

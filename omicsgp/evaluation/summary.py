"""One row per configuration: means and SDs over folds, and pooled metrics with their intervals."""

import pandas as pd

from omicsgp.evaluation.grid import CONFIGURATION
from omicsgp.evaluation.intervals import intervals
from omicsgp.evaluation.metrics import METRICS

STATISTICS = ("mean", "sd", "pooled", "low", "high")


def pooled(rows: pd.DataFrame, samples: pd.DataFrame, seed: int) -> dict[str, tuple[float, float, float]]:
    """One configuration's pooled metrics and their intervals, from its predictions."""
    by_repeat = [repeat.set_index("sample").loc[samples["sample"]] for _, repeat in rows.groupby("repeat")]
    repeats = [(repeat["probability"].to_numpy(), repeat["predicted"].to_numpy()) for repeat in by_repeat]
    return intervals(samples["y"].to_numpy(), samples["group"].to_numpy(str), repeats, seed)


def summarize(predictions: pd.DataFrame, metrics: pd.DataFrame, samples: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A configuration with a failed fold is left empty: the folds that happened to work would flatter it."""
    held_out = predictions.groupby(CONFIGURATION, sort=False)
    rows = []
    for configuration, folds in metrics.groupby(CONFIGURATION, sort=False):
        row = dict(zip(CONFIGURATION, configuration, strict=True))
        if not folds["note"].str.startswith("failed").any():
            for metric, ends in pooled(held_out.get_group(configuration), samples, seed).items():
                values = (folds[metric].mean(), folds[metric].std(ddof=0), *ends)
                row |= {f"{metric}_{statistic}": value for statistic, value in zip(STATISTICS, values, strict=True)}
        rows.append(row)
    columns = [f"{metric}_{statistic}" for metric in METRICS for statistic in STATISTICS]
    return pd.DataFrame(rows).reindex(columns=[*CONFIGURATION, *columns])

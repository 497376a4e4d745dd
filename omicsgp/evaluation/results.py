"""From the folds' results to the run's long tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.fold import FitResult, FoldId, FoldResult
from omicsgp.evaluation.grid import CONFIGURATION, REFERENCES, Grid
from omicsgp.evaluation.metrics import METRICS, score
from omicsgp.pipeline.models import FitKey

PREDICTION_COLUMNS = [
    *CONFIGURATION,
    *("repeat", "fold", "sample", "y", "probability", "threshold", "predicted", "latent_mean", "latent_sd"),
]


def _of_fit(key: FitKey, folds: dict[FoldId, FoldResult]) -> Iterator[tuple[dict[str, Any], FitResult]]:
    for fold in sorted(folds):
        yield key._asdict() | {"repeat": fold.repeat, "fold": fold.fold}, folds[fold][key]


def scored_tables(
    dataset: Dataset, grid: Grid, plans: list[Array], folds: dict[FoldId, FoldResult]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """predictions.csv and metrics.csv. A failed fit has no predictions, and empty metrics with the reason."""
    samples, predictions, metrics = np.array(dataset.samples), [], []
    for key, rule in ((key, rule) for key, rules in grid.items() for rule in rules):
        for place, result in _of_fit(key, folds):
            place["rule"] = rule
            if result.error:
                metrics.append(place | {"note": f"failed: {result.error}"})
                continue
            test = plans[place["repeat"]] == place["fold"]
            y, decision = dataset.y[test], result.decisions[rule]
            predicted = (decision.probability > decision.threshold).astype(int)
            scores = {"probability": decision.probability, "threshold": decision.threshold, "predicted": predicted}
            predictions.append(pd.DataFrame(place | {"sample": samples[test], "y": y} | scores | result.columns))
            metrics.append(place | score(y, decision.probability, predicted) | {"note": decision.note})
    held_out = pd.concat(predictions or [pd.DataFrame()], ignore_index=True)
    return (
        held_out.reindex(columns=list(dict.fromkeys([*PREDICTION_COLUMNS, *held_out.columns]))),
        pd.DataFrame(metrics).reindex(columns=[*CONFIGURATION, "repeat", "fold", *METRICS, "note"]),
    )


def fits_table(grid: Grid, folds: dict[FoldId, FoldResult]) -> pd.DataFrame:
    rows = []
    for key in (key for key in grid if key.model not in REFERENCES):
        for place, result in _of_fit(key, folds):
            row = place | result.diagnostics
            row["note"] = f"failed: {result.error}" if result.error else row.pop("warning", "")
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.reindex(columns=[*table.columns.drop(["seconds", "note"], errors="ignore"), "seconds", "note"])


def traces_table(grid: Grid, folds: dict[FoldId, FoldResult]) -> pd.DataFrame:
    """The ELBO at each step of each variational fit."""
    return pd.DataFrame(
        place | {"step": step, "elbo": elbo}
        for key in grid
        for place, result in _of_fit(key, folds)
        for step, elbo in enumerate(result.arrays.get("elbo", ()))
    )

"""From the tasks' results to the run's tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.configurations import CONFIGURATION, REFERENCES, Grid
from omicsgp.evaluation.tasks import FitResult, FoldId, FoldResult
from omicsgp.pipeline.models import FitKey
from omicsgp.stats.intervals import intervals
from omicsgp.stats.metrics import METRICS, score

PREDICTION_COLUMNS = [
    *CONFIGURATION,
    *(
        "repeat",
        "fold",
        "sample",
        "y",
        "probability",
        "threshold",
        "predicted",
        "latent_mean",
        "latent_sd",
    ),
]


def _of_fit(
    key: FitKey, folds: dict[FoldId, FoldResult]
) -> Iterator[tuple[dict[str, Any], FitResult]]:
    for fold in sorted(folds):
        yield (
            key._asdict() | {"repeat": fold.repeat, "fold": fold.fold},
            folds[fold][key],
        )


def scored_tables(
    dataset: Dataset, grid: Grid, plans: list[Array], folds: dict[FoldId, FoldResult]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """predictions.csv and metrics.csv.

    A failed fit has no predictions, and empty metrics with the reason.
    """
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
            scores = {
                "probability": decision.probability,
                "threshold": decision.threshold,
                "predicted": predicted,
            }
            predictions.append(
                pd.DataFrame(
                    place | {"sample": samples[test], "y": y} | scores | result.columns
                )
            )
            metrics.append(
                place
                | score(y, decision.probability, predicted)
                | {"note": decision.note}
            )
    held_out = pd.concat(predictions or [pd.DataFrame()], ignore_index=True)
    return (
        held_out.reindex(
            columns=list(dict.fromkeys([*PREDICTION_COLUMNS, *held_out.columns]))
        ),
        pd.DataFrame(metrics).reindex(
            columns=[*CONFIGURATION, "repeat", "fold", *METRICS, "note"]
        ),
    )


def fits_table(grid: Grid, folds: dict[FoldId, FoldResult]) -> pd.DataFrame:
    rows = []
    for key in (key for key in grid if key.model not in REFERENCES):
        for place, result in _of_fit(key, folds):
            row = place | result.diagnostics
            row["note"] = (
                f"failed: {result.error}" if result.error else row.pop("warning", "")
            )
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.reindex(
        columns=[
            *table.columns.drop(["seconds", "note"], errors="ignore"),
            "seconds",
            "note",
        ]
    )


def traces_table(grid: Grid, folds: dict[FoldId, FoldResult]) -> pd.DataFrame:
    """The ELBO at each step of each variational fit."""
    return pd.DataFrame(
        place | {"step": step, "elbo": elbo}
        for key in grid
        for place, result in _of_fit(key, folds)
        for step, elbo in enumerate(result.arrays.get("elbo", ()))
    )


STATISTICS = ("mean", "sd", "pooled", "low", "high")


def pooled(
    rows: pd.DataFrame, samples: pd.DataFrame, seed: int
) -> dict[str, tuple[float, float, float]]:
    """One configuration's pooled metrics and their intervals, from its predictions."""
    by_repeat = [
        repeat.set_index("sample").loc[samples["sample"]]
        for _, repeat in rows.groupby("repeat")
    ]
    repeats = [
        (repeat["probability"].to_numpy(), repeat["predicted"].to_numpy())
        for repeat in by_repeat
    ]
    return intervals(
        samples["y"].to_numpy(), samples["group"].to_numpy(str), repeats, seed
    )


def summarize(
    predictions: pd.DataFrame, metrics: pd.DataFrame, samples: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """A configuration with a failed fold is left empty: the folds that happened to work
    would flatter it.
    """
    held_out = predictions.groupby(CONFIGURATION, sort=False)
    rows = []
    for configuration, folds in metrics.groupby(CONFIGURATION, sort=False):
        row = dict(zip(CONFIGURATION, configuration, strict=True))
        if not folds["note"].str.startswith("failed").any():
            for metric, ends in pooled(
                held_out.get_group(configuration), samples, seed
            ).items():
                values = (folds[metric].mean(), folds[metric].std(ddof=0), *ends)
                row |= {
                    f"{metric}_{statistic}": value
                    for statistic, value in zip(STATISTICS, values, strict=True)
                }
        rows.append(row)
    columns = [
        f"{metric}_{statistic}" for metric in METRICS for statistic in STATISTICS
    ]
    return pd.DataFrame(rows).reindex(columns=[*CONFIGURATION, *columns])


TOP = 10


def features_table(
    dataset: Dataset, grid: Grid, folds: dict[FoldId, FoldResult]
) -> pd.DataFrame:
    """From the first model with a sparse part, without oversampling where the grid
    allows.

    A feature that a fold filtered out counts as 0 there. `stability` is the share of
    folds with it in their top ten.
    """
    keys = [
        key
        for key in grid
        if all("inclusion" in result[key].arrays for result in folds.values())
    ]
    if not keys:
        return pd.DataFrame()
    key = min(keys, key=lambda key: key.sampler != "none")
    names = [
        (feature, view.name) for view in dataset.views for feature in view.features
    ]
    inclusion, effect, top = np.zeros((3, len(folds), len(names)))
    for i, result in enumerate(folds.values()):
        found = result[key].arrays
        inclusion[i, found["columns"]], effect[i, found["columns"]] = (
            found["inclusion"],
            found["effect"],
        )
        top[
            i, found["columns"][np.argsort(-found["inclusion"], kind="stable")[:TOP]]
        ] = 1
    table = pd.DataFrame(names, columns=["feature", "view"]).assign(
        inclusion_probability=inclusion.mean(axis=0),
        effect=effect.mean(axis=0),
        stability=top.mean(axis=0),
        inclusion_sd=inclusion.std(axis=0),
    )
    return table.sort_values(
        "inclusion_probability", ascending=False, kind="stable", ignore_index=True
    )

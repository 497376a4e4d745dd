"""From the tasks' results to the run's tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.covariates import covariate_tables
from omicsgp.evaluation.plan import RunPlan, rule_for_shuffles
from omicsgp.evaluation.tasks import Task, TaskResult
from omicsgp.helpers.arrays import Array
from omicsgp.outcomes.measure import AUROC, Measure
from omicsgp.pipeline.configurations import CONFIGURATION, FitKey, Grid
from omicsgp.pipeline.models import REFERENCES
from omicsgp.stats.intervals import Bootstrap
from omicsgp.stats.metrics import METRICS, score
from omicsgp.stats.significance import p_values
from omicsgp.stats.splits import scored_studies

TOP = 10  # features that count toward a feature's stability
STATISTICS = ("mean", "sd", "pooled", "low", "high")
PREDICTION_COLUMNS = [
    *CONFIGURATION,
    *("repeat", "fold", "sample", "y", "probability", "threshold", "predicted"),
    *("latent_mean", "latent_sd"),
]
METRIC_COLUMNS = [*CONFIGURATION, "repeat", "fold", *METRICS, "note"]
SUMMARY_COLUMNS = [
    *CONFIGURATION,
    *(f"{metric}_{statistic}" for metric in METRICS for statistic in STATISTICS),
]

Finished = Sequence[tuple[Task, TaskResult]]


def by_repeat(finished: Finished, key: FitKey, rule: str) -> list[tuple[Array, Array]]:
    """Each repeat's probability and call for every sample; nothing if a fit failed."""
    repeats: dict[int | str, tuple[Array, Array]] = {}
    for task, result in finished:
        if result[key].error:
            return []
        blank = np.zeros(len(task.y)), np.zeros(len(task.y), dtype=int)
        probability, predicted = repeats.setdefault(task.split.name["repeat"], blank)
        decision = result[key].decisions[rule]
        probability[task.split.test] = decision.probability
        predicted[task.split.test] = decision.predicted
    return list(repeats.values())


def with_columns(table: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
    return table.reindex(columns=list(dict.fromkeys([*first, *table])))


def _fits_and_rules(grid: Grid) -> list[tuple[FitKey, str]]:
    return [(key, rule) for key, rules in grid.items() for rule in rules]


def _predictions(dataset: Dataset, grid: Grid, finished: Finished) -> pd.DataFrame:
    """A failed fit has no rows."""
    samples = np.array(dataset.samples)
    parts = []
    for key, rule in _fits_and_rules(grid):
        for task, result in finished:
            if result[key].error:
                continue
            decision = result[key].decisions[rule]
            columns = {
                **key._asdict(),
                "rule": rule,
                **task.split.name,
                "sample": samples[task.split.test],
                "y": task.y[task.split.test],
                "probability": decision.probability,
                "threshold": decision.threshold,
                "predicted": decision.predicted,
                **result[key].columns,
            }
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
    return with_columns(table, PREDICTION_COLUMNS)


def _fold_metrics(key: FitKey, rule: str, finished: Finished) -> pd.DataFrame:
    """A failed fit has empty metrics, with the reason."""
    rows = []
    for task, result in finished:
        if not np.ptp(task.y[task.split.test]):
            continue  # a study with none of this class, though it has several others
        row = {**key._asdict(), "rule": rule, **task.split.name}
        if result[key].error:
            row["note"] = f"failed: {result[key].error}"
        else:
            decision = result[key].decisions[rule]
            y = task.y[task.split.test]
            row |= score(y, decision.probability, decision.predicted)
            row["note"] = decision.note
        rows.append(row)
    return with_columns(pd.DataFrame(rows), METRIC_COLUMNS)


def _metrics_and_summary(
    grid: Grid, finished: Finished, bootstrap: Bootstrap, measure: Measure
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A configuration with a failed fold has no summary: the others would flatter
    it.
    """
    metrics, summary = [], []
    plain = replace(bootstrap, pairs=None)
    headline = [
        f"{measure.headline}_{end}" for end in STATISTICS[2:] if measure.headline
    ]
    for key, rule in _fits_and_rules(grid):
        folds = _fold_metrics(key, rule, finished)
        row = {**key._asdict(), "rule": rule}
        if repeats := by_repeat(finished, key, rule):
            for name, ends in plain.metrics(repeats).items():
                values = folds[name].mean(), folds[name].std(ddof=0), *ends
                for statistic, value in zip(STATISTICS, values, strict=True):
                    row[f"{name}_{statistic}"] = value
            if headline:
                estimate = measure.estimate(bootstrap, [p for p, _ in repeats])
                row |= zip(headline, estimate, strict=True)
        metrics.append(folds)
        summary.append(row)
    return (
        pd.concat(metrics, ignore_index=True),
        pd.DataFrame(summary).reindex(columns=[*SUMMARY_COLUMNS, *headline]),
    )


def _fits(grid: Grid, finished: Finished) -> pd.DataFrame:
    rows = []
    for key in grid:
        if key.model in REFERENCES:
            continue
        for task, result in finished:
            row = {**key._asdict(), **task.split.name, **result[key].diagnostics}
            row["note"] = row.pop("warning", "")
            if result[key].error:
                row["note"] = f"failed: {result[key].error}"
            rows.append(row)
    table = pd.DataFrame(rows)
    last = ["seconds", "note"]
    return table.reindex(columns=[*table.columns.drop(last, errors="ignore"), *last])


def _traces(grid: Grid, finished: Finished) -> pd.DataFrame:
    """The ELBO at each step of each variational fit."""
    return pd.DataFrame(
        {**key._asdict(), **task.split.name, "step": step, "elbo": elbo}
        for key in grid
        for task, result in finished
        for step, elbo in enumerate(result[key].arrays.get("elbo", ()))
    )


def _features(dataset: Dataset, grid: Grid, finished: Finished) -> pd.DataFrame:
    """From the first model with a sparse part, without oversampling if the grid allows.

    A feature that a fold filtered out counts as 0 there. `stability` is the share of
    folds with it in their top ten.
    """
    results = [result for _, result in finished]
    keys = [key for key in grid if all("inclusion" in r[key].arrays for r in results)]
    if not keys:
        return pd.DataFrame()
    key = min(keys, key=lambda key: key.sampler != "none")
    names = [(name, v.name, "feature") for v in dataset.views for name in v.features]
    lineages = [
        lineage
        for v in dataset.views
        for lineage in v.lineages or [""] * len(v.features)
    ]
    fits = [result[key].arrays for result in results]
    sets = [list(map(tuple, found["sets"].tolist())) for found in fits]
    distinct = list(dict.fromkeys(chain(*sets)))
    at = {name: j for j, name in enumerate(distinct, len(names))}
    names += distinct
    lineages += [name if kind == "clade" else "" for name, _, kind in distinct]
    inclusion, effect, top = np.zeros((3, len(results), len(names)))
    for i, found in enumerate(fits):
        columns = np.array([*found["columns"], *(at[name] for name in sets[i])])
        inclusion[i, columns] = found["inclusion"]
        effect[i, columns] = found["effect"]
        ranked = np.argsort(-found["inclusion"], kind="stable")
        top[i, columns[ranked[:TOP]]] = 1
    table = pd.DataFrame([name[:2] for name in names], columns=["feature", "view"])
    table = table.assign(
        inclusion_probability=inclusion.mean(axis=0),
        effect=effect.mean(axis=0),
        stability=top.mean(axis=0),
        inclusion_sd=inclusion.std(axis=0),
    )
    if any(lineages):
        table["lineage"] = lineages
    if distinct:
        table["kind"] = [name[2] for name in names]
    return ranked_features(table)


def ranked_features(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(
        "inclusion_probability", ascending=False, kind="stable", ignore_index=True
    )


def _shuffled_scores(plan: RunPlan, finished: Finished) -> Array:
    """Each configuration's headline score under one shuffle; NaN where a fit failed."""
    bootstrap, scores = replace(plan.bootstrap, y=finished[0][0].y), []
    for key, rule in _fits_and_rules(plan.grid):
        repeats = by_repeat(finished, key, rule_for_shuffles(rule))
        scores.append(plan.dataset.measure.value(bootstrap, [p for p, _ in repeats]))
    return np.array(scores)


def _studies(grid: Grid, finished: Finished, bootstrap: Bootstrap) -> pd.DataFrame:
    """No model that scores a study trained on it, so its interval is not widened."""
    y, studies = bootstrap.y, bootstrap.studies
    assert studies is not None
    rows = []
    for key, rule in _fits_and_rules(grid):
        repeats = [] if key.model in REFERENCES else by_repeat(finished, key, rule)
        for study in scored_studies(y, studies) if repeats else ():
            in_study = studies == study
            within = replace(bootstrap.among(in_study), allowance=1)
            if not within.parts:  # none of its pairs has both classes
                continue
            probability = [repeats[0][0][in_study]]
            rows.append(
                {**key._asdict(), "rule": rule, "study": study}
                | {"samples": int(in_study.sum()), "positives": int(y[in_study].sum())}
                | AUROC.columns(within, probability)
                | {"brier": within.brier(probability)}
            )
    return pd.DataFrame(rows)


def score_tables(
    dataset: Dataset, grid: Grid, finished: Finished, bootstrap: Bootstrap
) -> dict[str, pd.DataFrame]:
    """What the held-out scores and the data give, with no further fit."""
    metrics, summary = _metrics_and_summary(grid, finished, bootstrap, dataset.measure)
    samples = {"sample": dataset.samples, "y": dataset.y, "group": dataset.subjects}
    tables = {
        "predictions": _predictions(dataset, grid, finished),
        "metrics": metrics,
        "summary": summary,
        "fits": _fits(grid, finished),
        "samples": pd.DataFrame(samples),
    }
    optional = {"traces": _traces(grid, finished)}
    optional["features"] = _features(dataset, grid, finished)
    if dataset.studies is not None:
        tables["samples"]["study"] = dataset.studies
        optional["studies"] = _studies(grid, finished, bootstrap)
    return tables | {name: table for name, table in optional.items() if len(table)}


def run_tables(
    plan: RunPlan, load: Callable[[Task], TaskResult]
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Every table by name, and the failures. One shuffle is in memory at a time."""
    dataset, grid = plan.dataset, plan.grid
    failures: list[str] = []

    def results_of(tasks: list[Task]) -> Finished:
        finished = [(task, load(task)) for task in tasks]
        for task, result in finished:
            failures.extend(task.failures(result))
        return finished

    def shuffled_scores() -> Iterator[Array]:
        for tasks in plan.shuffles():
            yield _shuffled_scores(plan, results_of(tasks))

    finished = results_of(plan.real_tasks())
    tables = score_tables(dataset, grid, finished, plan.bootstrap)
    if plan.settings.permutations:
        summary = tables["summary"]
        unadjusted, adjusted = p_values(
            summary[dataset.measure.in_summary].to_numpy(float), shuffled_scores()
        )
        tables["summary"] = summary.assign(
            p_value=unadjusted, p_value_adjusted=adjusted
        )
    return tables | covariate_tables(plan), failures

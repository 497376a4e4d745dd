"""Shuffled labels that respect the groups, and the p-values that they give."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.arrays import Array, derive_seed
from omicsgp.decisions import RULES
from omicsgp.errors import InputError
from omicsgp.evaluation.configurations import Grid
from omicsgp.evaluation.saved_work import SavedTasks
from omicsgp.evaluation.tasks import FoldId
from omicsgp.settings import Settings
from omicsgp.splits import plan_folds
from omicsgp.stats.metrics import auroc
from omicsgp.stats.significance import p_values, shuffle_labels

ATTEMPTS = 50


def shuffled_study(
    y: Array, groups: Array | None, settings: Settings, shuffle: int
) -> tuple[Array, list[Array]]:
    """One shuffle's labels, with folds stratified anew.

    Like the real labels, they must allow the folds.
    """
    for attempt in range(ATTEMPTS):
        seed = derive_seed(settings.seed, "shuffle", shuffle, attempt)
        labels = shuffle_labels(y, groups, seed)
        try:
            return labels, plan_folds(
                labels,
                groups if settings.use_groups else None,
                replace(settings, seed=seed),
            )
        except InputError:
            continue
    raise InputError(
        f"Shuffled labels do not allow {settings.folds} folds on these few groups. "
        "Lower --folds."
    )


def _stand_in(rule: str) -> str:
    """AUROC ignores the threshold, so a shuffle can skip the inner folds that only a
    threshold needs.
    """
    return rule if RULES[rule].reads_batch else "0.5"


def shuffle_grid(grid: Grid) -> Grid:
    return {
        key: tuple(dict.fromkeys(map(_stand_in, rules))) for key, rules in grid.items()
    }


def shuffle_aurocs(
    grid: Grid, y: Array, plans: list[Array], shuffle: int, work: SavedTasks
) -> tuple[Array, list[str]]:
    """Each configuration's pooled AUROC under one shuffle, NaN where a fit failed, and
    those failures.
    """
    configurations = [
        (key, _stand_in(rule)) for key, rules in grid.items() for rule in rules
    ]
    scores, failures = [], []
    for repeat, plan in enumerate(plans):
        probability = np.full((len(configurations), len(y)), np.nan)
        for fold in (
            FoldId(repeat, number, shuffle) for number in range(plan.max() + 1)
        ):
            result = work.load(fold)
            failures += fold.failures(result)
            for row, (key, rule) in zip(probability, configurations, strict=True):
                if not result[key].error:
                    row[plan == fold.fold] = result[key].decisions[rule].probability
        scores.append(
            [np.nan if np.isnan(row).any() else auroc(y, row) for row in probability]
        )
    return np.mean(scores, axis=0), failures


def with_p_values(
    summary: pd.DataFrame,
    grid: Grid,
    studies: Iterable[tuple[int, Array, list[Array]]],
    work: SavedTasks,
) -> tuple[pd.DataFrame, list[str]]:
    """The summary with its p-values, and the failures among the shuffles.

    One shuffle is in memory at a time.
    """
    failures: list[str] = []

    def scores() -> Iterator[Array]:
        for shuffle, y, plans in studies:
            aurocs, failed = shuffle_aurocs(grid, y, plans, shuffle, work)
            failures.extend(failed)
            yield aurocs

    own, adjusted = p_values(summary["auroc_pooled"].to_numpy(float), scores())
    return summary.assign(p_value=own, p_value_adjusted=adjusted), failures

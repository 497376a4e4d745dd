"""Shuffled labels that respect the groups, and the p-values that they give."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.arrays import Array, derive_seed
from omicsgp.decisions import RULES
from omicsgp.errors import InputError
from omicsgp.evaluation.fold import FoldId
from omicsgp.evaluation.folds import plan_folds
from omicsgp.evaluation.grid import Grid
from omicsgp.evaluation.metrics import auroc
from omicsgp.evaluation.saved_work import Work
from omicsgp.settings import Settings

ATTEMPTS = 50


def shuffle_labels(y: Array, groups: Array | None, seed: int) -> Array:
    """Groups with one label trade labels as wholes. A group with both shuffles them among its own samples."""
    rng = np.random.default_rng(seed)
    if groups is None:
        return rng.permutation(y)
    codes = np.unique(groups, return_inverse=True)[1]
    share = np.bincount(codes, y) / np.bincount(codes)
    pure = (share == 0) | (share == 1)
    share[pure] = rng.permutation(share[pure])
    shuffled = share[codes].astype(int)
    for group in np.flatnonzero(~pure):
        shuffled[codes == group] = rng.permutation(y[codes == group])
    return shuffled


def shuffled_study(y: Array, groups: Array | None, settings: Settings, shuffle: int) -> tuple[Array, list[Array]]:
    """One shuffle's labels, with folds stratified anew. Like the real labels, they must allow the folds."""
    for attempt in range(ATTEMPTS):
        seed = derive_seed(settings.seed, "shuffle", shuffle, attempt)
        labels = shuffle_labels(y, groups, seed)
        try:
            return labels, plan_folds(labels, groups if settings.use_groups else None, replace(settings, seed=seed))
        except InputError:
            continue
    raise InputError(f"Shuffled labels do not allow {settings.folds} folds on these few groups. Lower --folds.")


def _stand_in(rule: str) -> str:
    """AUROC ignores the threshold, so a shuffle can skip the inner folds that only a threshold needs."""
    return rule if RULES[rule].reads_batch else "0.5"


def shuffle_grid(grid: Grid) -> Grid:
    return {key: tuple(dict.fromkeys(map(_stand_in, rules))) for key, rules in grid.items()}


def shuffle_aurocs(grid: Grid, y: Array, plans: list[Array], shuffle: int, work: Work) -> tuple[Array, list[str]]:
    """Each configuration's pooled AUROC under one shuffle, NaN where a fit failed, and those failures."""
    configurations = [(key, _stand_in(rule)) for key, rules in grid.items() for rule in rules]
    scores, failures = [], []
    for repeat, plan in enumerate(plans):
        probability = np.full((len(configurations), len(y)), np.nan)
        for fold in (FoldId(repeat, number, shuffle) for number in range(plan.max() + 1)):
            result = work.load(fold)
            failures += fold.failures(result)
            for row, (key, rule) in zip(probability, configurations, strict=True):
                if not result[key].error:
                    row[plan == fold.fold] = result[key].decisions[rule].probability
        scores.append([np.nan if np.isnan(row).any() else auroc(y, row) for row in probability])
    return np.mean(scores, axis=0), failures


def p_values(observed: Array, shuffles: Iterable[Array]) -> tuple[Array, Array]:
    """Against each configuration's own shuffled AUROCs, and against the best configuration of each shuffle.

    A failed fit counts against the configuration, so failures can only raise a p-value.
    """
    own, best, count = np.ones(len(observed)), np.ones(len(observed)), 1
    for scores in shuffles:
        scores = np.nan_to_num(scores, nan=1.0) + 1e-12
        own += scores >= observed
        best += scores.max(where=~np.isnan(observed), initial=0) >= observed
        count += 1
    undefined = np.where(np.isnan(observed), np.nan, 0)
    return own / count + undefined, best / count + undefined


def with_p_values(
    summary: pd.DataFrame, grid: Grid, studies: Iterable[tuple[int, Array, list[Array]]], work: Work
) -> tuple[pd.DataFrame, list[str]]:
    """The summary with its p-values, and the failures among the shuffles. One shuffle is in memory at a time."""
    failures: list[str] = []

    def scores() -> Iterator[Array]:
        for shuffle, y, plans in studies:
            aurocs, failed = shuffle_aurocs(grid, y, plans, shuffle, work)
            failures.extend(failed)
            yield aurocs

    own, adjusted = p_values(summary["auroc_pooled"].to_numpy(float), scores())
    return summary.assign(p_value=own, p_value_adjusted=adjusted), failures

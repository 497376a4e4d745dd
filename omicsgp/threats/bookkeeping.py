"""The lab's own records, where they follow the label: batches, columns that are no
omics, and gaps in the covariates.
"""

import shlex
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from omicsgp.datasets.columns import categories, complete_categories, typed
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.vocabulary import BATCH, BOOKKEEPING
from omicsgp.errors import InputError, listing
from omicsgp.features.recipe import Recipe
from omicsgp.features.view import View, relative_abundance
from omicsgp.helpers.arrays import Array
from omicsgp.helpers.cells import fold_text
from omicsgp.outcomes.classes import MOST_CLASSES
from omicsgp.stats.association import rank_test
from omicsgp.threats.threat import Threat

LEVEL = 0.01
TELLS_ALL = 0.95  # a feature's own AUROC
MANY_GAPS = 0.1  # the share of samples without some covariate
BLOCK = 2000  # features ranked at once


def _columns(dataset: Dataset) -> list[tuple[str, pd.Series]]:
    metadata = pd.DataFrame() if dataset.metadata is None else dataset.metadata
    return [(name, own) for name, own in metadata.items() if name != dataset.label]


def has_batches(dataset: Dataset) -> bool:
    return any(name in BATCH for name, _ in _columns(dataset))


def _likeliest_batch(dataset: Dataset, stated: str | None) -> tuple[str, Array] | None:
    """The column with a batch's name that follows the label most, if any does."""
    found = []
    for name, column in _columns(dataset):
        if name in BATCH and fold_text(name) != fold_text(stated or ""):
            values = categories(column)
            if 2 * len(set(values)) <= len(values):
                p_value = dataset.outcome.p_value(values, dataset.studies)
                found.append((p_value, name, values))
    found = [own for own in found if own[0] < LEVEL]
    return min(found, key=lambda own: own[0])[1:] if found else None


def _in_batches(dataset: Dataset, batch_of: dict[str, str]) -> Dataset:
    own = np.array([batch_of[sample] for sample in dataset.samples])
    if dataset.batches is not None:  # two samples must then share both
        own = pd.MultiIndex.from_arrays([dataset.batches, own]).factorize()[0]
    return replace(dataset, batches=own)


def _batch_threat(dataset: Dataset, name: str, values: Array) -> Threat:
    shares = pd.Series(dataset.y).groupby(values).mean()
    spread = " to ".join(
        dict.fromkeys(f"{own:.0%}" for own in (shares.min(), shares.max()))
    )
    return Threat(
        f"the {len(shares)} batches in {name!r} are {spread} {dataset.names[0]}",
        "within batches",
        f"Use --study {shlex.quote(name)}, which scores each batch by itself.",
        partial(_in_batches, batch_of=dict(zip(dataset.samples, values, strict=True))),
        dead_end="The label cannot be told from the batch, and no option mends that: "
        "measure both classes in the same batches.",
    )


def batches(dataset: Dataset, stated: str | None) -> list[Threat]:
    """The column that --batch names, and then the likeliest other one."""
    found = [_likeliest_batch(dataset, stated)]
    if stated:
        found.insert(0, (stated, complete_categories(dataset, stated, "--batch")))
    return [_batch_threat(dataset, *own) for own in found if own]


def _complete_cases(dataset: Dataset) -> Dataset:
    assert dataset.covariates is not None
    return dataset.take(np.isnan(dataset.covariates.values).sum(axis=1) == 0)


def gaps(dataset: Dataset, covariates: View) -> Threat | None:
    """Omics that only mirror a covariate add to it where it is missing."""
    is_missing = np.isnan(covariates.values)
    if (share := is_missing.any(axis=1).mean()) < MANY_GAPS:
        return None
    names = listing(np.array(covariates.features)[is_missing.any(axis=0)])
    return Threat(
        f"{share:.0%} of the samples lack a covariate ({names}), which the omics may "
        "merely stand in for",
        "without those samples",
        "Fill in the covariates if you can.",
        _complete_cases,
    )


def _looks_like_a_record(dataset: Dataset, view: View, j: int) -> bool:
    name = view.features[j]
    known = [dataset.label, *dataset.positive, *(own for own, _ in _columns(dataset))]
    if name in BOOKKEEPING or fold_text(name) in map(fold_text, known):
        return True
    recipe = Recipe.of(view)
    if recipe.is_metadata or name in recipe.kept:
        return True
    given = view.values if view.totals is None else view.values * view.totals[:, None]
    own = np.unique(given[~np.isnan(given[:, j]), j].round(6))
    is_counter = len(own) == len(given) and (np.diff(own) == 1).all()
    is_code = np.isin(own, (-1, 0, 1, 2)).all() and np.nanmax(given) > 2
    return bool(is_counter or is_code)


def _without(dataset: Dataset, dropped: dict[str, list[int]]) -> Dataset:
    """The features are set to zero, which every model then filters out."""
    views = []
    for view in dataset.views:
        if columns := dropped.get(view.name):
            values = view.values.copy()
            values[:, columns] = 0
            if view.kind == "taxa":
                left = values.sum(axis=1)
                totals = None if view.totals is None else (view.totals * left).round()
                view = replace(view, values=relative_abundance(values), totals=totals)
            else:
                view = replace(view, values=values)
        if len(columns or ()) < len(view.features):
            views.append(view)
    if not views:
        raise InputError("No other feature is left.")
    return replace(dataset, views=tuple(views))


def _separating(dataset: Dataset, view: View) -> list[int]:
    """A missing value ranks lowest, so that a gap in one class counts too."""
    found, labels = [], dataset.outcome.binary_labels()
    for start in range(0, len(view.features), BLOCK):
        values = np.nan_to_num(view.values[:, start : start + BLOCK], nan=-np.inf)
        aurocs = [rank_test(values, y, dataset.studies)[0] for y in labels]
        own = np.abs(np.array(aurocs) - 0.5).max(axis=0) + 0.5
        found += (start + np.flatnonzero(own >= TELLS_ALL)).tolist()
    return found


def feature(dataset: Dataset) -> Threat | None:
    dropped, names = {}, []
    for view in dataset.views:
        separating = _separating(dataset, view)
        own = [j for j in separating if _looks_like_a_record(dataset, view, j)]
        dropped[view.name] = own
        names += [view.features[j] for j in own]
    if not names:
        return None
    return Threat(
        f"{listing(names, 3)} alone separates the classes and looks like bookkeeping",
        "without that",
        f"Use --drop {shlex.quote(','.join(names))}.",
        partial(_without, dropped=dropped),
    )


def following_the_label(dataset: Dataset, taken: list[str]) -> list[str]:
    """The other metadata columns that differ between the classes, clearest first.

    A subject counts once in each class, by its first sample.
    """
    is_first = ~pd.MultiIndex.from_arrays([dataset.subjects, dataset.y]).duplicated()
    p_values = {}
    for name, column in _columns(dataset):
        if name in (*taken, dataset.group):
            continue
        try:
            values = typed(column)
        except InputError:  # it is constant, or neither numbers nor categories
            continue
        rows = values.notna().to_numpy() & is_first
        studies = None if dataset.studies is None else dataset.studies[rows]
        if values.dtype == float or values.nunique() <= MOST_CLASSES:
            outcome = dataset.outcome.take(rows)
            p_values[name] = outcome.p_value(values[rows].to_numpy(), studies)
    clear = [name for name, p in p_values.items() if p * len(p_values) < LEVEL]
    return sorted(clear, key=p_values.__getitem__)

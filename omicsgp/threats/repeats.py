"""Samples that a model can recognise: copies, and subjects that no group declares."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from omicsgp.datasets.columns import categories
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.vocabulary import SUBJECT
from omicsgp.errors import InputError, listing
from omicsgp.features.preprocessing import ViewScaler
from omicsgp.features.view import View
from omicsgp.helpers.arrays import Array
from omicsgp.helpers.neighbours import COPY, FEWEST_FEATURES, nearest
from omicsgp.threats.threat import Threat, together

PREVALENCE = 0.1
# Where every sample has many copies, its fifth neighbour is one too. This share of the
# typical distance between samples still finds them.
CROWDED_COPY = 0.1
FEWEST_VALUES, LEAST_SHARE, TIMES_CHANCE, LEVEL = 8, 0.25, 3, 1e-4
STEMS = "the start of the sample IDs"
_STEM = re.compile(r"(.+)[._ -][^._ -]+|(.*\d)[a-zA-Z]")


class _Near(NamedTuple):
    """In one view, each sample's nearest ones outside its own group."""

    rows: Array
    distances: Array
    features: int


def _merged(dataset: Dataset, links: dict[str, str]) -> Dataset:
    """Samples share a group if they did before, or if they have the same link."""
    own = pd.factorize(dataset.subjects)[0]
    linked = pd.factorize(np.array([links[sample] for sample in dataset.samples]))[0]
    n = len(own)
    graph = coo_array((np.ones(n), (own, n + linked)), shape=(2 * n, 2 * n))
    component = connected_components(graph, directed=False)[1]
    return replace(dataset, groups=component[own].astype(str))


def _numbers(*keys: Array) -> Array:
    """One number for each combination of the keys."""
    return pd.MultiIndex.from_arrays(keys).factorize()[0]


def _others(*keys: Array) -> Array:
    """How many samples share all these keys with each sample."""
    numbers = _numbers(*keys)
    return np.bincount(numbers)[numbers]


class Repeats:
    """The two detectors, which share one search for neighbours."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.groups = pd.factorize(dataset.subjects)[0]

    def _in_view(self, view: View) -> Iterator[_Near]:
        signed = view.negatives > 0
        try:
            scaler = ViewScaler.fit(view.values, view.kind, "log", PREVALENCE, signed)
        except InputError:  # no feature is that common
            return
        x = scaler.apply(view.values)
        yield _Near(*nearest(x, x, self.groups), x.shape[1])

    @cached_property
    def near(self) -> list[_Near]:
        return [near for view in self.dataset.views for near in self._in_view(view)]

    def copies(self) -> Threat | None:
        n = len(self.groups)
        pairs: list[tuple[int, int]] = []
        for rows, distances, features in self.near:
            fifth = np.median(distances[:, -1])
            if features >= FEWEST_FEATURES and np.isfinite(fifth):
                limit = max(COPY * fifth, CROWDED_COPY * np.sqrt(2 * features))
                i, k = np.nonzero(distances < limit)
                pairs += zip(i, rows[i, k], strict=True)
        if not pairs:
            return None
        graph = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(n, n))
        sets = connected_components(graph, directed=False)[1]
        samples = self.dataset.samples
        first, second = (samples[i] for i in pairs[0])
        return Threat(
            f"{(_others(sets) > 1).sum()} samples are copies of others, or nearly "
            f"(such as {listing([first])} and {listing([second])})",
            "with copies kept in one fold",
            "Remove the copies, or name them alike in a column and use --group.",
            partial(_merged, links=dict(zip(samples, sets.astype(str), strict=True))),
            regroups=True,
        )

    def _candidates(self, taken: list[str | None]) -> Iterator[tuple[str, Array]]:
        """Each column that repeats across groups. A missing value repeats nothing."""
        dataset = self.dataset
        stems = (_STEM.fullmatch(sample) for sample in dataset.samples)
        columns = [(STEMS, pd.Series([own and (own[1] or own[2]) for own in stems]))]
        if dataset.metadata is not None:
            columns = [*dataset.metadata.items(), *columns]
        for name, column in columns:
            fewest = 3 if name in SUBJECT else FEWEST_VALUES
            if name in taken or column.nunique() < fewest:
                continue
            values = categories(column)
            codes = pd.factorize(values)[0]
            codes = np.where(values == "", -1 - np.arange(len(codes)), codes)
            if dataset.studies is not None and _restarts(codes, dataset.studies):
                codes = _numbers(codes, dataset.studies)
            crosses = (_others(codes) > _others(codes, self.groups)).any()
            count = len(set(values) - {""})
            if not crosses or count < fewest:
                continue
            if count >= FEWEST_VALUES or not _is_balanced(codes, dataset):
                yield name, codes

    def _evidence(self, codes: Array) -> tuple[float, bool]:
        """How often a nearest neighbour has the same value, and whether that is far
        more than chance within the class gives.
        """
        dataset = self.dataset
        cell = dataset.y
        if dataset.studies is not None:
            cell = _numbers(dataset.y, dataset.studies)
        alike = _others(cell, codes) - _others(cell, codes, self.groups)
        others = _others(cell) - _others(cell, self.groups)
        chance = (alike / np.maximum(others, 1)).mean()
        hits = max(
            (int((codes[n.rows[:, 0]] == codes).sum()) for n in self.near), default=0
        )
        share = hits / len(codes)
        is_often = share >= max(LEAST_SHARE, TIMES_CHANCE * chance)
        return share, is_often and binom.sf(hits - 1, len(codes), chance) < LEVEL

    def subjects(self, use_groups: bool, study: str | None) -> Threat | None:
        """One column can hide another, so the search goes on in the remedied data."""
        first = self._likeliest(use_groups, study)
        if first is None:
            return None
        further = Repeats(first.remedy(self.dataset)).subjects(True, study)
        if further is None:
            return first
        return replace(together([first, further]), condition=first.condition)

    def _likeliest(self, use_groups: bool, study: str | None) -> Threat | None:
        dataset = self.dataset
        if dataset.shared_groups is not None and not use_groups:
            return Threat(
                f"--no-groups let the samples of one {dataset.group} fall in both "
                "training and test folds",
                "with each kept whole",
                "Leave --no-groups out.",
                lambda data: data,
                regroups=True,
            )
        suspects = []
        for name, codes in self._candidates([dataset.label, study]):
            share, is_clear = self._evidence(codes)
            if is_clear or name in SUBJECT:
                suspects.append((name in SUBJECT, share, name != STEMS, name, codes))
        if not suspects:
            return None
        is_named, share, _, name, codes = max(suspects, key=lambda own: own[:3])
        place = STEMS if name == STEMS else f"the column {name!r}"
        finding = f"samples repeat by {place} ({len(set(codes))} values)"
        if not is_named:
            finding = (
                f"{share:.0%} of the samples share {place} with their nearest "
                "neighbour, as one subject's samples do"
            )
        advice = f"Use --group {shlex.quote(name)}."
        if name == STEMS:
            advice = "Add a column of subjects, and use --group."
        links = dict(zip(dataset.samples, codes.astype(str), strict=True))
        remedy = partial(_merged, links=links)
        return Threat(finding, "with each kept whole", advice, remedy, regroups=True)


def _restarts(codes: Array, studies: Array) -> bool:
    """Whether each study numbers its own subjects, so that the numbers collide."""
    spread = pd.Series(studies).groupby(codes).nunique()
    return bool((spread > 1).mean() > 0.5)


def _is_balanced(codes: Array, dataset: Dataset) -> bool:
    """Whether each of a few cages, say, has both classes in about the same shares."""
    is_mixed = (_others(codes) > _others(codes, dataset.y)).all()
    return bool(is_mixed and dataset.outcome.p_value(codes, dataset.studies) > 0.05)

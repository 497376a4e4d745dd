"""Split samples for testing: into folds that keep groups whole, or by study."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.errors import InputError
from omicsgp.options.settings import Settings
from omicsgp.utils.arrays import Array

RESTARTS = 12
INNER_FOLDS, FEWEST_CENSORED = 3, 3
ATTEMPTS = 30  # to find usable folds for one repeat


class Split(NamedTuple):
    """Positions of the rows to train on and to test. Others take no part."""

    train: Array
    test: Array
    name: dict[str, int | str]  # its columns in a table, such as repeat and fold


def as_classes(y: Array) -> Array:
    """Return classes unchanged, and numbers as 1 above the cut that halves them.

    Times to an event give their events, or if hardly any is censored, their halves.
    """
    if y.dtype.names:
        return (
            y["event"].astype(int)
            if (~y["event"]).sum() >= FEWEST_CENSORED
            else as_classes(-y["time"])
        )
    if y.dtype != float:
        return y
    values, counts = np.unique(y, return_counts=True)
    cut = values[np.abs(counts.cumsum() - len(y) / 2).argmin()]
    return (y > cut).astype(int)


def quantile_bins(y: Array, bins: int) -> Array:
    """Return each number's quantile bin.

    Equal values share a bin, so there may be fewer, but two if y varies.
    """
    place = (pd.Series(y).rank().to_numpy() - 0.5) / len(y)
    found = np.unique((place * bins).astype(int), return_inverse=True)[1]
    return found if found.any() else as_classes(y)


def _labels(y: Array) -> range:
    return range(max(int(y.max(initial=0)), 1) + 1)


def smaller_class(y: Array, groups: Array | None) -> int:
    """Count the samples, or the groups, of the smaller class.

    No more folds than that can each hold every class.
    """
    y, units = as_classes(y), np.arange(len(y)) if groups is None else groups
    return min(len(np.unique(units[y == label])) for label in _labels(y))


def _stratified_folds(y: Array, folds: int, seed: int) -> Array:
    """Return each row's fold, exactly as scikit-learn's shuffled `StratifiedKFold`.

    A run of GP models then has no need to import scikit-learn.
    """
    classes, rng = pd.factorize(y)[0], np.random.RandomState(seed)
    dealt, ordered = np.arange(len(y)) % folds, np.sort(classes)
    assignment = np.empty(len(y), dtype=int)
    for k in range(classes.max() + 1):
        assignment[classes == k] = rng.permutation(np.sort(dealt[ordered == k]))
    return assignment


def assign_folds(
    y: Array, groups: Array | None, folds: int, seed: int, restarts: int = RESTARTS
) -> Array:
    """Return each row's fold number."""
    if groups is None:
        return _stratified_folds(y, folds, seed)
    # scikit-learn's StratifiedGroupKFold gives one partition for every seed when group
    # sizes differ.
    codes = np.unique(groups, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(codes, y == label) for label in _labels(y)])
    rng = np.random.default_rng(seed)
    deals, least = [_Deal(counts, folds, rng)], _least_unevenness(counts, folds)
    while len(deals) < restarts and deals[-1].unevenness > least:
        deals.append(_Deal(counts, folds, rng))
    evenest = min(deals, key=lambda deal: deal.unevenness)
    return evenest.fold_of_group[codes]


def _splits(assignment: Array, **name: int) -> list[Split]:
    return [
        Split(
            train=np.flatnonzero(assignment != fold),
            test=np.flatnonzero(assignment == fold),
            name={**name, "fold": fold},
        )
        for fold in range(assignment.max() + 1)
    ]


def inner_folds(y: Array, groups: Array | None, seed: int) -> list[Split]:
    """Return folds within a training set; none if a class has one sample or group."""
    folds = min(INNER_FOLDS, smaller_class(y, groups))
    if folds < 2:
        return []
    return _splits(assign_folds(as_classes(y), groups, folds, seed))


class _Deal:
    """Groups dealt to folds at random, then swapped while that evens the classes.

    `counts` has each group's samples of each class.
    """

    def __init__(self, counts: Array, folds: int, rng: np.random.Generator) -> None:
        self.folds = folds
        self.totals = counts.sum(axis=0)
        order = rng.permutation(len(counts))
        # Each fold also keeps one empty group, which turns every move into a swap.
        self.sizes = np.vstack([counts[order], np.zeros((folds, counts.shape[1]))])
        self.kind = np.unique(self.sizes, axis=0, return_inverse=True)[1].ravel()
        self.home = np.append(np.zeros(len(counts), dtype=int), np.arange(folds))
        self.held = np.zeros((folds, counts.shape[1]))
        for group in range(len(counts)):
            self._place(group)
        while pair := self._best_swap():
            self._swap(*pair)
        self.unevenness = round(float(self._cost(self.held).sum()), 9)
        self.fold_of_group = self.home[np.argsort(order)]

    def _cost(self, held: Array) -> Array:
        """Return each fold's cost.

        It is least when each class is spread evenly. A fold that lacks one costs most.
        """
        lacking = np.where(held == 0, self.totals.sum(), 0)
        return (held**2 / self.totals + lacking).sum(axis=-1)

    def _place(self, group: int) -> None:
        added = self._cost(self.held + self.sizes[group]) - self._cost(self.held)
        self.home[group] = added.argmin()
        self.held[self.home[group]] += self.sizes[group]

    def _best_swap(self) -> tuple[int, int] | None:
        # Groups of one size in one fold are interchangeable, so one stands for all.
        groups = np.unique(self.kind * self.folds + self.home, return_index=True)[1]
        sizes, home = self.sizes[groups], self.home[groups]
        before = self.held[home]
        after = before[:, None] + sizes - sizes[:, None]  # [i, j]: i's fold takes j
        one_side = self._cost(after) - self._cost(before)[:, None]
        change = (one_side + one_side.T).round(9)
        change[home[:, None] == home] = 0
        if change.min() >= 0:
            return None
        i, j = np.unravel_index(change.argmin(), change.shape)
        return int(groups[i]), int(groups[j])

    def _swap(self, a: int, b: int) -> None:
        self.held[self.home[a]] += self.sizes[b] - self.sizes[a]
        self.held[self.home[b]] += self.sizes[a] - self.sizes[b]
        self.home[a], self.home[b] = self.home[b], self.home[a]
        self.home[-self.folds :] = np.arange(self.folds)


def _least_unevenness(counts: Array, folds: int) -> float:
    """Return an unevenness that no deal can beat.

    A class is spread as evenly as the common divisor of its groups' sizes allows.
    """
    totals, steps = counts.sum(axis=0), np.gcd.reduce(counts.astype(int)).clip(1)
    held = steps * ((totals // steps + np.arange(folds)[:, None]) // folds)
    return round(float((held**2 / totals).sum()), 9)


def _usable(assignment: Array, y: Array, folds: int) -> bool:
    """Tell whether each fold tests every class, and trains on two samples of each."""
    held = np.zeros((folds, len(_labels(y))))
    np.add.at(held, (assignment, y), 1)
    return bool(held.min() >= 1 and (held.sum(axis=0) - held).min() >= 2)


def _partition(assignment: Array) -> bytes:
    """Return a key shared by assignments that differ only in the folds' numbers."""
    return np.unique(assignment, return_index=True)[1][assignment].tobytes()


def _new_assignment(
    y: Array, groups: Array | None, folds: int, seeds: list[int], seen: set[bytes]
) -> Array | None:
    """Return the first usable assignment not among `seen`, or else the last usable."""
    chosen = None
    for attempt, seed in enumerate(seeds):
        # When the evenest partitions are used up, settle for a less even one that is
        # new.
        restarts = RESTARTS if attempt < ATTEMPTS // 3 else 1
        assignment = assign_folds(y, groups, folds, seed, restarts)
        if _usable(assignment, y, folds):
            chosen = assignment
            if _partition(assignment) not in seen:
                break
    return chosen


def _repeated_folds(
    y: Array, groups: Array | None, folds: int, repeats: int, seed: int
) -> list[Split] | None:
    if folds > smaller_class(y, groups):
        return None
    splits: list[Split] = []
    seen: set[bytes] = set()
    for repeat in range(repeats):
        seeds = np.random.SeedSequence([seed, repeat]).generate_state(ATTEMPTS).tolist()
        if repeat == 0:
            seeds.insert(0, seed)
        assignment = _new_assignment(y, groups, folds, seeds, seen)
        if assignment is None:
            return None
        seen.add(_partition(assignment))
        splits += _splits(assignment, repeat=repeat)
    return splits


def most_folds(y: Array, groups: Array | None, settings: Settings, limit: int) -> int:
    """Return the most folds that work, up to the limit; 0 if none do."""
    for folds in range(limit, 1, -1):
        if _repeated_folds(y, groups, folds, settings.repeats, settings.seed):
            return folds
    return 0


def cross_validation(y: Array, groups: Array | None, settings: Settings) -> list[Split]:
    """Return every fold of every repeat of an ordinary run."""
    repeats, seed = settings.repeats, settings.seed
    if splits := _repeated_folds(y, groups, settings.folds, repeats, seed):
        return splits
    limit = smaller_class(y, groups)
    folds = most_folds(y, groups, settings, limit)
    remedy = f"The largest that works is --folds {folds}." if folds else "Add samples."
    units = "samples" if groups is None else "groups"
    raise InputError(
        f"Cannot make {settings.folds} folds: one class has only {limit} {units}, and "
        f"each fold must test every class and train on two samples of each. {remedy}"
    )


def scored_studies(y: Array, studies: Array) -> list[str]:
    """Return the studies with more than one class, in order of appearance."""
    every = dict.fromkeys(studies.tolist())
    return [study for study in every if np.ptp(y[studies == study])]


def apart(train: Array, test: Array, groups: Array | None) -> Array:
    """Return the training rows without the groups of the test rows."""
    return train if groups is None else train[~np.isin(groups[train], groups[test])]


def can_train(y: Array, classes: int = 2) -> bool:
    return bool(np.bincount(as_classes(y), minlength=classes).min() >= 2)


def leave_one_study_out(y: Array, groups: Array | None, studies: Array) -> list[Split]:
    """Return a split that tests each study.

    A study with one class trains, but is never tested.
    """
    splits = []
    for fold, study in enumerate(scored_studies(y, studies)):
        test = np.flatnonzero(studies == study)
        train = apart(np.flatnonzero(studies != study), test, groups)
        if not can_train(y[train], len(_labels(as_classes(y)))):
            raise InputError(
                f"Without the study {study!r}, fewer than two samples of a class are "
                "left to train on. Add a study with both classes, or run that study "
                "alone, with --where."
            )
        splits.append(Split(train, test, {"repeat": 0, "fold": fold, "study": study}))
    if not splits:
        raise InputError(
            "No study has both classes, so the label cannot be told from the study: a "
            "model would only learn which study a sample is from."
        )
    return splits

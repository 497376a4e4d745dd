"""Who trains and who is tested: stratified folds that keep groups whole."""

import numpy as np
from sklearn.model_selection import StratifiedKFold

from omicsgp.arrays import Array
from omicsgp.errors import InputError
from omicsgp.settings import Settings

RESTARTS = 12
INNER_FOLDS = 3


def smaller_class(y: Array, groups: Array | None) -> int:
    """How many samples, or groups, the smaller class has.

    No more folds than that can each hold both classes.
    """
    units = np.arange(len(y)) if groups is None else groups
    return min(len(np.unique(units[y == label])) for label in (0, 1))


def assign_folds(
    y: Array, groups: Array | None, folds: int, seed: int, restarts: int = RESTARTS
) -> Array:
    """Each row's fold number."""
    if groups is None:
        assignment = np.empty(len(y), dtype=int)
        for fold, (_, test) in enumerate(
            StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)
        ):
            assignment[test] = fold
        return assignment
    # scikit-learn's StratifiedGroupKFold gives one partition for every seed when group
    # sizes differ.
    codes = np.unique(groups, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(codes, y == label) for label in (0, 1)])
    rng = np.random.default_rng(seed)
    tries = [_balance(counts, folds, rng) for _ in range(restarts)]
    return min(tries, key=lambda found: round(found[0], 9))[1][codes]


def inner_folds(y: Array, groups: Array | None, seed: int) -> list[tuple[Array, Array]]:
    """(fitted rows, scored rows) within a training set; none when a class has one
    sample or group.
    """
    folds = min(INNER_FOLDS, smaller_class(y, groups))
    if folds < 2:
        return []
    assignment = assign_folds(y, groups, folds, seed)
    return [
        (np.flatnonzero(assignment != fold), np.flatnonzero(assignment == fold))
        for fold in range(folds)
    ]


def _balance(
    counts: Array, folds: int, rng: np.random.Generator
) -> tuple[float, Array]:
    """Deal groups out at random, then swap or move them while that evens out the class
    counts.
    """
    totals = counts.sum(axis=0)

    def cost(held: Array) -> Array:
        return (held**2 / totals + totals.sum() * (held == 0)).sum(axis=-1)

    order = rng.permutation(len(counts))
    # One empty group per fold turns every move into a swap.
    sizes = np.vstack([counts[order], np.zeros((folds, 2))])
    home = np.append(np.zeros(len(counts), dtype=int), np.arange(folds))
    held = np.zeros((folds, 2))
    for group, size in enumerate(sizes[:-folds]):
        home[group] = np.argmin(cost(held + size) - cost(held))
        held[home[group]] += size
    kind = np.unique(sizes, axis=0, return_inverse=True)[1].ravel()
    while True:
        distinct = np.unique(kind * folds + home, return_index=True)[1]
        now = held[home[distinct]]
        change = (
            cost(now[:, None] + sizes[distinct] - sizes[distinct, None])
            - cost(now)[:, None]
        )
        change = np.where(
            home[distinct, None] == home[distinct], 0, change + change.T
        ).round(9)
        if change.min() >= 0:
            return float(cost(held).sum()), home[np.argsort(order)]
        a, b = distinct[list(np.unravel_index(change.argmin(), change.shape))]
        held[home[a]] += sizes[b] - sizes[a]
        held[home[b]] += sizes[a] - sizes[b]
        home[a], home[b] = home[b], home[a]
        home[-folds:] = np.arange(folds)


ATTEMPTS = 30


def _usable(assignment: Array, y: Array, folds: int) -> bool:
    """Whether each fold tests both classes and trains on at least two samples of
    each.
    """
    held = np.bincount(2 * assignment + y, minlength=2 * folds).reshape(folds, 2)
    return bool(held.min() >= 1 and (held.sum(axis=0) - held).min() >= 2)


def _partition(assignment: Array) -> bytes:
    """The same for assignments that differ only in how folds are numbered."""
    return np.unique(assignment, return_index=True)[1][assignment].tobytes()


def _plan(
    y: Array, groups: Array | None, folds: int, repeats: int, seed: int
) -> list[Array] | None:
    if folds > smaller_class(y, groups):
        return None
    plans: list[Array] = []
    for repeat in range(repeats):
        seeds = np.random.SeedSequence([seed, repeat]).generate_state(ATTEMPTS).tolist()
        seen, chosen = {_partition(plan) for plan in plans}, None
        for attempt, own in enumerate(seeds if repeat else [seed, *seeds]):
            # When the evenest partitions are used up, settle for a less even one that
            # is new.
            assignment = assign_folds(
                y, groups, folds, own, RESTARTS if attempt < ATTEMPTS // 3 else 1
            )
            if _usable(assignment, y, folds):
                chosen = assignment
                if _partition(assignment) not in seen:
                    break
        if chosen is None:
            return None
        plans.append(chosen)
    return plans


def plan_folds(y: Array, groups: Array | None, settings: Settings) -> list[Array]:
    """For each repeat, each sample's fold."""
    if plans := _plan(y, groups, settings.folds, settings.repeats, settings.seed):
        return plans
    limit = smaller_class(y, groups)
    works = (
        k
        for k in range(limit, 1, -1)
        if _plan(y, groups, k, settings.repeats, settings.seed)
    )
    largest = next(works, None)
    raise InputError(
        f"Cannot make {settings.folds} folds: one class has only {limit} "
        f"{'samples' if groups is None else 'groups'}, and each fold must test both "
        "classes and train on two samples of each. "
        + (
            f"The largest that works is --folds {largest}."
            if largest
            else "Add samples."
        )
    )

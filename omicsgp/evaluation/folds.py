"""Each repeat's folds, checked before anything is fitted."""

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError
from omicsgp.settings import Settings
from omicsgp.splitting import RESTARTS, assign_folds, smaller_class

ATTEMPTS = 30


def groups_of(dataset: Dataset, settings: Settings) -> Array | None:
    """The groups to keep whole."""
    return dataset.shared_groups if settings.use_groups else None


def _usable(assignment: Array, y: Array, folds: int) -> bool:
    """Whether each fold tests both classes and trains on at least two samples of each."""
    held = np.bincount(2 * assignment + y, minlength=2 * folds).reshape(folds, 2)
    return bool(held.min() >= 1 and (held.sum(axis=0) - held).min() >= 2)


def _partition(assignment: Array) -> bytes:
    """The same for assignments that differ only in how folds are numbered."""
    return np.unique(assignment, return_index=True)[1][assignment].tobytes()


def _plan(y: Array, groups: Array | None, folds: int, repeats: int, seed: int) -> list[Array] | None:
    if folds > smaller_class(y, groups):
        return None
    plans: list[Array] = []
    for repeat in range(repeats):
        seeds = np.random.SeedSequence([seed, repeat]).generate_state(ATTEMPTS).tolist()
        seen, chosen = {_partition(plan) for plan in plans}, None
        for attempt, own in enumerate(seeds if repeat else [seed, *seeds]):
            # When the evenest partitions are used up, settle for a less even one that is new.
            assignment = assign_folds(y, groups, folds, own, RESTARTS if attempt < ATTEMPTS // 3 else 1)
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
    works = (k for k in range(limit, 1, -1) if _plan(y, groups, k, settings.repeats, settings.seed))
    largest = next(works, None)
    raise InputError(
        f"Cannot make {settings.folds} folds: one class has only {limit} "
        f"{'samples' if groups is None else 'groups'}, and each fold must test both classes and train on two "
        "samples of each. " + (f"The largest that works is --folds {largest}." if largest else "Add samples.")
    )

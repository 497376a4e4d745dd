"""A request that has passed every check, and the tasks that it makes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from omicsgp.arrays import Array, derive_seed
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.network_files import read_network
from omicsgp.decisions import RULES
from omicsgp.errors import InputError
from omicsgp.evaluation.configurations import build_grid
from omicsgp.evaluation.covariates import read_covariates
from omicsgp.evaluation.tasks import Task
from omicsgp.gp.hybrid import check_exact_size
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline.models import checked, learners_of, uses_graph
from omicsgp.pipeline.training import groups_of
from omicsgp.settings import Settings
from omicsgp.splits import Split, cross_validation
from omicsgp.stats.significance import shuffle_labels

SHUFFLE_ATTEMPTS = 50


def checked_request(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """The views and network to use, and the checked settings, if they fit together."""
    settings = checked(settings)
    if settings.views:
        dataset = dataset.with_views(settings.views)
    network = None
    if settings.network is not None:
        network = read_network(settings.network, settings.network_column, dataset.views)
    dataset = replace(dataset, network=network)
    first = dataset.views[0]
    if any(map(uses_graph, settings.models)) and first.negatives:
        for name in settings.graphs:
            if name in GRAPHS and GRAPHS[name].needs_abundances:
                raise InputError(
                    f"The {name} graph needs abundances, but the view {first.name!r} "
                    "has negative values. Put a view of abundances first, or choose "
                    "other graphs, such as --graph vector,lioness."
                )
    for view in dataset.views:
        if not (np.fmax.reduce(view.values) > np.fmin.reduce(view.values)).any():
            raise InputError(
                f"No feature of the view {view.name!r} differs between samples. Leave "
                "it out."
            )
    return dataset, settings


def check_size(y: Array, settings: Settings) -> None:
    """Refuse too many rows for exact inference, counting those that samplers add."""
    rows = len(y) if settings.samplers == ("none",) else 2 * int(np.bincount(y).max())
    for model in settings.models:
        for learner in learners_of(model).values():
            if learner.cubic and not (settings.inducing and learner.takes_inducing):
                check_exact_size(rows)


def rule_for_shuffles(rule: str) -> str:
    """AUROC ignores the threshold, so a shuffle skips the inner fits that set one."""
    return rule if RULES[rule].reads_batch else "0.5"


class RunPlan:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        dataset, settings = checked_request(dataset, settings)
        self.dataset = dataset
        self.settings = settings
        self.grid = build_grid(settings)
        self.covariates = read_covariates(dataset, settings.covariates)
        self.groups = groups_of(dataset, settings)
        self.splits = cross_validation(dataset.y, self.groups, settings)
        largest = max((split.train for split in self.splits), key=len)
        check_size(dataset.y[largest], settings)
        self.task_count = (1 + settings.permutations) * len(self.splits)

    def shuffled(self, shuffle: int) -> tuple[Array, list[Split]]:
        """One shuffle's labels, with folds that are stratified anew.

        Labels respect the groups even under --no-groups, or the leak would pass for
        signal. Like the real labels, they must allow the folds.
        """
        for attempt in range(SHUFFLE_ATTEMPTS):
            seed = derive_seed(self.settings.seed, "shuffle", shuffle, attempt)
            y = shuffle_labels(self.dataset.y, self.dataset.shared_groups, seed)
            try:
                return y, cross_validation(
                    y, self.groups, replace(self.settings, seed=seed)
                )
            except InputError:
                continue
        raise InputError(
            f"Shuffled labels do not allow {self.settings.folds} folds on these few "
            "groups. Lower --folds."
        )

    def real_tasks(self) -> list[Task]:
        return [Task(split, self.dataset.y, self.grid) for split in self.splits]

    def shuffles(self) -> Iterator[list[Task]]:
        """Each shuffle's tasks, made afresh so that none is kept."""
        grid = {
            key: tuple(dict.fromkeys(map(rule_for_shuffles, rules)))
            for key, rules in self.grid.items()
        }
        for shuffle in range(1, self.settings.permutations + 1):
            y, splits = self.shuffled(shuffle)
            yield [Task(split, y, grid, shuffle) for split in splits]

    def tasks(self) -> Iterator[Task]:
        yield from self.real_tasks()
        for tasks in self.shuffles():
            yield from tasks

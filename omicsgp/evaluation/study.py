"""A dataset and settings that have passed every check, and the tasks that they make."""

from collections.abc import Iterator

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.checks import check_request, check_size
from omicsgp.evaluation.configurations import Grid, build_grid
from omicsgp.evaluation.covariates import read_covariates
from omicsgp.evaluation.permutations import shuffle_grid, shuffled_study
from omicsgp.evaluation.tasks import FoldId, Task, groups_of
from omicsgp.settings import Settings
from omicsgp.splits import plan_folds


def fold_tasks(
    y: Array, plans: list[Array], grid: Grid, shuffle: int = 0
) -> Iterator[Task]:
    for repeat, plan in enumerate(plans):
        for fold in range(plan.max() + 1):
            yield Task(FoldId(repeat, fold, shuffle), y, plan == fold, grid)


class RunPlan:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        check_request(dataset, settings)
        self.dataset, self.settings = dataset, settings
        self.grid = build_grid(settings)
        self.covariates = read_covariates(dataset, settings.covariates)
        self.plans = plan_folds(dataset.y, groups_of(dataset, settings), settings)
        check_size(
            max((task.y[~task.test] for task in self.real_tasks()), key=len), settings
        )
        self.task_count = (
            (1 + settings.permutations) * settings.repeats * settings.folds
        )

    def shuffles(self) -> Iterator[tuple[int, Array, list[Array]]]:
        """Each shuffle's number, labels and folds, made afresh so that none is kept.

        Labels respect the groups even under --no-groups, or the leak would pass for
        signal.
        """
        for shuffle in range(1, self.settings.permutations + 1):
            yield (
                shuffle,
                *shuffled_study(
                    self.dataset.y, self.dataset.shared_groups, self.settings, shuffle
                ),
            )

    def real_tasks(self) -> Iterator[Task]:
        return fold_tasks(self.dataset.y, self.plans, self.grid)

    def tasks(self) -> Iterator[Task]:
        yield from self.real_tasks()
        grid = shuffle_grid(self.grid)
        for shuffle, y, plans in self.shuffles():
            yield from fold_tasks(y, plans, grid, shuffle)

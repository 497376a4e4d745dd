"""One configuration, fitted again on other data or other splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from omicsgp.datasets.dataset import Dataset
from omicsgp.deployment.borrowing import with_borrowed
from omicsgp.deployment.model_file import load_model
from omicsgp.errors import Failure, InputError
from omicsgp.evaluation.plan import bootstrap_of, splits_of
from omicsgp.evaluation.tables import Finished, by_repeat
from omicsgp.evaluation.tasks import Task
from omicsgp.evaluation.work import Work
from omicsgp.graphs.embedding import NO_GRAPH
from omicsgp.helpers.arrays import Array
from omicsgp.pipeline.configurations import Configuration, FitKey
from omicsgp.settings import Settings
from omicsgp.stats.intervals import Estimate
from omicsgp.stats.splits import Split

MOST_FOR_STACK = 2000  # samples; beyond that, covariates alone get logistic regression


class Rescored(NamedTuple):
    estimate: Estimate
    gain: Estimate | None = None  # over the covariates alone, under --adjust


def splits_that_fit(dataset: Dataset, settings: Settings) -> list[Split]:
    """With as many of the settings' folds as the classes allow."""
    for folds in range(settings.folds, 2, -1):
        try:
            return splits_of(dataset, replace(settings, folds=folds))
        except InputError:
            continue
    return splits_of(dataset, replace(settings, folds=2))


@dataclass(frozen=True)
class Reruns:
    """A fit that the run has already made is not made again."""

    work: Work
    settings: Settings
    configuration: Configuration
    failures: list[str]  # the run's, which these add to

    def finished(self, dataset: Dataset, splits: Sequence[Split], why: str) -> Finished:
        """Each split's result; nothing if a fit failed."""
        key = FitKey(*self.configuration[:3])
        tasks = [
            Task(split, dataset.y, {key: (self.configuration.rule,)})
            for split in splits
        ]
        saved = self.work.do(dataset, self.settings, tasks, len(tasks))
        finished = [(task, {key: saved.load(task)[key]}) for task in tasks]
        failed = [
            failure for task, result in finished for failure in task.failures(result)
        ]
        self.failures.extend(f"{why}: {failure}" for failure in failed)
        return [] if failed else finished

    def by_repeat(self, finished: Finished) -> list[Array]:
        *key, rule = self.configuration
        return [p for p, _ in by_repeat(finished, FitKey(*key), rule)]

    def probabilities(
        self, dataset: Dataset, splits: Sequence[Split], why: str
    ) -> list[Array]:
        """Each repeat's held-out probabilities; nothing if a fit failed."""
        return self.by_repeat(self.finished(dataset, splits, why))

    def of_covariates(self, dataset: Dataset, splits: Sequence[Split]) -> list[Array]:
        """By a model that suits a few columns, whatever the run's own is."""
        is_large = self.settings.inducing or len(dataset.y) > MOST_FOR_STACK
        model = "logistic" if is_large else "gp-stack"
        alone = replace(
            self, configuration=Configuration(model, NO_GRAPH, "none", "0.5")
        )
        bare = replace(dataset, views=(), network=None, borrowed=None)
        return alone.probabilities(bare, splits, "covariates alone")

    def rescore(self, dataset: Dataset, regroups: bool) -> Rescored | None:
        """The evidence for signal in remedied data; None if too little is left."""
        settings = replace(
            self.settings, use_groups=self.settings.use_groups or regroups
        )
        reruns = replace(self, settings=settings)
        if settings.borrow:  # its log odds could carry the threat too
            dataset = with_borrowed(dataset, load_model(settings.borrow))
        bootstrap = bootstrap_of(dataset, settings)
        if not dataset.outcome.has_enough_subjects(bootstrap):
            return None
        try:
            splits = splits_that_fit(dataset, settings)
        except InputError:
            return None
        measure = dataset.outcome.measure
        scores = reruns.probabilities(dataset, splits, "a check")
        if scores and dataset.covariates is None:
            return Rescored(measure.estimate(bootstrap, scores))
        if scores and (alone := reruns.of_covariates(dataset, splits)):
            return Rescored(
                measure.estimate(bootstrap, scores),
                measure.gain(bootstrap, scores, alone),
            )
        raise Failure("a fit failed")

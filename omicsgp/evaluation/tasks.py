"""One fold's work: train every model on the training rows, then score the held-out
rows.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.decisions import RULES, Decision
from omicsgp.evaluation.configurations import REFERENCES, Grid
from omicsgp.pipeline.classifier import Batch
from omicsgp.pipeline.models import FitKey
from omicsgp.pipeline.training import Trainer
from omicsgp.pipeline.training_set import TrainingSet
from omicsgp.settings import Settings

_thread_pools = cache(ThreadpoolController)


class FoldId(NamedTuple):
    repeat: int
    fold: int
    shuffle: int = 0  # 0 for the real labels

    def failures(self, result: "FoldResult") -> list[str]:
        place = (
            f"shuffle {self.shuffle}, " * bool(self.shuffle)
            + f"repeat {self.repeat}, fold {self.fold}"
        )
        return [
            f"{' '.join(key)}, {place}: {fit.error}"
            for key, fit in result.items()
            if fit.error
        ]


@dataclass(frozen=True)
class Task:
    id: FoldId
    y: Array  # of all samples
    test: Array  # mask over all samples
    grid: Grid  # the fits that remain to be done


@dataclass(frozen=True)
class FitResult:
    """One fitted model's scores for the held-out rows, in the dataset's order."""

    decisions: dict[str, Decision] = field(default_factory=dict)
    # For predictions.csv, whatever the rule.
    columns: dict[str, Array] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    error: str | None = None


FoldResult = dict[FitKey, FitResult]


def single_threaded() -> Any:
    """Cap BLAS at one thread: small matrices gain nothing from more, and results then
    match across --jobs.
    """
    return _thread_pools().limit(limits=1)


def groups_of(dataset: Dataset, settings: Settings) -> Array | None:
    """The groups to keep whole."""
    return dataset.shared_groups if settings.use_groups else None


def training_set(
    dataset: Dataset, settings: Settings, y: Array, rows: Array, identity: tuple
) -> TrainingSet:
    groups = groups_of(dataset, settings)
    views = [replace(view, values=view.values[rows]) for view in dataset.views]
    return TrainingSet(
        views, y[rows], None if groups is None else groups[rows], settings, identity
    )


def _score(
    trainer: Trainer, held_out: Batch, key: FitKey, rules: tuple[str, ...]
) -> FitResult:
    started = time.perf_counter()
    trained = trainer.train(key, rules)
    raw = trained.classifier.uncalibrated(held_out)
    prediction = trained.classifier.calibrate(raw)
    columns = {"latent_mean": raw.latent_mean, "latent_sd": raw.latent_sd}
    if trained.classifier.calibrator is not None:
        columns["uncalibrated_probability"] = raw.probability
    if not np.isfinite(prediction.probability).all():
        raise FloatingPointError("the model gave a probability that is not a number")
    return FitResult(
        {
            rule: RULES[rule].decide(trained.basis, prediction.probability)
            for rule in rules
        },
        columns,
        trained.diagnostics | {"seconds": round(time.perf_counter() - started, 4)},
        trained.arrays
        | ({"columns": trainer.data.columns} if "inclusion" in trained.arrays else {}),
    )


def _reference(task: Task, model: str) -> FitResult:
    probability = np.full(task.test.sum(), task.y[~task.test].mean())
    return FitResult({"0.5": Decision(probability, REFERENCES[model])})


def _guarded(work: Callable[..., FitResult], *arguments: Any) -> FitResult:
    try:
        return work(*arguments)
    except Exception as error:  # one failed fit must not lose the others
        return FitResult(error=f"{type(error).__name__}: {error}")


def run_fold(dataset: Dataset, settings: Settings, task: Task) -> FoldResult:
    @cache
    def prepared() -> tuple[Trainer, Batch]:
        data = training_set(
            dataset,
            settings,
            task.y,
            ~task.test,
            task.id if task.id.shuffle else task.id[:2],
        )
        return Trainer(data), Batch.of(
            data.preprocessor, [view.values[task.test] for view in dataset.views]
        )

    def fit(key: FitKey) -> FitResult:
        result = (
            _reference(task, key.model)
            if key.model in REFERENCES
            else _score(*prepared(), key, task.grid[key])
        )
        return FitResult(result.decisions) if task.id.shuffle else result

    with single_threaded():
        return {
            key: _guarded(fit, key)
            for key in sorted(task.grid, key=lambda key: key.sampler)
        }

"""Cross-validate a grid: plan the folds, do the work that is missing, and gather the tables."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.checks import check_request, check_size
from omicsgp.evaluation.executors import Executor, in_process
from omicsgp.evaluation.features import features_table
from omicsgp.evaluation.fold import FoldId, Task, single_threaded
from omicsgp.evaluation.folds import groups_of, plan_folds
from omicsgp.evaluation.grid import build_grid
from omicsgp.evaluation.manifest import build_manifest
from omicsgp.evaluation.results import fits_table, scored_tables, traces_table
from omicsgp.evaluation.run_folder import Run, claim, open_run
from omicsgp.evaluation.saved_work import Work, WorkInMemory
from omicsgp.evaluation.summary import summarize
from omicsgp.settings import Settings

Progress = Callable[[int, int], None]  # (folds done, folds in all)


class _Study:
    """A dataset and settings that have passed every check."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        check_request(dataset, settings)
        self.dataset, self.settings = dataset, settings
        self.grid = build_grid(settings)
        self.groups = groups_of(dataset, settings)
        self.plans = plan_folds(dataset.y, self.groups, settings)
        smallest = min(self.plans, key=lambda plan: np.bincount(plan).min())
        check_size(dataset.y[smallest != np.bincount(smallest).argmin()], settings)
        self.folds = [FoldId(*place) for place in product(range(settings.repeats), range(settings.folds))]

    def _tasks(self) -> Iterator[Task]:
        for fold in self.folds:
            yield Task(fold, self.dataset.y, self.plans[fold.repeat] == fold.fold, self.grid)

    def complete(self, work: Work, executor: Executor, progress: Progress) -> None:
        """Do every fit that has no saved result or that failed before."""
        done, total = 0, len(self.folds)

        def missing() -> Iterator[Task]:
            nonlocal done
            for task in self._tasks():
                saved = work.load(task.id)
                if grid := {key: rules for key, rules in task.grid.items() if key not in saved or saved[key].error}:
                    progress(done, total)
                    yield replace(task, grid=grid)
                else:
                    done += 1

        with closing(executor(self.dataset, self.settings, missing())) as finished:
            for task, result in finished:
                work.save(task.id, work.load(task.id) | result)
                done += 1
                progress(done, total)

    def gather(self, name: str, manifest: dict[str, Any], work: Work) -> Run:
        dataset, folds = self.dataset, {fold: work.load(fold) for fold in self.folds}
        failures = [
            f"{' '.join(key)}, repeat {fold.repeat}, fold {fold.fold}: {fit.error}"
            for fold, result in folds.items()
            for key, fit in result.items()
            if fit.error
        ]
        groups = dataset.samples if self.groups is None else self.groups
        with single_threaded():
            predictions, metrics = scored_tables(dataset, self.grid, self.plans, folds)
            tables = {
                "predictions": predictions,
                "metrics": metrics,
                "summary": summarize(predictions, metrics),
                "fits": fits_table(self.grid, folds),
                "samples": pd.DataFrame({"sample": dataset.samples, "y": dataset.y, "group": groups}),
            }
            optional = {"traces": traces_table(self.grid, folds), "features": features_table(dataset, self.grid, folds)}
        tables |= {name: table for name, table in optional.items() if len(table)}
        outcome = {
            "status": "failed" if failures else "complete",
            "failures": failures,
            "tables": {name: len(table) for name, table in tables.items()},
        }
        return Run(name, manifest | outcome, tables)


def cross_validate(
    dataset: Dataset,
    settings: Settings | None = None,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    executor: Executor = in_process,
    progress: Progress = lambda done, total: None,
) -> Run:
    """Run the grid. With `out`, the run is saved there as it goes, and resumed if it was begun before."""
    study = _Study(dataset, settings or Settings())
    manifest = build_manifest(dataset, study.settings)
    if out is None:
        work = WorkInMemory()
        study.complete(work, executor, progress)
        return study.gather(dataset.name, manifest, work)
    with claim(Path(out), manifest) as folder:
        if folder.prepare(overwrite):
            return open_run(out)
        study.complete(folder.work, executor, progress)
        run = study.gather(folder.path.resolve().name, manifest, folder.work)
        folder.write(run)
        return run

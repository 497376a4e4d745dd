"""Cross-validate a grid: do the work that is missing, and gather the tables."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.covariates import covariates_table
from omicsgp.evaluation.executors import Executor, in_process
from omicsgp.evaluation.manifest import build_manifest
from omicsgp.evaluation.permutations import with_p_values
from omicsgp.evaluation.run_folder import Run, claim, open_run
from omicsgp.evaluation.saved_work import SavedTasks
from omicsgp.evaluation.study import RunPlan
from omicsgp.evaluation.tables import (
    features_table,
    fits_table,
    scored_tables,
    summarize,
    traces_table,
)
from omicsgp.evaluation.tasks import Task, single_threaded
from omicsgp.settings import Settings

Progress = Callable[[int, int], None]  # (folds done, folds in all)


def _complete(
    study: RunPlan, work: SavedTasks, executor: Executor, progress: Progress
) -> None:
    """Do every fit that has no saved result or that failed before."""
    done = 0

    def missing() -> Iterator[Task]:
        nonlocal done
        for task in study.tasks():
            saved = work.load(task.id)
            if grid := {
                key: rules
                for key, rules in task.grid.items()
                if key not in saved or saved[key].error
            }:
                progress(done, study.task_count)
                yield replace(task, grid=grid)
            else:
                done += 1

    with closing(executor(study.dataset, study.settings, missing())) as finished:
        for task, result in finished:
            work.save(task.id, work.load(task.id) | result)
            done += 1
            progress(done, study.task_count)


def _tables(
    study: RunPlan, work: SavedTasks
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    dataset, grid, seed = study.dataset, study.grid, study.settings.seed
    folds = {task.id: work.load(task.id) for task in study.real_tasks()}
    failures = [
        failure for fold, result in folds.items() for failure in fold.failures(result)
    ]
    groups = np.array(dataset.samples) if dataset.groups is None else dataset.groups
    samples = pd.DataFrame({"sample": dataset.samples, "y": dataset.y, "group": groups})
    predictions, metrics = scored_tables(dataset, grid, study.plans, folds)
    summary = summarize(predictions, metrics, samples, seed)
    if study.settings.permutations:
        summary, among_shuffles = with_p_values(summary, grid, study.shuffles(), work)
        failures += among_shuffles
    tables = {
        "predictions": predictions,
        "metrics": metrics,
        "summary": summary,
        "fits": fits_table(grid, folds),
        "samples": samples,
    }
    optional = {
        "traces": traces_table(grid, folds),
        "features": features_table(dataset, grid, folds),
        "covariates": covariates_table(
            study.covariates, dataset.y, groups, study.plans, seed
        ),
    }
    return tables | {
        name: table for name, table in optional.items() if len(table)
    }, failures


def _gather(
    study: RunPlan, name: str, manifest: dict[str, Any], work: SavedTasks
) -> Run:
    with single_threaded():
        tables, failures = _tables(study, work)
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
    """Run the grid. With `out`, the run is saved there as it goes, and resumed if it
    was begun before.
    """
    study = RunPlan(dataset, settings or Settings())
    manifest = build_manifest(dataset, study.settings)
    if out is None:
        with TemporaryDirectory() as scratch:
            work = SavedTasks(Path(scratch))
            _complete(study, work, executor, progress)
            return _gather(study, dataset.name, manifest, work)
    with claim(Path(out), manifest) as folder:
        if folder.prepare(overwrite):
            return open_run(out)
        _complete(study, folder.work, executor, progress)
        run = _gather(study, folder.path.resolve().name, manifest, folder.work)
        folder.write(run)
        return run

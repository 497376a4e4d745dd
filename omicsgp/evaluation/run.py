"""Cross-validate a grid: do the work that is missing, and gather the tables."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np

from omicsgp.arrays import Array, single_threaded
from omicsgp.datasets.dataset import Dataset
from omicsgp.decisions import Decision
from omicsgp.evaluation.executors import Executor, in_process
from omicsgp.evaluation.manifest import build_manifest
from omicsgp.evaluation.plan import RunPlan
from omicsgp.evaluation.run_folder import Run, claim, open_run
from omicsgp.evaluation.tables import run_tables
from omicsgp.evaluation.tasks import Scores, Task, TaskResult
from omicsgp.files import write_text
from omicsgp.pipeline.configurations import FitKey
from omicsgp.pipeline.provenance import checksum
from omicsgp.settings import Settings

Progress: TypeAlias = Callable[[int, int], None]


def _arrays(lists: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(values) for name, values in lists.items()}


def _scores(saved: dict[str, Any]) -> Scores:
    decisions = {
        rule: Decision(np.array(own["probability"]), own["threshold"], own["note"])
        for rule, own in saved["decisions"].items()
    }
    return Scores(
        decisions,
        _arrays(saved["columns"]),
        saved["diagnostics"],
        _arrays(saved["arrays"]),
        saved["error"],
    )


class SavedTasks:
    """One JSON file for each finished task, so that an interrupted run can resume.

    Floats survive JSON exactly, so a resumed run writes the same bytes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, task: Task) -> Path:
        return self.folder / f"{checksum(task.identity)[:16]}.json"

    def load(self, task: Task) -> TaskResult:
        try:
            content = json.loads(self._path(task).read_bytes())
            return {FitKey(*key): _scores(saved) for key, saved in content}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}  # a damaged file is work still to do

    def add(self, task: Task, result: TaskResult) -> None:
        whole = self.load(task) | result
        content = [(key, asdict(scores)) for key, scores in whole.items()]
        text = json.dumps(content, default=lambda array: array.tolist())
        write_text(self._path(task), text)


def _do_missing(
    plan: RunPlan, saved: SavedTasks, executor: Executor, progress: Progress
) -> None:
    """Do every fit that has no saved result or that failed before."""
    done = 0

    def missing() -> Iterator[Task]:
        nonlocal done
        for task in plan.tasks():
            good = [key for key, scores in saved.load(task).items() if not scores.error]
            grid = {key: rules for key, rules in task.grid.items() if key not in good}
            if grid:
                progress(done, plan.task_count)
                yield replace(task, grid=grid)
            else:
                done += 1

    with closing(executor(plan.dataset, plan.settings, missing())) as finished:
        for task, result in finished:
            saved.add(task, result)
            done += 1
            progress(done, plan.task_count)


def cross_validate(
    dataset: Dataset,
    settings: Settings | None = None,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    executor: Executor = in_process,
    progress: Progress = lambda done, total: None,
) -> Run:
    """Fit and score every configuration of a grid on the same folds.

    Parameters
    ----------
    dataset : Dataset
    settings : Settings, optional
        By default the `paper` preset.
    out : path, optional
        The run folder. The run is saved there as it goes, resumed if it was begun, and
        only opened if it is finished.
    overwrite : bool
        Whether to replace a run that `out` already holds.
    executor : Executor
        Where folds run: by default in this process. See `Processes` and `Cluster`.
    progress : callable
        Called with the number of folds done, and of folds in all.

    Returns
    -------
    Run
        A fit that failed raises nothing here; it is listed in `failures`.
    """
    plan = RunPlan(dataset, settings or Settings())
    manifest = build_manifest(plan.dataset, plan.settings)

    def complete(name: str, work: Path) -> Run:
        saved = SavedTasks(work)
        _do_missing(plan, saved, executor, progress)
        with single_threaded():
            tables, failures = run_tables(plan, saved.load)
        outcome = {
            "status": "failed" if failures else "complete",
            "failures": failures,
            "tables": {name: len(table) for name, table in tables.items()},
        }
        return Run(name, manifest | outcome, tables)

    if out is None:
        with TemporaryDirectory() as scratch:
            return complete(dataset.name, Path(scratch))
    with claim(Path(out), manifest) as folder:
        if folder.prepare(overwrite):
            return open_run(out)
        run = complete(folder.path.resolve().name, folder.work)
        folder.write(run)
        return run

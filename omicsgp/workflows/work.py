"""Do tasks through an executor, and keep each result so that a run can resume."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from omicsgp.data.dataset import Dataset
from omicsgp.gp.cox import Risks
from omicsgp.gp.prediction import Forecast
from omicsgp.learners.configurations import FitKey
from omicsgp.learners.decisions import Decision
from omicsgp.learners.own_models import fit_identities
from omicsgp.learners.provenance import checksum
from omicsgp.learners.tasks import Scores, Task, TaskResult
from omicsgp.options.settings import Settings
from omicsgp.utils.arrays import Array
from omicsgp.utils.files import write_text
from omicsgp.workflows.executors import Executor


def _arrays(lists: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(values) for name, values in lists.items()}


def _decision(saved: dict[str, Any]) -> Decision | Forecast | Risks:
    fields: dict[str, Any] = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in saved.items()
    }
    if "risks" in fields:
        return Risks(**fields)
    return Decision(**fields) if "threshold" in fields else Forecast(**fields)


def _scores(saved: dict[str, Any]) -> Scores:
    return Scores(
        {rule: _decision(decision) for rule, decision in saved["decisions"].items()},
        _arrays(saved["columns"]),
        saved["diagnostics"],
        _arrays(saved["arrays"]),
        saved["error"],
    )


class SavedTasks:
    """One JSON file for each finished task on one dataset.

    Floats survive JSON exactly, so a resumed run writes the same bytes.
    """

    def __init__(
        self, folder: Path, dataset: Dataset, settings: Settings, attempt: str
    ) -> None:
        self.folder = folder
        self.stamp = dataset.digest(), settings.use_groups, settings.normalise
        # A fit of the user's own model is void once its code or parameters change.
        self.code = {
            name: checksum(identity)
            for name, identity in fit_identities(settings, attempt).items()
        }

    def path(self, task: Task) -> Path:
        rows = task.split.train.tolist(), task.split.test.tolist()
        return self.folder / f"{checksum([self.stamp, task.identity, rows])[:16]}.json"

    def load(self, task: Task) -> TaskResult:
        try:
            content = json.loads(self.path(task).read_bytes())
            return {
                FitKey(*key): _scores(saved)
                for key, saved, code in content
                if code == self.code.get(key[0])
            }
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}  # a damaged file is work still to do

    def add(self, task: Task, result: TaskResult) -> None:
        """Save these fits, and keep the others, even of models that are not named."""
        try:
            saved = json.loads(self.path(task).read_bytes())
            whole = {FitKey(*key): (scores, code) for key, scores, code in saved}
            for scores, _ in whole.values():
                _scores(scores)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            whole = {}
        for key, scores in result.items():
            whole[key] = asdict(scores), self.code.get(key.model)
        content = [(key, *entry) for key, entry in whole.items()]
        text = json.dumps(content, default=lambda array: array.tolist())
        write_text(self.path(task), text)


class Work:
    """All of one run's tasks: its own folds, and then those of its follow-ups.

    A saved fit of the user's own code is reused only within the same `attempt`.
    """

    def __init__(
        self,
        folder: Path,
        executor: Executor,
        progress: Callable[[int, int], None],
        attempt: str = "",
    ) -> None:
        self.folder = folder
        self.executor = executor
        self.progress = progress
        self.done = 0
        self.total = 0
        self.failed: set[tuple[Path, FitKey]] = set()  # by this command
        self.attempt = attempt or uuid4().hex

    def quietly(self) -> "Work":
        """Return a copy that shares the saved fits, and reports no progress."""
        quiet = copy(self)
        quiet.progress = lambda done, total: None
        return quiet

    def do(
        self, dataset: Dataset, settings: Settings, tasks: Iterable[Task], count: int
    ) -> SavedTasks:
        """Do every fit that has no saved result or that an earlier command failed."""
        saved = SavedTasks(self.folder, dataset, settings, self.attempt)
        self.total += count

        def missing() -> Iterator[Task]:
            for task in tasks:
                settled = [
                    key
                    for key, scores in saved.load(task).items()
                    if (saved.path(task), key) in self.failed
                    or (
                        not scores.error
                        and scores.decisions.keys() >= {*task.grid.get(key, ())}
                    )
                ]
                grid = {
                    key: rules for key, rules in task.grid.items() if key not in settled
                }
                if grid:
                    self.progress(self.done, self.total)
                    yield replace(task, grid=grid)
                else:
                    self.done += 1

        with closing(self.executor(dataset, settings, missing())) as finished:
            for task, result in finished:
                saved.add(task, result)
                self.failed |= {
                    (saved.path(task), key) for key in result if result[key].error
                }
                self.done += 1
                self.progress(self.done, self.total)
        return saved

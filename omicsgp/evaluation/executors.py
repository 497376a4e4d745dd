"""Where folds run.

Every executor yields each task with its result, in the order they finish.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.tasks import FitResult, FoldResult, Task, run_fold
from omicsgp.settings import Settings

Finished = Generator[tuple[Task, FoldResult], None, None]
Executor = Callable[[Dataset, Settings, Iterable[Task]], Finished]

ATTEMPTS = 2  # for a task whose worker dies
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_held: list[Any] = []  # in a worker: the dataset and the settings, sent once


def lost(task: Task, cause: str) -> FoldResult:
    return dict.fromkeys(task.grid, FitResult(error=cause))


def in_process(dataset: Dataset, settings: Settings, tasks: Iterable[Task]) -> Finished:
    for task in tasks:
        yield task, run_fold(dataset, settings, task)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _work(task: Task, *first_time: Any) -> FoldResult | None:
    """None from a process without the data: loky replaces one whose memory has
    grown.
    """
    _held.extend(first_time)
    return run_fold(_held[0], _held[1], task) if _held else None


class _Worker:
    """A pool of one process, so that its death is charged to its own task and to no
    other.
    """

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.data = dataset, settings
        self.pool: ProcessPoolExecutor | None = None

    def submit(self, task: Task) -> Future[FoldResult | None]:
        if self.pool is not None:
            try:
                return self.pool.submit(_work, task)
            except BrokenProcessPool:
                self.stop()
        self.pool = ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        return self.pool.submit(_work, task, *self.data)

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
            self.pool = None


@dataclass(frozen=True)
class Processes:
    """Folds on local worker processes.

    Tasks are drawn as workers fall idle, so they may be many.
    """

    jobs: int

    def __call__(
        self, dataset: Dataset, settings: Settings, tasks: Iterable[Task]
    ) -> Finished:
        waiting = iter(tasks)
        first = list(islice(waiting, self.jobs))
        if self.jobs == 1:
            yield from in_process(dataset, settings, chain(first, waiting))
            return
        workers = [_Worker(dataset, settings) for _ in first]
        try:
            running = {
                worker.submit(task): (worker, task, 1)
                for worker, task in zip(workers, first, strict=True)
            }
            while running:
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                worker, task, attempt = running.pop(future)
                try:
                    result = future.result()
                    if result is None:
                        worker.stop()
                        running[worker.submit(task)] = worker, task, attempt
                        continue
                except BrokenProcessPool:
                    worker.stop()
                    if attempt < ATTEMPTS:
                        running[worker.submit(task)] = worker, task, attempt + 1
                        continue
                    result = lost(
                        task, "its worker process died, perhaps for lack of memory"
                    )
                if following := next(waiting, None):
                    running[worker.submit(following)] = worker, following, 1
                yield task, result
        finally:
            for worker in workers:
                worker.stop()

"""Where folds run.

Every executor yields each task with its result, in the order they finish.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeAlias

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.tasks import Task, TaskResult, run_task
from omicsgp.settings import Settings

Finished = Generator[tuple[Task, TaskResult], None, None]
Executor: TypeAlias = Callable[[Dataset, Settings, Iterable[Task]], Finished]

ATTEMPTS = 2  # for a task whose worker dies
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_held: list[Any] = []  # in a worker: the dataset and the settings, sent once


def in_process(dataset: Dataset, settings: Settings, tasks: Iterable[Task]) -> Finished:
    for task in tasks:
        yield task, run_task(dataset, settings, task)


def wait_for_exit(pid: int) -> None:
    """Return once it has ended. On Windows a child's parent ID never shows that."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        wait_for_exit(parent)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _work(task: Task, *first_time: Any) -> TaskResult | None:
    """None from a process without the data: loky replaces one whose memory has
    grown.
    """
    _held.extend(first_time)
    return run_task(_held[0], _held[1], task) if _held else None


class _Worker:
    """A pool of one process, so that its death is charged to its own task and to no
    other.
    """

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.data = dataset, settings
        self.pool: ProcessPoolExecutor | None = None

    def submit(self, task: Task) -> Future[TaskResult | None]:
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
    """An executor that runs folds on local worker processes.

    Parameters
    ----------
    jobs : int
        The number of processes. With 1, folds run in this process.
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
                    result = task.lost(
                        "its worker process died, perhaps for lack of memory"
                    )
                if following := next(waiting, None):
                    running[worker.submit(following)] = worker, following, 1
                yield task, result
        finally:
            for worker in workers:
                worker.stop()

"""Cross-validate a grid: do the work that is missing, and gather the tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from omicsgp.arrays import single_threaded
from omicsgp.datasets.dataset import Dataset
from omicsgp.deployment.borrowing import prepared
from omicsgp.evaluation.classes import check_classes, run_each_class, with_class_folders
from omicsgp.evaluation.executors import Executor, in_process
from omicsgp.evaluation.followups.checks import checks_table
from omicsgp.evaluation.followups.inputs import added_value, borrowing
from omicsgp.evaluation.followups.learning_curve import learning_curve
from omicsgp.evaluation.followups.reruns import Reruns
from omicsgp.evaluation.followups.transfer import transfer
from omicsgp.evaluation.manifest import build_manifest
from omicsgp.evaluation.plan import RunPlan
from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.run_writing import in_folder
from omicsgp.evaluation.tables import run_tables
from omicsgp.evaluation.verdict.claim import unchecked_claim
from omicsgp.evaluation.verdict.selection import primary
from omicsgp.evaluation.work import Work
from omicsgp.settings import Settings

Progress: TypeAlias = Callable[[int, int], None]


def _follow_ups(plan: RunPlan, reruns: Reruns) -> dict[str, pd.DataFrame]:
    tables = {}
    if plan.settings.adjust:
        tables["added_value"] = added_value(plan, reruns)
    if plan.settings.borrow:
        tables["borrowing"] = borrowing(plan, reruns)
    if plan.dataset.studies is not None:
        tables["transfer"] = transfer(plan, reruns)
    if plan.settings.learning_curve:
        tables["learning_curve"] = learning_curve(plan, reruns)
    return {name: table for name, table in tables.items() if len(table)}


def _complete(run: Run, plan: RunPlan, work: Work) -> Run:
    dataset, settings = plan.dataset, plan.settings
    saved = work.do(dataset, settings, plan.tasks(), plan.task_count)
    with single_threaded():
        tables, failures = run_tables(plan, saved.load)
        run = replace(run, tables=tables)
        if fixed := primary(run):
            tables |= _follow_ups(plan, Reruns(work, settings, fixed, failures))
        rescore = None
        claim = unchecked_claim(run)
        if claim.has_signal and claim.configuration:
            rescore = Reruns(work, settings, claim.configuration, failures).rescore
        tables["checks"] = checks_table(dataset, settings, rescore)
    return run.finished(failures)


def _several(
    dataset: Dataset,
    settings: Settings,
    out: str | Path | None,
    overwrite: bool,
    executor: Executor,
    progress: Progress,
) -> Run:
    dataset, settings = prepared(dataset, settings)
    check_classes(dataset, settings)

    def run_one(k: int, own: Dataset, folder: Path | None) -> Run:
        def advance(done: int, total: int) -> None:
            progress(k * total + done, len(dataset.classes) * total)

        return cross_validate(
            own, settings, folder, executor=executor, progress=advance
        )

    manifest = with_class_folders(build_manifest(dataset, settings))
    each = partial(run_each_class, dataset, out, run_one)
    return in_folder(out, manifest, overwrite, each)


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
        With three or more classes, each is run against the rest.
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
        Called with the number of folds done, and of those known so far.

    Returns
    -------
    Run
        A fit that failed raises nothing here; it is listed in `failures`.
    """
    if dataset.classes:
        return _several(
            dataset, settings or Settings(), out, overwrite, executor, progress
        )
    plan = RunPlan(dataset, settings or Settings())
    manifest = build_manifest(plan.dataset, plan.settings)

    def complete(run: Run, folder: Path) -> Run:
        return _complete(run, plan, Work(folder, executor, progress))

    return in_folder(out, manifest, overwrite, complete)

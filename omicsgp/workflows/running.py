"""Cross-validate a grid: do the work that is missing, and gather the tables."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from omicsgp.checks.properties import normalised
from omicsgp.checks.remedies import Remedied, as_it_is, remedied
from omicsgp.checks.trials import Rescore
from omicsgp.data.dataset import Dataset, expect_dataset
from omicsgp.learners.configurations import (
    Configuration,
    primary_configuration,
    warn_of_reach,
)
from omicsgp.learners.provenance import checksum
from omicsgp.learners.registry import samplers_of
from omicsgp.models.alignment import matching_table
from omicsgp.models.borrowing import matched_for
from omicsgp.models.model_file import load_model
from omicsgp.options.settings import Settings
from omicsgp.results.claim import claim_of, fewest_shuffles
from omicsgp.results.record import Record
from omicsgp.results.run import Run
from omicsgp.utils.arrays import single_threaded
from omicsgp.utils.output import OutputFolder
from omicsgp.wording.answer import answer
from omicsgp.workflows.assessing import Frames, assess, with_all_models
from omicsgp.workflows.executors import Executor, in_process, kept_running
from omicsgp.workflows.given_splits import splits_table
from omicsgp.workflows.plan import RunPlan
from omicsgp.workflows.reruns import Reruns, can_be_scored, lent_anew
from omicsgp.workflows.run_folder import (
    in_folder,
    run_output,
    run_parts,
    with_class_folders,
)
from omicsgp.workflows.tables.followups import (
    added_value,
    beside_existing_tests,
    borrowing,
    by_view,
    learning_curve,
    panel_tables,
    transfer,
)
from omicsgp.workflows.tables.scores import run_tables
from omicsgp.workflows.work import Work

# Called with the number of folds done, and of those known so far.
Progress: TypeAlias = Callable[[int, int], None]

log = logging.getLogger(__name__)


def _warn_of_few_shuffles(settings: Settings, tests: int) -> None:
    fewest = fewest_shuffles(tests)
    if 0 < settings.permutations < fewest and not settings.adjust:
        log.warning(
            "with %d permutations the verdict will be undecided. This outcome needs "
            "--permutations %d or more.",
            settings.permutations,
            fewest,
        )


def _warn_of_another_model(settings: Settings) -> None:
    preferred, model = settings.default_models[0], primary_configuration(settings).model
    if preferred in settings.models and not samplers_of(preferred, settings):
        log.warning(
            "%s has no row under this --sampler, so the verdict rests on %s.",
            preferred,
            model,
        )


class CrossValidation:
    """The `Scoring` of a run: by folds, or by leaving each study out."""

    def __init__(self, plan: RunPlan, work: Work) -> None:
        self.plan, self.work = plan, work
        self.dataset, self.settings = plan.dataset, plan.settings
        self.bootstrap = plan.bootstrap
        self.failures: list[str] = []
        self.saved = work.do(self.dataset, self.settings, plan.tasks(), plan.task_count)

    def _reruns(self, configuration: Configuration) -> Reruns:
        return Reruns(self.work, self.settings, configuration, self.failures)

    def score_tables(self) -> Frames:
        tables, failures = run_tables(self.plan, self.saved.load)
        self.failures += failures
        return tables | self.dataset.quality

    def follow_ups(self, configuration: Configuration, describes: bool) -> Frames:
        plan, reruns = self.plan, self._reruns(configuration)
        tables = (
            {"added_value": added_value(plan, reruns)} if plan.settings.adjust else {}
        )
        if describes:
            tables |= self._further(reruns)
        return {name: table for name, table in tables.items() if len(table)}

    def _further(self, reruns: Reruns) -> Frames:
        plan, configuration = self.plan, reruns.configuration
        tables = panel_tables(plan, self.saved.load, configuration)
        if plan.settings.compare:
            tables |= beside_existing_tests(plan, reruns)
        if len(plan.dataset.views) > 1:
            tables["views"] = by_view(plan, reruns)
        if plan.settings.borrow:
            tables["borrowing"] = borrowing(plan, reruns)
            lender = load_model(plan.settings.borrow)
            tables["matching"] = matching_table(matched_for(lender, plan.dataset))
        if plan.dataset.studies is not None:
            tables["transfer"] = transfer(plan, reruns)
        if plan.settings.learning_curve:
            tables["learning_curve"] = learning_curve(plan, reruns)
        return tables

    def marker_evidence(self, run: Run) -> tuple[Dataset, pd.DataFrame]:
        return normalised(self.dataset, self.settings.normalise), run.tables.features

    def rescorer(self, configuration: Configuration) -> Rescore:
        return self._reruns(configuration).rescore


def _remedied(plan: RunPlan, work: Work) -> tuple[RunPlan, Remedied]:
    """Apply the safe remedies, and return the plan for the data that they leave."""
    dataset, settings = plan.dataset, plan.settings
    if settings.preset == "paper" and dataset.doi:  # as the paper's tables were made
        return plan, as_it_is(dataset, settings)
    reruns = Reruns(work, settings, primary_configuration(settings), [])
    is_enough = partial(can_be_scored, settings=settings)
    found = remedied(dataset, settings, lambda part: reruns.rescore, is_enough)
    if not found.applied:
        return plan, found
    settings = replace(settings, **found.changes)
    dataset = lent_anew(found.dataset, settings, found.changes)
    return RunPlan.with_fewer_folds(dataset, settings), found


def _assess_primary(run: Run, plan: RunPlan, work: Work, found: Remedied) -> Run | None:
    """Assess the primary model before the others are fitted, for an early answer.

    Return None if there are no others, if the answer needs them, or if a fit failed.
    """
    alone = plan.of_primary()
    if len(alone.grid) == len(plan.grid) or plan.settings.permutations:
        return None
    early = assess(run, CrossValidation(alone, work), found, "")
    return None if early.failures else early


def carry_out(
    run: Run,
    given: RunPlan,
    work_on: Callable[[Progress], Work],
    progress: Progress = lambda done, total: None,
    answered: Callable[[list[str]], None] | None = None,
    describes: bool = True,
) -> tuple[Run, RunPlan]:
    """Remedy the `given` plan, and complete its run, which has only its record.

    Return the run, and the plan that it followed. `describes` is that of `assess`.
    """
    first = work_on(progress)
    with single_threaded():
        plan, found = _remedied(given, first)
    if given.given is not None:
        plan = plan.on_folds(given.given)
    names = list(plan.dataset.outcome.parts)

    def describe(name: str, part: Dataset) -> Record:
        return Record.for_run(part, plan.settings, run.record.command)

    def complete(name: str, part: Dataset, begun: Run) -> Run:
        def advance(done: int, total: int) -> None:
            done += first.done + names.index(name) * total
            progress(done, first.total + len(names) * total)

        work = work_on(advance)
        if answered and len(names) == 1:
            early = _assess_primary(begun, plan, work.quietly(), found)
            if early is not None:
                answered(answer(early, claim_of(early)))
                return with_all_models(early, CrossValidation(plan, work))
        scoring = CrossValidation(plan.of_part(part), work)
        return assess(begun, scoring, found, name, describes)

    return run_parts(run, plan.dataset, describe, complete), plan


def run_plan(
    plan: RunPlan,
    out: OutputFolder | None,
    executor: Executor,
    progress: Progress = lambda done, total: None,
    answered: Callable[[list[str]], None] | None = None,
    saved_in: Path | None = None,
    command: str = "",
    attempt: str = "",
) -> Run:
    """Carry out a plan, and return its run. The arguments are `cross_validate`'s.

    Fits that are `saved_in` a folder of the caller's outlast the run. `attempt` is
    that of `Work`.
    """

    def complete(run: Run, folder: Path) -> Run:
        work_on = partial(Work, saved_in or folder, executor, attempt=attempt)
        run, followed = carry_out(run, plan, work_on, progress, answered)
        splits = splits_table(followed.dataset, followed.splits)
        return run.with_tables({"splits": splits}).finished(run.failures)

    record = Record.for_run(plan.dataset, plan.settings, command)
    if plan.given is not None:
        made_from = [record.fingerprint, plan.given.to_csv(index=False)]
        record = replace(record, fingerprint=checksum(made_from))
    return in_folder(out, with_class_folders(record, plan.dataset), complete)


def cross_validate(
    dataset: Dataset,
    settings: Settings | None = None,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    executor: Executor = in_process,
    progress: Progress = lambda done, total: None,
    answered: Callable[[list[str]], None] | None = None,
    command: str = "",
) -> Run:
    """Fit and score every configuration of a grid on the same folds.

    Repeated subjects and copies become groups first, and read depth, dilution or a
    bookkeeping feature is remedied if the score depends on it. The run's `verdict` has
    the checked score, and says what was done.

    Parameters
    ----------
    dataset : Dataset
        With three or more classes, each is run against the rest.
    settings : Settings, optional
        By default the `paper` preset, or for a number `recommended`.
    out : path, optional
        The run folder. The run is saved there as it goes, resumed if it was begun, and
        only opened if it is finished.
    overwrite : bool
        Whether to replace a run that `out` already holds, once this one is complete.
    executor : Executor
        Where folds run: by default in this process. See `Processes` and `Cluster`.
    progress : callable
        Called with the number of folds done, and of those known so far.
    answered : callable, optional
        Called with the paragraphs of the answer, if the primary model and its checks
        are done before the other models are.
    command : str
        The command line that asked for this, for the report to quote.

    Returns
    -------
    Run
        A fit that failed raises nothing here; it is listed in `failures`.
    """
    expect_dataset(dataset, settings)
    plan = RunPlan(dataset, settings or Settings.of(dataset.outcome.default_preset))
    warn_of_reach(plan.settings, plan.settings.changes())
    _warn_of_another_model(plan.settings)
    _warn_of_few_shuffles(plan.settings, len(plan.dataset.outcome.parts))
    folder = run_output(out, overwrite)
    with kept_running(executor) as running:
        return run_plan(plan, folder, running, progress, answered, command=command)

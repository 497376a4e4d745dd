"""Run every model on every task of a benchmark, and write the ranking."""

import json
import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import pandas as pd

from omicsgp.catalog.cohorts import COHORTS
from omicsgp.catalog.fetching import Store, Unreachable
from omicsgp.catalog.named import load_entry
from omicsgp.catalog.suites import SUITES, pinned_files, public_tasks, tasks_of
from omicsgp.errors import Failure, InputError, choose, in_words, listing
from omicsgp.learners.configurations import CONFIGURATION, FitKey
from omicsgp.learners.imported import imports_of
from omicsgp.learners.own_models import identity, unverifiable_models
from omicsgp.learners.provenance import checksum, versions
from omicsgp.learners.registry import checked
from omicsgp.options.settings import Settings, flag
from omicsgp.outcomes.kinds import outcome_asked
from omicsgp.readers.lists import Entry, read_list
from omicsgp.results.benchmarks import (
    ABOUT,
    COLUMNS,
    Benchmark,
    open_benchmark,
    read_about,
)
from omicsgp.results.folder import MANIFEST, open_run
from omicsgp.results.ranking import POOLED, comparisons
from omicsgp.results.record import FORMAT_VERSION
from omicsgp.results.run import Run
from omicsgp.results.tables import with_columns
from omicsgp.utils.cells import parse_number
from omicsgp.utils.files import file_name, write_csv, write_json
from omicsgp.utils.output import OutputFolder, locked
from omicsgp.wording.answer import verdict
from omicsgp.workflows import given_splits
from omicsgp.workflows.cluster import Cluster
from omicsgp.workflows.executors import (
    Executor,
    Processes,
    Workers,
    in_process,
    kept_running,
)
from omicsgp.workflows.plan import RunPlan
from omicsgp.workflows.run_folder import WORK
from omicsgp.workflows.running import Progress, run_plan

# The settings that only say which configurations are fitted.
GRID = ("models", "graphs", "samplers", "estimators")

# Scores such as auroc_365, which cannot be compared between tasks.
AT_A_HORIZON = r"^(auroc|brier)_[\d.]+_pooled$"

TASKS_ON_A_CLUSTER = 8  # at once, each with all its folds
# What a benchmark has unless it is told otherwise.
DEFAULTS = {"repeats": 1, "rules": "0.5"}
# It names samples, so it is none of the tables that a report is made from.
SPLITS = "splits.csv"
ATTEMPT = "attempt.json"  # among the saved fits

log = logging.getLogger(__name__)


def benchmark_settings(given: Mapping[str, Any]) -> Settings:
    """Return the `given` settings with a benchmark's defaults, which `paper` lacks."""
    defaults = {} if given.get("preset") == "paper" else DEFAULTS
    changes: dict[str, Any] = {"preset": "recommended", **defaults, **given}
    return Settings.of(**changes)


class Summary(NamedTuple):
    facts: dict[str, Any]  # its row in tasks.csv
    scores: pd.DataFrame
    splits: pd.DataFrame


def failed(entry: Entry, reason: str) -> Summary:
    return Summary(
        _facts(entry) | {"signal": "", "note": reason}, pd.DataFrame(), pd.DataFrame()
    )


def _facts(entry: Entry) -> dict[str, Any]:
    """Return what tasks.csv says of a task before it is run.

    A user's task is a unit by itself, whatever its name is in another list.
    """
    return {
        "suite": entry.suite,
        "task": entry.name,
        "unit": entry.get("unit") or f"{entry.suite}/{entry.name}",
        "tuned": "yes" if entry.is_set("tuned") else "no",
    } | {
        name: entry.get(name)
        for name in ("published_forest", "published_lasso", "citation")
        if entry.get(name)
    }


def place_of(entry: Entry) -> Path:
    """Return the path of a task's run folder within its benchmark's folder."""
    return Path(file_name(entry.suite), file_name(entry.name))


def shared_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings on which every fit depends, as JSON holds them."""
    return {
        name: value for name, value in settings.record().items() if name not in GRID
    }


def _scores(entry: Entry, run: Run) -> pd.DataFrame:
    pooled = run.summary.filter(regex="_pooled$")
    pooled = pooled.drop(columns=pooled.filter(regex=AT_A_HORIZON).columns)
    metrics = pooled.rename(columns=lambda name: name.removesuffix("_pooled"))
    fits = pd.concat(part.tables.fits for part in run.parts.values())
    seconds = fits.groupby(list(FitKey._fields))["seconds"].sum(min_count=1).round(3)
    table = run.summary[CONFIGURATION].assign(samples=run.dataset.samples).join(metrics)
    table = table.join(seconds, on=list(FitKey._fields))
    return table.assign(suite=entry.suite, task=entry.name)


@dataclass(frozen=True)
class TaskRunner:
    """Runs one task. It keeps the fits, so that a model can be added later."""

    settings: Settings
    store: Store
    out: OutputFolder
    attempt: str  # as in `Work`
    executor: Executor = in_process

    def _run(self, entry: Entry) -> Path:
        settings = self.settings
        dataset = load_entry(
            entry, settings.default_views, self.store, settings.metadata_columns
        )
        plan = RunPlan(dataset, settings, (entry.suite, entry.name))
        place = place_of(entry)
        folder, stamp = (
            self.out.path / place,
            checksum([shared_settings(settings), versions()]),
        )
        saved_in = self.out.own_folder(WORK) / place / stamp[:16]
        run_plan(
            plan,
            replace(self.out, path=folder, command="run", recognised=()),
            self.executor,
            saved_in=saved_in,
            attempt=self.attempt,
        )
        return folder

    def __call__(self, entry: Entry) -> Summary:
        """Run the task, and read its results back as a resumed benchmark would."""
        try:
            folder = self._run(entry)
            run = open_run(folder)
        except (OSError, Failure):
            raise  # a full disk or a lost cluster would fail every other task too
        except InputError as error:
            return failed(entry, str(error))
        except Exception as error:
            return failed(entry, f"{type(error).__name__}: {error}")
        found = run.verdict or verdict(run)
        facts = _facts(entry) | {
            "samples": run.dataset.samples,
            "signal": found.signal,
            "estimate": found.estimate,
            "unchecked": found.unchecked,
            "remedies": "; ".join(found.remedies),
        }
        return Summary(
            facts | {"note": next(iter(run.failures), "")},
            _scores(entry, run),
            run.tables.splits.assign(suite=entry.suite, task=entry.name),
        )


def _entries_of(source: str | Path) -> list[Entry]:
    name = str(source).strip().lower()
    if isinstance(source, Path) or (Path(source).suffix and name not in public_tasks()):
        return read_list(source)
    choose({**SUITES, **public_tasks(), **COHORTS}, name, "suite or task")
    if name in SUITES:
        return tasks_of(name)
    return [
        public_tasks().get(name)
        or Entry(name, "curated", {"dataset": name, "unit": name})
    ]


def _entries(sources: Sequence[str | Path]) -> list[Entry]:
    found: dict[tuple[str, str], Entry] = {}
    for entry in (entry for source in sources for entry in _entries_of(source)):
        if entry.suite in POOLED:
            entry = replace(entry, suite=f"{entry.suite}-list")
        if found.setdefault((entry.suite, entry.name), entry) != entry:
            raise InputError(
                f"Two lists called {entry.suite!r} have the task {entry.name!r}. "
                "Rename one."
            )
    if not found:
        raise InputError(f"Name a suite ({listing(SUITES)}), or a LIST.tsv.")
    return list(found.values())


def _checked_grid(entries: Sequence[Entry], settings: Settings) -> Settings:
    """Refuse a model or setting that some task cannot take, before any work.

    Returns the settings of the tasks' kind of outcome, if they all have the same, with
    the user's models imported.
    """
    outcomes = [outcome_asked(entry.options) for entry in entries]
    by_kind = {outcome.kind: outcome for outcome in outcomes}
    for kind, outcome in by_kind.items():
        of_kind = checked(settings.for_kind(kind))
        outcome.check_options(of_kind.changes())
    if len(by_kind) == 1:
        return of_kind
    return replace(settings, estimators=of_kind.estimators)


def _fetch(entries: Sequence[Entry], store: Store) -> None:
    """Fetch the tasks' public files. One that cannot be had fails its tasks later."""
    pinned = (
        entry for entry in entries if entry.folder is None or entry.get("dataset")
    )
    for path in dict.fromkeys(path for entry in pinned for path in pinned_files(entry)):
        try:
            store.get(path)
        except Unreachable:
            raise
        except InputError:
            continue


def _check_it_only_grows(
    out: Path, entries: Sequence[Entry], about: dict[str, Any]
) -> None:
    """Refuse any change but other models or more tasks, since it would lose results."""
    found = read_about(out)
    for entry, name in zip(entries, about["tasks"], strict=True):
        place = place_of(entry)
        is_its_own = (found and name in found["tasks"]) or (out / WORK / place).exists()
        if (out / place / MANIFEST).exists() and not is_its_own:
            raise InputError(
                f"{out / place} holds a run that is no part of this benchmark. Choose "
                "another --out, or add --overwrite."
            )
    if found is not None:
        remedy = "Choose another --out, or add --overwrite."
        if changed := [
            flag(name)
            for name, value in about["shared"].items()
            if found["shared"].get(name, value) != value
        ]:
            raise InputError(
                f"{out} holds a benchmark with another {changed[0]}. {remedy}"
            )
        left_out = [
            f"{task.suite}/{task.name}"
            for task in public_tasks().values()
            if task.is_set("left_out")
        ]
        for what in ("graphs", "samplers", "tasks"):
            lost = [name for name in found[what] if name not in about[what]]
            if lost and set(lost) <= set(left_out):
                log.warning(
                    "the ranking no longer has %s, whose subjects repeat without IDs. "
                    "Their folders stay. Name them to rank them too.",
                    ", ".join(name.partition("/")[2] for name in lost),
                )
            elif lost := [name for name in lost if name not in left_out]:
                raise InputError(
                    f"The benchmark in {out} also has the {what} {listing(lost, 4)}. "
                    "Name them too: they are not fitted again. Or start afresh, with "
                    "another --out or with --overwrite."
                )


def _attempt(work: Path, settings: Settings, leaves_models_out: bool) -> str:
    """Return the attempt whose fits of the user's own code may be reused.

    That code may read any file, so each command is a new attempt. The exception is a
    command that only leaves models out, if the other models' modules are unchanged.
    """
    code = {
        name: checksum([identity(model), imports_of({name: model})])
        for name, model in settings.estimators.items()
        if name in unverifiable_models(settings)
    }
    try:
        last = json.loads((work / ATTEMPT).read_bytes())
        if leaves_models_out and code and code.items() <= last["code"].items():
            log.warning(
                "this command only leaves models out, so %s kept the earlier fits. If "
                "a file that your code reads has changed, repeat the command.",
                in_words(code),
            )
            return str(last["attempt"])
    except (OSError, ValueError, KeyError):
        pass
    attempt = uuid4().hex
    write_json(work / ATTEMPT, {"attempt": attempt, "code": code})
    return attempt


def _summaries(
    entries: Sequence[Entry], runner: TaskRunner, executor: Executor
) -> Iterator[Summary]:
    """Run the tasks, and yield each one's summary.

    Local workers take whole tasks. A cluster's get folds, as they see no files.
    """
    jobs = executor.jobs if isinstance(executor, Processes) else 0
    if 1 < jobs <= len(entries):
        with closing(Workers(jobs)) as workers:
            yield from (
                summary for _, summary in workers.map((runner,), entries, failed)
            )
    elif isinstance(executor, Cluster):
        threads = ThreadPoolExecutor(TASKS_ON_A_CLUSTER)
        try:
            futures = [
                threads.submit(replace(runner, executor=executor), entry)
                for entry in entries
            ]
            yield from (future.result() for future in as_completed(futures))
        finally:
            threads.shutdown(cancel_futures=True)
    else:
        with kept_running(executor) as running:
            yield from map(replace(runner, executor=running), entries)


def _tables(summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    tasks = with_columns(
        pd.DataFrame([summary.facts for summary in summaries]), COLUMNS["tasks"]
    )
    scores = with_columns(
        pd.concat([summary.scores for summary in summaries]), COLUMNS["scores"][:-1]
    )
    scores = scores.reindex(
        columns=[*scores.columns.drop("seconds", errors="ignore"), "seconds"]
    )
    tasks["samples"] = tasks["samples"].astype("Int64")
    return {"tasks": tasks, "scores": scores} | comparisons(scores, tasks)


def benchmark(
    suites: str | Path | Sequence[str | Path],
    settings: Settings | None = None,
    out: str | Path = "results/benchmark",
    *,
    store: Store | None = None,
    overwrite: bool = False,
    executor: Executor = in_process,
    progress: Progress = lambda done, total: None,
) -> Benchmark:
    """Cross-validate every model on every task, and rank the models.

    Parameters
    ----------
    suites : list of str or path
        Names of suites or of their tasks, and paths of your own lists.
    settings : Settings, optional
        By default `recommended`, with one repeat and the rule 0.5. The other
        configurations are compared with the first.
    out : path
        The folder to write. A benchmark there is resumed, and may gain models or tasks.
        A model that is no longer named leaves the ranking, and its fits are kept.
    store : Store, optional
        Where the suites are kept and fetched from.
    overwrite : bool
        Whether to compute everything again.
    executor : Executor
        Where the work runs, as in `cross_validate`.
    progress : callable
        Called with the number of tasks done, and of all.

    Returns
    -------
    Benchmark
        A task that failed raises nothing here; it is listed in `failures`.
    """
    sources = [suites] if isinstance(suites, str | Path) else suites
    entries = _entries(sources)
    settings = settings or benchmark_settings({})
    out, store = Path(out), store or Store.default()
    imported = _checked_grid(entries, settings)
    grid = imported.record()
    _fetch(entries, store)
    about = {
        "format_version": FORMAT_VERSION,
        "status": "unfinished",
        "tasks": [f"{entry.suite}/{entry.name}" for entry in entries],
        **{axis: grid[axis] for axis in ("models", "graphs", "samplers")},
        "shared": shared_settings(settings),
        "versions": versions() | imports_of(imported.estimators).versions,
    }
    inputs = [*sources, *(file for entry in entries for file in entry.files)]
    inputs += filter(None, [settings.splits])
    folder = OutputFolder(
        out, "benchmark", inputs, overwrite, updates=True, private=True
    )
    folder.create()
    with locked(out):
        files = [ABOUT, SPLITS, *(f"{table}.csv" for table in COLUMNS)]
        if found := read_about(out):
            listed = (f"{table}.csv" for table in found.get("tables", ()))
            folder = replace(
                folder, recognised=[ABOUT, *listed, *found.get("files", ())]
            )
        folder.check([*files, MANIFEST])
        if overwrite:
            shutil.rmtree(out / WORK, ignore_errors=True)
        else:
            _check_it_only_grows(out, entries, about)
        if not found or found.get("status") == "unfinished":
            with folder.writing() as new:
                write_json(new / ABOUT, about)
        is_fewer = bool(found and set(about["models"]) < set(found["models"]))
        attempt = _attempt(folder.own_folder(WORK), imported, is_fewer)
        runner = TaskRunner(
            settings, Store(store.folder, store.mirror), folder, attempt
        )
        # The largest go first, so that no worker is left with one at the end.
        by_size = sorted(
            entries, key=lambda entry: -(parse_number(entry.get("samples") or "0") or 0)
        )
        done = {}
        progress(0, len(entries))
        for summary in _summaries(by_size, runner, executor):
            done[summary.facts["suite"], summary.facts["task"]] = summary
            progress(len(done), len(entries))
        tables = _tables([done[entry.suite, entry.name] for entry in entries])
        splits = with_columns(
            pd.concat([done[e.suite, e.name].splits for e in entries]),
            [*given_splits.OF_TASK, *given_splits.COLUMNS],
        ).astype({"repeat": int, "fold": int})
        sizes = {name: len(table) for name, table in tables.items()}
        with folder.writing(last=ABOUT) as new:
            for name, table in tables.items():
                write_csv(new / f"{name}.csv", table)
            write_csv(new / SPLITS, splits)
            finished = {"status": "finished", "tables": sizes, "files": [SPLITS]}
            write_json(new / ABOUT, about | finished)
        return open_benchmark(out)

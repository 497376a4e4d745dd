"""Score a saved model on a labelled outside cohort, as a run that `report` takes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.catalog.fetching import Store
from omicsgp.catalog.study_lists import naming_the_study
from omicsgp.checks.held_out import HeldOut
from omicsgp.checks.properties import normalised
from omicsgp.checks.remedies import remedied
from omicsgp.checks.trials import Rescore
from omicsgp.data.dataset import Dataset
from omicsgp.errors import InputError, expect
from omicsgp.gp.prediction import Prediction
from omicsgp.learners.configurations import Configuration, build_grid
from omicsgp.learners.decisions import Decision
from omicsgp.learners.provenance import checksum
from omicsgp.learners.registry import CONSTANT_CALLS, REFERENCES
from omicsgp.learners.tasks import Scores, Task
from omicsgp.models.alignment import aligned
from omicsgp.models.horizons import with_horizons
from omicsgp.models.model import Model, expect_model
from omicsgp.models.new_samples import NewTable, as_list, with_run_columns
from omicsgp.models.predicting import Policy, score_views
from omicsgp.models.scoring import model_markers
from omicsgp.options.arguments import converts_arguments
from omicsgp.options.settings import Settings, names_in
from omicsgp.outcomes.labelling import Labelling
from omicsgp.readers.lists import Entry, read_list
from omicsgp.readers.loading import named_views
from omicsgp.readers.sources import Metadata, MetadataFile, TableFile
from omicsgp.results.record import Record, TrainedOn
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Bootstrap
from omicsgp.stats.metrics import score
from omicsgp.stats.splits import Split, scored_studies
from omicsgp.utils.arrays import single_threaded
from omicsgp.workflows.assessing import Frames, assess
from omicsgp.workflows.outside_cohorts import (
    CohortFiles,
    OutsideCohort,
    joined_cohorts,
    read_cohort,
)
from omicsgp.workflows.plan import bootstrap_of
from omicsgp.workflows.preparing import as_sampled
from omicsgp.workflows.run_folder import (
    in_folder,
    run_output,
    run_parts,
    with_class_folders,
)
from omicsgp.workflows.tables.existing_tests import compared_tables
from omicsgp.workflows.tables.scores import Finished, score_tables


def _scored(model: Model, dataset: Dataset, policy: Policy) -> pd.DataFrame:
    covariates = None if dataset.covariates is None else dataset.covariates.values
    return score_views(model, dataset.views, covariates, policy)


def _bootstrap(dataset: Dataset, settings: Settings) -> Bootstrap:
    """Return a bootstrap that is not widened, since the model is fixed."""
    return replace(bootstrap_of(dataset, settings), allowance=1)


def _splits(dataset: Dataset) -> list[Split]:
    """Return a split for each study, in which no row trains."""
    rows, studies = np.arange(len(dataset.y)), dataset.studies
    if studies is None:
        return [Split(rows[:0], rows, {"repeat": 0, "fold": 0})]
    names = scored_studies(dataset.outcome.whole_y, studies)
    if not scored_studies(dataset.y, studies):
        raise InputError(
            f"{dataset.label!r} varies within no study, so none can be scored."
        )
    return [
        Split(rows[:0], rows[studies == name], {"repeat": 0, "fold": k, "study": name})
        for k, name in enumerate(names)
    ]


def _reference(name: str, model: Model, rows: int, policy: Policy) -> Scores:
    if name not in CONSTANT_CALLS:
        mean, margins = model.classifier.prior, model.classifier.margins_of_mean
        assert margins is not None
        return Scores({"0.5": margins.forecast(Prediction.plain(np.full(rows, mean)))})
    stated = np.full(rows, policy.prevalence or model.classifier.prior)
    return Scores({"0.5": Decision(stated, CONSTANT_CALLS[name])})


def _as_scores(table: pd.DataFrame, model: Model, rule: str) -> Scores:
    columns = {name: column.to_numpy() for name, column in table.items()}
    more = {
        name: columns[name]
        for name in ("latent_mean", "latent_sd", "unfamiliar")
        if name in columns
    }
    if (margins := model.classifier.margins) is not None:
        return Scores({rule: margins.restored(table)}, more)
    return Scores(
        {rule: Decision(columns["probability"], columns["threshold"][0])}, more
    )


def _as_folds(
    table: pd.DataFrame,
    model: Model,
    dataset: Dataset,
    settings: Settings,
    policy: Policy,
) -> Finished:
    """Return the model's predictions in `table`, as the folds of a run would."""
    grid = build_grid(settings)
    finished = []
    for split in _splits(dataset):
        result = {
            key: _reference(key.model, model, len(split.test), policy)
            if key.model in REFERENCES
            else _as_scores(table.iloc[split.test], model, rule)
            for key, (rule,) in grid.items()
        }
        finished.append((Task(split, dataset.outcome, grid), result))
    return finished


def _prevalence_table(model: Model, dataset: Dataset, policy: Policy) -> pd.DataFrame:
    """Tabulate the scores as trained, and corrected for this cohort's prevalence."""
    rows = []
    for name, prevalence in (("as trained", None), ("corrected", dataset.y.mean())):
        scored = _scored(model, dataset, replace(policy, prevalence=prevalence))
        found = score(
            dataset.y, scored["probability"].to_numpy(), scored["predicted"].to_numpy()
        )
        rows.append(
            {"probabilities": name, "prevalence": prevalence or model.classifier.prior}
            | {"sensitivity": found["recall"]}
            | {m: found[m] for m in ("specificity", "accuracy", "brier", "nll", "ece")}
        )
    return pd.DataFrame(rows)


def _as_the_model_reads(model: Model, dataset: Dataset) -> Dataset:
    """Keep only the features that the model reads, under its names."""
    views, scalers = [], model.classifier.preprocessor.scalers
    for view, schema, scaler in zip(dataset.views, model.views, scalers, strict=True):
        features = [schema.features[j] for j in scaler.kept]
        lineages = schema.lineages and [schema.lineages[j] for j in scaler.kept]
        values = aligned(view, schema)[:, scaler.kept]
        views.append(replace(view, features=features, values=values, lineages=lineages))
    return replace(dataset, views=tuple(views))


class SavedModel:
    """The `Scoring` of a validation: one part's model, applied as it is."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        settings: Settings,
        policy: Policy,
        cohort: OutsideCohort,
    ) -> None:
        self.model, self.policy, self.cohort = model, policy, cohort
        self.dataset, self.settings = dataset, settings
        self.bootstrap = _bootstrap(dataset, settings)
        self.failures: list[str] = []

    @cached_property
    def scored(self) -> pd.DataFrame:
        scored = _scored(self.model, self.dataset, self.policy)
        scored.loc[self.cohort.is_off_scale, "unfamiliar"] = 1
        return scored

    def score_tables(self) -> Frames:
        model, dataset, settings = self.model, self.dataset, self.settings
        finished = _as_folds(self.scored, model, dataset, settings, self.policy)
        return score_tables(dataset, build_grid(settings), finished, self.bootstrap)

    def follow_ups(self, configuration: Configuration, describes: bool) -> Frames:
        tables = {"matching": self.cohort.matching}
        if names := self.settings.compare:
            scores = self.scored[self.dataset.outcome.score_columns[0]].to_numpy()
            tables |= compared_tables(self.dataset, self.bootstrap, names, [scores])
        if self.dataset.outcome.sides:
            tables["prevalence"] = _prevalence_table(
                self.model, self.dataset, self.policy
            )
        return tables

    def marker_evidence(self, run: Run) -> tuple[Dataset, pd.DataFrame]:
        dataset = normalised(self.dataset, self.settings.normalise)
        return _as_the_model_reads(self.model, dataset), model_markers(self.model)

    def rescorer(self, configuration: Configuration) -> Rescore:
        return self.rescore

    def rescore(self, remedied: Dataset, changes: Mapping[str, Any]) -> HeldOut | None:
        outcome, bootstrap = remedied.outcome, _bootstrap(remedied, self.settings)
        lacks_a_view = len(remedied.views) < len(self.model.views)
        if lacks_a_view or not outcome.has_enough_subjects(bootstrap):
            return None
        if "normalise" in changes:
            remedied = normalised(remedied)
        scores = _scored(self.model, remedied, self.policy)[outcome.score_columns[0]]
        return HeldOut(remedied, bootstrap, [scores.to_numpy()])


def _as_validation(record: Record, model: Model, policy: Policy) -> Record:
    made_from = [record.fingerprint, model.about["fingerprint"], asdict(policy)]
    covariates = model.covariates.features if model.covariates else []
    form = {"covariates": covariates, "panel": model.is_panel}
    if model.claim:
        form["claim"] = model.claim["sentences"][0]
    return replace(
        record,
        fingerprint=checksum(made_from),
        validated=TrainedOn.of(model.about["dataset"] | form),
        policy=asdict(policy),
    )


def _listed_cohorts(
    studies: str | Path | Sequence[Entry],
    model: Model,
    store: Store,
    read: Callable[[CohortFiles], OutsideCohort],
) -> OutsideCohort:
    """Read each cohort of a list by itself, and join them as studies."""
    entries = read_list(studies) if isinstance(studies, str | Path) else studies
    cohorts, name = [], entries[0].suite
    for entry in entries:
        with naming_the_study(entry.name, name) if entries[1:] else nullcontext():
            cohorts.append(read(CohortFiles.of_entry(model, entry, store)))
    return joined_cohorts(model, name, cohorts)


@converts_arguments
def validate(
    model: Model,
    tables: Sequence[NewTable] | NewTable = (),
    metadata: Metadata | None = None,
    labelling: Labelling | None = None,
    out: str | Path | None = None,
    *,
    policy: Policy | None = None,
    adjust: Sequence[str] = (),
    batch: str | None = None,
    study: str | None = None,
    rarefy: int | None = None,
    confounders: Sequence[str] = (),
    not_confounders: Sequence[str] = (),
    qc: str | None = None,
    blank: str | None = None,
    injection: str | None = None,
    by: Sequence[str] = (),
    compare: Sequence[str] = (),
    unfamiliar: str = "score",
    study_list: str | Path | Sequence[Entry] | None = None,
    store: Store | None = None,
    overwrite: bool = False,
    command: str = "",
) -> Run:
    """Score a model on labelled samples, leaving out any that it was trained on.

    Parameters
    ----------
    model : Model
    tables : list of path, TableFile or DataFrame
        One for each of the model's views, in the order of training.
    metadata : path, DataFrame or MetadataFile, or a list of them, optional
        Several are joined by sample ID. Without any, the first table has the label.
    labelling : Labelling, optional
        By default, the model's own label, classes and column of groups.
    out : path, optional
        The run folder to write.
    policy : Policy, optional
        Another prevalence, or costs.
    adjust : list of str
        The columns of the model's covariates, if they have other names here.
    batch, study, rarefy, confounders, not_confounders, qc, blank, injection, by
        As in `Settings`, for these samples.
    compare : list of str
        Metadata columns with the results of existing tests, to set the model beside.
    unfamiliar : {"score", "align", "refuse"}
        What a table on another scale gets, as in `predict`. The verdict says so.
    study_list : path, optional
        Several cohorts in place of the tables, as in `load_studies`. Each is scored as
        a study.
    store : Store, optional
        As in `load_dataset`, for a row of that list that names a dataset.
    overwrite : bool
        Whether to replace a run that `out` already holds.
    command : str
        The command line that asked for this, for the report to quote.

    Returns
    -------
    Run
    """
    expect_model(model)
    expect(labelling, Labelling | None, "Give Labelling(column, positive)")
    tables = as_list(tables)
    if study_list and (tables or metadata is not None or labelling or study):
        raise InputError(
            "A study list names each cohort's files and labels. Give no table, "
            "metadata, labelling or study beside it."
        )
    policy = policy or Policy()
    model = with_horizons(model, labelling.horizon if labelling else ())
    settings = replace(
        Settings.from_record(model.about["settings"]),
        use_groups=True,
        permutations=0,
        covariates=(),
        adjust=(),
        borrow=None,
        learning_curve=False,
        by=names_in(by),
        compare=names_in(compare),
        batch=batch,
        injection=injection or model.about["settings"].get("injection"),
        study=study,
        confounders=names_in(confounders),
        not_confounders=names_in(not_confounders),
        rarefy=rarefy or model.about["settings"].get("rarefy"),
    )
    adjust = names_in(adjust)
    model = with_run_columns(
        model, qc=qc, blank=blank, injection=injection, batch=batch
    )
    # The model's own depth is part of its recipe, so only a depth asked for is drawn.
    reading = replace(settings, rarefy=rarefy)

    def read(files: CohortFiles) -> OutsideCohort:
        return read_cohort(model, files, reading, adjust, unfamiliar)

    if study_list:
        cohort = _listed_cohorts(study_list, model, store or Store.default(), read)
    else:
        files = list(map(TableFile.of, tables))
        sheets = None if metadata is None else MetadataFile.of(metadata)
        name = next(iter(named_views(files, slice(None))[0])) if files else ""
        cohort = read(CohortFiles(name, files, sheets, labelling or Labelling("")))
    dataset = as_sampled(cohort.dataset, replace(settings, rarefy=None, min_reads=None))
    policy.check_for(model)

    def describe(name: str, part: Dataset) -> Record:
        record = Record.for_run(part, settings, command)
        record = replace(record, scale_notes=list(cohort.scale_notes))
        return _as_validation(record, model.parts.get(name, model), policy)

    def scoring(name: str, part: Dataset) -> SavedModel:
        return SavedModel(model.parts[name], part, settings, policy, cohort)

    def is_enough(grouped: Dataset) -> bool:
        return any(
            part.outcome.has_enough_subjects(_bootstrap(part, settings))
            for part in grouped.parts.values()
        )

    def rescorer(name: str) -> Rescore:
        return scoring(name, dataset.parts[name]).rescore

    def complete(begun: Run, work: Path) -> Run:
        with single_threaded():
            found = remedied(dataset, settings, rescorer, is_enough, may_mend=False)
        return run_parts(
            begun,
            found.dataset,
            describe,
            lambda name, part, run: assess(run, scoring(name, part), found, name),
        )

    record = with_class_folders(describe("", dataset), dataset)
    return in_folder(run_output(out, overwrite), record, complete)

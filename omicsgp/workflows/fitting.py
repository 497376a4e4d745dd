"""Fit one configuration on all samples, by the code that `run` cross-validates."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from omicsgp.data.dataset import Dataset, expect_dataset
from omicsgp.errors import InputError, listing
from omicsgp.learners.classifier import Classifier
from omicsgp.learners.configurations import first_configuration, warn_of_reach
from omicsgp.learners.decisions import RULES
from omicsgp.learners.provenance import provenance
from omicsgp.learners.registry import (
    MODELS,
    can_be_saved,
    check_size,
    checked,
    panel_size,
)
from omicsgp.learners.training import TrainingSet
from omicsgp.learners.training_rows import groups_of
from omicsgp.models.model import Model, Novelty, ViewSchema
from omicsgp.models.model_file import load_model, model_output, write_model
from omicsgp.models.predicting import warn_of_claim
from omicsgp.models.recognition import checksums
from omicsgp.models.summarising import with_fingerprints, without_rows
from omicsgp.models.training_scale import with_scales
from omicsgp.options.settings import Settings
from omicsgp.preprocessing.transforms import ViewScaler
from omicsgp.preprocessing.views import View
from omicsgp.results.record import Record
from omicsgp.results.run import Run, Verdict
from omicsgp.utils.arrays import Array, single_threaded
from omicsgp.utils.cells import wildcard
from omicsgp.wording.answer import brief_verdict, too_few_for_a_verdict
from omicsgp.workflows.choosing import DataChoice
from omicsgp.workflows.executors import in_process
from omicsgp.workflows.fidelity import why_rows_are_needed
from omicsgp.workflows.plan import RunPlan
from omicsgp.workflows.preparing import load_prepared, prepared, warn_of_restated
from omicsgp.workflows.reruns import can_be_scored
from omicsgp.workflows.run_folder import with_class_folders
from omicsgp.workflows.running import carry_out
from omicsgp.workflows.work import Work

log = logging.getLogger(__name__)


def trainable(settings: Settings) -> Settings:
    """Return the settings with only the first of each axis, if `fit` can train that."""
    settings = checked(settings.first_configuration())
    if not can_be_saved(settings.models[0]):
        raise InputError(
            f"fit trains GP models, not {settings.models[0]}, since a model file holds "
            f"no code. Choose {listing(m for m in MODELS if can_be_saved(m))}."
        )
    if panel_size(settings.models[0]) and settings.recalibrate != "none":
        raise InputError("A panel is its formula and no more. Leave --recalibrate out.")
    if RULES[settings.rules[0]].reads_batch:
        raise InputError(
            f"--rule {settings.rules[0]} depends on the whole test batch, so a model "
            "cannot hold it. Fit with --rule 0.5, and state the prevalence with "
            "`omicsgp predict --prevalence P`."
        )
    return settings


def _without_ids(recipe: dict[str, Any]) -> dict[str, Any]:
    """Forget the samples that --drop named. The features are in `no_features`."""
    if not (patterns := recipe.get("drop")):
        return recipe
    is_dropped = wildcard(patterns)
    return recipe | {
        "drop": [
            pattern for pattern in patterns if "*" in pattern and "," not in pattern
        ],
        "annotations": [name for name in recipe["annotations"] if not is_dropped(name)],
    }


def _schema(view: View, scaler: ViewScaler, effect: Array | None) -> ViewSchema:
    absent = np.zeros(len(view.features))
    if scaler.normaliser is not None:  # a filled-in value would distort the dilution
        absent[:] = np.nan
    elif view.kind != "taxa":
        absent[scaler.kept] = np.median(
            scaler.select(view.values[view.is_measured]), axis=0
        )
    shares = np.nanmean(view.values, axis=0) if view.kind == "taxa" else None
    described = view.name, view.kind, view.features
    return ViewSchema(
        *described, absent, view.lineages, _without_ids(view.recipe), effect, shares
    )


def _effects(training: TrainingSet, classifier: Classifier) -> Sequence[Array | None]:
    """Return each feature's effect by view, if the model has linear terms."""
    found, widths = classifier.arrays, [len(view.features) for view in training.views]
    columns = training.linear_columns(classifier.preprocessor)["columns"]
    effects = np.zeros(sum(widths))
    if "chosen" in found:
        effects[columns[found["chosen"]]] = found["weights"]
    elif "effect" in found:
        effects[columns] = found["effect"][: len(columns)]
    else:
        return [None] * len(widths)
    return np.split(effects, np.cumsum(widths)[:-1])


def _checked(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings, Verdict]:
    """Cross-validate the model as `run` would, with its checks and remedies.

    Return the data and settings that the remedies leave, and the verdict's headline.
    """
    brief = replace(settings, permutations=0, covariates=(), by=(), compare=())
    if not can_be_scored(dataset, brief):
        return dataset, settings, too_few_for_a_verdict(settings)
    plan = RunPlan.with_fewer_folds(dataset, brief)
    record = with_class_folders(Record.for_run(dataset, plan.settings), dataset)
    with TemporaryDirectory() as folder:
        work_on = partial(Work, Path(folder), in_process)
        run, plan = carry_out(Run(dataset.name, record), plan, work_on, describes=False)
    settings = replace(settings, normalise=plan.settings.normalise)
    return plan.dataset, settings, brief_verdict(run)


def _fit_part(dataset: Dataset, settings: Settings) -> Model:
    groups = groups_of(dataset, settings)
    configuration = first_configuration(settings)
    model, graph, sampler, rule = configuration
    with single_threaded():
        training = TrainingSet(dataset, settings)
        classifier = training.train(model, graph, sampler, [rule])
        novelty = Novelty.fit(training.real.matrix(), training.real.widths, groups)
    decision = training.decide(classifier, rule, np.empty(0))
    diagnostics = dict(classifier.diagnostics)
    del diagnostics["seconds"]  # so that the same input gives the same file
    for note in filter(None, (decision.note, diagnostics.get("warning"))):
        log.warning("%s.", note)
    about = provenance(dataset, settings) | {
        "configuration": configuration._asdict(),
        "diagnostics": diagnostics,
    }
    scalers = classifier.preprocessor.scalers
    schemas = tuple(
        map(_schema, dataset.views, scalers, _effects(training, classifier))
    )
    covariates = None
    if given := dataset.covariates:
        unknown = np.full(len(given.features), np.nan)
        covariates = ViewSchema(
            given.name, given.kind, given.features, unknown, None, given.recipe
        )
    lender = load_model(settings.borrow) if settings.borrow else None
    parts = about, schemas, classifier, decision.threshold, novelty
    names = checksums(dataset.samples), checksums(dataset.subjects)
    return Model(*parts, covariates, lender, y=dataset.y, names=names)


def _why_it_keeps_rows(dataset: Dataset, settings: Settings, keep_samples: bool) -> str:
    """Return the reason why this model must hold its training rows, if there is one."""
    model = settings.models[0]
    if panel_size(model):
        return ""
    if keep_samples:
        return "--keep-samples asks for them"
    if model != "gp-stack":
        return f"{model} predicts from them, unlike gp-stack or a panel"
    return why_rows_are_needed(dataset, settings)


def _fit_checked(
    dataset: Dataset, settings: Settings | None, keep_samples: bool
) -> Model:
    expect_dataset(dataset, settings)
    settings = settings or Settings.of("recommended")
    settings = next(iter(dataset.outcome.parts.values())).adapted(settings)
    settings = trainable(settings)
    dataset, settings = prepared(dataset, settings)
    warn_of_reach(settings, settings.changes())
    groups = groups_of(dataset, settings)
    if dataset.outcome.fewest_subjects(groups) < 2:
        units = "samples" if groups is None else "groups"
        raise InputError(f"A model needs at least two {units} of each class.")
    for part in dataset.parts.values():
        check_size(part.y, settings)
    fingerprint = provenance(dataset, settings)["fingerprint"]
    dataset, settings, claim = _checked(dataset, settings)
    reason = _why_it_keeps_rows(dataset, settings, keep_samples)
    models = []
    for part in dataset.parts.values():
        exact = _fit_part(part, settings)
        with single_threaded():
            models.append(exact if reason else without_rows(exact, part))
    first, *others = models
    about = first.about | provenance(dataset, settings) if others else first.about
    if first.holds_rows and not reason:
        reason = "the borrowed model holds its own"
    about = about | {"fingerprint": fingerprint, "claim": asdict(claim), "rows": reason}
    model = replace(first, about=about, by_class=tuple(models) if others else ())
    model = model if model.novelty else with_fingerprints(model, dataset)
    return with_scales(model, dataset)


def fit_model(
    dataset: Dataset, settings: Settings | None = None, *, keep_samples: bool = False
) -> Model:
    """Train one GP model on all samples, by the code that `cross_validate` scores.

    It is cross-validated first, with the checks and remedies of a run. The model's
    `claim` has the verdict, which is logged as a warning unless it is a plain yes.

    Parameters
    ----------
    dataset : Dataset
    settings : Settings, optional
        Their first model, graph, sampler and rule are used, or their `panel`. By
        default the `recommended` preset.
    keep_samples : bool
        Whether `gp-stack` stays exact, with its training rows. Otherwise it becomes a
        summary that holds none, unless that is clearly worse on held-out samples.

    Returns
    -------
    Model
    """
    model = _fit_checked(dataset, settings, keep_samples)
    warn_of_claim(model)
    return model


def _fingerprint_of(path: Path) -> str | None:
    try:
        return load_model(path).about["fingerprint"]
    except InputError:
        return None


def fit_chosen(
    choice: DataChoice,
    given: Mapping[str, Any],
    out: Path,
    overwrite: bool,
    keep_samples: bool,
) -> Model:
    """Train a model on the chosen data with the `given` settings, and write it.

    Without `overwrite`, only a model of the same data and settings is replaced.
    """
    settings = checked(choice.settings(given, "recommended"))
    settings = trainable(settings.first_configuration(given))
    dataset = load_prepared(choice, settings)
    warn_of_restated(settings, given)
    folder = replace(
        model_output(out, choice.input_files(dataset, settings), overwrite),
        updates=_fingerprint_of(out) == provenance(dataset, settings)["fingerprint"],
    )
    folder.check([out.name])
    model = _fit_checked(dataset, settings, keep_samples)
    write_model(model, folder)
    return model

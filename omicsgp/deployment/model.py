"""Fit one configuration on all samples, by the code that `run` cross-validates."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from omicsgp.arrays import Array, single_threaded
from omicsgp.datasets.dataset import Dataset, View
from omicsgp.decisions import RULES
from omicsgp.errors import InputError, listing
from omicsgp.gp.kernels import squared_distances
from omicsgp.pipeline.classifier import Classifier
from omicsgp.pipeline.configurations import first_configuration
from omicsgp.pipeline.models import MODELS, can_be_saved, checked
from omicsgp.pipeline.provenance import provenance
from omicsgp.pipeline.request import check_size, checked_request
from omicsgp.pipeline.training import TrainingSet, groups_of
from omicsgp.preprocessing import ViewScaler
from omicsgp.settings import Settings
from omicsgp.splits import smaller_class

log = logging.getLogger(__name__)

QUANTILE = 0.99
CHUNK = 256


@dataclass(frozen=True, repr=False)
class Novelty:
    """Whether a sample is unlike every training sample.

    Distances are between preprocessed rows, with every view weighing the same. Its
    fields may change between releases.
    """

    rows: Array
    widths: tuple[int, ...]
    # Nearly all training samples have another subject's sample closer than this.
    limit: float

    @classmethod
    def fit(
        cls, rows: Array, widths: tuple[int, ...], groups: Array | None
    ) -> "Novelty":
        own = np.arange(len(rows)) if groups is None else groups
        return cls(
            rows,
            widths,
            float(np.quantile(cls(rows, widths, 0).nearest(rows, own), QUANTILE)),
        )

    def nearest(self, x: Array, groups: Array | None = None) -> Array:
        """The squared distance to the closest training row.

        With `groups`, x is those rows themselves.
        """
        scale = np.repeat(np.sqrt(self.widths), self.widths)
        known, found = self.rows / scale, []
        for start in range(0, len(x), CHUNK):
            d2 = squared_distances(known, x[start : start + CHUNK] / scale)
            if groups is not None:
                d2[groups[:, None] == groups[start : start + CHUNK]] = np.inf
            found.append(d2.min(axis=0))
        return np.concatenate(found)


@dataclass(frozen=True, repr=False)
class ViewSchema:
    """What a model expects of one table.

    Parameters
    ----------
    name, kind, features, lineages, recipe
        Those of the `View` that it was trained on.
    absent : ndarray
        What each feature is taken to be when a new table lacks it.
    """

    name: str
    kind: str
    features: list[str]
    absent: Array
    lineages: list[str] | None = None
    recipe: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """One configuration trained on all samples. It contains the training rows.

    Parameters
    ----------
    about : dict
        The dataset, the settings, package versions and the fit's diagnostics.
    views : tuple of ViewSchema
        The tables that `predict` needs, in order.
    classifier : Classifier
        The fitted steps.
    threshold : float
        A sample is called positive above this probability.
    novelty : Novelty
        What tells an unfamiliar sample.
    """

    about: dict[str, Any]
    views: tuple[ViewSchema, ...]
    classifier: Classifier
    threshold: float
    novelty: Novelty

    def __repr__(self) -> str:
        data = self.about["dataset"]
        views = ", ".join(f"{view.name} ({len(view.features)})" for view in self.views)
        trained = f"{data['samples']} samples of {data['name']!r}"
        return f"<Model {self.about['configuration']['model']}: {trained}; {views}>"


def trainable(settings: Settings) -> Settings:
    """The settings cut down to the first of each axis, if `fit` can train that."""
    settings = checked(settings.first_configuration())
    if not can_be_saved(settings.models[0]):
        raise InputError(
            f"fit trains GP models, not {settings.models[0]}, since a model file holds "
            f"no code. Choose {listing(m for m in MODELS if can_be_saved(m))}."
        )
    if RULES[settings.rules[0]].reads_batch:
        raise InputError(
            f"--rule {settings.rules[0]} depends on the whole test batch, so a model "
            "cannot hold it. Fit with --rule 0.5, and state the prevalence with "
            "`omicsgp predict --prevalence P`."
        )
    return settings


def _schema(view: View, scaler: ViewScaler) -> ViewSchema:
    absent = np.zeros(len(view.features))
    if view.kind != "taxa":
        absent[scaler.kept] = np.median(scaler.select(view.values), axis=0)
    return ViewSchema(
        view.name, view.kind, view.features, absent, view.lineages, view.recipe
    )


def fit_model(dataset: Dataset, settings: Settings | None = None) -> Model:
    """Train one GP model on all samples, by the code that `cross_validate` scores.

    Parameters
    ----------
    dataset : Dataset
    settings : Settings, optional
        Their first model, graph, sampler and rule are used. By default the
        `recommended` preset.

    Returns
    -------
    Model
    """
    settings = trainable(settings or Settings.of("recommended"))
    dataset, settings = checked_request(dataset, settings)
    groups = groups_of(dataset, settings)
    if smaller_class(dataset.y, groups) < 2:
        units = "samples" if groups is None else "groups"
        raise InputError(f"A model needs at least two {units} of each class.")
    check_size(dataset.y, settings)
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
    schemas = tuple(map(_schema, dataset.views, training.scalers))
    return Model(about, schemas, classifier, decision.threshold, novelty)

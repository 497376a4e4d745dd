"""Fit one configuration on all samples, by the code that `run` cross-validates."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.decisions import RULES
from omicsgp.errors import InputError, listing
from omicsgp.evaluation.checks import check_request, check_size
from omicsgp.evaluation.configurations import build_grid
from omicsgp.evaluation.manifest import build_manifest
from omicsgp.evaluation.tasks import groups_of, single_threaded, training_set
from omicsgp.gp.kernels import squared_distances
from omicsgp.pipeline.classifier import Classifier
from omicsgp.pipeline.models import MODELS, is_gp
from omicsgp.pipeline.training import Trainer
from omicsgp.settings import Settings
from omicsgp.splits import smaller_class

QUANTILE = 0.99
CHUNK = 256


@dataclass(frozen=True)
class Novelty:
    """Whether a sample is unlike every training sample.

    Distances are between preprocessed rows, with every view weighing the same.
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


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ViewSchema:
    name: str
    kind: str
    features: list[str]
    absent: Array  # what each feature is taken to be when a new table lacks it


@dataclass(frozen=True)
class Model:
    # The dataset, the settings, versions, and the fit's diagnostics.
    about: dict[str, Any]
    views: tuple[ViewSchema, ...]
    classifier: Classifier
    threshold: float
    novelty: Novelty


def trainable(settings: Settings) -> Settings:
    """The settings cut down to the first of each axis, if that is something `fit` can
    train.
    """
    settings = settings.first_configuration()
    if not is_gp(settings.models[0]):
        raise InputError(
            f"fit trains GP models, not {settings.models[0]}. Choose "
            f"{listing(m for m in MODELS if is_gp(m))}."
        )
    if RULES[settings.rules[0]].reads_batch:
        raise InputError(
            f"--rule {settings.rules[0]} depends on the whole test batch, so a model "
            "cannot hold it. Fit with --rule 0.5, and state the prevalence with "
            "`omicsgp predict --prevalence P`."
        )
    return settings


def fit_model(dataset: Dataset, settings: Settings | None = None) -> Model:
    """Train the settings' first model, graph, sampler and rule.

    The default is the `recommended` preset.
    """
    settings = settings or Settings.of("recommended")
    check_request(dataset, settings)
    settings, groups = trainable(settings), groups_of(dataset, settings)
    if smaller_class(dataset.y, groups) < 2:
        raise InputError(
            f"A model needs at least two {'samples' if groups is None else 'groups'} "
            "of each class."
        )
    check_size(dataset.y, settings)
    key, rules = next(iter(build_grid(settings).items()))
    with single_threaded():
        data = training_set(
            dataset, settings, dataset.y, np.ones(len(dataset.y), dtype=bool), ()
        )
        trained = Trainer(data).train(key, rules)
        novelty = Novelty.fit(data.real.x, data.preprocessor.widths, groups)
    decision = RULES[rules[0]].decide(trained.basis, np.empty(0))
    for note in filter(None, (decision.note, trained.diagnostics.get("warning"))):
        log.warning("%s.", note)
    schemas = []
    for view, scaler in zip(dataset.views, data.preprocessor.views, strict=True):
        absent = np.zeros(len(view.features))
        if view.kind != "taxa":
            absent[scaler.kept] = np.median(scaler.select(view.values), axis=0)
        schemas.append(ViewSchema(view.name, view.kind, view.features, absent))
    manifest = build_manifest(dataset, settings)
    about = {
        name: manifest[name]
        for name in ("fingerprint", "dataset", "settings", "inputs", "versions")
    }
    about |= {
        "configuration": key._asdict() | {"rule": rules[0]},
        "diagnostics": trained.diagnostics,
    }
    return Model(about, tuple(schemas), trained.classifier, decision.threshold, novelty)

"""From training rows to a classifier: preprocess, build graphs, oversample, fit."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from omicsgp.arrays import Array, derive_seed
from omicsgp.datasets.dataset import Dataset, View
from omicsgp.decisions import RULES, Decision, RuleInputs
from omicsgp.design import GRAPH, VIEW, Design
from omicsgp.errors import InputError
from omicsgp.graphs.embedding import GRAPHS, NO_GRAPH, Embedding
from omicsgp.pipeline.classifier import Classifier, Preprocessor
from omicsgp.pipeline.learner import Fit, Learner
from omicsgp.pipeline.models import learners_of
from omicsgp.prediction import Ensemble
from omicsgp.preprocessing import ViewScaler
from omicsgp.recalibration import RECALIBRATIONS
from omicsgp.sampling import synthesize
from omicsgp.settings import Settings
from omicsgp.splits import Split, inner_folds


def groups_of(dataset: Dataset, settings: Settings) -> Array | None:
    """The groups to keep whole."""
    return dataset.shared_groups if settings.use_groups else None


def _scaler(view: View, signed: bool, settings: Settings) -> ViewScaler:
    try:
        return ViewScaler.fit(
            view.values, view.kind, settings.transform, settings.min_prevalence, signed
        )
    except InputError as error:
        raise InputError(f"In the view {view.name!r}, {error}.") from None


def _merged(parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """All the entries, with every distinct warning kept."""
    merged: dict[str, Any] = {}
    warnings = []
    for part in parts:
        merged |= part
        if "warning" in part:
            warnings += part["warning"].split("; ")
    if warnings:
        merged["warning"] = "; ".join(dict.fromkeys(warnings))
    return merged


class TrainingSet:
    """Some rows of a dataset; by default all. It keeps nothing of the others.

    Each step is computed once and shared by all models. Train one sampler's models
    together, as only the last sampler's rows are kept. `identity` names the split, so
    that random streams depend on it and not on the order of work.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        rows: Array | slice = slice(None),
        identity: tuple[object, ...] = (),
    ) -> None:
        self.settings = settings
        self.identity = identity
        self.y = dataset.y[rows]
        groups = groups_of(dataset, settings)
        self.groups = None if groups is None else groups[rows]
        views = [replace(view, values=view.values[rows]) for view in dataset.views]
        names = tuple(view.name for view in views)
        # Whether a view was transformed is a fact of its file, the same in every fold.
        signed = [view.negatives > 0 for view in dataset.views]
        self.scalers = tuple(
            _scaler(view, own, settings)
            for view, own in zip(views, signed, strict=True)
        )
        plain = Preprocessor(names, self.scalers)
        self.real = replace(plain.apply([v.values for v in views]), groups=self.groups)
        self.abundance = self.scalers[0].select(views[0].values)
        # Where each kept column lies among all the views' features.
        starts = np.cumsum([0, *(len(view.features) for view in views[:-1])])
        kept = [start + s.kept for start, s in zip(starts, self.scalers, strict=True)]
        self.columns = np.concatenate(kept)
        self._graphs: dict[str, tuple[Preprocessor, Design, dict[str, Any]]] = {
            NO_GRAPH: (plain, self.real, {})
        }
        self._sampler = ""
        self._synthetic: dict[tuple[str, int | None], tuple[Array, Array]] = {}
        self._fits: dict[tuple[str, str], Fit] = {}

    def seed(self, *purpose: object) -> int:
        return derive_seed(self.settings.seed, *self.identity, *purpose)

    @cached_property
    def inner(self) -> list[Split]:
        return inner_folds(self.y, self.groups, self.seed("inner folds"))

    def graph(self, name: str) -> tuple[Preprocessor, Design, dict[str, Any]]:
        """With this graph: the preprocessor, the real rows, and its diagnostics."""
        if name not in self._graphs:
            embedding, embedded = Embedding.fit(
                GRAPHS[name],
                self.real.blocks[0].values,
                self.abundance,
                self.settings.steps,
                self.settings.max_nodes,
                self.seed(name),
            )
            described = embedding.graph.describe(self.abundance[:, embedding.nodes])
            self._graphs[name] = (
                replace(self._graphs[NO_GRAPH][0], embedding=embedding),
                self.real.with_graph(embedded),
                {"nodes": len(embedding.nodes), **described},
            )
        return self._graphs[name]

    def rows(
        self, graph: str, sampler: str, inner: int | None = None
    ) -> tuple[Design, Array]:
        """All the rows and their labels, or those that one inner fold trains on.

        Synthetic rows are made from those rows alone.
        """
        preprocessor, design, _ = self.graph(graph)
        y = self.y
        if inner is not None:
            train = self.inner[inner].train
            design, y = design.take(train), y[train]
        if (sampler, inner) not in self._synthetic:
            x = design.only([VIEW]).matrix()
            seeds = self.settings.seed, self.seed(sampler, inner)
            self._synthetic[sampler, inner] = synthesize(sampler, x, y, *seeds)
        made, labels = self._synthetic[sampler, inner]
        if not len(labels):
            return design, y
        scaled = np.split(made, np.cumsum(self.real.widths)[:-1], axis=1)
        synthetic = preprocessor.assemble(scaled, self.scalers[0].abundance(scaled[0]))
        return design.with_synthetic(synthetic), np.append(y, labels)

    def train(
        self, model: str, graph: str, sampler: str, rules: Sequence[str]
    ) -> Classifier:
        """One model, with what these rules will need."""
        if sampler != self._sampler:
            self._sampler = sampler
            self._synthetic.clear()
            self._fits.clear()
        recalibration = RECALIBRATIONS[self.settings.recalibrate]
        needs_inner = recalibration or any(RULES[r].needs_out_of_fold for r in rules)
        learners = learners_of(model)
        fits = []
        for name, learner in learners.items():
            own_graph = graph if GRAPH in learner.reads else NO_GRAPH
            fit = self._fit(name, learner, own_graph)
            if needs_inner and fit.out_of_fold is None and self.inner:
                self._add_out_of_fold(fit, own_graph)
            fits.append(fit)
        seconds = {"seconds": sum(fit.seconds for fit in fits)}
        held_out = [fit.out_of_fold for fit in fits if fit.out_of_fold is not None]
        classifier = Classifier(
            self.graph(graph)[0],
            Ensemble(
                tuple(fit.predictor for fit in fits),
                tuple(learner.reads for learner in learners.values()),
            ),
            fits[0].prior,
            out_of_fold=np.mean(held_out, axis=0) if held_out else None,
            diagnostics=_merged([*(fit.diagnostics for fit in fits), seconds]),
            arrays=_merged(fit.arrays for fit in fits),
        )
        return self._recalibrated(classifier)

    def decide(self, classifier: Classifier, rule: str, probability: Array) -> Decision:
        """A rule's decision on these probabilities, from what training found."""
        inputs = RuleInputs(
            self.y,
            classifier.out_of_fold,
            classifier.prior,
            self.settings.threshold_metric,
            self.settings.cost_fp,
            self.settings.cost_fn,
        )
        return RULES[rule].decide(inputs, probability)

    def _fit(self, name: str, learner: Learner, graph: str) -> Fit:
        if (name, graph) in self._fits:
            return self._fits[name, graph]
        design, y = self.rows(graph, self._sampler)
        seed = self.seed(name, graph, self._sampler)
        started = time.perf_counter()
        fit = learner.fit(design, y, self.settings, seed)
        fit.seconds = time.perf_counter() - started
        sizes = {
            "rows": design.real,
            "synthetic_rows": design.synthetic,
            "features": len(self.columns),
        }
        fit.diagnostics = _merged([sizes, self.graph(graph)[2], fit.diagnostics])
        others = (model for model in self.settings.models if model != name)
        if any(name in learners_of(model) for model in others):
            self._fits[name, graph] = fit
        return fit

    def _add_out_of_fold(self, fit: Fit, graph: str) -> None:
        """Each real row's probability, from a fit that saw no row made from it."""
        real = self.graph(graph)[1]
        probability = np.empty(len(self.y))
        for inner, split in enumerate(self.inner):
            design, y = self.rows(graph, self._sampler, inner)
            started = time.perf_counter()
            prediction = fit.refit(design, y).predict(real.take(split.test).matrix())
            probability[split.test] = prediction.probability
            fit.seconds += time.perf_counter() - started
        fit.out_of_fold = probability

    def _recalibrated(self, classifier: Classifier) -> Classifier:
        recalibration = RECALIBRATIONS[self.settings.recalibrate]
        if recalibration is None:
            return classifier
        if classifier.out_of_fold is None:
            warning = {"warning": "the training samples were too few to recalibrate"}
            diagnostics = _merged([classifier.diagnostics, warning])
            return replace(classifier, diagnostics=diagnostics)
        calibrator = recalibration.fit(classifier.out_of_fold, self.y)
        restored = recalibration.restores_prevalence
        return replace(
            classifier,
            calibrator=calibrator,
            out_of_fold=calibrator.apply(classifier.out_of_fold),
            prior=float(self.y.mean()) if restored else classifier.prior,
        )

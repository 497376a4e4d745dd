"""From training rows to a classifier: preprocess, build graphs, oversample, fit."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from omicsgp.arrays import Array, derive_seed
from omicsgp.datasets.dataset import Dataset
from omicsgp.decisions import RULES, Decision, RuleInputs
from omicsgp.design import COVARIATES, GRAPH, RANKS, SIDE, VIEW, Block, Design
from omicsgp.errors import InputError
from omicsgp.features.view import View
from omicsgp.graphs.embedding import GRAPHS, NETWORK, NO_GRAPH, Embedding
from omicsgp.networks import Node, Walk
from omicsgp.pipeline.classifier import Classifier, Preprocessor
from omicsgp.pipeline.learner import Fit, Learner
from omicsgp.pipeline.models import learners_of
from omicsgp.pipeline.ranked import RankedViews
from omicsgp.pipeline.side import SideInputs
from omicsgp.prediction import Ensemble
from omicsgp.preprocessing import ViewScaler
from omicsgp.ranking import NetworkColumns
from omicsgp.recalibration import RECALIBRATIONS
from omicsgp.sampling import synthesize
from omicsgp.settings import Settings
from omicsgp.splits import Split, inner_folds

Prepared: TypeAlias = tuple[Preprocessor, Design, dict[str, Any]]


def groups_of(dataset: Dataset, settings: Settings) -> Array | None:
    """The groups to keep whole."""
    return dataset.shared_groups if settings.use_groups else None


def raw_inputs(
    dataset: Dataset, rows: Array | slice
) -> tuple[list[Array], Array | None, Array | None]:
    """What a preprocessor takes of these rows."""
    return (
        [view.values[rows] for view in dataset.views],
        None if dataset.covariates is None else dataset.covariates.values[rows],
        None if dataset.borrowed is None else dataset.borrowed[rows],
    )


def _scaler(view: View, signed: bool, transform: str, prevalence: float) -> ViewScaler:
    try:
        return ViewScaler.fit(view.values, view.kind, transform, prevalence, signed)
    except InputError as error:
        raise InputError(f"In the view {view.name!r}, {error}.") from None


def _inputs_of(learner: Learner, graph: str) -> str:
    """The name of the design that it reads."""
    if RANKS in learner.reads:
        return RANKS
    return graph if GRAPH in learner.reads else NO_GRAPH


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


def _side(
    dataset: Dataset, rows: Array | slice
) -> tuple[SideInputs | None, list[Block]]:
    """What is fitted to these rows' side inputs, and their own blocks."""
    covariates = dataset.covariates and dataset.covariates.take(rows)
    borrowed = None if dataset.borrowed is None else dataset.borrowed[rows]
    studies = None if dataset.studies is None else dataset.studies[rows]
    side = SideInputs.fit(covariates, borrowed, studies)
    values = None if covariates is None else covariates.values
    blocks = side.apply(len(dataset.y[rows]), values, borrowed, studies)
    return side if blocks else None, blocks


def _side_of(made: Array, covariates: Array, parents: Design) -> list[Block]:
    """Synthetic rows have their own covariates, and the nearest parent's study."""
    nearest = pairwise_distances_argmin(made, parents.only([VIEW, COVARIATES]).matrix())
    return [
        block._replace(values=covariates) if block.role == COVARIATES else block
        for block in parents.take(nearest).only(SIDE).blocks
    ]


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
        self.views = [view.take(rows) for view in dataset.views]
        self.network = dataset.network
        # Whether a view was transformed is a fact of its file, the same in every fold.
        self._signed = [view.negatives > 0 for view in dataset.views]
        self.scalers = self._scalers(settings.transform)
        plain = Preprocessor(tuple(view.name for view in self.views), self.scalers)
        real = plain.apply([view.values for view in self.views])
        self.real = replace(real, groups=self.groups)
        self._plain = plain
        self.side, self._side_blocks = _side(dataset, rows)
        self._graphs: dict[str, Prepared] = {}
        self._sampler = ""
        self._synthetic: dict[tuple[str, int | None], tuple[Array, Array]] = {}
        self._fits: dict[tuple[str, str], Fit] = {}

    def seed(self, *purpose: object) -> int:
        return derive_seed(self.settings.seed, *self.identity, *purpose)

    @cached_property
    def inner(self) -> list[Split]:
        return inner_folds(self.y, self.groups, self.seed("inner folds"))

    @cached_property
    def abundance(self) -> Array:
        return self.scalers[0].select(self.views[0].values)

    def _scalers(self, transform: str) -> tuple[ViewScaler, ...]:
        smallest = np.bincount(self.y, minlength=2).min() / len(self.y)
        prevalence = self.settings.prevalence_filter(float(smallest))
        return tuple(
            _scaler(view, signed, transform, prevalence)
            for view, signed in zip(self.views, self._signed, strict=True)
        )

    def kept(self, scalers: Sequence[ViewScaler]) -> list[Node]:
        """The view and the name of each column that these scalers keep."""
        return [
            (view.name, view.features[j])
            for view, scaler in zip(self.views, scalers, strict=True)
            for j in scaler.kept.tolist()
        ]

    def linear_columns(self, preprocessor: Preprocessor) -> dict[str, Array]:
        """What a sparse model's columns are.

        `columns` are places among all the views' features, and `sets` follow them.
        """
        ranked = preprocessor.ranked
        starts = np.cumsum([0, *(len(view.features) for view in self.views)])[:-1]
        scalers = zip(starts, (ranked or preprocessor).scalers, strict=True)
        columns = np.array([j for start, own in scalers for j in start + own.kept])
        return {
            "columns": columns,
            "sets": np.array(ranked.set_names() if ranked else []),
        }

    def graph(self, name: str) -> Prepared:
        """With this graph, or with RANKS: the preprocessor, real rows and
        diagnostics.
        """
        if name not in self._graphs:
            special = {
                NO_GRAPH: self._without_graph,
                RANKS: self._with_ranks,
                NETWORK: self._with_network,
            }
            prepare = special.get(name, partial(self._with_embedding, name))
            preprocessor, design, diagnostics = prepare(self._plain)
            self._graphs[name] = (
                replace(preprocessor, side=self.side),
                design.with_blocks(self._side_blocks),
                diagnostics,
            )
        return self._graphs[name]

    def _without_graph(self, plain: Preprocessor) -> Prepared:
        return plain, self.real, {}

    def _with_embedding(self, name: str, plain: Preprocessor) -> Prepared:
        embedding, embedded = Embedding.fit(
            GRAPHS[name],
            self.real.blocks[0].values,
            self.abundance,
            self.settings.steps,
            self.settings.max_nodes,
            self.seed(name),
        )
        described = embedding.graph.describe(self.abundance[:, embedding.nodes])
        return (
            replace(plain, embedding=embedding),
            self.real.with_graph(embedded),
            {"nodes": len(embedding.nodes), **described},
        )

    def _walk(
        self, scalers: Sequence[ViewScaler]
    ) -> tuple[Walk | None, dict[str, Any]]:
        if self.network is None:
            return None, {}
        walk = self.network.among(self.kept(scalers), self.settings.steps)
        if not len(walk.columns):
            return None, {"warning": "the network links no two features that were kept"}
        return walk, {"nodes": len(walk.columns)}

    def _with_network(self, plain: Preprocessor) -> Prepared:
        walk, diagnostics = self._walk(self.scalers)
        if walk is None:
            return plain, self.real, diagnostics
        x = self.real.matrix()
        network = NetworkColumns.fit(walk, False, x)
        design = self.real.with_graph(network.apply(x))
        return replace(plain, network=network), design, diagnostics

    def _with_ranks(self, plain: Preprocessor) -> Prepared:
        """Gaps are filled as under the log, as they are under every transform."""
        untransformed = self.settings.transform == "none"
        scalers = self._scalers("log") if untransformed else self.scalers
        walk, diagnostics = self._walk(scalers)
        ranked, blocks = RankedViews.fit(self.views, scalers, walk)
        return replace(plain, ranked=ranked), Design(blocks, self.groups), diagnostics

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
        if sampler == "none":
            return design, y
        if (sampler, inner) not in self._synthetic:
            x = design.only([VIEW, COVARIATES]).matrix()
            seeds = self.settings.seed, self.seed(sampler, inner)
            self._synthetic[sampler, inner] = synthesize(sampler, x, y, *seeds)
        made, labels = self._synthetic[sampler, inner]
        if not len(labels):
            return design, y
        *scaled, covariates = np.split(made, np.cumsum(self.real.widths), axis=1)
        synthetic = preprocessor.assemble(scaled, self.scalers[0].abundance(scaled[0]))
        if self.side is not None:
            parents = design.take(np.flatnonzero(y == labels[0]))
            synthetic = synthetic.with_blocks(_side_of(made, covariates, parents))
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
        needy = [RULES[rule] for rule in rules if RULES[rule].needs_out_of_fold]
        changes_probabilities = recalibration or any(r.reads_batch for r in needy)
        sets_threshold = not recalibration and not all(r.reads_batch for r in needy)
        learners = learners_of(model)
        fits = []
        for name, learner in learners.items():
            inputs = _inputs_of(learner, graph)
            fit = self._fit(name, learner, inputs)
            if changes_probabilities:
                fit.seconds += self._add_out_of_fold(fit, learner, inputs)
            if sets_threshold:
                fit.seconds += self._add_out_of_fold(fit.rough or fit, learner, inputs)
            fits.append(fit)
        seconds = {"seconds": sum(fit.seconds for fit in fits)}
        rough = fits[0].rough if sets_threshold else None
        held_out = [fit.out_of_fold for fit in fits if fit.out_of_fold is not None]
        classifier = Classifier(
            self.graph(_inputs_of(next(iter(learners.values())), graph))[0],
            Ensemble(
                tuple(fit.predictor for fit in fits),
                tuple(learner.reads for learner in learners.values()),
            ),
            fits[0].prior,
            out_of_fold=np.mean(held_out, axis=0) if held_out else None,
            rough_out_of_fold=rough.out_of_fold if rough else None,
            diagnostics=_merged([*(fit.diagnostics for fit in fits), seconds]),
            arrays=_merged(fit.arrays for fit in fits),
        )
        return self._recalibrated(classifier)

    def decide(self, classifier: Classifier, rule: str, probability: Array) -> Decision:
        """A rule's decision on these probabilities, from what training found."""
        held_out = classifier.rough_out_of_fold
        if held_out is None or RULES[rule].reads_batch:
            held_out = classifier.out_of_fold
        inputs = RuleInputs(
            self.y,
            held_out,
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
        fit = learner.fit(design.only(learner.reads), y, self.settings, seed)
        fit.seconds = time.perf_counter() - started
        sizes = {
            "rows": design.real,
            "synthetic_rows": design.synthetic,
            "features": sum(self.real.widths),
        }
        fit.diagnostics = _merged([sizes, self.graph(graph)[2], fit.diagnostics])
        others = (model for model in self.settings.models if model != name)
        if any(name in learners_of(model) for model in others):
            self._fits[name, graph] = fit
        return fit

    def _add_out_of_fold(self, fit: Fit, learner: Learner, graph: str) -> float:
        """Each real row's probability, from a fit that saw no row made from it.

        Returns the seconds that it took.
        """
        if fit.out_of_fold is not None or fit.refit is None or not self.inner:
            return 0.0
        real = self.graph(graph)[1].only(learner.reads)
        probability = np.empty(len(self.y))
        seconds = 0.0
        for inner, split in enumerate(self.inner):
            design, y = self.rows(graph, self._sampler, inner)
            started = time.perf_counter()
            refitted = fit.refit(design.only(learner.reads), y)
            prediction = refitted.predict(real.take(split.test).matrix())
            probability[split.test] = prediction.probability
            seconds += time.perf_counter() - started
        fit.out_of_fold = probability
        return seconds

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

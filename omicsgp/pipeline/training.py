"""Train one model on a training set, with what its rules will need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from omicsgp.arrays import Array
from omicsgp.decisions import RULES, RuleInputs
from omicsgp.pipeline.classifier import Classifier, Member
from omicsgp.pipeline.models import LEARNERS, MODELS, NO_GRAPH, FitKey
from omicsgp.pipeline.training_set import TrainingSet
from omicsgp.recalibration import RECALIBRATIONS


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    basis: RuleInputs
    diagnostics: dict[str, Any]
    arrays: dict[str, Array]


class _Part:
    """One learner fitted to the training set."""

    def __init__(self, data: TrainingSet, key: FitKey) -> None:
        self.data, self.key = data, key
        rows = data.rows(key.graph, key.sampler)
        self.fitted = LEARNERS[key.model].fit(rows, data.settings, data.seed(*key))
        embedding, described = data.graph(key.graph)
        self.member = Member(self.fitted.predictor, embedding)
        self.prior = float(rows.y.mean())
        sizes = {
            "rows": rows.real,
            "synthetic_rows": len(rows.y) - rows.real,
            "features": data.real.x.shape[1],
        }
        self.diagnostics = _merged([sizes, described, self.fitted.diagnostics])

    @cached_property
    def out_of_fold(self) -> Array:
        """Each real row's probability from an inner fit that saw neither it nor a row
        made from it.
        """
        probability, real = (
            np.empty(len(self.data.y)),
            self.data.real.design(self.member.embedding),
        )
        for inner, (_, scored) in enumerate(self.data.inner):
            predictor = self.fitted.refit(
                self.data.rows(self.key.graph, self.key.sampler, inner)
            )
            probability[scored] = predictor.predict(real[scored]).probability
        return probability


def _merged(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    merged = {name: value for part in parts for name, value in part.items()}
    if "warning" in merged:
        merged["warning"] = "; ".join(
            dict.fromkeys(part["warning"] for part in parts if "warning" in part)
        )
    return merged


class Trainer:
    """Trains models on one training set.

    Ask for one sampler's models together: they share its rows.
    """

    def __init__(self, data: TrainingSet) -> None:
        self.data = data
        self._sampler: str | None = None
        self._parts: dict[FitKey, _Part] = {}

    def train(self, key: FitKey, rules: Sequence[str]) -> Trained:
        data, settings = self.data, self.data.settings
        if key.sampler != self._sampler:
            self._sampler = key.sampler
            self._parts.clear()
            data.forget_synthetic()
        parts = [self._part(learner, key) for learner in MODELS[key.model]]
        diagnostics = [part.diagnostics for part in parts]
        recalibration = RECALIBRATIONS[settings.recalibrate]
        out_of_fold, calibrator, prior = None, None, parts[0].prior
        if (
            recalibration or any(RULES[rule].needs_out_of_fold for rule in rules)
        ) and data.inner:
            out_of_fold = np.mean([part.out_of_fold for part in parts], axis=0)
        if recalibration and out_of_fold is None:
            diagnostics.append(
                {"warning": "the training samples were too few to recalibrate"}
            )
        elif recalibration and out_of_fold is not None:
            calibrator = recalibration.fit(out_of_fold, data.y)
            out_of_fold = calibrator.apply(out_of_fold)
            prior = float(data.y.mean()) if recalibration.restores_prevalence else prior
        return Trained(
            Classifier(
                data.preprocessor,
                tuple(part.member for part in parts),
                prior,
                calibrator,
            ),
            RuleInputs(
                data.y,
                out_of_fold,
                prior,
                settings.threshold_metric,
                settings.cost_fp,
                settings.cost_fn,
            ),
            _merged(diagnostics),
            _merged([part.fitted.arrays for part in parts]),
        )

    def _part(self, learner: str, model: FitKey) -> _Part:
        key = FitKey(
            learner,
            model.graph if LEARNERS[learner].uses_graph else NO_GRAPH,
            model.sampler,
        )
        part = self._parts.get(key) or _Part(self.data, key)
        if any(
            learner in MODELS[name]
            for name in self.data.settings.models
            if name != learner
        ):
            self._parts[key] = part
        return part

"""Rules that turn probabilities into decisions: a fixed threshold, a fitted one, and
prior adjustment.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omicsgp.helpers.arrays import Array

MIN_SEPARATION = 0.1  # of TPR − FPR; below it the estimated prevalence is noise

THRESHOLD_METRICS: dict[str, Callable[[Array, Array, int, int], Array]] = {
    "f1": lambda tp, fp, positives, negatives: 2 * tp / (tp + fp + positives),
    "balanced-accuracy": lambda tp, fp, positives, negatives: (
        (tp / positives + 1 - fp / negatives) / 2
    ),
}


@dataclass(frozen=True)
class RuleInputs:
    """What a rule may know: the real training rows' labels and their out-of-fold
    probabilities.
    """

    y: Array
    out_of_fold: Array | None  # None when the rows are too few for inner folds
    prior: float  # the prevalence that the model's probabilities carry
    metric: str = "f1"
    cost_fp: float = 1.0
    cost_fn: float = 1.0


@dataclass(frozen=True)
class Decision:
    """A row is called positive when its probability exceeds the threshold."""

    probability: Array
    threshold: float
    note: str = ""

    @property
    def predicted(self) -> Array:
        return (self.probability > self.threshold).astype(int)

    @property
    def scores(self) -> tuple[Array, ...]:
        """What the metrics read."""
        return self.probability, self.predicted

    @property
    def columns(self) -> dict[str, Array]:
        return {
            "probability": self.probability,
            "threshold": np.full(len(self.probability), self.threshold),
            "predicted": self.predicted,
        }


def best_threshold(y: Array, probability: Array, metric: str) -> float:
    """The cut that maximises the metric, midway between neighbouring values, ties going
    toward 0.5.
    """
    values = np.unique(np.concatenate([[0.0, 1.0], probability.round(12)]))
    cuts = (values[:-1] + values[1:]) / 2
    positives, negatives = np.sort(probability[y == 1]), np.sort(probability[y == 0])
    tp = len(positives) - np.searchsorted(positives, cuts, side="right")
    fp = len(negatives) - np.searchsorted(negatives, cuts, side="right")
    score = THRESHOLD_METRICS[metric](tp, fp, len(positives), len(negatives))
    best = cuts[score >= score.max() - 1e-12]
    return float(best[np.argmin(np.abs(best - 0.5))])


def shift_prior(probability: Array, old: float, new: float) -> Array:
    """Eq. 48: probabilities that carry prevalence `old`, restated for prevalence
    `new`.
    """
    kappa = new * (1 - old) / (old * (1 - new))
    return kappa * probability / (1 - probability + kappa * probability)


def cost_threshold(cost_fp: float, cost_fn: float) -> float:
    """The threshold of least expected cost. The paper prints eq. 49 inverted."""
    return cost_fp / (cost_fp + cost_fn)


def estimate_prevalence(
    y: Array, out_of_fold: Array, probability: Array
) -> float | None:
    """Eq. 41: the positive share of an unlabelled batch, or None when the model cannot
    tell.
    """
    tpr, fpr = (np.mean(out_of_fold[y == label] > 0.5) for label in (1, 0))
    if tpr - fpr < MIN_SEPARATION:
        return None
    margin = 1 / (2 * len(probability))
    return float(
        np.clip((np.mean(probability > 0.5) - fpr) / (tpr - fpr), margin, 1 - margin)
    )


def _adaptive(inputs: RuleInputs, probability: Array) -> Decision:
    if inputs.out_of_fold is None:
        return Decision(
            probability,
            0.5,
            "too few training samples for inner folds: threshold 0.5 used",
        )
    return Decision(
        probability, best_threshold(inputs.y, inputs.out_of_fold, inputs.metric)
    )


def _confusion_matrix(inputs: RuleInputs, probability: Array) -> Decision:
    if inputs.out_of_fold is None:
        estimate, cause = None, "too few training samples for inner folds"
    else:
        estimate = estimate_prevalence(inputs.y, inputs.out_of_fold, probability)
        cause = f"TPR - FPR < {MIN_SEPARATION}"
    prevalence = float(inputs.y.mean()) if estimate is None else estimate
    return Decision(
        shift_prior(probability, inputs.prior, prevalence),
        cost_threshold(inputs.cost_fp, inputs.cost_fn),
        f"{cause}: training prevalence used" if estimate is None else "",
    )


class Rule(NamedTuple):
    decide: Callable[[RuleInputs, Array], Decision]
    needs_out_of_fold: bool = False
    # Whether it changes probabilities, by looking at the whole test batch.
    reads_batch: bool = False


RULES = {
    "0.5": Rule(lambda inputs, probability: Decision(probability, 0.5)),
    "adaptive": Rule(_adaptive, needs_out_of_fold=True),
    "confusion-matrix": Rule(
        _confusion_matrix, needs_out_of_fold=True, reads_batch=True
    ),
}

"""The metrics of two classes, under many weightings of the samples at once.

Each weighting is one replicate of a bootstrap.
"""

import numpy as np

from omicsgp.utils.arrays import Array

METRICS = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"),
    *("auroc", "auprc", "brier", "nll", "ece", "specificity"),
)
BINS = 10


def bin_of(probability: Array) -> Array:
    """Return the equal-width bin of each probability; 1 belongs to the last."""
    return np.minimum((probability * BINS).astype(int), BINS - 1)


def _ratio(top: Array, bottom: Array, undefined: float = np.nan) -> Array:
    return np.divide(
        top, bottom, out=np.full(np.shape(top), float(undefined)), where=bottom > 0
    )


def _by_probability(y: Array, probability: Array, weights: Array) -> list[Array]:
    """Return the weight of positives and of negatives at each value, highest first."""
    order = np.argsort(-probability, kind="stable")
    starts = np.flatnonzero(np.diff(probability[order], prepend=np.inf))
    return [
        np.add.reduceat((weights * part)[:, order], starts, axis=1)
        for part in (y, 1 - y)
    ]


def ranking(y: Array, probability: Array, weights: Array) -> dict[str, Array]:
    """Return AUROC, and AUPRC as average precision. Ties enter together."""
    positive, negative = _by_probability(y, probability, weights)
    tp, fp = positive.cumsum(axis=1), negative.cumsum(axis=1)
    return {
        "auroc": _ratio(
            (negative * (tp - positive / 2)).sum(axis=1), tp[:, -1] * fp[:, -1]
        ),
        "auprc": _ratio((positive * _ratio(tp, tp + fp, 0)).sum(axis=1), tp[:, -1]),
    }


def weighted_auroc(y: Array, probability: Array, weights: Array) -> Array:
    """Return AUROC alone, from the weight of the negatives below each positive."""
    negatives = np.flatnonzero(y == 0)
    negatives = negatives[np.argsort(probability[negatives], kind="stable")]
    below = np.pad(weights.T[negatives].cumsum(axis=0), ((1, 0), (0, 0)))
    known, of_positives = probability[negatives], probability[y == 1]
    beaten = (
        below[known.searchsorted(of_positives)]
        + below[known.searchsorted(of_positives, "right")]
    )
    positives = weights.T[y == 1]
    won = np.einsum("iw,iw->w", positives, beaten) / 2
    return _ratio(won, positives.sum(axis=0) * below[-1])


def concordance(
    y: Array, scores: Array, weights: Array, cells: Array | None = None
) -> Array:
    """Return the weighted share of pairs differing in y that the scores order alike.

    With `cells`, only the pairs within one count. Each pair is met at the first binary
    digit in which its ranks of y differ, so no list of all pairs is ever formed.
    """
    levels, ranks = (np.unique(x, return_inverse=True)[1] for x in (y, scores))
    digits, n = int(levels.max()).bit_length(), len(y)
    if cells is not None:
        levels = levels + (np.unique(cells, return_inverse=True)[1] << digits)
    in_order, pairs = np.zeros((2, len(weights)))
    for digit in range(digits):
        is_upper = (levels >> digit) % 2 == 1
        block = (levels >> (digit + 1)) * n  # rows that agree in the higher digits
        keys = block + ranks
        lower = np.flatnonzero(~is_upper)
        lower = lower[np.argsort(keys[lower], kind="stable")]
        below = np.pad(weights.T[lower].cumsum(axis=0), ((1, 0), (0, 0)))
        start, beaten, tied, end = (
            below[keys[lower].searchsorted(place[is_upper])]
            for place in (block, keys, keys + 1, block + n)
        )
        upper = weights.T[is_upper]
        in_order += np.einsum("iw,iw->w", upper, (beaten + tied) / 2 - start)
        pairs += np.einsum("iw,iw->w", upper, end - start)
    return _ratio(in_order, pairs)


def weighted_ece(y: Array, probability: Array, weights: Array) -> Array:
    gaps = weights @ (np.eye(BINS)[bin_of(probability)] * (y - probability)[:, None])
    return np.abs(gaps).sum(axis=-1) / weights.sum(axis=-1)


def weighted_metrics(
    y: Array, probability: Array, predicted: Array, weights: Array
) -> dict[str, Array]:
    """Return each metric for each row of `weights` (weightings, samples).

    A metric that cannot be defined is NaN.
    """
    tn, fp, fn, tp = (weights @ np.eye(4)[2 * y + predicted]).T
    total = tn + fp + fn + tp
    recall, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    likelihood = np.clip(
        np.where(y == 1, probability, 1 - probability), 1e-15, 1 - 1e-15
    )
    return {
        "accuracy": (tp + tn) / total,
        "balanced_accuracy": (recall + specificity) / 2,
        "precision": _ratio(tp, tp + fp, 0),
        "recall": recall,
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(
            tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)), 0
        ),
        **ranking(y, probability, weights),
        "brier": weights @ (probability - y) ** 2 / total,
        "nll": -(weights @ np.log(likelihood)) / total,
        "ece": weighted_ece(y, probability, weights),
        "specificity": specificity,
    }


def score(y: Array, probability: Array, predicted: Array) -> dict[str, float]:
    values = weighted_metrics(y, probability, predicted, np.ones((1, len(y))))
    return {name: float(values[name][0]) for name in METRICS}


def sensitivities(
    y: Array, probability: Array, weights: Array, false_rates: Array
) -> Array:
    """Return the ROC curve at these false positive rates, as (rates, weightings).

    The rates may have a row for each weighting.
    """
    positive, negative = _by_probability(y, probability, weights)
    tp, fp = (
        np.pad(side.cumsum(axis=1), ((0, 0), (1, 0))) for side in (positive, negative)
    )
    rates = np.broadcast_to(false_rates + 1e-12, (len(weights), false_rates.shape[-1]))
    curves = zip(rates, _ratio(fp, fp[:, -1:]), _ratio(tp, tp[:, -1:]), strict=True)
    return np.transpose([np.interp(*curve) for curve in curves])

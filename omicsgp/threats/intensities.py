"""A sample of intensities may be more dilute than another, or have more gaps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import mode

from omicsgp.datasets.dataset import Dataset
from omicsgp.features.normalising import Normaliser
from omicsgp.features.recipe import is_diluted
from omicsgp.features.view import View
from omicsgp.helpers.arrays import Array
from omicsgp.stats.balance import number_basis
from omicsgp.threats.threat import Suspect, Threat, Tier

WORST_SAMPLE = 0.95  # a quantile of the samples' shares of gaps


def dilution_suspect(dataset: Dataset, view: View, name: str) -> Suspect:
    values = np.where(gaps_in(view.values), np.nan, view.values)
    normaliser = Normaliser.fit("pqn", values, view.is_transformed)
    dilution = normaliser.log_dilution(values).round(6)
    shown = dilution if normaliser.is_logged else np.exp(dilution)
    threat = Threat(
        dataset.outcome.link(name, shown),
        "with dilution taken out",
        "Use --normalise pqn.",
        changes={"normalise": "pqn"},
    )
    bases = [number_basis(dilution)]
    return Suspect(name, Tier.TECHNICAL, bases, shown, "dilution", threat=threat)


def gaps_in(values: Array) -> Array:
    """Missing, zero, or filled in: the one value that repeats in a measured feature."""
    ordered = np.sort(values, axis=0)
    repeats = ordered[1:] == ordered[:-1]
    filler, count = mode(values, axis=0, nan_policy="propagate")
    other_repeats = repeats.sum(axis=0) - (count - 1)
    was_filled = (count >= 3) & (other_repeats <= 0.1 * (len(values) - count))
    return np.isnan(values) | (values == 0) | (was_filled & (values == filler))


def _filled_at_random(values: Array) -> Array:
    """Each gap gets one of the feature's observed values."""
    is_gap = gaps_in(values)
    observed = np.sort(np.where(is_gap, np.nan, values), axis=0)
    chance = np.random.default_rng(0).random(values.shape)
    picks = (chance * (~is_gap).sum(axis=0)).astype(int)
    return np.where(is_gap, np.take_along_axis(observed, picks, axis=0), values)


def _floored(values: Array) -> Array:
    """Every sample loses what the worst ones lost to their detection limit."""
    is_gap = gaps_in(values)
    worst = np.quantile(is_gap.mean(axis=1), WORST_SAMPLE)
    # A feature near the limit loses more than its share.
    shares = np.clip(is_gap.mean(axis=0) * worst / max(is_gap.mean(), 1e-9), worst, 1)
    values = np.where(is_gap, -np.inf, values)
    ranks = np.maximum(np.ceil(shares * len(values)), is_gap.sum(axis=0))
    ranks = np.minimum(ranks, len(values) - 1).astype(int)
    floors = np.take_along_axis(np.sort(values, axis=0), ranks[None], axis=0)
    return np.nan_to_num(np.maximum(values, floors), neginf=0)


def _mended(dataset: Dataset, name: str, mend: Callable[[Array], Array]) -> Dataset:
    views = (
        replace(view, values=mend(view.values)) if view.name == name else view
        for view in dataset.views
    )
    return replace(dataset, views=tuple(views))


def missing_suspect(dataset: Dataset, view: View, name: str) -> Suspect:
    """Gaps at random and an uneven detection limit each fool the other's remedy."""
    shares = gaps_in(view.values).mean(axis=1)
    threat = Threat(
        dataset.outcome.link(name, shares),
        "with the gaps evened out",
        "Fill the gaps from the raw spectra, or keep the features that have none.",
        tuple(
            partial(_mended, name=view.name, mend=mend)
            for mend in (_filled_at_random, _floored)
        ),
    )
    bases = [number_basis(shares)]
    return Suspect(name, Tier.TECHNICAL, bases, shares, "missing", threat=threat)


def normalised(dataset: Dataset, method: str = "pqn") -> Dataset:
    """By all samples: for markers' plain statistics, and for a model that is fixed."""
    for view in filter(is_diluted, () if method == "none" else dataset.views):
        normaliser = Normaliser.fit(method, view.values, view.is_transformed)
        dataset = _mended(dataset, view.name, normaliser.apply)
    return dataset

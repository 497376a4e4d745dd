"""Cohorts with something in them that can fool a model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.features.view import View, relative_abundance
from omicsgp.helpers.arrays import Array

SAMPLES, TAXA, READS = 100, 150, 2000
MARKERS, SHIFT = 10, 1.3  # a true effect, in SDs of the log


class Cohort:
    """Log-normal taxa with a long tail of rare ones, and 40% cases."""

    def __init__(self, seed: int, effect: bool) -> None:
        self.rng = np.random.default_rng(seed)
        self.effect = effect
        self.y = (np.arange(SAMPLES) < 0.4 * SAMPLES).astype(int)
        self.base = np.sort(self.rng.normal(0, 2, TAXA))[::-1]
        self.logs = self.rng.standard_normal((SAMPLES, TAXA))
        self.reads = READS * self.rng.lognormal(0, 0.25, SAMPLES)

    def dataset(self, **metadata: Array) -> Dataset:
        logs = self.logs + self.base
        logs[:, 10 : 10 + MARKERS] += self.effect * SHIFT * self.y[:, None]
        reads = self.reads.astype(int)
        counts = self.rng.multinomial(reads, relative_abundance(np.exp(logs)))
        names = [f"g__Taxon{j}" for j in range(TAXA)]
        totals = reads.astype(float)
        view = View("taxa", "taxa", names, relative_abundance(counts), totals=totals)
        samples = [f"S{i}" for i in range(SAMPLES)]
        return Dataset(
            "trap",
            samples,
            self.y,
            (view,),
            positive={"case": int(self.y.sum())},
            negative={"control": int((1 - self.y).sum())},
            metadata=pd.DataFrame(metadata, index=samples).astype(str),
        )


def depth(cohort: Cohort, times: float) -> Dataset:
    cohort.reads *= np.where(cohort.y, times, 1)
    return cohort.dataset()


def depth_in_fractions(cohort: Cohort, times: float) -> Dataset:
    data = depth(cohort, times)
    view = data.views[0]
    return replace(
        data, views=(replace(view, values=view.values.round(5), totals=None),)
    )


def copies(cohort: Cohort, share: float) -> Dataset:
    data, rows = cohort.dataset(), np.arange(SAMPLES)
    twice = cohort.rng.permutation(rows[::2])[: round(share * SAMPLES / 2)]
    rows[twice + 1] = twice
    return replace(data, views=(data.views[0].take(rows),))


def subjects(cohort: Cohort, shared: float) -> Dataset:
    """Four samples of each share this much of their variance."""
    subject = np.arange(SAMPLES) // 4
    own = cohort.rng.standard_normal((SAMPLES, TAXA))[subject]
    cohort.logs = np.sqrt(shared) * own + np.sqrt(1 - shared) * cohort.logs
    return cohort.dataset(code=subject)


def batch(cohort: Cohort, agreement: float) -> Dataset:
    """This share of each class is in its own batch."""
    place = pd.Series(cohort.y).groupby(cohort.y).rank(method="first", pct=True)
    own = np.where(place <= agreement, cohort.y, 1 - cohort.y)
    cohort.logs += own[:, None] * cohort.rng.normal(0, 0.7, TAXA)
    return cohort.dataset(tray=own)


def feature(cohort: Cohort, agreement: float) -> Dataset:
    """A second table holds noise, and a code that nearly is the label."""
    data = cohort.dataset()
    values = cohort.rng.lognormal(size=(SAMPLES, 5))
    wrong = cohort.rng.permutation(SAMPLES) >= agreement * SAMPLES
    values[:, 0] = cohort.y ^ wrong
    return replace(
        data, views=(*data.views, View("more", "other", list("abcde"), values))
    )


def covariate(cohort: Cohort, shift: float) -> Dataset:
    return cohort.dataset(age=cohort.rng.normal(50 + 10 * shift * cohort.y, 10))


Trap = Callable[[Cohort, float], Dataset]
# Each trap's mild and strong level, and the settings that it needs.
TRAPS: dict[Trap, tuple[tuple[float, ...], dict[str, str]]] = {
    depth: ((1.5, 5), {}),
    depth_in_fractions: ((1.5, 5), {}),
    copies: ((0.3, 1), {}),
    subjects: ((0.25, 0.7), {}),
    batch: ((0.65, 0.85, 1), {"batch": "tray"}),
    feature: ((0.97, 1), {}),
    covariate: ((0.7, 1.5), {"adjust": "age"}),
}

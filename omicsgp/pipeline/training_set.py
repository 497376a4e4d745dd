"""Training rows on their way to a model: preprocessed, given graphs, oversampled."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from omicsgp.arrays import Array, derive_seed
from omicsgp.errors import InputError
from omicsgp.graphs.embedding import GRAPHS, Embedding
from omicsgp.pipeline.classifier import Batch
from omicsgp.pipeline.fitted import Rows
from omicsgp.pipeline.models import NO_GRAPH
from omicsgp.preprocessing import Preprocessor, ViewScaler
from omicsgp.sampling import synthesize
from omicsgp.settings import Settings
from omicsgp.splits import inner_folds


class RawView(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def values(self) -> Array: ...


def _scaler(view: RawView, settings: Settings) -> ViewScaler:
    try:
        return ViewScaler.fit(
            view.values, view.kind, settings.transform, settings.min_prevalence
        )
    except InputError as error:
        raise InputError(f"In the view {view.name!r}, {error}.") from None


class TrainingSet:
    """Each step is computed once and shared by all models.

    No test row ever enters this class.

    `identity` names the fold, so that random streams depend on it and not on the order
    of work.
    """

    def __init__(
        self,
        views: Sequence[RawView],
        y: Array,
        groups: Array | None,
        settings: Settings,
        identity: tuple[object, ...] = (),
    ) -> None:
        self.y, self.groups, self.settings, self.identity = (
            y,
            groups,
            settings,
            identity,
        )
        self.preprocessor = Preprocessor(
            tuple(_scaler(view, settings) for view in views)
        )
        self.widths = dict(
            zip((view.name for view in views), self.preprocessor.widths, strict=True)
        )
        starts = np.cumsum([0, *(view.values.shape[1] for view in views)])
        # Where each kept column lies among all the views' features.
        self.columns = np.concatenate(
            [
                start + s.kept
                for start, s in zip(starts, self.preprocessor.views, strict=False)
            ]
        )
        self.real = Batch.of(self.preprocessor, [view.values for view in views])
        self._graphs: dict[str, tuple[Embedding | None, dict[str, Any]]] = {
            NO_GRAPH: (None, {})
        }
        self._synthetic: dict[tuple[str, int | None], tuple[Batch, Array]] = {}

    def seed(self, *purpose: object) -> int:
        return derive_seed(self.settings.seed, *self.identity, *purpose)

    @cached_property
    def inner(self) -> list[tuple[Array, Array]]:
        return inner_folds(self.y, self.groups, self.seed("inner folds"))

    def graph(self, name: str) -> tuple[Embedding | None, dict[str, Any]]:
        """The graph fitted on the real rows, and its diagnostics."""
        if name not in self._graphs:
            real, settings = self.real, self.settings
            embedding, embedded = Embedding.fit(
                GRAPHS[name],
                real.first_view,
                real.abundance,
                settings.steps,
                settings.max_nodes,
                self.seed(name),
            )
            real.remember(embedding, embedded)
            described = embedding.reference.describe(real.abundance[:, embedding.nodes])
            self._graphs[name] = embedding, {"nodes": len(embedding.nodes), **described}
        return self._graphs[name]

    def rows(self, graph: str, sampler: str, inner: int | None = None) -> Rows:
        """All the rows, or one inner fold's, with synthetic rows made from those rows
        alone.
        """
        chosen: Array | slice = slice(None) if inner is None else self.inner[inner][0]
        embedding = self.graph(graph)[0]
        x, y = self.real.design(embedding)[chosen], self.y[chosen]
        groups = None if self.groups is None else self.groups[chosen]
        if (sampler, inner) not in self._synthetic:
            made, labels = synthesize(
                sampler,
                self.real.x[chosen],
                y,
                self.settings.seed,
                self.seed(sampler, inner),
            )
            abundance = self.preprocessor.views[0].abundance(
                made[:, : self.preprocessor.widths[0]]
            )
            self._synthetic[sampler, inner] = Batch(made, abundance), labels
        synthetic, labels = self._synthetic[sampler, inner]
        if len(labels):
            x = np.vstack([x, synthetic.design(embedding)])
        return Rows(x, np.append(y, labels), len(y), groups, self.widths)

    def forget_synthetic(self) -> None:
        self._synthetic.clear()

"""The configurations that settings ask for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.graphs.embedding import NO_GRAPH
from omicsgp.pipeline.models import (
    CONSTANT_CALLS,
    MEAN,
    rules_of,
    samplers_of,
    uses_graph,
)
from omicsgp.settings import PRESETS, Settings

CONFIGURATION = ["model", "graph", "sampler", "rule"]


class FitKey(NamedTuple):
    """A model, a graph and a sampler: one fit, which serves every rule."""

    model: str
    graph: str
    sampler: str


Grid = dict[FitKey, tuple[str, ...]]


class Configuration(NamedTuple):
    model: str
    graph: str
    sampler: str
    rule: str

    @property
    def label(self) -> str:
        """The model, with whatever is not plain about it."""
        extras = []
        if self.graph != NO_GRAPH:
            extras.append(f"{self.graph} graph")
        if self.sampler != "none":
            extras.append(self.sampler)
        if self.rule != "0.5":
            extras.append(f"{self.rule} rule")
        return f"{self.model} ({', '.join(extras)})" if extras else self.model

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        pairs = self._asdict().items()
        return table[
            np.all([table[name].to_numpy() == value for name, value in pairs], axis=0)
        ]


def build_grid(settings: Settings) -> Grid:
    """Each model to fit, with the rules that it serves, in the output files' order."""
    grid = {
        FitKey(model, graph, sampler): rules_of(model, settings)
        for model in settings.models
        for graph in (settings.graphs if uses_graph(model) else [NO_GRAPH])
        for sampler in samplers_of(model, settings)
    }
    references = [MEAN] if settings.continuous else list(CONSTANT_CALLS)
    for name in (*settings.panels, *references):
        grid.setdefault(FitKey(name, NO_GRAPH, "none"), ("0.5",))
    return grid


def configurations_in(grid: Grid) -> list[Configuration]:
    return [Configuration(*key, rule) for key, rules in grid.items() for rule in rules]


def first_configuration(settings: Settings) -> Configuration:
    return configurations_in(build_grid(settings))[0]


def primary_configuration(
    settings: Settings, models: Sequence[str] = ()
) -> Configuration:
    """The one fixed in advance: the first default model that has the preset's first
    row, or else the grid's first. `models` replace the defaults.
    """
    first = first_configuration(PRESETS[settings.preset])
    choices = [first._replace(model=name) for name in models or settings.default_models]
    listed = configurations_in(build_grid(settings))
    return next((choice for choice in choices if choice in listed), listed[0])

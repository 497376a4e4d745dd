"""The configurations that settings ask for."""

from typing import NamedTuple

import pandas as pd

from omicsgp.pipeline.models import NO_GRAPH, FitKey, is_gp, uses_graph
from omicsgp.settings import Settings

CONFIGURATION = ["model", "graph", "sampler", "rule"]
# Both predict the training prevalence, and differ in their threshold.
REFERENCES = {"always-positive": 0.0, "prevalence": 0.5}

Grid = dict[FitKey, tuple[str, ...]]


class Configuration(NamedTuple):
    model: str
    graph: str
    sampler: str
    rule: str

    @property
    def label(self) -> str:
        """The model, with whatever is not plain about it."""
        extras = [f"{self.graph} graph"] * (self.graph != "vector") + [self.sampler] * (
            self.sampler != "none"
        )
        extras += [f"{self.rule} rule"] * (self.rule != "0.5")
        return f"{self.model} ({', '.join(extras)})" if extras else self.model

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table[CONFIGURATION] == list(self)).all(axis=1)]


def build_grid(settings: Settings) -> Grid:
    """Each model to fit, with the rules that it serves, in the order of the output
    files.
    """
    grid = {
        FitKey(model, graph, sampler): settings.rules
        if is_gp(model)
        else settings.baseline_rules
        for model in settings.models
        for graph in (settings.graphs if uses_graph(model) else [NO_GRAPH])
        for sampler in settings.samplers
    }
    return grid | {FitKey(name, NO_GRAPH, "none"): ("0.5",) for name in REFERENCES}

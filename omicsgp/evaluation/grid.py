"""The configurations that settings ask for."""

from omicsgp.pipeline.models import NO_GRAPH, FitKey, is_gp, uses_graph
from omicsgp.settings import Settings

CONFIGURATION = ["model", "graph", "sampler", "rule"]
# Both predict the training prevalence, and differ in their threshold.
REFERENCES = {"always-positive": 0.0, "prevalence": 0.5}

Grid = dict[FitKey, tuple[str, ...]]


def build_grid(settings: Settings) -> Grid:
    """Each model to fit, with the rules that it serves, in the order of the output files."""
    grid = {
        FitKey(model, graph, sampler): settings.rules if is_gp(model) else settings.baseline_rules
        for model in settings.models
        for graph in (settings.graphs if uses_graph(model) else [NO_GRAPH])
        for sampler in settings.samplers
    }
    return grid | {FitKey(name, NO_GRAPH, "none"): ("0.5",) for name in REFERENCES}

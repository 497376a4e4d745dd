"""Refusals that need both the data and the settings, made before any work starts."""

import numpy as np

from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline.models import check_settings, uses_graph
from omicsgp.settings import Settings


def check_request(dataset: Dataset, settings: Settings) -> None:
    check_settings(settings)
    first = dataset.views[0]
    for name in settings.graphs if any(map(uses_graph, settings.models)) else ():
        if name in GRAPHS and GRAPHS[name].needs_abundances and (first.values < 0).any():
            raise InputError(
                f"The {name} graph needs abundances, but the view {first.name!r} has negative values. "
                "Put a view of abundances first, or choose other graphs, such as --graph vector,lioness."
            )
    for view in dataset.views:
        if not (np.fmax.reduce(view.values) > np.fmin.reduce(view.values)).any():
            raise InputError(f"No feature of the view {view.name!r} differs between samples. Leave it out.")

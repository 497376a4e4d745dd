"""Refusals that need both the data and the settings, made before any work starts."""

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError
from omicsgp.gp.hybrid import check_exact_size
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline.models import LEARNERS, MODELS, check_settings, uses_graph
from omicsgp.settings import Settings


def check_request(dataset: Dataset, settings: Settings) -> None:
    check_settings(settings)
    first = dataset.views[0]
    for name in settings.graphs if any(map(uses_graph, settings.models)) else ():
        if (
            name in GRAPHS
            and GRAPHS[name].needs_abundances
            and (first.values < 0).any()
        ):
            raise InputError(
                f"The {name} graph needs abundances, but the view {first.name!r} has "
                "negative values. Put a view of abundances first, or choose other "
                "graphs, such as --graph vector,lioness."
            )
    for view in dataset.views:
        if not (np.fmax.reduce(view.values) > np.fmin.reduce(view.values)).any():
            raise InputError(
                f"No feature of the view {view.name!r} differs between samples. Leave "
                "it out."
            )


def check_size(y: Array, settings: Settings) -> None:
    """Refuse a training set too large for exact inference, counting the rows that
    oversampling adds.
    """
    learners = [LEARNERS[name] for model in settings.models for name in MODELS[model]]
    if any(
        learner.is_gp and not (settings.inducing and learner.takes_inducing)
        for learner in learners
    ):
        check_exact_size(
            len(y) if settings.samplers == ("none",) else 2 * int(np.bincount(y).max())
        )

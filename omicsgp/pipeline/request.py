"""Whether settings and a dataset fit together, and the dataset as they ask for it."""

from dataclasses import replace

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.columns import complete_categories, covariate_view
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.depth import rarefied
from omicsgp.datasets.network_files import read_network
from omicsgp.datasets.studies import with_studies
from omicsgp.errors import InputError
from omicsgp.gp.hybrid import check_exact_size
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline.models import checked, learners_of, uses_graph
from omicsgp.settings import Settings


def checked_request(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """The dataset as the settings ask for it, and those checked, if they fit together.

    Doing this twice changes nothing more.
    """
    dataset, settings = dataset.in_step(), checked(settings)
    settings = dataset.outcome.adapted(settings)
    if settings.views:
        dataset = dataset.with_views(settings.views)
    if settings.rarefy:
        dataset = rarefied(dataset, settings.rarefy)
    dataset = with_studies(dataset, settings.study)
    if settings.batch:
        complete_categories(dataset, settings.batch, "--batch")
    covariates = covariate_view(dataset, settings.adjust) if settings.adjust else None
    network = None
    if settings.network is not None:
        network = read_network(settings.network, settings.network_column, dataset.views)
    dataset = replace(dataset, network=network, covariates=covariates)
    first = dataset.views[0]
    if any(map(uses_graph, settings.models)) and first.negatives:
        for name in settings.graphs:
            if name in GRAPHS and GRAPHS[name].needs_abundances:
                raise InputError(
                    f"The {name} graph needs abundances, but the view {first.name!r} "
                    "has negative values. Put a view of abundances first, or choose "
                    "other graphs, such as --graph vector,lioness."
                )
    for view in dataset.views:
        if not (np.fmax.reduce(view.values) > np.fmin.reduce(view.values)).any():
            raise InputError(
                f"No feature of the view {view.name!r} differs between samples. Leave "
                "it out."
            )
    return dataset, settings


def check_size(y: Array, settings: Settings) -> None:
    """Refuse too many rows for exact inference, counting those that samplers add."""
    rows = len(y) if settings.samplers == ("none",) else 2 * int(np.bincount(y).max())
    for model in settings.models:
        for learner in learners_of(model).values():
            if learner.cubic and not (settings.inducing and learner.takes_inducing):
                check_exact_size(rows)

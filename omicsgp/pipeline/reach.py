"""Which rows of a grid a setting changes, for the settings that do not change all."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields

from omicsgp.errors import in_words
from omicsgp.features.design import VIEW
from omicsgp.graphs.embedding import GRAPHS, NETWORK, NO_GRAPH
from omicsgp.pipeline.configurations import Configuration, build_grid, configurations_in
from omicsgp.pipeline.models import REFERENCES, learners_of, uses_graph, uses_network
from omicsgp.settings import GPOptions, Settings, flag

log = logging.getLogger(__name__)


def _is_transformed(row: Configuration, settings: Settings) -> bool:
    learners = learners_of(row.model).values()
    return any(VIEW in learner.reads and not learner.design for learner in learners)


def _has_hybrid_gp(row: Configuration, settings: Settings) -> bool:
    return "gp" in learners_of(row.model)


def _samples_chains(row: Configuration, settings: Settings) -> bool:
    return _has_hybrid_gp(row, settings) and settings.inference == "mcmc"


def _has_sample_graphs(row: Configuration, settings: Settings) -> bool:
    return row.graph in GRAPHS


def _diffuses(row: Configuration, settings: Settings) -> bool:
    has_network = settings.network and uses_network(row.model, settings)
    return row.graph in GRAPHS or bool(has_network)


def _takes_the_graphs(row: Configuration, settings: Settings) -> bool:
    is_known = settings.graphs == (NETWORK,) and uses_network(row.model, settings)
    return uses_graph(row.model) or is_known or settings.graphs == (NO_GRAPH,)


def _fits_a_threshold(row: Configuration, settings: Settings) -> bool:
    return row.rule == "adaptive"


REACHES = {
    "transform": _is_transformed,
    **{option.name: _has_hybrid_gp for option in fields(GPOptions)},
    "draws": _samples_chains,
    "graphs": _takes_the_graphs,
    "max_nodes": _has_sample_graphs,
    "steps": _diffuses,
    "threshold_metric": _fits_a_threshold,
}


def warn_of_reach(settings: Settings, stated: Iterable[str]) -> None:
    """Say of each stated setting which models it changes, unless it changes all."""
    rows = configurations_in(build_grid(settings))
    rows = [row for row in rows if row.model not in REFERENCES]
    every = dict.fromkeys(row.model for row in rows)
    options = defaultdict(list)
    for name in filter(REACHES.__contains__, stated):
        reached = (row.model for row in rows if REACHES[name](row, settings))
        options[tuple(dict.fromkeys(reached))].append(flag(name))
    for models, flags in options.items():
        subject = f"{in_words(flags)} {'applies' if len(flags) == 1 else 'apply'}"
        if not models:
            log.warning("%s to none of the rows here, of %s.", subject, in_words(every))
        elif len(models) < len(every):
            log.warning("%s only to the rows of %s.", subject, in_words(models))

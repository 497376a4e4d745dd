"""Check that settings and a dataset fit together, and apply the settings to it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from omicsgp.checks.search import PROPERTIES
from omicsgp.data.columns import (
    column_of,
    complete_categories,
    covariate_view,
    subgroups_of,
)
from omicsgp.data.correction import with_correction
from omicsgp.data.dataset import Dataset
from omicsgp.data.existing_tests import check_test
from omicsgp.data.injections import unused_qcs
from omicsgp.data.read_depth import deep_enough, rarefied
from omicsgp.data.studies import with_studies
from omicsgp.errors import InputError
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.learners.configurations import warn_of_reach
from omicsgp.learners.registry import checked, panel_size, uses_graph
from omicsgp.models.borrowing import borrowed_for
from omicsgp.options.settings import Settings
from omicsgp.preprocessing.recipe import is_diluted
from omicsgp.readers.networks import read_network
from omicsgp.stats.association import with_both_classes
from omicsgp.utils.cells import fold_text, is_among
from omicsgp.workflows.choosing import DataChoice

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class _PreparedDataset(Dataset):
    """A dataset from `load_prepared`, which `prepared` need not work on again.

    `replace` does not copy `prepared_for`, so a changed dataset is prepared anew.
    """

    prepared_for: Settings | None = field(default=None, init=False)


def _fields_of(dataset: Dataset) -> dict[str, Any]:
    return {found.name: getattr(dataset, found.name) for found in fields(Dataset)}


def _check_confounders(dataset: Dataset, settings: Settings) -> None:
    for name in settings.confounders:
        column_of(dataset, name, "--confounders")
    for name in settings.by:
        subgroups_of(dataset, name)
    for name in settings.compare:
        check_test(dataset, name)
    for name in settings.not_confounders:
        if fold_text(name) not in PROPERTIES:
            column_of(dataset, name, "--not-confounders")
        if is_among(name, [*settings.confounders, settings.batch or ""]):
            raise InputError(
                f"{name!r} is named as a confounder and as none. Leave one out."
            )


def as_sampled(dataset: Dataset, settings: Settings) -> Dataset:
    """Apply the settings' read depth and studies, and check the columns they name."""
    if settings.min_reads:
        dataset = deep_enough(dataset, settings.min_reads)
    if settings.rarefy:
        dataset = rarefied(dataset, settings.rarefy)
    dataset = with_studies(dataset, settings.study)
    if settings.batch and not dataset.quality:  # QCs may come in one batch
        complete_categories(dataset, settings.batch, "--batch")
    _check_confounders(dataset, settings)
    for name, part in (
        dataset.outcome.parts.items() if dataset.pairs is not None else ()
    ):
        if not with_both_classes(part.y, dataset.pairs):
            raise InputError(
                f"No value of {dataset.group!r} has {name or 'one outcome'} beside "
                "another, so --pair has nothing to compare. Use --group."
            )
    return dataset


def _check_views(dataset: Dataset, settings: Settings) -> None:
    first = dataset.views[0]
    if any(map(uses_graph, settings.models)) and first.negatives:
        for name in settings.graphs:
            if name in GRAPHS and GRAPHS[name].needs_abundances:
                raise InputError(
                    f"The {name} graph needs abundances, but the view {first.name!r} "
                    "has negative values. Put a view of abundances first, or choose "
                    "other graphs, such as --graph vector,lioness."
                )
    largest = max(map(panel_size, (*settings.models, *settings.panels)))
    if largest > (features := sum(len(view.features) for view in dataset.views)):
        raise InputError(
            f"A panel of {largest} needs more than these {features} features."
        )
    if largest and not dataset.outcome.supports("panel"):
        raise InputError(
            "A panel is for two classes or a number. Name a --positive class."
        )
    if settings.normalise != "none" and not any(map(is_diluted, dataset.views)):
        log.warning("--normalise applies to none of the views, as they are shares.")
    for view in dataset.views:
        if not (np.fmax.reduce(view.values) > np.fmin.reduce(view.values)).any():
            raise InputError(
                f"No feature of the view {view.name!r} differs between samples. Leave "
                "it out."
            )


def _corrected(dataset: Dataset, settings: Settings) -> Dataset:
    """Correct the dataset by its QCs, or else add a warning on how to use them."""
    if settings.injection:
        column_of(dataset, settings.injection, "--injection")
    dataset = with_correction(dataset, settings)
    advice = [unused_qcs(metadata) for _, metadata in dataset.others.values()]
    warnings = (*dataset.warnings, *filter(None, dict.fromkeys(advice)))
    return replace(dataset, others={}, warnings=warnings)


def prepared(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """Return the dataset as the settings ask for it, and the checked settings.

    Doing this twice changes nothing more.
    """
    given = dataset
    settings = checked(dataset.outcome.adapted(settings))
    if isinstance(dataset, _PreparedDataset) and dataset.prepared_for == settings:
        return Dataset(**_fields_of(dataset)), settings
    if settings.views:
        dataset = dataset.with_views(settings.views)
    dataset = as_sampled(_corrected(dataset, settings), settings)
    covariates = covariate_view(dataset, settings.adjust) if settings.adjust else None
    network = None
    if settings.network is not None:
        network = read_network(settings.network, settings.network_column, dataset.views)
    dataset = replace(dataset, network=network, covariates=covariates)
    _check_views(dataset, settings)
    if settings.borrow is None:
        return replace(dataset, borrowed=None, lender=""), settings
    return borrowed_for(dataset, given, settings), settings


def load_prepared(
    choice: DataChoice, settings: Settings, used_with: Settings | None = None
) -> Dataset:
    """Read the chosen data and prepare them, showing the observer both steps.

    They are prepared for the settings `used_with`, if those are not the typed ones.
    """
    read = choice.read(settings)
    choice.observer.read(read, settings)
    used, adapted = prepared(read, used_with or settings)
    choice.observer.prepared(read, used, settings)
    marked = _PreparedDataset(**_fields_of(used))
    object.__setattr__(marked, "prepared_for", adapted)
    return marked


def warn_of_restated(settings: Settings, typed: Iterable[str]) -> None:
    """Say which models a setting reaches, if it was typed with its preset's value.

    A run or a fit says so only of the settings that were changed.
    """
    warn_of_reach(settings, [name for name in typed if name not in settings.changes()])

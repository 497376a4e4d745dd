"""Whether a table holds taxa."""

import numpy as np

from omicsgp.datasets import vendors
from omicsgp.datasets.reading.roles import Roles
from omicsgp.datasets.vocabulary import GLANCE, are_functions, kind_of_names
from omicsgp.features.view import FeatureTable
from omicsgp.helpers.arrays import Array

OF_COVARIATES = "a table of covariates"
LOGGED_TAXA = "as its taxa are logarithms already, which are used as they are"
GUESS = "a guess by its values alone"
PEAK_AREA = 10_000  # no typical count of reads is as large
FEWEST_TAXA, LARGEST_LOG = 8, 40
LOG_SPAN = 5  # a sample's largest value over its median one


def _looks_like_abundances(values: Array) -> bool:
    """Whole numbers, or samples that sum to one constant or to at most 100."""
    is_known = ~np.isnan(values)
    totals = values.sum(axis=1, where=is_known)
    totals = totals[totals > 0]
    if len(totals) and totals.max() <= 100.5:
        return True
    if len(totals) > 1 and totals.min() >= 0.995 * totals.max():
        return True
    some = values[:GLANCE, :GLANCE]
    if (some == 0).mean() < 0.05 and np.nanmedian(some) > PEAK_AREA:
        return False
    return bool((np.rint(values) == values).all(where=is_known))


def look_logged(values: Array) -> bool:
    """Of taxa. Abundances span orders of magnitude within a sample, and their
    logs do not.
    """
    some = values[:GLANCE]
    if np.fmin.reduce(values, axis=None) < 0:
        return True
    if (
        some.shape[1] < FEWEST_TAXA
        or not 2 < np.nanmax(some) < LARGEST_LOG
        or not (some % 1 > 0).any()
    ):
        return False
    totals = np.nansum(some, axis=1)
    if len(totals) > 1 and totals.std() < 0.01 * totals.mean():
        return False
    typical = np.ma.median(np.ma.masked_where(~(some > 0), some), axis=1)
    return bool(np.ma.median(np.nanmax(some, axis=1) / typical) < LOG_SPAN)


def kind_of_table(
    roles: Roles, table: FeatureTable, is_humann: bool
) -> tuple[str, str]:
    """`taxa` or `other`, and the evidence."""
    named = "taxa" if table.lineages else kind_of_names(table.features)
    is_first = not roles.evidence.is_further
    if roles.is_covariates:
        return "other", OF_COVARIATES
    if named == "taxa" and look_logged(table.values):
        return "other", LOGGED_TAXA
    if np.fmin.reduce(table.values, axis=None) < 0:
        return "other", "it has negative values"
    if is_humann and is_first:
        return "taxa", "by its format"
    if named == "taxa":
        return "taxa", "by its lineages" if table.lineages else "by its names"
    if are_functions(table.features) and not is_humann:
        return "taxa", "as predicted functions, which grow with read depth"
    if named or roles.annotations.of_chemicals():
        return "other", "by its names or annotations"
    if roles.sheet.format in vendors.TAXA_FORMATS and not is_humann:
        return "taxa", "by its format"
    limits = (word for j in roles.features for word in roles.undetected.get(j, ()))
    if not is_first or any(word.startswith("<") for word in limits):
        return "other", "nothing says that it has taxa"
    if _looks_like_abundances(table.values):
        return "taxa", GUESS
    return "other", GUESS

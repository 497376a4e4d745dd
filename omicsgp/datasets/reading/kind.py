"""Whether a table holds taxa."""

import numpy as np

from omicsgp.datasets import vendors
from omicsgp.datasets.reading.roles import Roles
from omicsgp.datasets.vocabulary import kind_of_names
from omicsgp.features.view import FeatureTable
from omicsgp.helpers.arrays import Array

OF_COVARIATES = "a table of covariates"


def _looks_like_abundances(values: Array) -> bool:
    """Whole numbers, or samples that sum to one constant or to at most 100."""
    totals = np.nansum(values, axis=1)
    totals = totals[totals > 0]
    if len(totals) and totals.max() <= 100.5:
        return True
    if len(totals) > 1 and totals.min() >= 0.995 * totals.max():
        return True
    return not (np.rint(values) < values).any() and not (np.rint(values) > values).any()


def kind_of_table(
    roles: Roles, table: FeatureTable, is_humann: bool
) -> tuple[str, str]:
    """`taxa` or `other`, and the evidence."""
    named = "taxa" if table.lineages else kind_of_names(table.features)
    is_first = not roles.evidence.is_further
    if roles.is_covariates:
        return "other", OF_COVARIATES
    if np.fmin.reduce(table.values, axis=None) < 0:
        return "other", "it has negative values"
    if is_humann and is_first:
        return "taxa", "by its format"
    if named == "taxa":
        return "taxa", "by its lineages" if table.lineages else "by its names"
    if named or roles.annotations.of_chemicals():
        return "other", "by its names or annotations"
    if roles.sheet.format in vendors.TAXA_FORMATS and not is_humann:
        return "taxa", "by its format"
    limits = (word for j in roles.features for word in roles.undetected.get(j, ()))
    if not is_first or any(word.startswith("<") for word in limits):
        return "other", "nothing says that it has taxa"
    if _looks_like_abundances(table.values):
        return "taxa", "by its values"
    return "other", "by its values"

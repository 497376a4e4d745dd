"""Features with one name and nothing to tell them apart but their order."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from omicsgp.errors import InputError
from omicsgp.features.view import FeatureTable

CLEARLY_NEARER = 1.0  # in logs of their medians


def twin_medians(table: FeatureTable) -> dict[str, list[float]]:
    def median(feature: str) -> float:
        values = table.values[:, table.features.index(feature)]
        return float(np.median(np.nan_to_num(values)))

    return {name: list(map(median, twins)) for name, twins in table.twins.items()}


def _seem_swapped(found: Sequence[float], trained: Sequence[float]) -> bool:
    """Whether two of them would be clearly nearer to each other's training level."""
    if min(*found, *trained) <= 0:
        return False
    misfit = np.abs(np.subtract.outer(np.log(found), np.log(trained)))
    as_ordered = np.add.outer(misfit.diagonal(), misfit.diagonal())
    return bool((as_ordered - misfit - misfit.T > CLEARLY_NEARER).any())


def check_twins(
    table: FeatureTable, features: Sequence[str], trained: Mapping[str, Sequence[float]]
) -> None:
    """Refuse twins that may not be in the order of a model's `features`.

    `trained` has the medians of the model's twins.
    """
    known, given = set(features), set(table.features)
    found = twin_medians(table)
    shared = [name for name in table.features if name in known]
    is_in_order = shared == [name for name in features if name in given]
    for name in sorted((found.keys() | trained.keys()) & known & given):
        if name in found:
            twins, medians = table.twins[name], trained.get(name, found[name])
            is_as_many = known.issuperset(twins) and len(medians) == len(twins)
            if is_as_many and is_in_order and not _seem_swapped(found[name], medians):
                continue
        elif any(f.startswith(f"{name}_") for f in shared):  # the user numbered them
            continue
        raise InputError(
            f"The name {name!r} repeats in {table.source} or did in training, and "
            "nothing tells which is which: their number, their order or their levels "
            f"differ. Name them {name!r}, '{name}_2' and so on, in the order of "
            f"training, or give --drop {shlex.quote(name)}."
        )

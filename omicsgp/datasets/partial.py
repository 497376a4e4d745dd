"""Samples that only some of the tables have."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from omicsgp.features.recipe import Recipe
from omicsgp.features.view import FeatureTable, View


def ruled_out(
    by_table: Sequence[dict[str, str]], is_partial: bool
) -> tuple[dict[str, str], list[str]]:
    """From why each table lacks a sample: those to leave out, and any advice."""
    lacks = Counter(sample for reasons in by_table for sample in reasons)
    first = {
        sample: why for reasons in by_table[::-1] for sample, why in reasons.items()
    }
    in_some = [sample for sample, count in lacks.items() if count < len(by_table)]
    if is_partial:
        return {s: why for s, why in first.items() if lacks[s] == len(by_table)}, []
    advice = (
        f"{len(in_some)} samples are left out for lacking a view. --partial-views "
        "keeps them."
    )
    return first, [advice] if in_some else []


def view_of(table: FeatureTable, samples: list[str], lacking: Collection[str]) -> View:
    """These samples' rows, of which those that are `lacking` are empty."""
    is_measured = np.array([sample not in lacking for sample in samples])
    return (
        Recipe.of(table)
        .view(table, list(compress(samples, is_measured)))
        .among(is_measured)
    )

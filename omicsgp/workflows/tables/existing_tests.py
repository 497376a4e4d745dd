"""Build the tables that set the omics beside existing tests, on the same samples."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.checks.held_out import LITTLE
from omicsgp.data.dataset import Dataset
from omicsgp.data.existing_tests import ExistingTest, read_test
from omicsgp.results.tables import BOTH, OMICS, columns_for, with_columns
from omicsgp.stats.intervals import Bootstrap, averaged
from omicsgp.stats.metrics import sensitivities
from omicsgp.stats.roc import FALSE_RATES, mean_roc
from omicsgp.utils.arrays import Array

log = logging.getLogger(__name__)

Repeats = Sequence[Array]
# Gives the held-out scores of a model of a test with the omics, and of the test alone.
Combine = Callable[[ExistingTest], tuple[Repeats, Repeats]]


def _at_its_specificity(
    bootstrap: Bootstrap, is_called: Array, repeats: Repeats
) -> dict[str, float]:
    """Estimate the scores' sensitivity where they are as specific as a test's calls.

    Each resample has a specificity of its own.
    """

    def of_one_repeat(rows: Array, weights: Array, scores: Array) -> Array:
        y, called = bootstrap.y[rows], is_called[rows]
        with np.errstate(invalid="ignore"):  # a resample may have one class
            false, true = (
                weights @ (called * side) / (weights @ side) for side in (1 - y, y)
            )
        found = sensitivities(y, scores[rows], weights, false[:, None])[0]
        return np.array([1 - false, found, found - true]).round(9)

    specificity, sensitivity, gain = bootstrap.estimates(
        averaged(of_one_repeat, repeats)
    )
    sensitivity = sensitivity.clipped().as_share_of(bootstrap.subjects_with(1))
    return (
        {"specificity": specificity.value}
        | sensitivity.columns("sensitivity")
        | gain.clipped(-1, 1).columns("sensitivity_gain")
    )


def _beside_one_test(
    dataset: Dataset,
    whole: Bootstrap,
    test: ExistingTest,
    omics: Repeats,
    combine: Combine | None,
) -> tuple[list[dict[str, Any]], list[pd.DataFrame]]:
    """Return the rows and ROC curves of the test, the omics and any model of both."""
    has_result, measure = ~np.isnan(test.values), dataset.measure
    fitted = whole.among(has_result)
    if not dataset.outcome.has_enough_subjects(fitted):
        log.warning(
            "too few samples that can be compared have a result of %r.", test.name
        )
        return [], []
    fixed = replace(fitted, allowance=1)
    is_rising = measure.value(fixed, [test.values[has_result]]) >= measure.guessing
    own = [test.values[has_result] * (1 if is_rising else -1)]
    both, modelled, omics = (
        [scores[has_result] for scores in repeats]
        for repeats in (*(combine(test) if combine else ([], [])), omics)
    )
    lead = measure.lead_over_fixed(fitted, omics, own)
    scored: list[tuple[str, Bootstrap, Repeats, dict[str, Any]]] = [
        (test.name, fixed, own, {}),
        (OMICS, fitted, omics, lead.columns("gain")),
    ]
    if both and modelled:
        # A model can read a test better than its ranks do, as where both ends are bad.
        # That is no gain of the omics.
        is_better = measure.value(fitted, modelled) > measure.value(fixed, own) + LITTLE
        gain = measure.gain(fitted, both, modelled if is_better else own)
        baseline = "a model of the test" if is_better else "the test"
        scored.append(
            (BOTH, fitted, both, gain.columns("gain") | {"baseline": baseline})
        )
    about = {
        "test": test.name,
        "samples": int(has_result.sum()),
        "direction": "higher" if is_rising else "lower",
        "positive_result": test.results[is_rising] if test.results else "",
    }
    rows, curves = [], []
    for inputs, bootstrap, repeats, more in scored:
        row = {"inputs": inputs} | measure.columns(bootstrap, repeats) | more | about
        if dataset.outcome.sides:
            curve = {"false_positive_rate": FALSE_RATES}
            curve["sensitivity"] = mean_roc(bootstrap, repeats)
            curves.append(pd.DataFrame({"test": test.name, "inputs": inputs} | curve))
        if dataset.outcome.sides and test.results:
            row |= _at_its_specificity(bootstrap, own[0] == own[0].max(), repeats)
        rows.append(row)
    return rows, curves


def compared_tables(
    dataset: Dataset,
    bootstrap: Bootstrap,
    names: Sequence[str],
    omics: Repeats,
    combine: Combine | None = None,
) -> dict[str, pd.DataFrame]:
    """Compare the `omics`' scores with each test, where a sample has its result."""
    rows, curves = [], []
    tests = {test.name: test for test in (read_test(dataset, name) for name in names)}
    for test in tests.values() if len(omics) else ():
        own_rows, own_curves = _beside_one_test(
            dataset, bootstrap, test, omics, combine
        )
        rows += own_rows
        curves += own_curves
    if not rows:
        return {}
    table = with_columns(pd.DataFrame(rows), columns_for(dataset.outcome)["compared"])
    tables = {"compared": table.fillna({"baseline": ""})}
    return tables | ({"compared_curves": pd.concat(curves)} if curves else {})

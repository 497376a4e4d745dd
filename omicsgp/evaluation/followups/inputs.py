"""What one kind of input adds to another, paired on the run's own folds."""

from dataclasses import replace

import pandas as pd
from scipy.special import expit

from omicsgp.evaluation.followups.reruns import Reruns
from omicsgp.evaluation.plan import RunPlan
from omicsgp.helpers.arrays import Array


def _paired(plan: RunPlan, repeats: dict[str, list[Array]]) -> pd.DataFrame:
    """A row for each kind of input. The last has its gain over the first."""
    if not all(repeats.values()):
        return pd.DataFrame()
    measure, bootstrap = plan.dataset.measure, plan.bootstrap
    rows = [
        {"inputs": name, **measure.columns(bootstrap, scores)}
        | plan.dataset.outcome.second_score(bootstrap, scores)
        for name, scores in repeats.items()
    ]
    first, *_, last = repeats.values()
    rows[-1] |= measure.gain(bootstrap, last, first).columns("gain")
    return pd.DataFrame(rows)


def added_value(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    dataset, splits = plan.dataset, plan.splits
    omics = replace(dataset, covariates=None)
    repeats = {
        "covariates": reruns.of_covariates(dataset, splits),
        "omics": reruns.held_out(omics, splits, "omics alone"),
        "both": reruns.held_out(dataset, splits, "omics and covariates"),
    }
    return _paired(plan, repeats)


def borrowing(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    dataset, splits = plan.dataset, plan.splits
    assert dataset.borrowed is not None
    alone = replace(dataset, borrowed=None)
    repeats = {
        "cohort": reruns.held_out(alone, splits, "the cohort alone"),
        "borrowed": [expit(dataset.borrowed)],
        "both": reruns.held_out(dataset, splits, "borrowing"),
    }
    return _paired(plan, repeats)

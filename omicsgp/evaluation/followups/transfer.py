"""transfer.csv: train on one study, and test on each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.errors import InputError
from omicsgp.evaluation.followups.reruns import Reruns, splits_that_fit
from omicsgp.evaluation.plan import RunPlan
from omicsgp.pipeline.training_rows import groups_of
from omicsgp.stats.splits import Split, apart, can_train, scored_studies

OUTSIDE = -1  # the repeat of the fit that is tested on the other studies


def _splits(plan: RunPlan, study: str) -> list[Split]:
    """Cross-validation within the study, and one fit that is tested on all the rest."""
    dataset = plan.dataset
    inside = np.asarray(dataset.studies == study)
    rows = np.flatnonzero(inside)
    if not can_train(dataset.y[rows]):
        return []
    others = apart(np.flatnonzero(~inside), rows, groups_of(dataset, plan.settings))
    splits = [Split(rows, others, {"repeat": OUTSIDE, "study": study})]
    alone = replace(dataset.take(inside), studies=None, strata=None)
    try:
        within = splits_that_fit(alone, plan.settings)
    except InputError:  # the study is too small for two folds
        return splits
    return splits + [
        Split(rows[train], rows[test], {**name, "study": study})
        for train, test, name in within
    ]


def transfer(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    """A study that is too small to train on, or to cross-validate, has no score."""
    y, studies = plan.dataset.y, plan.dataset.studies
    assert studies is not None
    names = scored_studies(y, studies)
    splits = [split for study in names for split in _splits(plan, study)]
    finished = reruns.finished(replace(plan.dataset, studies=None), splits, "transfer")
    rows = []
    for train in names:
        of_study = [pair for pair in finished if pair[0].split.name["study"] == train]
        repeats = reruns.by_repeat(of_study)
        for test in names:
            scored, chosen = np.flatnonzero(studies == test), repeats[1:]
            if of_study and test != train:
                scored, chosen = (
                    np.intersect1d(scored, of_study[0][0].split.test),
                    repeats[:1],
                )
            bootstrap = plan.bootstrap.among(scored)
            value = plan.dataset.measure.value(bootstrap, [p[scored] for p in chosen])
            rows.append((train, test, value))
    return pd.DataFrame(rows, columns=["train", "test", plan.dataset.measure.name])

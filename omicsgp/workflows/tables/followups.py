"""Build the tables that answer a run's further questions, mostly by fitting again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from omicsgp.data.columns import subgroups_of
from omicsgp.data.dataset import Dataset
from omicsgp.data.existing_tests import ExistingTest
from omicsgp.errors import InputError
from omicsgp.learners.configurations import Configuration, FitKey
from omicsgp.learners.registry import panel_size
from omicsgp.learners.tasks import Task, TaskResult
from omicsgp.learners.training_rows import groups_of
from omicsgp.results.tables import columns_for
from omicsgp.stats.intervals import Bootstrap
from omicsgp.stats.splits import Split, apart, as_classes, can_train, scored_studies
from omicsgp.utils.arrays import Array, derive_seed
from omicsgp.workflows.plan import RunPlan
from omicsgp.workflows.reruns import Reruns, best_of_covariates, splits_that_fit
from omicsgp.workflows.tables.existing_tests import compared_tables
from omicsgp.workflows.tables.markers import feature_names
from omicsgp.workflows.tables.scores import Finished, by_repeat

SHARES = (0.25, 0.5, 0.75, 1)

FEWEST = 2  # subjects in each class of a subgroup that is scored

OUTSIDE = -1  # the repeat of the fit that is tested on the other studies


def _compared_inputs(plan: RunPlan, repeats: dict[str, list[Array]]) -> pd.DataFrame:
    """Tabulate each kind of input's scores, with the last one's gain over the first."""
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
    model = reruns.of_covariates(dataset, splits)
    repeats = {
        "covariates": model.repeats,
        "omics": reruns.held_out(omics, splits, "omics alone"),
        "both": reruns.held_out(dataset, splits, "omics and covariates"),
    }
    if not all(repeats.values()):
        return pd.DataFrame()
    best = best_of_covariates(dataset, splits, plan.bootstrap, model)
    table = _compared_inputs(plan, repeats | {"covariates": best.repeats})
    # A single column only ranks samples, so the Brier score or R² stays the model's.
    second = dataset.outcome.second_score(plan.bootstrap, model.repeats)
    table.loc[0, list(second)] = list(second.values())
    return table.assign(baseline=pd.Series([best.source]))


def beside_existing_tests(plan: RunPlan, reruns: Reruns) -> dict[str, pd.DataFrame]:
    """Compare the omics, without any covariates, with each test of --compare."""
    dataset, splits = replace(plan.dataset, covariates=None), plan.splits

    def combine(test: ExistingTest) -> tuple[list[Array], list[Array]]:
        joined = replace(dataset, covariates=test.as_covariate())
        both = reruns.held_out(joined, splits, f"omics and {test.name}")
        return both, reruns.of_covariates(joined, splits).repeats

    omics = reruns.held_out(dataset, splits, "omics alone")
    return compared_tables(
        dataset, plan.bootstrap, plan.settings.compare, omics, combine
    )


def borrowing(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    dataset, splits = plan.dataset, plan.splits
    assert dataset.borrowed is not None
    alone = replace(dataset, borrowed=None)
    repeats = {
        "cohort": reruns.held_out(alone, splits, "the cohort alone"),
        "borrowed": [expit(dataset.borrowed)],
        "both": reruns.held_out(dataset, splits, "borrowing"),
    }
    return _compared_inputs(plan, repeats)


def by_view(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    """Score each view alone, and what it adds to all the others.

    Every sample trains, but only those with every view are scored, if they are enough.
    A model that cannot do without some view gives no table, and that is no failure.
    """
    dataset, reruns = replace(plan.dataset, borrowed=None), replace(reruns, failures=[])
    names = [view.name for view in dataset.views]
    is_scored = np.all([view.is_measured for view in dataset.views], axis=0)
    outcome, complete = dataset.outcome, plan.bootstrap.among(is_scored)
    if outcome.take(is_scored).absent() or not outcome.has_enough_subjects(complete):
        is_scored[:] = True
    measure, bootstrap = dataset.measure, plan.bootstrap.among(is_scored)

    def scores(chosen: list[str]) -> list[Array]:
        some = dataset.with_views(chosen)
        has_any = np.any([view.is_measured for view in some.views], axis=0)
        splits = [
            split._replace(train=split.train[has_any[split.train]])
            for split in plan.splits
        ]
        if not all(can_train(dataset.y[split.train]) for split in splits):
            return []
        return [p[is_scored] for p in reruns.held_out(some, splits, "views")]

    whole, rows = scores(names), []
    for name in names:
        alone, rest = (
            scores([name]),
            scores([other for other in names if other != name]),
        )
        if not (whole and alone and rest):
            return pd.DataFrame()
        gain = measure.gain(bootstrap, whole, rest).columns("gain")
        rows.append({"inputs": name, **measure.columns(bootstrap, alone), **gain})
    return pd.DataFrame([*rows, {"inputs": "all", **measure.columns(bootstrap, whole)}])


def thinned(plan: RunPlan, split: Split, share: float) -> Split:
    """Keep a share of each class's training subjects, nested across shares."""
    dataset = plan.dataset
    rng = np.random.default_rng(
        derive_seed(plan.settings.seed, "curve", *split.name.values())
    )
    subjects = pd.Series(dataset.subjects[split.train])
    # A subject with both classes counts as positive.
    classes = pd.Series(as_classes(dataset.y)[split.train]).groupby(subjects).max()
    chosen = []
    for _, members in classes.groupby(classes):
        chosen += list(
            rng.permutation(members.index)[: max(round(share * len(members)), 2)]
        )
    return split._replace(train=split.train[subjects.isin(chosen).to_numpy()])


def learning_curve(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    """Score the model with fewer training subjects.

    `gain` is that of all the training samples over each row's, paired.
    """
    by_size = {}
    for share in SHARES:
        splits = [thinned(plan, split, share) for split in plan.splits]
        if all(can_train(plan.dataset.y[split.train]) for split in splits):
            by_size[round(np.mean([len(split.train) for split in splits]))] = splits
    every = [split for splits in by_size.values() for split in splits]
    finished = reruns.finished(plan.dataset, every, "the learning curve")
    if not finished:
        return pd.DataFrame()
    count, measure = len(plan.splits), plan.dataset.measure
    repeats = [
        reruns.by_repeat(finished[i : i + count]) for i in range(0, len(every), count)
    ]
    return pd.DataFrame(
        {"training_samples": size}
        | measure.columns(plan.bootstrap, scores)
        | measure.gain(plan.bootstrap, repeats[-1], scores).columns("gain")
        for size, scores in zip(by_size, repeats, strict=True)
    )


def _panel_features(
    names: pd.DataFrame, finished: Finished, key: FitKey
) -> pd.DataFrame:
    """Tabulate the features that one size of panel chose.

    `chosen` is the share of folds with a feature, and `weight` its mean in those.
    """
    features = names.to_numpy()
    rows = [
        (panel_size(key.model), *features[j], weight)
        for found in (result[key].arrays for _, result in finished)
        for j, weight in zip(
            found["columns"][found["chosen"]], found["weights"], strict=True
        )
    ]
    table = pd.DataFrame(rows, columns=["size", "name", "feature", "view", "weight"])
    by_feature = table.groupby(["size", "name", "feature", "view"], sort=False)[
        "weight"
    ]
    table = by_feature.agg(chosen="size", weight="mean").reset_index()
    table["chosen"] /= len(finished)
    return table.sort_values("chosen", ascending=False, kind="stable")


def panel_tables(
    plan: RunPlan, load: Callable[[Task], TaskResult], fixed: Configuration
) -> dict[str, pd.DataFrame]:
    """Return the panels' scores and features. A size with a failed fit has no row."""
    keys = [key for key in plan.grid if key.model in plan.settings.panels]
    if not keys:
        return {}
    finished = [(task, load(task)) for task in plan.real_tasks()]
    names = feature_names(plan.dataset)
    measure, bootstrap = plan.dataset.measure, plan.bootstrap
    whole = [p for p, *_ in by_repeat(finished, FitKey(*fixed[:3]), fixed.rule)]
    rows, choices = [], []
    for key in keys:
        if scores := [p for p, *_ in by_repeat(finished, key, plan.grid[key][0])]:
            rows.append(
                {"size": panel_size(key.model)}
                | measure.columns(bootstrap, scores)
                | measure.gain(bootstrap, whole, scores).columns("loss")
            )
            choices.append(_panel_features(names, finished, key))
    if not rows:
        return {}
    return {"panels": pd.DataFrame(rows), "panel_features": pd.concat(choices)}


def _against_the_other_class(dataset: Dataset, is_in: Array) -> tuple[Array, str]:
    """Join a subgroup's commoner class with all of the other, and name the latter."""
    sides = dataset.outcome.sides
    own, other = sorted(sides, key=lambda name: -(sides[name] & is_in).sum())
    return (sides[own] & is_in) | sides[other], other


def subgroups(
    dataset: Dataset,
    bootstrap: Bootstrap,
    repeats: Sequence[Array],
    columns: Sequence[str],
) -> pd.DataFrame:
    """Score each subgroup. One that lacks a class is scored `against` all of it."""
    rows = []
    for column in (subgroups_of(dataset, name) for name in columns):
        for value in sorted(set(column)):
            is_in = (column == value).to_numpy()
            row = {"column": column.name, "value": value, "samples": is_in.sum()}
            row |= dataset.outcome.counts(is_in)
            against = ""
            if dataset.outcome.sides and bootstrap.among(is_in).subjects < FEWEST:
                is_in, against = _against_the_other_class(dataset, is_in)
            within = bootstrap.among(is_in)
            if len(repeats) and within.subjects >= FEWEST:
                row |= dataset.measure.columns(within, [p[is_in] for p in repeats])
                row["against"] = against
            rows.append(row)
    table = pd.DataFrame(rows, columns=columns_for(dataset.outcome)["subgroups"])
    return table.fillna({"against": ""})


def _transfer_splits(plan: RunPlan, study: str) -> list[Split]:
    """Return folds within a study, and one split that tests on all the others."""
    dataset = plan.dataset
    inside = np.asarray(dataset.studies == study)
    rows = np.flatnonzero(inside)
    if not can_train(dataset.y[rows]):
        return []
    others = apart(np.flatnonzero(~inside), rows, groups_of(dataset, plan.settings))
    splits = [Split(rows, others, {"repeat": OUTSIDE, "study": study})]
    alone = replace(dataset.take(inside), studies=None)
    alone = replace(alone, outcome=alone.outcome.by_itself())
    try:
        within = splits_that_fit(alone, plan.settings)
    except InputError:  # the study is too small for two folds
        return splits
    return splits + [
        Split(rows[train], rows[test], {**name, "study": study})
        for train, test, name in within
    ]


def transfer(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    """Score a model of each study on every study.

    A study that is too small to train on, or to cross-validate, has no score.
    """
    y, studies = plan.dataset.y, plan.dataset.studies
    assert studies is not None
    names = scored_studies(y, studies)
    splits = [split for study in names for split in _transfer_splits(plan, study)]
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

"""Within one fixed fold, nothing about the test rows may reach anything that is
fitted.
"""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge

from omicsgp import Settings, simulate
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.learners import tasks, training_rows
from omicsgp.learners.configurations import build_grid
from omicsgp.learners.registry import LEARNERS, MODELS
from omicsgp.learners.training import TrainingSet
from omicsgp.outcomes.continuous import Continuous
from omicsgp.outcomes.survival import Survival
from omicsgp.readers.networks import read_network
from omicsgp.stats.splits import cross_validation

DATA = simulate(48, taxa=14, metabolites=6, subjects=24, taxon_shift=2)
LINEAGES = [f"k__B;p__P{j % 2};f__F{j % 4};g__G{j}" for j in range(14)]
DATA = replace(DATA, views=(replace(DATA.views[0], lineages=LINEAGES), DATA.views[1]))
DATA = replace(DATA, network=read_network("taxonomy", None, DATA.views))
SPLIT = cross_validation(DATA.y, DATA.groups, Settings(folds=4))[0]
TEST = np.isin(np.arange(48), SPLIT.test)
EVERY_RULE = "0.5,adaptive,confusion-matrix"
GRIDS = {
    "every model": Settings.of(
        models=[*(model for model in MODELS if model != "ridge-cox"), "panel-3"],
        graphs=["vector", "network", *GRAPHS],
        rules=EVERY_RULE,
    ),
    **{
        transform: Settings.of(
            "recommended", transform=transform, graphs="bootstrap", samplers="smote"
        )
        for transform in ("log", "clr", "rank")
    },
    "stack": Settings.of("recommended", models="gp-stack", recalibrate="platt"),
    "own model": Settings.of(models=LogisticRegression()),
    "mcmc": Settings.of(models="gp", samplers="smote", inference="mcmc", draws=20),
    "variational": Settings.of(
        models="gp", samplers="smote", inference="variational", recalibrate="platt"
    ),
    "inducing": Settings.of(
        models="gp,knn",
        samplers="adaloras",
        graphs="lioness",
        inducing=9,
        recalibrate="isotonic",
    ),
}
QUICK = Settings.of(models="gp", graphs="lioness", samplers="smote")


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    import_module("imblearn")  # it builds on the real forest when it is imported
    for name in ("RandomForestClassifier", "RandomForestRegressor"):
        forest = getattr(ensemble, name)
        monkeypatch.setattr(
            ensemble, name, lambda trees, forest=forest, **more: forest(8, **more)
        )


def outputs(data, settings):
    result = tasks.run_task(
        data, settings, tasks.Task(SPLIT, data.outcome, build_grid(settings))
    )
    assert not [fit.error for fit in result.values() if fit.error]
    return {
        (*key, rule): found
        for key, fit in result.items()
        for rule, found in fit.decisions.items()
    }


def moved(before, after, rows):
    return {
        key
        for key, old in before.items()
        if old.threshold != after[key].threshold
        or (old.probability[rows] != after[key].probability[rows]).any()
    }


def leaks(settings):
    """The configurations that the test labels move, and those that one test row's
    values move elsewhere.
    """
    before = outputs(DATA, settings)
    by_label = moved(
        before,
        outputs(DATA.with_y(np.where(TEST, 1 - DATA.y, DATA.y)), settings),
        slice(None),
    )
    views = [replace(view, values=view.values.copy()) for view in DATA.views]
    for view in views:
        view.values[TEST.argmax()] = 3 * view.values[DATA.y != DATA.y[TEST][0]].mean(
            axis=0
        )
    after = outputs(replace(DATA, views=tuple(views)), settings)
    assert moved(before, after, slice(1))
    return by_label, {
        key
        for key in moved(before, after, slice(1, None))
        if key[-1] != "confusion-matrix"
    }


@pytest.mark.parametrize(
    "grid",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name == "every model"))
        for name in GRIDS
    ],
)
def test_no_configuration_leaks(grid):
    assert leaks(GRIDS[grid]) == (set(), set())


def test_training_on_the_test_rows_is_caught(monkeypatch):
    def leaky(dataset, settings, rows, identity):
        return TrainingSet(dataset, settings, identity=identity)

    monkeypatch.setattr(tasks, "TrainingSet", leaky)
    assert all(leaks(QUICK))


def test_scaling_on_all_rows_is_caught(monkeypatch):
    honest = training_rows._scaler

    def leaky(dataset, *more):
        whole = {view.name: view for view in dataset.views}
        with monkeypatch.context() as patch:
            patch.setattr(
                training_rows,
                "_scaler",
                lambda view, *rest: honest(whole[view.name], *rest),
            )
            return TrainingSet(dataset, *more)

    monkeypatch.setattr(tasks, "TrainingSet", leaky)
    by_label, by_value = leaks(QUICK)
    assert by_value
    assert not by_label


def test_rows_outside_a_split_take_no_part():
    split = SPLIT._replace(train=SPLIT.train[5:])
    task = tasks.Task(split, DATA.outcome, build_grid(QUICK))
    views = [replace(view, values=view.values.copy()) for view in DATA.views]
    for view in views:
        view.values[SPLIT.train[:5]] = np.nan
    before, after = (
        tasks.run_task(data, QUICK, task)["gp", "lioness", "smote"].decisions[
            "adaptive"
        ]
        for data in (DATA, replace(DATA, views=tuple(views)))
    )
    np.testing.assert_array_equal(before.probability, after.probability)


@pytest.mark.parametrize("sampler", ["smote", "adaloras"])
def test_inner_folds_oversample_without_their_scored_rows(sampler):
    def inner_rows(change):
        rows = TrainingSet(DATA, Settings(), SPLIT.train)
        for block in rows.real.blocks:
            block.values[rows.inner[0].test] += change
        return rows.rows("vector", sampler, 0)[0]

    assert inner_rows(0).synthetic
    np.testing.assert_array_equal(inner_rows(0).matrix(), inner_rows(5).matrix())


@pytest.mark.parametrize("sampler", ["none", "smote"])
def test_the_svm_is_calibrated_with_groups_whole(sampler):
    rows = TrainingSet(DATA, Settings())
    classifier = rows.train("linear-svm", "vector", sampler, ["0.5"])
    folds = classifier.ensemble.members[0].estimator.cv
    assert len(folds) == 3
    for fitted, scored in folds:
        sides = [set(DATA.groups[side[side < 48]]) for side in (fitted, scored)]
        assert sides[0].isdisjoint(sides[1])
        assert sides[0] | sides[1] == set(DATA.groups)


def as_number(y):
    return Continuous("level", y)


def as_time(y):
    pairs = np.column_stack([np.exp(y), np.arange(48) % 4 > 0])
    return Survival("months", np.empty(0), horizons=("2",)).observed(pairs, None)


@pytest.mark.parametrize(("outcome_of", "own"), [(as_number, [Ridge()]), (as_time, [])])
def test_no_model_of_a_number_or_a_time_leaks(outcome_of, own):
    y = np.random.default_rng(0).normal(DATA.y)
    data = replace(DATA, outcome=outcome_of(y))
    kind = data.outcome.kind
    models = [name for name, learner in LEARNERS.items() if kind in learner.fits]
    settings = Settings.of("recommended", models=[*models, *own], panel=3)
    settings = settings.for_kind(kind)

    def forecasts(data):
        result = tasks.run_task(
            data, settings, tasks.Task(SPLIT, data.outcome, build_grid(settings))
        )
        return np.array([fit.decisions["0.5"].scores for fit in result.values()])

    before = forecasts(data)
    other = replace(data, outcome=outcome_of(np.where(TEST, 3 * y, y)))
    assert (forecasts(other) == before).all()
    views = [replace(view, values=view.values.copy()) for view in DATA.views]
    for view in views:
        view.values[TEST.argmax()] = 3 * view.values.mean(axis=0)
    after = forecasts(replace(data, views=tuple(views)))
    assert (after[..., 1:] == before[..., 1:]).all()
    assert (after[..., 0] != before[..., 0]).any()

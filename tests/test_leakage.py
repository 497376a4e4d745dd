"""Within one fixed fold, nothing about the test rows may reach anything that is
fitted.
"""

from dataclasses import replace

import numpy as np
import pytest

from omicsgp import Settings, simulate
from omicsgp.evaluation import tasks as fold
from omicsgp.evaluation.configurations import build_grid
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline import baselines, training_set
from omicsgp.pipeline.models import MODELS
from omicsgp.splits import plan_folds

DATA = simulate(48, taxa=14, metabolites=6, subjects=24, taxon_shift=2)
TEST = plan_folds(DATA.y, DATA.groups, Settings(folds=4))[0] == 0
EVERY_RULE = "0.5,adaptive,confusion-matrix"
GRIDS = {
    "every model": Settings.of(
        models=list(MODELS), graphs=["vector", *GRAPHS], rules=EVERY_RULE
    ),
    **{
        transform: Settings.of(
            "recommended", transform=transform, graphs="bootstrap", samplers="smote"
        )
        for transform in ("log", "clr", "rank")
    },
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
    forest = baselines.RandomForestClassifier
    monkeypatch.setattr(
        baselines, "RandomForestClassifier", lambda trees, **more: forest(8, **more)
    )


def outputs(data, settings):
    result = fold.run_fold(
        data, settings, fold.Task(fold.FoldId(0, 0), data.y, TEST, build_grid(settings))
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
        outputs(replace(DATA, y=np.where(TEST, 1 - DATA.y, DATA.y)), settings),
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


@pytest.mark.parametrize("grid", GRIDS)
def test_no_configuration_leaks(grid):
    assert leaks(GRIDS[grid]) == (set(), set())


def test_training_on_the_test_rows_is_caught(monkeypatch):
    honest = fold.training_set
    monkeypatch.setattr(
        fold, "training_set", lambda d, s, y, rows, i: honest(d, s, y, rows | True, i)
    )
    assert all(leaks(QUICK))


def test_scaling_on_all_rows_is_caught(monkeypatch):
    honest = fold.training_set

    def leaky(dataset, settings, *more):
        with monkeypatch.context() as patch:
            whole, scaler = (
                {view.name: view for view in dataset.views},
                training_set._scaler,
            )
            patch.setattr(
                training_set,
                "_scaler",
                lambda view, settings: scaler(whole[view.name], settings),
            )
            return honest(dataset, settings, *more)

    monkeypatch.setattr(fold, "training_set", leaky)
    by_label, by_value = leaks(QUICK)
    assert by_value
    assert not by_label


@pytest.mark.parametrize("sampler", ["smote", "adaloras"])
def test_inner_folds_oversample_without_their_scored_rows(sampler):
    def inner_rows(change):
        data = fold.training_set(DATA, Settings(), DATA.y, ~TEST, ())
        data.real.x[data.inner[0][1]] += change
        return data.rows("vector", sampler, 0)

    assert len(inner_rows(0).y) > inner_rows(0).real
    np.testing.assert_array_equal(inner_rows(0).x, inner_rows(5).x)

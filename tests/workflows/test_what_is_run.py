"""The tasks, models and folds of a run or benchmark."""

import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from omicsgp import InputError, Settings, cross_validate, simulate
from omicsgp.catalog.suites import tasks_of
from omicsgp.learners.own_models import import_estimator
from omicsgp.workflows.benchmarking import _check_it_only_grows, _entries

QUICK = Settings.of("quick", models="naive-bayes", folds=2, repeats=1)
DATA = simulate(30, taxa=6, metabolites=4)


def test_tasks_with_repeated_subjects_run_only_by_name(tmp_path, caplog):
    assert (len(tasks_of("gut")), len(tasks_of("metabolomics"))) == (46, 7)
    named = _entries(["mtbls92", "yachida", "erawijantari", "yachida_age_mtb"])
    assert [task.get("unit") for task in named] == ["mtbls92", *["yachida"] * 3]
    about = {"tasks": [], "shared": {}, "graphs": [], "samplers": []}
    earlier = about | {"tasks": ["metabolomics/mtbls92"]}
    (tmp_path / "benchmark.json").write_text(json.dumps(earlier))
    _check_it_only_grows(tmp_path, [], about)
    assert "no longer has mtbls92" in caplog.text


def test_own_splits_give_equal_predictions_and_bad_ones_are_refused(tmp_path):
    first = cross_validate(DATA, replace(QUICK, seed=3), tmp_path / "run")
    given = replace(QUICK, folds=5, splits=tmp_path / "run/splits.csv")
    again = cross_validate(DATA, given)
    pd.testing.assert_frame_equal(again.predictions, first.predictions)
    first.tables.splits[1:].to_csv(tmp_path / "short.csv")
    with pytest.raises(InputError, match="misses 1 samples"):
        cross_validate(DATA, replace(given, splits=tmp_path / "short.csv"))
    with pytest.raises(InputError, match="cuts"):
        cross_validate(replace(DATA, groups=pd.RangeIndex(30).values // 2), given)


def test_own_models_get_groups_and_ids():
    group_of, tested = {s: k // 2 for k, s in enumerate(DATA.samples)}, set()

    class Spy(LogisticRegression):
        def fit(self, x, y, groups):
            assert list(groups) == [group_of[sample] for sample in x.index]
            return super().fit(x * 0, y)

        def predict_proba(self, x):
            tested.update(x.index)
            return super().predict_proba(x)

    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    data = replace(DATA, groups=pd.RangeIndex(30).values // 2)
    piped = ("piped", make_pipeline(StandardScaler(), search))
    models = [("raw:a:b", Spy()), search, piped]  # GroupKFold fails without groups
    run = cross_validate(data, replace(QUICK, models=models))
    assert not run.failures
    assert tested == set(DATA.samples)


@pytest.mark.parametrize("call", ["f(1)", "f(a=b())", "f(a=1", "f(**{})", "f(a=1).b"])
def test_only_literal_keyword_arguments_are_read(call):
    with pytest.raises(InputError, match="literal"):
        import_estimator(f"mine:{call}")


def test_an_ablation_is_benchmarked_on_given_folds_and_checked(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("ablated.py").write_text(
        "import typer\nfrom sklearn.linear_model import LogisticRegression as build\n"
    )
    view = DATA.views[1]
    table = pd.DataFrame(view.values, DATA.samples, view.features)
    table.assign(dx=DATA.y).to_csv("t.csv")
    Path("l.csv").write_text("name,table,label,positive\na,t.csv,dx,1\n")
    models = "ablated:build(C=0.01,tol=0.001),ablated:build(C=9),boosting"
    line = f"benchmark l.csv --model {models} --jobs 1"
    cli(f"{line} --folds 2 --out a")
    cli(f"{line} --splits a/splits.csv --out b")
    assert "matches" in cli("check b --against a/scores.csv").stdout
    scores = pd.read_csv("a/scores.csv")
    assert scores["nll"][:3].nunique() == 3
    scores.assign(auroc=0).to_csv("moved.csv", index=False)
    assert "auroc is" in cli("check b --against moved.csv", status=1).stdout
    manifest = json.loads(Path("a/l/a/manifest.json").read_text())
    assert manifest["versions"]["typer"] == version("typer")


def test_splits_that_cut_a_found_group_are_refused(tmp_path):
    data = replace(simulate(60, taxa=40, subjects=20), groups=None)
    folds = {"sample": data.samples, "repeat": 1, "fold": [1, 2] * 30}
    pd.DataFrame(folds).to_csv(tmp_path / "s.csv")
    with pytest.raises(InputError, match="cuts"):
        cross_validate(data, replace(QUICK, splits=tmp_path / "s.csv"))

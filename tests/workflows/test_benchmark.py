"""Many tasks, one ranking."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from omicsgp import (
    InputError,
    Processes,
    Settings,
    Store,
    benchmark,
    cross_validate,
    open_run,
    simulate,
)
from omicsgp.catalog import cohorts
from omicsgp.catalog.suites import pinned_files, public_tasks
from omicsgp.learners.training import TrainingSet
from omicsgp.results.ranking import comparisons
from omicsgp.stats.significance import holm
from omicsgp.wording.answer import verdict

QUICK = Settings.of("quick", models="naive-bayes,knn", folds=2, repeats=1)


class Shuffled(LogisticRegression):
    def fit(self, x, y):
        return super().fit(x, np.random.default_rng(0).permutation(y))


@pytest.fixture
def listed(tmp_path):
    rows = []
    for k in range(3):
        data = simulate(40, taxa=12, taxon_shift=4, seed=k)
        view, samples = data.views[0], pd.Index(data.samples, name="id")
        pd.DataFrame(view.as_given, samples, view.features).to_csv(
            tmp_path / f"t{k}.csv"
        )
        pd.DataFrame({"dx": data.y}, samples).to_csv(tmp_path / f"m{k}.csv")
        rows.append(f"task{k}\tt{k}.csv\tm{k}.csv\tdx\t1")
    path = tmp_path / "mine.tsv"
    path.write_text("\n".join(["name\ttable\tmetadata\tlabel\tpositive", *rows]))
    return path


@pytest.fixture
def fitted(monkeypatch):
    """The model of each fit that is made."""
    models, honest = [], TrainingSet.train
    monkeypatch.setattr(
        TrainingSet, "train", lambda *a: models.append(a[1]) or honest(*a)
    )
    return models


def ranking_of(aurocs, units=None):
    names = [f"t{k}" for k in range(len(aurocs))]
    tasks = pd.DataFrame(
        {
            "suite": "s",
            "task": names,
            "unit": units or names,
            "tuned": "no",
            "signal": "yes",
        }
    )
    scores = (
        pd.DataFrame(aurocs)
        .assign(task=names)
        .melt("task", var_name="model", value_name="auroc")
    )
    scores = scores.assign(
        suite="s",
        graph="vector",
        sampler="none",
        rule="0.5",
        model=scores["model"].astype(str),
    )
    return comparisons(scores, tasks)["ranking"]


def test_ranks_and_tests_are_scipys():
    tasks = np.random.default_rng(0).normal([0.8, 0.78, 0.81], 0.02, (24, 3))
    found = ranking_of(tasks, [f"u{k // 2}" for k in range(24)])
    units = tasks.reshape(12, 2, 3).mean(axis=1)
    assert list(found["mean_rank"]) == pytest.approx(
        stats.rankdata(-units, axis=1).mean(axis=0)
    )
    gaps = units[:, 1:] - units[:, :1]
    interval = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert list(found["difference_low"][1:]) == pytest.approx(interval.low)
    assert list(found["p_value_adjusted"][1:]) == pytest.approx(
        holm(stats.wilcoxon(gaps).pvalue)
    )
    assert list(found["wins"][1:]) == list((gaps > 0).sum(axis=0))


def test_a_failed_fit_ranks_last_and_is_counted():
    found = ranking_of([[0.6, 0.9], [0.6, np.nan], [0.6, np.nan]]).iloc[1]
    assert found[["failed", "wins", "losses"]].tolist() == [2, 1, 2]
    assert found["mean_rank"] == pytest.approx(5 / 3)


def test_copies_tie_and_shuffled_labels_rank_last(listed, tmp_path):
    models = [("a", LogisticRegression()), ("b", LogisticRegression()), Shuffled()]
    result = benchmark(listed, replace(QUICK, models=models), tmp_path / "out")
    rows = result.ranking.query("metric == 'auroc'").set_index("model")
    assert rows.loc[
        "b", ["difference", "wins", "losses", "p_value_adjusted"]
    ].tolist() == [0, 0, 0, 1]
    assert list(rows["mean_rank"]) == [1.5, 1.5, 3]
    run = open_run(tmp_path / "out/mine/task1")
    assert list(result.scores.query("task == 'task1'")["auroc"]) == list(
        run.summary["auroc_pooled"]
    )


@pytest.mark.slow
def test_it_resumes_and_fits_only_what_is_new(listed, tmp_path, fitted):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    whole = benchmark(listed, QUICK, tmp_path / "whole", executor=Processes(2))
    with pytest.raises(KeyboardInterrupt):
        benchmark(
            listed,
            replace(QUICK, models="naive-bayes"),
            tmp_path / "out",
            progress=interrupt,
        )
    fitted.clear()
    resumed = benchmark(listed, QUICK, tmp_path / "out")
    assert (fitted.count("naive-bayes"), fitted.count("knn")) == (2, 6)
    pd.testing.assert_frame_equal(resumed.ranking, whole.ranking)
    with pytest.raises(InputError, match="`seed`"):
        benchmark(listed, replace(QUICK, seed=1), tmp_path / "out")
    fitted.clear()
    fewer = benchmark(listed, replace(QUICK, models="naive-bayes"), tmp_path / "out")
    assert "knn" not in {*fewer.ranking["model"], *fewer.scores["model"]}
    again = benchmark(listed, QUICK, tmp_path / "out")
    pd.testing.assert_frame_equal(again.ranking, whole.ranking)
    assert not fitted


def test_leaving_a_model_out_refits_own_code_only_if_it_changed(
    listed, tmp_path, fitted, monkeypatch
):
    listed.write_text("\n".join(listed.read_text().splitlines()[:2]))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lazy_helper.py").write_text("STRENGTH = 1")
    (tmp_path / "left_in.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "class Mine(LogisticRegression):\n"
        "    def fit(self, x, y):\n"
        "        import lazy_helper\n"
        "        return super().fit(x * lazy_helper.STRENGTH, y)\n"
    )

    def refitted(others):
        fitted.clear()
        models = f"left_in:Mine,{others}"
        benchmark(listed, replace(QUICK, models=models), tmp_path / "out")
        return set(fitted)

    assert "left_in:Mine" in refitted("knn,naive-bayes,logistic")
    assert refitted("knn,naive-bayes") == set()
    assert refitted("knn,naive-bayes") == {"left_in:Mine"}
    (tmp_path / "lazy_helper.py").write_text("STRENGTH = 20")
    assert refitted("knn") == {"left_in:Mine"}


def test_a_changed_estimator_is_fitted_again(listed, tmp_path, fitted):
    for c in (1, 1e-4):
        fitted.clear()
        benchmark(
            listed,
            replace(QUICK, models=["knn", LogisticRegression(C=c)]),
            tmp_path / "out",
        )
    assert set(fitted) == {"LogisticRegression"}


@pytest.mark.drawn
def test_a_task_that_fails_stops_no_other(listed, cli):
    Path("m1.csv").unlink()
    said = cli(
        f"benchmark {listed} --model gp,knn --sampler none,smote --folds 2 --jobs 1 "
        "--out out",
        status=1,
    )
    assert "task1: Cannot read" in said.stderr
    assert "Using smote" in said.stdout
    assert set(pd.read_csv("out/ranking.csv")["tasks"]) == {2}
    about = json.loads(Path("out/benchmark.json").read_text())
    del about["tables"]["pairwise"]  # as in a folder of an earlier release
    Path("out/benchmark.json").write_text(json.dumps(about))
    Path("out/pairwise.csv").unlink()
    cli("report out --out report")
    lead = Path("report/report.md").read_text().split("\nOn ")[1].splitlines()[0]
    assert "over 2 tasks" in lead
    assert lead in " ".join(said.stdout.split())
    assert Path("report/tables/out-mine-pairwise.tex").exists()
    assert "Failed: task1" in Path("report/report.md").read_text()
    assert Path("report/figures/out-mine-auroc-time.png").exists()


def test_a_misspelt_column_of_a_list_is_refused(listed, tmp_path):
    listed.write_text("name\ttable\tlabel\tgroups\na\tt0.csv\tdx\tx\n")
    with pytest.raises(InputError, match="Did you mean 'group'"):
        benchmark(listed, QUICK, tmp_path / "out")


def test_every_public_file_is_pinned():
    paths = {path for task in public_tasks().values() for path in pinned_files(task)}
    assert len(paths) > 50
    assert paths <= cohorts.checksums().keys()


def test_each_file_comes_from_the_mirror_that_has_it(tmp_path, monkeypatch):
    path = "knights-lab/MLRepo/datasets/task.txt"
    monkeypatch.setitem(
        cohorts.checksums(), path, {"sha256": hashlib.sha256(b"x").hexdigest()}
    )
    (tmp_path / "empty").mkdir()
    (tmp_path / "full" / path).parent.mkdir(parents=True)
    (tmp_path / "full" / path).write_bytes(b"x")
    mirrors = [str(tmp_path / name) for name in ("absent", "empty", "full")]
    assert Store(tmp_path / "data", mirrors).get(path).read_bytes() == b"x"


def test_a_raw_model_gets_the_table_as_it_was_given():
    seen = []

    class Spy(LogisticRegression):
        def fit(self, x, y):
            seen.append(x)
            return super().fit(x / 1e4, y)

    data = simulate(40, taxa=200).with_views(["genera"])
    run = cross_validate(data, replace(QUICK, models=[("raw:tests:spy", Spy())]))
    assert not run.failures
    assert list(seen[0]) == data.views[0].features
    assert seen[0].sum(axis=1).isin(data.views[0].totals).all()


def test_the_answer_comes_before_the_other_models(fitted):
    early = []
    settings = replace(QUICK, models="pls,gp-stack")
    run = cross_validate(
        simulate(40, taxa=20),
        settings,
        answered=lambda said: early.append((said, [*fitted])),
    )
    ((said, before),) = early
    assert set(before) == {"gp-stack"}
    assert fitted[len(before) :] == ["pls"] * 2
    assert verdict(run).sentences[: len(said)] == said

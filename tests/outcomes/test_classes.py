"""Three or more classes."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from omicsgp import (
    Labelling,
    Settings,
    StackedGPClassifier,
    TableFile,
    cross_validate,
    fit_model,
    load_dataset,
    load_tables,
    open_run,
    predict,
    save_model,
    validate,
    verdict,
)
from omicsgp.report.outline import report_elements
from omicsgp.report.rendering import as_markdown
from omicsgp.utils.files import read_csv

QUICK = Settings.of("recommended", models="gp-stack", folds=3, repeats=1)
NAMES = ("adenoma", "carcinoma", "control")
OPTIONS = "--table t.csv --metadata m.csv --label dx"


def cohort(names=NAMES, shift=2.0, seed=0, size=72):
    """Only the second class differs. A subject has two samples."""
    rng = np.random.default_rng(seed)
    y = np.repeat(rng.permutation(size // 2) % len(names), 2)
    x = rng.standard_normal((size, 12))
    x[:, :3] += shift * (y == 1)[:, None]
    ids = pd.Index([f"s{seed}n{i}" for i in range(size)], name="id")
    metadata = {
        "dx": np.array(names)[y],
        "host": np.arange(size) // 2,
        "site": np.arange(size) // 24,
    }
    return pd.DataFrame(x, ids, [f"m{j}" for j in range(12)]), pd.DataFrame(
        metadata, ids
    )


def loaded(*given, labelling=None, **more):
    table, metadata = cohort(*given, **more)
    return load_tables(
        [TableFile(table, "other")],
        metadata,
        labelling or Labelling("dx", group="host"),
    )


def write(table, metadata):
    table.to_csv("t.csv")
    metadata.to_csv("m.csv")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    cross_validate(loaded(), replace(QUICK, repeats=2), folder)
    return open_run(folder)


def stack_rows(run):
    return run.predictions.query("model == 'gp-stack'")


def test_probabilities_are_each_classes_own_over_their_sum(run):
    own = np.column_stack(
        [stack_rows(run.classes[name])["probability"] for name in NAMES]
    )
    joint = stack_rows(run).filter(like="p_")
    np.testing.assert_allclose(joint.sum(axis=1), 1)
    np.testing.assert_allclose(joint, own / own.sum(axis=1, keepdims=True))


def test_the_metrics_are_scikit_learns(run):
    expected, pair = [], []
    for _, own in stack_rows(run).groupby("repeat"):
        y, p = own["y"], own.filter(like="p_")
        expected.append(
            [
                metrics.roc_auc_score(y, p, multi_class="ovr"),
                metrics.log_loss(y, p),
                metrics.accuracy_score(y, own["predicted"]),
                metrics.balanced_accuracy_score(y, own["predicted"]),
            ]
        )
        two = own[y != "control"]
        pair.append(
            metrics.roc_auc_score(
                two["y"] == "adenoma", two["p_adenoma"] / two["p_carcinoma"]
            )
        )
    columns = [
        f"{name}_pooled" for name in ("auroc", "nll", "accuracy", "balanced_accuracy")
    ]
    np.testing.assert_allclose(run.summary[columns].iloc[0], np.mean(expected, axis=0))
    assert run.tables["pairs"]["auroc"][0] == pytest.approx(np.mean(pair))


def test_the_verdict_says_which_classes_are_alike(run):
    found = verdict(run)
    assert found.signal == "yes"
    assert "do not clearly tell adenoma from control" in found.sentences[1]


def test_all_classes_share_folds_that_keep_groups_whole(run):
    folds = [
        stack_rows(own)[["repeat", "fold", "sample"]] for own in run.classes.values()
    ]
    assert all(own.equals(folds[0]) for own in folds)
    rows = stack_rows(run).join(cohort()[1]["host"], on="sample")
    assert rows.groupby(["repeat", "host"])["fold"].nunique().max() == 1
    assert set(rows.groupby(["repeat", "fold", "y"]).size()) == {8}


def test_names_and_order_change_no_probability(run, tmp_path):
    names = ("z/1.b", "cafe", "café")
    labelling = Labelling("dx", group="host", classes=names[::-1])
    cross_validate(
        loaded(names, labelling=labelling), replace(QUICK, repeats=2), tmp_path
    )
    other = stack_rows(open_run(tmp_path))
    assert list(other.filter(like="p_")) == [f"p_{name}" for name in names[::-1]]
    np.testing.assert_allclose(
        other[[f"p_{name}" for name in names]], stack_rows(run).filter(like="p_")
    )


def test_any_names_make_safe_and_distinct_folders(tmp_path):
    names = ("../a", "a", "é", "è", "CON", "01")
    data, out = loaded(names), tmp_path / "run"
    cross_validate(data, replace(QUICK, models="knn"), out)
    folders = sorted(path.name for path in (out / "classes").iterdir())
    assert folders == ["01", "CON_", "a", "a_2", "unnamed", "unnamed_2"]
    assert set(open_run(out).predictions["y"]) == set(names)
    cross_validate(
        loaded(labelling=Labelling("dx", "control")), QUICK, out, overwrite=True
    )
    assert not (out / "classes").exists()
    assert not (out / "pairs.csv").exists()


@pytest.mark.slow
def test_no_class_is_said_to_have_signal_where_there_is_none():
    cohorts = 100
    found = [
        cross_validate(loaded(shift=0, seed=seed), QUICK) for seed in range(cohorts)
    ]
    assert sum(verdict(own).signal != "no" for own in found) <= 0.05 * cohorts


def test_each_classes_verdict_allows_for_their_number(run):
    own = run.classes["control"]
    for low, signal in ((0.51, "no"), (0.55, "yes")):
        summary = own.summary.assign(auroc_pooled=0.7, auroc_low=low)
        assert verdict(own.with_tables({"summary": summary})).signal == signal


@pytest.mark.slow
def test_studies_permutations_and_resuming_work_as_for_two_classes(tmp_path):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    data = loaded()
    data = data.take((data.y != 0) | (data.metadata["site"] != "2").to_numpy())
    settings = replace(QUICK, study="site", permutations=1)
    whole = cross_validate(data, settings, tmp_path / "a")
    assert len(whole.classes["adenoma"].tables["studies"]) == 2
    assert "use at least 59" in " ".join(verdict(whole).sentences)
    with pytest.raises(KeyboardInterrupt):
        cross_validate(data, settings, tmp_path / "b", progress=interrupt)
    cross_validate(data, settings, tmp_path / "b")
    for name in ("predictions.csv", "summary.csv", "verdict.json"):
        assert (tmp_path / "a" / name).read_bytes() == (
            tmp_path / "b" / name
        ).read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rule adaptive", "--rule has no meaning"),
        ("--threshold-metric f1", "--threshold-metric has no meaning"),
        ("--borrow other.model", "--borrow has no meaning"),
        ("--classes control,adenoma", "--positive and --negative"),
        ("--classes control,adenoma,cancer", "'cancer' is not in column"),
        ("--classes control,adenoma,carcinoma --positive control", "one or the other"),
        ("--label blank", "has no values"),
        ("--label weight", "give it to --outcome"),
        (
            "--label rare",
            "3 samples. Use --classes adenoma,carcinoma,control, or --folds 3.",
        ),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(cli, options, message):
    table, metadata = cohort()
    rare = ["polyp"] * 3 + list(metadata["dx"][3:])
    write(table, metadata.assign(weight=np.arange(72) % 30 + 50.5, rare=rare, blank=""))
    assert message in cli(f"run {OPTIONS} --out run {options}", status=2).stderr
    assert not Path("run").exists()


def test_a_class_may_have_a_comma_in_its_name():
    names = ("CD, active", "CD", "control")
    data = loaded(names, labelling=Labelling("dx", classes="control,CD, active,CD"))
    assert data.outcome.classes == ("control", "CD, active", "CD")


@pytest.mark.slow
def test_a_saved_model_predicts_and_validates_in_a_new_process(cli):
    model = fit_model(loaded())
    save_model(model, "model")
    table, metadata = cohort(seed=1)
    write(table, metadata)
    line = "-m omicsgp predict model --table t.csv --metadata m.csv --out p.csv"
    said = subprocess.check_output([sys.executable, *line.split()], text=True)
    expected = predict(model, [table]).assign(y=metadata["dx"].to_numpy())
    pd.testing.assert_frame_equal(read_csv("p.csv"), expected, check_dtype=False)
    auroc = metrics.roc_auc_score(
        metadata["dx"], expected.filter(regex="^p_"), multi_class="ovr"
    )
    assert f"{auroc:.3f}" in said
    cli("validate model --table t.csv --metadata m.csv --out outside")
    assert open_run("outside").summary["auroc_pooled"][0] == pytest.approx(auroc)
    refused = cli("predict model --table t.csv --out p.csv --prevalence 0.1", status=2)
    assert "--prevalence has no meaning" in refused.stderr


def test_the_estimator_gives_the_same_as_a_model():
    (table, metadata), (new, _) = cohort(), cohort(seed=1)
    estimator = StackedGPClassifier().fit(table, metadata["dx"], metadata["host"])
    expected = predict(fit_model(loaded(), keep_samples=True), [new])
    np.testing.assert_allclose(
        estimator.predict_proba(new), expected.filter(regex="^p_"), atol=1e-8
    )
    assert list(estimator.predict(new)) == list(expected["predicted"])


def test_classes_replace_a_cohorts_recoding(store):
    labelling = Labelling("", classes="Control,Adenoma,Carcinoma")
    data = load_dataset("kim", ["genera"], labelling, store)
    assert data.outcome.sizes == {"Control": 102, "Adenoma": 102, "Carcinoma": 36}


def test_a_validated_model_with_covariates_has_a_report():
    model = fit_model(loaded(), replace(QUICK, adjust="site"))
    table, metadata = cohort(seed=1)
    outside = validate(model, [table], metadata)
    page = as_markdown(report_elements([outside], []))
    assert "There is signal" in page
    assert "the saved model's markers" in page

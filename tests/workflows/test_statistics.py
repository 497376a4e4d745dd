from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import SMALL

from omicsgp import (
    InputError,
    Settings,
    cross_validate,
    load_dataset,
    open_run,
    simulate,
)
from omicsgp.learners.configurations import Configuration
from omicsgp.results.comparisons import compare
from omicsgp.stats.intervals import Bootstrap
from omicsgp.stats.significance import corrected_t_test, holm, p_values, shuffle_labels
from omicsgp.wording.answer import verdict
from omicsgp.wording.trust import chance_ece
from omicsgp.workflows.plan import RunPlan
from simulations.null_cohorts import SMALL_GRID, null_trial

PLAIN = Settings.of(**SMALL_GRID, folds=3)


def test_the_interval_is_the_binomial_one_times_root_two():
    y = np.arange(400) % 2
    predicted = np.where(np.arange(400) < 300, y, 1 - y)
    estimate, low, high = Bootstrap(y, np.arange(400), 0).metrics(
        [(predicted / 2, predicted)]
    )["accuracy"]
    assert estimate == 0.75
    assert high - low == pytest.approx(
        2 * 1.96 * np.sqrt(2 * 0.75 * 0.25 / 400), rel=0.1
    )


def test_copies_of_a_subject_or_a_repeat_do_not_narrow_an_interval():
    y, p, subjects = (
        np.arange(40) % 2,
        np.random.default_rng(0).random(40),
        np.arange(40),
    )
    once = Bootstrap(y, subjects, 0).metrics([(p, (p > 0.5).astype(int))])
    y, p, subjects = (np.repeat(values, 4) for values in (y, p, subjects))
    np.testing.assert_allclose(
        list(
            Bootstrap(y, subjects, 0).metrics([(p, (p > 0.5).astype(int))] * 3).values()
        ),
        list(once.values()),
    )


def test_the_corrected_t_test_and_holm():
    gaps = np.random.default_rng(0).normal(0.02, 0.05, 15)
    t = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + 15 / 4)
    assert corrected_t_test(gaps, 5, 0.01, 40)["p_value"] == pytest.approx(
        2 * stats.t.sf(abs(t), 14)
    )
    assert corrected_t_test(np.zeros(5), 5, 0.01, 40)["p_value"] == 1
    np.testing.assert_allclose(
        holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6]
    )


def test_equal_gaps_are_no_weaker_evidence_than_nearly_equal_ones():
    def p_value(gaps, subjects, step=0.01):
        return corrected_t_test(np.array(gaps), 5, step, subjects)["p_value"]

    equal, nearly = [0.5] * 15, [0.45] + [0.5] * 14
    assert p_value(equal, 40) == p_value(nearly, 40) == 2.0**-39
    assert p_value(equal, 5) == p_value(nearly, 5) == 0.0625
    # One sample's worth of difference in each of two folds is no evidence at all.
    assert corrected_t_test(np.full(2, 1 / 30), 2, 1 / 30, 30)["p_value"] > 0.25


def test_a_perfect_model_beats_the_reference():
    run = cross_validate(
        simulate(**SMALL, metabolite_shift=9), replace(PLAIN, folds=5, transform="log")
    )
    row = compare(run).query("model == 'naive-bayes' and metric == 'auroc'").iloc[0]
    assert row["difference"] == 0.5
    assert row["p_value_adjusted"] < 0.001


def test_comparisons_are_paired_within_families(small_run):
    run = open_run(small_run)
    table, mean = (
        compare(run),
        run.summary.set_index(["model", "graph", "sampler", "rule"])["f1_mean"],
    )
    assert set(table["family"]) == {"graph", "sampler", "reference"}
    row = table.query(
        "family == 'graph' and metric == 'f1' and sampler == 'smote' and rule == "
        "'adaptive'"
    ).iloc[0]
    assert row["difference"] == pytest.approx(
        mean["gp", "lioness", "smote", "adaptive"]
        - mean["gp", "vector", "smote", "adaptive"]
    )
    assert (table["p_value_adjusted"] >= table["p_value"]).all()
    assert table.query("metric == 'auroc' and rule == 'adaptive'").empty


@given(st.integers(0, 1000))
def test_shuffles_respect_pure_and_mixed_groups(seed):
    groups = np.repeat(np.arange(24), 3)
    y = np.append(np.repeat(np.arange(12) % 2, 3), np.tile([1, 0, 0], 12))
    shuffled = shuffle_labels(y, groups, seed)
    totals = np.bincount(groups, shuffled)
    assert sorted(totals[:12]) == [0] * 6 + [3] * 6
    assert (totals[12:] == 1).all()
    assert (shuffled[36:] != y[36:]).any()


@pytest.mark.parametrize("use_groups", [True, False])
def test_each_shuffle_keeps_subjects_labelled_whole_and_is_stratified_anew(use_groups):
    data = simulate(**SMALL, subjects=20)
    plan = RunPlan(data, replace(PLAIN, permutations=3, use_groups=use_groups))
    for tasks in plan.shuffles():
        y = tasks[0].outcome.y
        assert pd.Series(y).groupby(data.groups).nunique().max() == 1
        assert (y != data.y).any()
        assert np.ptp([y[task.split.test].sum() for task in tasks]) <= 2


def test_p_values_count_the_real_labels_and_the_best_of_each_shuffle():
    own, adjusted = p_values(
        np.array([0.7, 0.6]), np.array([[0.5, 0.75], [0.65, 0.4], [0.4, 0.4]])
    )
    assert (own.tolist(), adjusted.tolist()) == ([0.25, 0.5], [0.5, 0.75])


def test_permutations_find_planted_signal_and_change_no_prediction():
    data, settings = (
        simulate(**SMALL, metabolite_shift=3),
        replace(PLAIN, rules=("0.5", "adaptive")),
    )
    run = cross_validate(data, replace(settings, permutations=19))
    assert run.summary["p_value_adjusted"][:3].tolist() == [0.05] * 3
    assert verdict(run).signal == "yes"
    pd.testing.assert_frame_equal(
        run.predictions, cross_validate(data, settings).predictions
    )
    assert (
        "Too few shuffles"
        in verdict(cross_validate(data, replace(PLAIN, permutations=2))).sentences[0]
    )


@pytest.mark.slow
@pytest.mark.parametrize("permutations", [0, 19])
def test_the_verdict_rarely_claims_signal_on_null_cohorts(permutations):
    cohorts, most = 100, 10
    assert stats.binom.cdf(most, cohorts, 0.2) < 0.01  # a verdict that errs fails here
    model = "naive-bayes" if permutations else "gp"
    settings = replace(PLAIN, models=model, permutations=permutations)
    found = pd.DataFrame(null_trial(seed, settings) for seed in range(cohorts))
    assert found["claim"].sum() <= most
    assert found["covered"].mean() >= 0.9


def test_without_permutations_signal_never_rests_on_the_best_row(small_run):
    run = open_run(small_run)
    run.summary["auroc_low"] = 0.9
    assert verdict(run).signal == "yes"
    run.summary.loc[0, "auroc_low"] = 0.45
    assert verdict(run).sentences[0].startswith("There is no reliable signal")


@pytest.mark.parametrize(
    ("name", "preset", "expected"),
    [
        ("kim", "paper", "no"),
        ("kim", "recommended", "no"),
        ("sinha", "recommended", "yes"),
    ],
)
@pytest.mark.slow
def test_the_verdict_on_real_cohorts(store, name, preset, expected):
    settings = Settings.of(preset).first_configuration()
    assert (
        verdict(
            cross_validate(
                load_dataset(name, settings.default_views, store=store), settings
            )
        ).signal
        == expected
    )


def test_covariates_are_scored_on_the_same_folds():
    data = simulate(**SMALL)
    age = 50 + 15 * data.y + np.random.default_rng(0).normal(0, 5, 60)
    metadata = data.metadata.assign(
        Age=age.astype(str), Sex=["", *np.tile(["F", "m ", "M"], 20)[1:]]
    )
    run = cross_validate(
        replace(data, metadata=metadata), replace(PLAIN, covariates="age,Sex")
    )
    table = run.tables["covariates"].set_index("covariate")
    folds, held_out = (
        run.predictions.query("model == 'gp'")
        .set_index("sample")
        .loc[data.samples, "fold"],
        np.zeros(60),
    )
    for test in (folds.to_numpy() == fold for fold in range(3)):
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            age[~test, None], data.y[~test]
        )
        held_out[test] = model.predict_proba(age[test, None])[:, 1]
    assert table.loc["Age", "auroc_pooled"] == pytest.approx(
        roc_auc_score(data.y, held_out)
    )
    assert table.loc["Age", "p_value"] == pytest.approx(
        stats.mannwhitneyu(age[data.y == 1], age[data.y == 0]).pvalue
    )
    assert table.loc["Sex", ["test", "missing"]].tolist() == ["Fisher", 1]
    assert "better than the model" in verdict(run).sentences[1]
    with pytest.raises(InputError, match="no column 'BMI'"):
        cross_validate(data, replace(PLAIN, covariates="BMI"))


def test_a_handful_of_subjects_gives_no_verdict():
    run = cross_validate(simulate(12, taxon_shift=5, metabolite_shift=5), PLAIN)
    assert run.summary["auroc_low"][0] > 0.5
    assert "fewer than 5" in verdict(run).sentences[0]


def test_chance_ece_is_larger_when_samples_share_subjects():
    run, gp = (
        cross_validate(simulate(**SMALL, subjects=12), PLAIN),
        Configuration("gp", "vector", "none", "0.5"),
    )
    grouped = chance_ece(run, gp)
    run.tables["samples"]["group"] = run.tables["samples"]["sample"]
    assert grouped > 1.3 * chance_ece(run, gp)

"""Markers, explanations and the learning curve."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from sklearn.metrics import roc_auc_score
from toys import FIXTURES, SMALL

from omicsgp import (
    Settings,
    cross_validate,
    explain,
    fit_model,
    load_model,
    open_run,
    predict,
    save_model,
    simulate,
    verdict,
)
from omicsgp.learners.training import TrainingSet
from omicsgp.utils.files import read_csv
from omicsgp.workflows.plan import RunPlan
from omicsgp.workflows.tables.followups import SHARES, thinned
from omicsgp.workflows.tables.markers import feature_names, marker_tables
from simulations.comparisons import confounded_markers

QUICK = Settings.of("recommended", models="gp-stack", rules="0.5", folds=3, repeats=1)
PLANTED = {"markers": 1, "taxon_shift": 0, "metabolite_shift": 4, "regrouped": 0}


def frames(data):
    return [
        pd.DataFrame(view.values, data.samples, view.features) for view in data.views
    ]


def test_marker_statistics_are_scipys():
    data = simulate(**SMALL, reads=200)
    table = cross_validate(data, QUICK).tables["markers"]
    assert table.sort_values("model_rank")[
        "inclusion_probability"
    ].is_monotonic_decreasing
    values = pd.concat(frames(data), axis=1)[table["feature"]]
    cases, controls = values[data.y == 1], values[data.y == 0]
    p_value = stats.mannwhitneyu(cases, controls, method="asymptotic").pvalue
    taxa = data.views[0].values
    offset = np.where(table["view"] == "genera", taxa[taxa > 0].min(), values.min()) / 2
    expected = {
        "median_positive": cases.median(),
        "median_negative": controls.median(),
        "prevalence_positive": (cases > 0).mean(),
        "prevalence_negative": (controls > 0).mean(),
        "log2_fold_change": np.log2(
            stats.gmean(cases + offset) / stats.gmean(controls + offset)
        ),
        "auroc": [roc_auc_score(data.y, values[name]) for name in values],
        "p_value": p_value,
        "fdr": stats.false_discovery_control(p_value),
    }
    for name, column in expected.items():
        np.testing.assert_allclose(table[name], column, err_msg=name)


def test_copies_of_a_subjects_sample_change_no_marker_statistic():
    data = simulate(**SMALL, reads=200)
    rows = np.repeat(np.arange(60), 1 + 3 * data.y * (np.arange(60) % 2))
    copied = replace(
        data,
        samples=[f"s{k}" for k in range(len(rows))],
        outcome=data.outcome.take(rows),
        views=tuple(view.take(rows) for view in data.views),
        groups=data.subjects[rows],
        metadata=None,
    )
    once, several = (
        marker_tables(own, pd.DataFrame(), [])["markers"]
        .set_index("feature")
        .sort_index()
        for own in (data, copied)
    )
    for name in ("auroc", "log2_fold_change", "p_value"):
        np.testing.assert_allclose(several[name], once[name], err_msg=name)
    assert set(several["test"]) == {"mean ranks of subjects"}


def repeated_p_values(prevalence, shift):
    """Test 1,000 features in 20 cases of eight samples and 20 controls of one."""
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), [8] * 20 + [1] * 20)
    y = (subjects < 20).astype(int)
    z = (rng.normal(size=(40, 1000))[subjects] + rng.normal(size=(180, 1000))) / 2**0.5
    z += shift * y[:, None]
    values = np.where(z > stats.norm.isf(prevalence), np.exp(z), 0)
    data = simulate(180, metabolites=1000)
    view = replace(data.views[1], values=values)
    data = replace(
        data.with_y(y), groups=subjects.astype(str), views=(view,), metadata=None
    )
    return marker_tables(data, pd.DataFrame(), [])["markers"]["p_value"]


@pytest.mark.parametrize("prevalence", [0.1, 0.3])
def test_sampling_one_class_more_often_makes_no_rare_feature_a_marker(prevalence):
    assert 0.015 < (repeated_p_values(prevalence, 0) < 0.05).mean() < 0.065


def test_repeated_samples_keep_the_power_of_a_test_of_the_subjects_means():
    error = np.sqrt((0.5 + 0.5 / 8) / 20 + 1 / 20)
    power = stats.nct.sf(stats.t.isf(0.025, 38), 38, 0.8 / error)
    found = (repeated_p_values(1, 0.8) < 0.05).mean()
    assert found == pytest.approx(power, abs=0.05)


def test_the_early_answer_is_the_final_one_where_another_model_ranks_the_markers():
    early = []
    settings = replace(QUICK, models="naive-bayes,knn,gp-sparse")
    data = simulate(**SMALL, metabolite_shift=1.5, taxon_shift=1.5)
    run = cross_validate(data, settings, answered=early.extend)
    assert run.manifest["primary"]["model"] == "naive-bayes"
    assert "The strongest markers" in early[0]
    assert early == verdict(run).sentences[: len(early)]


def test_a_clade_is_described_by_the_sum_of_its_members():
    data = simulate(**SMALL, taxon_shift=3, metabolite_shift=0)
    lineages = [f"k__Bacteria;f__F{j // 3};g__G{j}" for j in range(20)]
    view = replace(data.views[0], lineages=lineages)
    run = cross_validate(replace(data, views=(view,)), QUICK)
    values = run.tables["marker_values"].query("name == 'F0 (whole family)'")
    np.testing.assert_allclose(values["value"], view.values[:, :3].sum(axis=1))
    assert "F0 (whole family)" in verdict(run).sentences[0]


def test_without_a_sparse_model_markers_are_ranked_by_p_value():
    run = cross_validate(simulate(**SMALL, **PLANTED), replace(QUICK, models="gp"))
    assert run.tables["markers"]["p_value"].is_monotonic_increasing
    assert run.tables["markers"]["feature"][0] == "metabolite_01"


@pytest.mark.parametrize(
    "changes", [{}, {"models": "gp-ensemble", "graphs": "lioness"}, {"adjust": "Age"}]
)
def test_an_explanation_names_the_planted_marker_first_alone_or_in_a_batch(changes):
    model = fit_model(
        simulate(**SMALL, **PLANTED), Settings.of("recommended", **changes)
    )
    new = simulate(**SMALL, **PLANTED, seed=1)
    cases = [table[new.y == 1].head(4) for table in frames(new)]
    together = explain(model, cases, new.metadata)
    first = together.query("rank == 1")
    assert set(first["feature"]) == {"metabolite_01"}
    assert (first["log_odds_change"] > 0).all()
    assert (first["percentile_negative"] > 95).all()
    alone = explain(model, [table.iloc[[2]] for table in cases], new.metadata)
    pd.testing.assert_frame_equal(
        alone, together[10:15].reset_index(drop=True), check_dtype=False
    )


def test_an_explanation_is_what_typical_values_would_change(cli):
    data = simulate(**SMALL, **PLANTED)
    model, new = (
        fit_model(data, keep_samples=True),
        [own.head(1) for own in frames(simulate(**SMALL, seed=1))],
    )
    save_model(model, "model")
    new[0].to_csv("a.csv")
    new[1].to_csv("b.csv")
    for _ in range(2):
        cli("predict model --table a.csv --table b.csv --out p.csv --explain")
    row = read_csv("p-explained.csv").query("feature == 'metabolite_01'").iloc[0]
    training = data.views[1].values[:, 0]
    others = [
        predict(model, [new[0], new[1].assign(metabolite_01=value)])["probability"][0]
        for value in np.quantile(
            training, [1 / 8, 3 / 8, 5 / 8, 7 / 8], method="nearest"
        )
    ]
    own = logit(predict(model, new)["probability"][0])
    assert row["log_odds_change"] == pytest.approx(own - logit(others).mean())
    assert row["value"] == pytest.approx(new[1].iloc[0, 0])
    place = stats.percentileofscore(training[data.y == 0], row["value"], "mean")
    assert row["percentile_negative"] == pytest.approx(place)


def test_a_model_of_the_first_release_is_explained_too():
    folder = FIXTURES / "v1"
    tables = [folder / "genera.csv", folder / "metabolites.csv"]
    found = explain(load_model(folder / "default.model"), tables)
    assert found["percentile"].between(0, 100).all()
    assert found["percentile_positive"].isna().all()


def test_the_learning_curve_never_trains_on_a_test_subject(monkeypatch):
    data, trained = simulate(**SMALL, subjects=24, metabolite_shift=2), []
    data = data.with_views(["metabolites"])
    honest = TrainingSet.__init__

    def record(self, dataset, settings, rows, identity):
        trained.append((identity[1], set(data.groups[rows])))
        honest(self, dataset, settings, rows, identity)

    monkeypatch.setattr(TrainingSet, "__init__", record)
    run = cross_validate(data, replace(QUICK, learning_curve=True))
    plan = RunPlan(data, QUICK)
    assert len(trained) == 3 * len(SHARES)  # the run's own fits serve for the last
    assert all(
        own.isdisjoint(data.groups[plan.splits[fold].test]) for fold, own in trained
    )
    sets = [set(thinned(plan, plan.splits[0], share).train) for share in SHARES]
    assert sets[0] < sets[1] < sets[2] < sets[3] == set(plan.splits[0].train)
    curve = run.tables["learning_curve"]
    assert curve["training_samples"].iloc[-1] == 40
    assert curve["auroc"].iloc[-1] == pytest.approx(run.summary["auroc_pooled"][0])


@pytest.mark.parametrize(
    ("ends", "reading"),
    [
        ((0.02, 0.2), "may well help"),
        ((-0.02, 0.2), "leaves open"),
        ((-0.02, 0.02), "levelled off"),
    ],
)
def test_the_sentence_on_more_samples_follows_the_paired_gain(small_run, ends, reading):
    run = open_run(small_run)
    curve = pd.DataFrame(
        {
            "training_samples": [20, 40, 80],
            "gain": [0.3, 0.01, 0],
            "gain_low": [0.2, ends[0], 0],
            "gain_high": [0.4, ends[1], 0],
        }
    )
    run = run.with_tables({"learning_curve": curve})
    (sentence,) = [own for own in verdict(run).sentences if "from 40 to 80" in own]
    assert reading in sentence


def test_an_early_answer_changes_no_table():
    data, early = simulate(**SMALL, taxon_shift=1.5), []
    settings = Settings.of("quick", folds=2, repeats=1, learning_curve=True)
    plain = cross_validate(data, settings)
    run = cross_validate(data, settings, answered=early.extend)
    assert early
    assert (run.record, run.verdict) == (plain.record, plain.verdict)
    assert list(run.tables) == list(plain.tables)
    for name in set(run.tables) - {"fits"}:  # which has timings
        assert run.tables[name].equals(plain.tables[name]), name


@pytest.mark.parametrize("confounder", ["age", "plate"])
def test_markers_of_a_confounder_give_way_to_the_true_ones(confounder):
    data = confounded_markers(0, "classes", confounder, 2)
    settings = replace(QUICK, folds=2, adjust="age" if confounder == "age" else ())
    run = cross_validate(data, settings)
    markers = run.tables.markers
    is_true = markers["feature"].str.removeprefix("compound_").astype(int) >= 190
    assert (markers["fdr"][~is_true] < 0.05).sum() > 20
    assert (markers["fdr_adjusted"][~is_true] < 0.05).sum() <= 1
    assert is_true[:8].all()
    assert confounder in run.record.markers_adjusted_for


def test_a_clear_marker_leads_one_that_only_the_model_favours():
    data = simulate(**SMALL, **PLANTED)
    names = data.views[1].features
    evidence = pd.DataFrame({"feature": names, "view": "metabolites", "effect": 1.0})
    evidence["inclusion_probability"] = np.linspace(0.1, 0.9, len(names))
    markers = marker_tables(data, evidence)["markers"]
    assert list(markers[["feature", "model_rank"]].iloc[0]) == [names[0], len(names)]


def test_no_two_markers_share_a_name_and_an_otu_shows_its_genus():
    data = simulate(**SMALL)
    blautia = "k__Bacteria;f__Lachnospiraceae;g__Blautia"
    features = [
        "Bacteria;Firmicutes;Clostridia;Clostridiales;Lachnospiraceae;Blautia;Otu0007",
        "Otu0008",
        *("TACG" * 10 + end for end in "AC"),
        f"{blautia};s__Blautia_obeum;t__SGB4810",
    ]
    lineages = [blautia] * 4 + features[4:]
    view = replace(data.views[0], features=features, lineages=lineages)
    view = replace(view, values=view.values[:, :5])
    names = list(feature_names(replace(data, views=(view,)))["name"])
    assert names[:2] == ["Blautia [Otu0007]", "Blautia [Otu0008]"]
    assert names[4] == "Blautia_obeum [SGB4810]"
    assert len(set(names)) == 5
    assert all(name.startswith("Blautia") for name in names)


@pytest.mark.parametrize("adjust", ["age", ()])
def test_samples_without_the_confounder_are_left_out_of_the_adjusted_test(adjust):
    data = confounded_markers(0, "number", "age", 0, subjects=200)
    ages = data.metadata["age"].mask(np.arange(200) % 3 == 0, "")
    data = replace(data, metadata=data.metadata.assign(age=ages))
    markers = cross_validate(
        data, replace(QUICK, folds=2, adjust=adjust)
    ).tables.markers
    assert set(markers["samples_adjusted"]) == {133}
    assert (markers["fdr_adjusted"] < 0.05).sum() == 0

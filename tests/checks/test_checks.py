"""The verdict's checks, on cohorts that are built to fool it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from omicsgp import Settings, cross_validate, fit_model, load_dataset, open_run, verdict
from omicsgp.checks.findings import Advice, Step
from omicsgp.checks.search import search
from omicsgp.learners.registry import LEARNERS
from omicsgp.learners.training import TrainingSet
from omicsgp.outcomes.classes import Classes
from omicsgp.outcomes.kinds import as_outcome
from omicsgp.outcomes.measure import AUROC
from omicsgp.stats.association import category_test, rank_test
from omicsgp.stats.intervals import Bootstrap
from omicsgp.wording.findings import facts_in_words
from simulations import harmless, traps
from simulations.traps import Cohort

QUICK = Settings.of("recommended", models="gp-stack", rules="0.5", folds=3, repeats=1)
# Each trap, the check that must stop it, and a part of what the verdict says.
STRONG = [
    (traps.depth, "depth", "--not-confounders depth undoes what"),
    (traps.depth_in_spread, "depth", "rarefied to"),
    (traps.depth_plus_one, "depth", "raw counts"),
    (traps.depth_in_log_ratios, "depth", "raw counts"),
    (traps.small_counts_dropped, "filter", "one pipeline"),
    (traps.delay, "batch", "days from 'drawn' to 'frozen'"),
    (traps.dilution, "dilution", "--not-confounders dilution undoes what"),
    (traps.gaps_at_random, "missing", "Fill in missing"),
    (traps.detection_limit, "missing", "Fill in missing"),
    (traps.copies, "copies", "--no-groups undoes what"),
    (traps.subjects, "subjects", "--no-groups undoes what"),
    (traps.subjects_in_ids, "subjects", "by a part of their IDs"),
    (traps.feature, "feature", "left out 'a'"),
    (traps.drift_in_rows, "rows", "the order of the rows"),
    (traps.drift_in_ids, "ids", "the numbering of the sample IDs"),
    (traps.hospital_in_ids, "ids", "the start of the sample IDs"),
    (traps.lane_in_run, "batch", "'run' within each 'lane'"),
    (traps.mostly_blank, "batch", "'kit' is associated"),
    (traps.season, "batch", "a cycle in 'collected'"),
    (traps.two_clerks, "batch", "the way of writing 'sex'"),
    (traps.haemolysis, "batch", "is associated"),
]
LEVELS = {trap.build: trap for trap in traps.TRAPS}


def run_on(data, **changes):
    return cross_validate(data, replace(QUICK, **changes))


def statuses(run):
    return run.tables["checks"].set_index("check")["status"].to_dict()


def fired(data, **changes):
    found = search(data, replace(QUICK, **changes)).threats
    return {name: threat for name, threat in found.items() if threat}


def named(data, *names):
    return replace(data, metadata=data.metadata.set_axis(names, axis=1))


def batched(name, agreement=0.9, effect=False):
    return named(traps.batch(Cohort(0, effect), agreement), name)


@pytest.mark.parametrize(("trap", "check", "option"), STRONG)
def test_each_check_stops_a_false_yes_and_lets_a_true_one_pass(trap, check, option):
    fooled = run_on(trap(Cohort(2, effect=False), LEVELS[trap].strong))
    row = fooled.tables["checks"].set_index("check").loc[check]
    found = fooled.verdict
    assert (found.signal, row["status"]) == ("doubtful", "failed")
    assert found.unchecked > 0.7
    assert found.estimate is None or found.low < 0.5
    figures = re.findall(r"AUROC is (\d\.\d\d)", found.sentences[0])
    shown = (found.estimate, found.unchecked)
    assert [figures[0], figures[-1]] == [
        f"{figure or shown[1]:.2f}" for figure in shown
    ]
    assert option in str(found)
    assert not re.search("calibrat|sensitivity|beats|marker", str(found))
    true = run_on(trap(Cohort(0, effect=True), LEVELS[trap].mild))
    assert verdict(true).signal == "yes"


@pytest.mark.parametrize(
    ("name", "changes", "tier", "signal"),
    [
        ("prepPlate2", {}, "technical", "doubtful"),
        ("Total_Reads", {}, "technical", "doubtful"),
        ("site", {}, "background", "doubtful"),
        ("platelets", {}, "other", "yes"),
        ("platelets", {"confounders": "platelets"}, "background", "doubtful"),
        ("MiSeq_run", {"not_confounders": "miseq_run"}, "other", "yes"),
    ],
)
def test_a_columns_tier_decides_what_its_fall_means(name, changes, tier, signal):
    run = run_on(batched(name), **changes)
    row = run.tables["confounders"].set_index("column").loc[name]
    assert (row["tier"], row["status"]) == (tier, "falls")
    assert verdict(run).signal == signal
    assert repr(name) in " ".join(verdict(run).sentences)


def test_advice_on_a_column_can_be_followed():
    drifting = named(traps.drift(Cohort(1, effect=False), 2), "injection")
    for data, option in ((batched("plate", 0.85), "study"), (drifting, "adjust")):
        (name,) = data.metadata
        assert f"--{option} {name}" in str(verdict(run_on(data, batch=name)))
        assert verdict(run_on(data, **{option: name})).signal != "yes"


def test_nearly_empty_samples_do_not_set_the_depth_that_is_advised():
    cohort = Cohort(0, effect=False)
    cohort.reads[::12] = 3
    found = search(traps.depth(cohort, 5), QUICK).suspects[0].threat
    assert 1000 < int(found.advice[0].names[0]) < 2000


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(
    "build", [harmless.twenty_columns, harmless.consequences, harmless.balanced_batch]
)
def test_harmless_metadata_leaves_a_yes(build, repeated):
    assert verdict(run_on(build(Cohort(0, effect=True), repeated))).signal == "yes"


def test_clean_cohorts_rarely_set_off_anything():
    cohorts = [Cohort(seed, effect=seed % 2) for seed in range(30)]
    data = [c.dataset(age=c.rng.integers(20, 60, 100)) for c in cohorts]
    found = [search(each, QUICK) for each in data]
    assert not any(any(each.threats.values()) for each in found)
    associates = [one for each in found for one in each.associates]
    assert sum(not one.is_gated for one in associates) <= 8  # of 60, at a level of 5%


def test_nothing_is_said_of_what_was_not_measured():
    cohort = Cohort(0, effect=True)
    data = cohort.dataset(traps.peak_view(cohort.intensities()), plate=np.ones(100))
    said = " ".join(verdict(run_on(data)).sentences)
    assert "depth" not in said
    assert "plate" not in said


def test_pairs_are_compared_within_themselves():
    data = harmless.paired(Cohort(0, effect=True))
    run = run_on(data)
    held_out = run.predictions.query("model == 'gp-stack'").set_index("sample")
    control, case = (
        held_out.loc[data.samples, "probability"].to_numpy().reshape(-1, 2).T
    )
    assert run.summary["paired_pooled"][0] == pytest.approx((case > control).mean())
    assert "AUROC within pairs" in verdict(run).sentences[0]
    top = run.tables["markers"].iloc[0]
    view = data.views[0]
    control, case = view.values[:, view.features.index(top["feature"])].reshape(-1, 2).T
    expected = stats.wilcoxon(case - control, method="approx", correction=True)
    assert top["p_value"] == pytest.approx(expected.pvalue, rel=0.02)


def test_markers_that_a_batch_explains_are_marked():
    false = run_on(batched("plate", 0.8)).tables["markers"].query("p_value < 0.01")
    assert (false["explained_by"] == "plate").mean() > 0.6
    markers = run_on(batched("plate", 0.8, effect=True)).tables["markers"]
    true = markers[markers["feature"].isin([f"g__Taxon{j}" for j in range(10, 20)])]
    assert (true["explained_by"] == "plate").mean() < 0.3


def test_a_word_in_free_text_is_held_equal():
    run = run_on(named(traps.remarks(Cohort(1, effect=False), 0.9), "notes"))
    assert "--confounders notes" in " ".join(verdict(run).sentences)


def test_names_that_spell_the_class_are_no_batch():
    cohort = Cohort(0, effect=True)
    names = [f"{'CP'[y]}{i}" for i, y in enumerate(cohort.y)]
    run = run_on(cohort.dataset(Subject=names, library_name=names))
    assert verdict(run).signal == "yes"
    assert "Subject" not in " ".join(verdict(run).sentences)


def test_a_batch_that_cannot_be_tested_is_not_said_to_pass():
    data = Cohort(0, effect=True).dataset(code=[f"k{i}" for i in range(100)])
    said = " ".join(verdict(run_on(data, batch="code")).sentences)
    assert "'code' could not be tested" in said
    assert said.count("'code'") == 1


@pytest.mark.parametrize("declared", [{}, {"code": "categorical"}])
def test_a_coded_covariate_gives_no_false_yes(declared):
    data = traps.coded_covariate(Cohort(1, effect=False), 0.9)
    run = run_on(replace(data, column_types=declared), adjust="code")
    assert verdict(run).signal in (["no"] if declared else ["no", "doubtful"])


def test_a_threat_is_only_noted_where_no_signal_is_claimed():
    cohort = Cohort(0, effect=False)
    run = run_on(cohort.dataset(plate=cohort.batches(0.9)))
    assert (verdict(run).signal, statuses(run)["batch"]) == ("no", "noted")
    assert "The signal" not in str(run.verdict)


def test_two_threats_cannot_cover_for_each_other():
    cohort = Cohort(0, effect=False)
    cohort.reads *= np.where(cohort.y, 5, 1)
    run = run_on(traps.subjects(cohort, 0.7))
    assert [statuses(run)[name] for name in ("depth", "subjects")] == ["failed"] * 2
    assert "--no-groups --not-confounders depth undoes what" in str(run.verdict)
    run = run_on(traps.subjects(cohort, 0.7), use_groups=False)
    assert run.verdict.low < 0.5
    assert verdict(run).signal == "doubtful"


def test_cases_from_another_study_are_doubted_without_being_asked():
    run = run_on(batched("Study", 1))
    assert run.tables["confounders"]["status"].tolist() == ["inseparable"]
    assert verdict(run).sentences[0].startswith("The signal is doubtful")


def test_a_column_that_follows_the_disease_is_only_listed():
    cohort = Cohort(0, effect=True)
    run = run_on(cohort.dataset(stage=cohort.y * cohort.rng.integers(1, 4, 100)))
    assert verdict(run).signal == "yes"
    assert "stage" not in str(run.verdict)
    table = run.tables.confounders.set_index("column")
    assert table["restates_outcome"].to_dict() == {"stage": 1}


def test_subjects_are_found_by_name_by_id_and_under_no_groups():
    data = named(traps.subjects(Cohort(0, effect=False), 0.7), "code")
    subject = data.metadata["code"].to_numpy()
    for pattern in ("P{}T{}", "T{1}_P{0}", "P{0}_T{1}_stool_S{2}_L001", "r{2}.{0}"):
        ids = [pattern.format(name, i % 4, i) for i, name in enumerate(subject)]
        by_id = fired(replace(data, samples=ids, metadata=None))["subjects"]
        assert "a part of their IDs" in facts_in_words(by_id.facts, as_outcome([0, 1]))
    both = replace(data, metadata=data.metadata.assign(Mouse=subject))
    assert fired(both)["subjects"].advice == (Advice(Step.GROUP, ("Mouse",)),)
    declared = replace(both, groups=subject, group="Mouse")
    assert not fired(declared)
    split = run_on(declared, use_groups=False)
    assert verdict(split).signal == "doubtful"
    assert "Leave --no-groups out" in str(verdict(split))


def test_a_few_cages_are_a_threat_only_if_they_follow_the_label():
    cohort, rows = Cohort(0, effect=False), np.arange(100)
    mixed = search(cohort.dataset(cage=rows % 5), QUICK)
    assert not any(mixed.threats.values())
    assert "cage" not in [found.suspect.variable.name for found in mixed.associates]
    apart = search(cohort.dataset(cage=rows // 20), QUICK)
    assert "cage" in [found.suspect.variable.name for found in apart.associates]


def test_a_remedys_groups_merge_with_the_declared_ones():
    data = traps.copies(Cohort(0, effect=False), 1)
    chained = replace(data, groups=((np.arange(100) + 1) // 2 % 25).astype(str))
    assert len(set(fired(chained)["copies"].mends[0](chained).groups)) == 1


def test_samples_with_many_copies_each_are_found():
    data = Cohort(0, effect=False).dataset()
    view = data.views[0].take(np.arange(100) // 10)
    noise = np.random.default_rng(0).lognormal(0, 0.01, view.values.shape)
    data = replace(
        data, views=(replace(view, values=view.values * noise, totals=None),)
    )
    assert len(set(fired(data)["copies"].mends[0](data).groups)) == 10


def test_a_taxon_may_tell_all():
    cohort = Cohort(0, effect=False)
    cohort.logs[:, 30] += 30 * (cohort.y - 1)
    data = cohort.dataset()
    assert roc_auc_score(data.y, data.views[0].values[:, 30]) > 0.95
    assert not fired(data)
    names = [*data.views[0].features]
    names[30] = "Run order"
    assert "feature" in fired(
        replace(data, views=(replace(data.views[0], features=names),))
    )


def test_samples_that_one_species_dominates_are_no_copies():
    cohort = Cohort(0, effect=False)
    cohort.logs[::2, 0] += 9
    assert not fired(cohort.dataset())


def test_auroc_within_batches_counts_only_their_pairs():
    rng = np.random.default_rng(0)
    y, p, batch = (
        rng.integers(2, size=60),
        rng.random(60).round(1),
        rng.integers(9, size=60),
    )
    pairs = (y[:, None] > y) & (batch[:, None] == batch)
    expected = (np.sign(p[:, None] - p)[pairs].mean() + 1) / 2
    found = AUROC.estimate(Bootstrap(y, np.arange(60), 0, pairs=batch), [p])
    assert found.value == pytest.approx(expected)


def test_association_is_judged_within_studies():
    rng = np.random.default_rng(0)
    study = np.arange(200) // 100
    y = (rng.random(200) < 0.2 + 0.6 * study).astype(int)
    x = rng.normal(3 * study[:, None], size=(200, 400))
    assert rank_test(x, y)[1].max() < 1e-4
    assert stats.kstest(rank_test(x, y, study)[1], "uniform").pvalue > 0.01
    assert category_test(study, y) < 1e-4
    assert category_test(study, y, study) == 1


def test_the_checks_are_saved_work(tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    data = traps.depth(Cohort(0, effect=False), 5)
    cross_validate(data, QUICK, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        cross_validate(data, QUICK, tmp_path / "run", progress=interrupt)
    fits, honest = [], TrainingSet.train
    monkeypatch.setattr(TrainingSet, "train", lambda *a: fits.append(1) or honest(*a))
    cross_validate(data, QUICK, tmp_path / "run")
    assert len(fits) == 1
    for name in ("checks.csv", "verdict.json"):
        whole, resumed = (tmp_path / run / name for run in ("whole", "run"))
        assert whole.read_bytes() == resumed.read_bytes()
    saved = json.loads((tmp_path / "run/verdict.json").read_text())
    assert saved == vars(verdict(open_run(tmp_path / "run")))
    assert saved["primary"]["model"] == "gp-stack"


def test_a_check_whose_fits_fail_does_not_pass(monkeypatch):
    honest, calls = LEARNERS["gp-stack"], []

    def flaky(*arguments):
        calls.append(1)
        return 1 / 0 if len(calls) > 3 else honest.fits["binary"](*arguments)

    monkeypatch.setitem(LEARNERS, "gp-stack", replace(honest, fits={"binary": flaky}))
    run = run_on(traps.depth(Cohort(0, effect=True), 5))
    assert verdict(run).signal == "doubtful"
    assert "a fit failed" in str(verdict(run))
    assert run.failures[0].startswith("a check: gp-stack")


def test_fit_warns(caplog):
    fit_model(traps.depth(Cohort(0, effect=False), 5))
    assert "read depth is associated with the outcome" in caplog.text


@pytest.mark.usefixtures("undrawn")
def test_the_run_keeps_every_warning_and_the_report_counts_them(cli):
    data = named(traps.subjects(Cohort(0, effect=False), 0.7), "Subject")
    view = data.views[0]
    counts = pd.DataFrame(
        view.values * view.totals[:, None], data.samples, view.features
    )
    counts.round().rename_axis("id").to_csv("t.csv")
    metadata = data.metadata.assign(dx=data.y)
    metadata.iloc[1:].rename_axis("id").to_csv("m.csv")
    said = cli(
        "run --table t.csv --metadata m.csv --label dx --positive 1 --model gp-stack "
        "--folds 3 --repeats 1 --jobs 1 --out run"
    )
    assert "The signal is doubtful" in said.stdout
    cli("report run --out report")
    page = Path("report/report.md").read_text()
    warnings = [
        line[9:] for line in said.stderr.splitlines() if line[:9] == "Warning: "
    ]
    record = open_run("run").record
    assert warnings == ["1 left out, not in the metadata: 'S0'", *record.warnings]
    assert record.left_out == {"S0": "not in the metadata"}
    assert "Samples left out: 1." in page
    assert "Warnings about the input: 1." in page


@pytest.mark.slow
def test_kostic_gets_no_yes_for_recognising_infants(store):
    data = load_dataset("kostic", store=store)
    renamed = data.metadata.rename(columns={"Subject": "code"})
    hidden = replace(data, groups=None, group=None, metadata=renamed)
    for run in (run_on(hidden, folds=5), run_on(data, folds=5, use_groups=False)):
        assert run.verdict.unchecked > 0.7
        assert statuses(run)["subjects"] == "failed"


def test_counts_per_million_do_not_hide_the_depth():
    data = traps.depth(Cohort(1, effect=False), 5)
    scaled = (1e6 * data.views[0].values).round()
    totals = scaled.sum(axis=1)
    view = replace(data.views[0], values=scaled / totals[:, None], totals=totals)
    assert statuses(run_on(replace(data, views=(view,))))["depth"] == "failed"


def test_a_harmless_column_does_not_hide_a_harmful_one():
    data = traps.batch(Cohort(0, effect=False), 1)
    records = pd.DataFrame(
        {"seq_run": data.y, "plate": np.arange(100) % 2}, data.samples
    )
    run = run_on(replace(data, metadata=records.astype(str)), batch="plate")
    assert statuses(run)["batch"] == "failed"
    data = traps.subjects(Cohort(0, effect=False), 0.7)
    both = named(data, "code").metadata.assign(
        subject=np.arange(100).clip(1).astype(str)
    )
    assert statuses(run_on(replace(data, metadata=both)))["subjects"] == "failed"


def test_the_middle_one_of_three_depths_is_checked_too():
    cohort, y = Cohort(0, effect=False), np.arange(100) % 3
    cohort.reads *= 10.0 ** (y - 1)
    data = replace(
        cohort.dataset(), outcome=Classes("label", y, ("low", "middle", "high"))
    )
    assert verdict(run_on(data).classes["middle"]).signal == "doubtful"


def test_omics_that_fill_the_gaps_of_a_covariate_add_nothing():
    cohort = Cohort(0, effect=False)
    sex = cohort.y ^ (cohort.rng.random(100) < 0.1)
    cohort.logs[:, :20] += 2 * sex[:, None] * cohort.rng.normal(size=20)
    data = cohort.dataset(sex=np.where(np.arange(100) % 3, "", sex.astype(str)))
    assert statuses(run_on(data, adjust="sex"))["covariates"] == "failed"

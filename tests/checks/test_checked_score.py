"""The headline is the checked score, and the remedies reach every table and model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from omicsgp import (
    Labelling,
    Settings,
    audit,
    cross_validate,
    fit_model,
    load_model,
    load_tables,
    open_run,
    predict,
    save_model,
    simulate,
    validate,
)
from omicsgp.checks.search import search
from simulations import designs, harmless, traps
from simulations.traps import ROWS, Cohort

QUICK = Settings.of("recommended", models="gp-stack", rules="0.5", folds=3, repeats=1)


def run_on(data, **changes):
    return cross_validate(data, replace(QUICK, **changes))


def frame(view, values):
    return pd.DataFrame(values, [f"n{i}" for i in ROWS], view.features)


def patients(effect=0.6):
    data = traps.subjects(Cohort(0, effect), 0.7)
    return replace(data, metadata=data.metadata.set_axis(["patient"], axis=1))


def test_undeclared_subjects_give_the_tables_of_declared_ones(tmp_path):
    data = patients()
    found = cross_validate(data, QUICK, tmp_path / "run")
    groups = data.metadata["patient"].to_numpy()
    declared = run_on(replace(data, groups=groups, group="patient"))
    for name in ("summary", "predictions", "markers", "samples"):
        pd.testing.assert_frame_equal(found.tables[name], declared.tables[name])
    leaky = run_on(data, use_groups=False)
    saved = json.loads((tmp_path / "run/verdict.json").read_text())
    assert saved["estimate"] == declared.summary["auroc_pooled"][0]
    assert saved["unchecked"] == pytest.approx(leaky.summary["auroc_pooled"][0])
    assert saved["remedies"] == ["subjects: grouped the samples by 'patient'"]
    assert cross_validate(data, QUICK, tmp_path / "run").verdict == found.verdict
    assert leaky.verdict.estimate == pytest.approx(saved["estimate"])
    assert set(leaky.summary["caveat"]) == {"unchecked"}
    assert "caveat" not in open_run(tmp_path / "run").summary


def test_with_too_few_subjects_the_splits_stay_and_there_is_no_estimate():
    cohort = Cohort(0, effect=False)
    subject = np.where(cohort.y, ROWS // 10, 4 + ROWS // 15)
    cohort.shift_by(subject, 1)
    run = run_on(cohort.dataset(patient=subject))
    assert (run.verdict.signal, run.verdict.estimate) == ("doubtful", None)
    assert run.dataset.groups is None
    assert set(run.summary["caveat"]) == {"unchecked"}


def test_folds_give_way_to_groups():
    assert run_on(patients(), folds=20).settings.folds == 10


@pytest.mark.parametrize(
    ("trap", "level", "check"),
    [(traps.depth, 5, "depth"), (traps.dilution, 3, "dilution")],
)
def test_a_saved_model_has_the_remedy_and_its_claim(
    trap, level, check, tmp_path, caplog
):
    data = trap(cohort := Cohort(0, effect=False), level)
    save_model(fit_model(data, QUICK), tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.claim["estimate"] == run_on(data).verdict.estimate
    assert model.claim["signal"] == "doubtful"
    new = trap(cohort.fresh(1), level)
    table = frame(data.views[0], new.views[0].as_given)

    def auroc(model):
        found = predict(model, table, unfamiliar="score")
        y = pd.Series(new.y, table.index)[found["sample"]]
        return roc_auc_score(y, found["probability"])

    caplog.clear()
    assert auroc(model) < 0.65
    assert "The signal is doubtful" in caplog.text
    assert auroc(fit_model(data, replace(QUICK, not_confounders=check))) > 0.9


def test_a_bookkeeping_feature_is_left_out_of_new_tables_too():
    data = traps.feature(Cohort(0, effect=True), 0.97)
    data = replace(data, views=(Cohort(1, False).dataset().views[0], data.views[1]))
    model = fit_model(data, QUICK)
    taxa, more = (frame(view, view.as_given) for view in data.views)
    tables = (more, more.assign(a=1 - more["a"]), more.drop(columns="a"))
    first, *others = (predict(model, [taxa, table])["probability"] for table in tables)
    for other in others:
        np.testing.assert_array_equal(first, other)


def test_a_harmless_remedy_leaves_the_data_alone():
    run = run_on(traps.depth(Cohort(0, effect=1.5), 1.5))
    assert (run.verdict.remedies, run.dataset.samples) == ([], 100)
    assert run.verdict.estimate == run.verdict.unchecked


def test_a_plate_lowers_the_estimate_and_marks_the_other_figures():
    data = traps.batch(Cohort(4, effect=0.75), 0.75)
    run = run_on(replace(data, metadata=data.metadata.set_axis(["plate"], axis=1)))
    found, plate = run.verdict, run.tables.confounders.set_index("column").loc["plate"]
    assert (found.signal, found.estimate) == ("yes", plate["auroc"])
    assert found.estimate < found.unchecked - 0.02
    assert found.unchecked == run.summary["auroc_pooled"][0]
    assert f"{found.estimate:.2f}" in run._repr_html_().split("Unadjusted")[0]
    assert found.sentences[-1].endswith("These figures are unadjusted.")


def test_a_column_of_unknown_meaning_qualifies_the_yes_and_changes_no_figure():
    cohort = Cohort(0, effect=False)
    drug = cohort.y * (cohort.rng.random(100) < 0.8) | (ROWS % 12 == 0)
    cohort.shift_by(drug)
    stage = np.where(cohort.y, cohort.rng.choice(["I", "II"], 100), "")
    found = run_on(
        cohort.dataset(metformin=drug, stage=stage, recoded=cohort.y)
    ).verdict
    assert (found.signal, found.unless) == ("yes", ["metformin"])
    assert found.estimate == found.unchecked
    assert str(found).startswith("There is signal, unless 'metformin' explains it.")


@pytest.mark.parametrize(
    ("name", "changes", "signal"),
    [
        ("Sex", {}, "yes"),
        ("Sex", {"confounders": "Sex"}, "doubtful"),
        ("hospital", {}, "doubtful"),
    ],
)
def test_only_sex_may_be_the_outcome_under_another_name(name, changes, signal):
    cohort = Cohort(0, effect=True)
    data = cohort.dataset(**{name: np.where(cohort.y, "F", "M")})
    found = run_on(data, **changes).verdict
    assert (found.signal, found.unless) == (signal, [])
    assert repr(name) in str(found)


@pytest.mark.parametrize(
    ("name", "signal"), [("plate", "doubtful"), ("onset_date", "yes")]
)
def test_a_technical_column_that_one_class_lacks_stays_technical(name, signal):
    cohort = Cohort(0, effect=True)
    values = np.where(cohort.y, np.where(ROWS % 2, "2020-01-13", "2020-02-17"), "")
    assert run_on(cohort.dataset(**{name: values})).verdict.signal == signal


def test_plates_that_studies_reuse_are_not_cleared():
    found = run_on(traps.reused_plates(Cohort(2, False), 0.9), study="study").verdict
    assert found.signal == "doubtful"
    assert "'plate' within each study" in found.sentences[0]
    assert "'plate'" not in found.sentences[-1]


def test_the_order_of_the_metadata_file_is_checked():
    data = traps.drift_in_rows(Cohort(0, effect=False), 3)
    data = load_tables(*designs.as_files(data))
    assert "the order of the rows" in run_on(data).verdict.sentences[0]
    assert run_on(data, not_confounders="rows").verdict.signal == "yes"


@pytest.mark.parametrize("design", [lambda data: data, designs.three_classes])
def test_files_that_are_sorted_and_numbered_by_class_keep_their_yes(design):
    data = design(harmless.numbered_by_class(Cohort(0, effect=True), False))
    found = run_on(data).verdict
    assert (found.signal, found.unless, found.remedies) == ("yes", [], [])


def test_the_strongest_association_is_named_beside_the_gravest():
    cohort = Cohort(0, effect=False)
    country = cohort.batches(0.75, 2)
    cohort.shift_by(country)
    found = run_on(cohort.dataset(age=cohort.leaning(1.8), country=country)).verdict
    assert "'country'" in found.sentences[0]
    assert "'age' is associated" in str(found)


def test_a_gain_that_has_not_moved_is_not_doubtful():
    cohort = Cohort(0, effect=0.7)
    data = cohort.dataset(bmi=cohort.leaning(0.8), plate=cohort.batches(0.85, 2))
    run = run_on(data, adjust="bmi")
    assert run.verdict.signal == "yes"
    both = run.tables.added_value.set_index("inputs").loc["both"]
    assert run.verdict.gain == both["gain"]


@pytest.mark.parametrize("design", [designs.three_classes, designs.a_number])
def test_other_outcomes_get_the_remedies(design):
    run = run_on(design(patients(effect=False)))
    assert (run.verdict.signal, run.dataset.groups) == ("doubtful", 25)
    assert run.verdict.estimate < 0.65 < run.verdict.unchecked
    assert str(run.verdict).count("--no-groups") == 1


def test_a_validation_counts_each_subject_once():
    cohort = Cohort(0, effect=0.6)
    model = fit_model(
        cohort.fresh(1).dataset(label=np.where(cohort.y, "case", "control")), QUICK
    )
    tables, metadata, labelling = designs.as_files(patients())
    found = validate(model, tables, metadata, labelling)
    declared = Labelling("label", positive="case", group="patient")
    assert found.verdict.low == validate(model, tables, metadata, declared).verdict.low


def test_the_sound_protocol_of_an_audit_has_the_groups():
    settings = replace(QUICK, models="pls")
    table = audit(patients(effect=False), settings).set_index(["protocol", "labels"])
    assert (
        table["auroc"]["sound", "real"] < 0.7 < table["auroc"]["ignore-groups", "real"]
    )


def test_fit_and_predict_lead_with_the_claim(cli):
    tables, metadata, _ = designs.as_files(traps.depth(Cohort(0, effect=False), 5))
    tables[0].path.rename_axis("id").to_csv("t.csv")
    metadata.rename_axis("id").to_csv("m.csv")
    data = "--table t.csv --metadata m.csv --label label --positive case"
    said = cli(f"fit {data} --folds 3 --repeats 1 --out model").stdout
    assert said.startswith("The signal is doubtful")
    assert (
        "The signal is doubtful"
        in cli("predict model --table t.csv --out p.csv").stdout
    )
    assert Path("p.csv").exists()


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y"])
def test_a_delay_is_right_where_day_and_month_could_be_swapped(layout):
    cohort = Cohort(0, effect=False)
    months, days = cohort.rng.integers(1, 13, 100), cohort.rng.integers(1, 4, 100)
    drawn = pd.to_datetime({"year": 2021, "month": months, "day": days})
    delays = 1 + ROWS % 9
    frozen = drawn + pd.to_timedelta(delays, "D")
    data = cohort.dataset(
        drawn=drawn.dt.strftime(layout).to_numpy(),
        frozen=frozen.dt.strftime("%d/%m/%Y").to_numpy(),
    )
    (found,) = (s for s in search(data, QUICK).suspects if s.variable.source == "delay")
    np.testing.assert_array_equal(found.values, delays)


def test_patients_who_are_numbered_by_class_may_lack_a_number():
    numbers = np.where(ROWS == 7, "", (ROWS + 1).astype(str))
    found = run_on(Cohort(0, effect=True).dataset(patient_id=numbers)).verdict
    assert (found.signal, found.remedies) == ("yes", [])


def test_studies_of_unequal_size_may_each_number_their_subjects():
    names = [f"P{i if i < 76 else i - 76}" for i in ROWS]
    cohort = Cohort(0, effect=True)
    cohort.y = ROWS % 2
    data = cohort.dataset(subject=names, study=ROWS >= 76)
    assert run_on(data, study="study").verdict.remedies == []


def test_a_column_that_one_study_lacks_is_adjusted_for_in_the_others():
    data = simulate(150, taxa=12, metabolites=8, metabolite_shift=2)
    ages = np.random.default_rng(0).normal(50 + 8 * data.y, 8).round().astype(str)
    study = np.arange(150) % 3
    columns = {"cohort": study.astype(str), "age": np.where(study, ages, "")}
    metadata = pd.DataFrame(columns, data.samples)
    run = run_on(replace(data, metadata=metadata), study="cohort")
    adjusted = run.tables.confounders.set_index("column").loc["age", "auroc"]
    assert adjusted == pytest.approx(run.verdict.unchecked, abs=0.05)
    assert run.verdict.signal == "yes"


@pytest.mark.parametrize(
    ("form", "part"), [("{k}{batch}", "the ending"), ("{batch}-{k}", "the start")]
)
def test_the_verdict_says_which_part_of_the_ids_hides_a_batch(form, part):
    cohort = Cohort(0, 0)
    levels = cohort.batches(0.8)
    cohort.shift_by(levels)
    numbers = np.random.default_rng(0).permutation(len(levels)) + 100
    ids = [
        form.format(k=k, batch="CADB"[b]) for k, b in zip(numbers, levels, strict=True)
    ]
    run = run_on(replace(cohort.dataset(), samples=ids, metadata=None))
    assert f"{part} of the sample IDs is associated" in str(run.verdict)

"""The omics beside an existing test, and subgroups that hold one class."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve
from toys import SMALL

from omicsgp import (
    InputError,
    Settings,
    cross_validate,
    fit_model,
    open_run,
    simulate,
    validate,
)
from omicsgp.data.existing_tests import read_test
from omicsgp.outcomes.measure import AUROC
from omicsgp.stats.intervals import Bootstrap

QUICK = Settings.of("quick", models="gp-stack", folds=3, repeats=1)
DATA = simulate(**SMALL, metabolite_shift=1.5)
NOISE = np.random.default_rng(0).normal(size=60)
LEVEL = (20 - 1.5 * DATA.y + NOISE).round(2)  # it is lower in cases


def with_columns(data=DATA, **columns):
    text = {name: list(map(str, values)) for name, values in columns.items()}
    return replace(data, metadata=data.metadata.assign(**text))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = with_columns(
        level=np.where(np.arange(60) < 9, "", LEVEL.astype(str)),
        strip=np.where(LEVEL < 19, "abnormal", "clear"),
        stage=np.where(DATA.y, np.where(np.arange(60) % 2, "early", "late"), ""),
    )
    folder = tmp_path_factory.mktemp("compared") / "001"
    cross_validate(
        data, replace(QUICK, compare="level,strip,STRIP", by="stage"), folder
    )
    return open_run(folder)


@pytest.fixture(scope="module")
def omics(run):
    return run.primary.rows(run.predictions).set_index("sample")["probability"][
        DATA.samples
    ]


def rows_of(run, test):
    return run.tables.compared.query("test == @test").set_index("inputs")


def test_a_test_is_scored_as_it_is_on_the_samples_that_have_it(run, omics):
    rows = rows_of(run, "level")
    own, ours = (roc_auc_score(DATA.y[9:], x[9:]) for x in (-LEVEL, omics))
    assert list(rows.index) == ["level", "omics", "both"]
    assert list(rows["auroc"][:2]) == pytest.approx([own, ours])
    assert list(rows["gain"][1:]) == pytest.approx(rows["auroc"][1:] - own)
    assert "51 samples that have a result, with lower values" in str(run.verdict)
    assert not run.verdict.unless


def test_sensitivity_is_compared_at_a_yes_or_no_tests_specificity(run, omics):
    rows, is_called = rows_of(run, "strip"), LEVEL < 19
    false_rate = is_called[DATA.y == 0].mean()
    false, true, _ = roc_curve(DATA.y, omics, drop_intermediate=False)
    assert rows["specificity"].tolist() == pytest.approx([1 - false_rate] * 3)
    assert list(rows["sensitivity"][:2]) == pytest.approx(
        [is_called[DATA.y == 1].mean(), true[false <= false_rate + 1e-9].max()]
    )
    assert "the result 'abnormal' taken to mean case" in str(run.verdict)


def test_a_subgroup_of_cases_is_scored_against_all_controls(run, omics):
    early = run.tables.subgroups.set_index("value").loc["early"]
    rows = (DATA.y == 0) | (np.arange(60) % 2 == 1)
    assert early["auroc"] == pytest.approx(roc_auc_score(DATA.y[rows], omics[rows]))
    assert (early["against"], early["samples"]) == ("negative", early["positives"])


def test_the_omics_get_no_credit_for_a_test_that_is_bad_at_both_ends():
    null = simulate(**SMALL, taxon_shift=0, metabolite_shift=0, regrouped=0)
    ends = NOISE + 6 * null.y * np.where(np.arange(60) % 2, 1, -1)
    run = cross_validate(with_columns(null, ends=ends), replace(QUICK, compare="ends"))
    test, _, both = run.tables.compared.itertuples()
    assert both.auroc - test.auroc > 0.2
    assert both.gain < 0.05


def test_a_validation_compares_the_saved_model():
    new = with_columns(simulate(**SMALL, metabolite_shift=1.5, seed=1), level=LEVEL)
    tables = [pd.DataFrame(v.as_given, new.samples, v.features) for v in new.views]
    run = validate(fit_model(DATA), tables, new.metadata, compare="level")
    assert list(run.tables.compared["inputs"]) == ["level", "omics"]
    assert run.tables.compared["auroc"][1] == pytest.approx(run.verdict.unchecked)


@pytest.mark.parametrize(
    ("cells", "ranks"),
    [
        (["<10", "10", "12,5", "> 200", "200", "NA"], [1, 2, 3, 5, 4, 0]),
        (["<LOD", "0", "3", "≥ 7", "-", "not available"], [1, 2, 3, 4, 0, 0]),
        (["+", "-", "+", "-", "", "unknown"], [1, 2, 1, 2, 0, 0]),
        (["pos", "neg", "Pos ", "NEG", "-", "?"], [2, 1, 2, 1, 0, 0]),
    ],
)
def test_results_are_read_as_labs_type_them(cells, ranks):
    values = read_test(with_columns(result=cells * 10), "Result").values[:6]
    assert list(pd.Series(values).rank(method="dense").fillna(0)) == ranks


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["low", "medium", "high"] * 20, "numbers in their order"),
        (["1.5", "2.5", "3.5", "failed"] * 15, "'failed'"),
        (np.where(np.arange(60) < 7, LEVEL.astype(str), ""), "too few results"),
        (["1"] * 60, "fewer than two different"),
        (np.where(DATA.y, LEVEL.astype(str), ""), "no negative sample"),
    ],
)
def test_a_column_that_is_no_score_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        cross_validate(with_columns(result=cells), replace(QUICK, compare="result"))


def test_a_single_measurement_is_not_named_as_a_positive_result():
    test = read_test(with_columns(result=["4321.77", *["<LOD"] * 59]), "result")
    assert (test.results, len(set(test.values))) == ((), 2)


def test_the_paired_interval_covers_zero_for_two_equally_good_scores():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    bootstrap = Bootstrap(y, np.arange(100), 0, allowance=1)
    covered = 0
    for _ in range(300):
        first, second = y + rng.normal(size=100) + rng.normal(size=(2, 100))
        lead = AUROC.lead_over_fixed(bootstrap, [first], [second])
        covered += lead.low <= 0 <= lead.high
    assert 0.92 <= covered / 300 <= 0.98

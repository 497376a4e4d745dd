"""A report leads with the checked score, and shows only what its verdict supports."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from toys import FIXTURES

from omicsgp import Labelling, Settings, cross_validate, load_tables, open_run
from omicsgp.outcomes.classes import Classes
from omicsgp.report.document import Plot, Table, flattened
from omicsgp.report.kinds import kind_of
from omicsgp.report.methods import methods_section
from omicsgp.report.outline import report_elements
from omicsgp.report.rendering import as_markdown
from omicsgp.results.claim import claim_of
from simulations import traps
from simulations.traps import Cohort

QUICK = Settings.of("recommended", models="gp-stack,knn", rules="0.5", repeats=1)
UNSUPPORTED = (
    r"(?i)sensitivity|specificity|predictive value|decision curve|calibrat|coverage"
    r"|90% interval|paired comparisons|beats|t-test|### Markers"
)


def named(data, *columns):
    return replace(data, metadata=data.metadata.set_axis(columns, axis=1))


def plate(effect):
    return named(traps.batch(Cohort(0, effect), 0.8), "plate")


def patients(effect):
    return named(traps.subjects(Cohort(0, effect), 0.7), "patient")


def three_classes():
    data = plate(0)
    y = np.where(data.y, 2, np.arange(len(data.y)) % 2)
    return replace(data, outcome=Classes(data.label, y, ("one", "two", "ill")))


def a_number_of_noise():
    rng, ids = np.random.default_rng(1), [f"S{i}" for i in range(60)]
    table = pd.DataFrame(rng.lognormal(size=(60, 12)), ids).add_prefix("m")
    metadata = pd.DataFrame({"bmi": rng.normal(25, 3, 60)}, ids)
    return load_tables(table, metadata, Labelling("bmi", continuous=True))


def with_a_stage():
    data = plate(0.7)
    stage = np.where(data.y, np.where(np.arange(len(data.y)) % 2, "I", "II"), "none")
    return replace(data, metadata=data.metadata.assign(stage=stage))


CASES = {
    "adjusted": (with_a_stage, {"learning_curve": True}),
    "doubtful": (lambda: plate(0), {"learning_curve": True, "panel": (2,)}),
    "grouped": (lambda: patients(0.6), {}),
    "ungrouped": (lambda: patients(0.6), {"use_groups": False}),
    "copies": (lambda: traps.copies(Cohort(0, 1), 1), {}),
    "rarefied": (lambda: traps.depth(Cohort(0, 0), 5), {}),
    "null": (lambda: Cohort(0, 0).dataset(), {}),
    "number": (a_number_of_noise, {"models": "gp-stack"}),
    "classes": (three_classes, {}),
}


@cache
def run_of(case):
    make, changes = CASES[case]
    return replace(cross_validate(make(), replace(QUICK, **changes)), name="r")


@cache
def report_of(case):
    """Return the text, and the tables and the figures by name, in their order."""
    elements = list(report_elements([run_of(case)], []))
    every = list(flattened(elements, hidden=True))
    tables, plots = (
        {own.name[2:]: own for own in every if isinstance(own, kind)}
        for kind in (Table, Plot)
    )
    return as_markdown(elements), tables, plots


def methods_of(run):
    return methods_section(run, kind_of(run).phrases)[0].text


def names_in(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


@pytest.mark.parametrize("case", sorted(set(CASES) - {"null", "number"}))
def test_the_first_figure_starts_with_the_checked_score(case):
    found = run_of(case).verdict
    axes = next(iter(report_of(case)[2].values())).draw().axes[0]
    assert names_in(axes)[0].startswith("checked score")
    np.testing.assert_allclose(axes.lines[1].get_xydata(), [[found.estimate, 0]])
    np.testing.assert_allclose(
        axes.collections[0].get_segments()[0][:, 0], [found.low, found.high]
    )


def test_the_leaky_score_is_given_once_even_among_several_runs():
    run = run_of("grouped")
    leaky = f"{run.verdict.unchecked:.2f}"
    assert run.verdict.unchecked > run.verdict.estimate + 0.1
    for runs in ([run], [run, replace(run_of("null"), name="other")]):
        text = as_markdown(report_elements(runs, []))
        assert text.count(f"AUROC is {leaky}") == 1
    text, _, plots = report_of("grouped")
    assert names_in(plots["confounders"].draw().axes[0]) == ["checked score"]
    assert not re.findall("unadjusted|unchecked", text)


@pytest.mark.parametrize(
    ("case", "signal", "figures"),
    [
        ("doubtful", "doubtful", {"confounders"}),
        ("rarefied", "doubtful", {"confounders"}),
        (
            "classes",
            "doubtful",
            {"confounders", "one-confounders", "two-confounders", "ill-confounders"},
        ),
        ("null", "no", {"roc"}),
        ("number", "no", {"predicted"}),
    ],
)
def test_without_signal_the_predictions_are_not_judged(case, signal, figures):
    text, tables, plots = report_of(case)
    assert run_of(case).verdict.signal == signal
    assert not re.findall(UNSUPPORTED, text)
    assert set(plots) - {"features", "ordination"} == figures
    assert set(tables) <= {
        "checks",
        "confounders",
        "flow",
        "reads",
        "features",
        "grid",
        "errors",
    }
    assert "This report leaves out" in text
    run = run_of(case)
    scores = tables["grid"].view[run.measure.title]
    assert list(scores) == list(run.summary[run.measure.in_summary])
    assert not any(plot.draw().legends for plot in plots.values() if case == "number")


def test_a_papers_table_stays_in_a_doubtful_report_beside_its_caveat():
    run = run_of("doubtful")
    run = run.with_record(dataset=replace(run.dataset, name="wdbc"))
    every = flattened(report_elements([run], []), hidden=False)
    table = next(own for own in every if isinstance(own, Table) and own.name == "wdbc")
    pooled = table.data.set_index("metric")["pooled"]
    assert pooled["Brier"] == run.summary["brier_pooled"][0]
    assert "caveat" not in table.data
    assert "are unadjusted" in as_markdown([table])


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("*/run*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_a_released_run_keeps_the_same_rules(folder):
    run = open_run(folder)
    text = as_markdown(report_elements([run], []))
    if claim_of(run).answer in ("no", "doubtful") and run.settings.preset != "paper":
        assert not re.findall(UNSUPPORTED, text)
    assert all(
        f"| {name} |" in text for name in run.tables.confounders.get("column", ())
    )
    assert "Row order" not in methods_of(run)


@pytest.mark.parametrize(
    ("case", "caveat"), [("adjusted", "unadjusted"), ("ungrouped", "unchecked")]
)
def test_a_caveat_goes_wherever_the_tables_scores_do(case, caveat):
    _, tables, plots = report_of(case)
    plots = dict(plots)
    assert run_of(case).verdict.signal == "yes"
    assert {"sensitivity", "in-use", "grid", "comparisons"} <= set(tables)
    for name in set(tables) - {"flow", "reads", "checks", "confounders"}:
        assert set(tables[name].data["caveat"]) <= {caveat}
        assert "caveat" not in tables[name].cells()[0]
        assert tables[name].data.empty or caveat in as_markdown([tables[name]])
    del plots["ordination"]  # it shows no score
    assert all(caveat in plot.caption for plot in plots.values())
    assert plots["roc"].draw().axes[0].get_title().endswith(caveat)


@pytest.mark.parametrize("case", ["adjusted", "doubtful", "classes"])
def test_every_association_is_listed_and_the_strongest_first(case):
    text, tables, _ = report_of(case)
    listed, saved = tables["confounders"], run_of(case).tables.confounders
    saved = saved.sort_values("p_value", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(listed.data, saved, check_dtype=False)
    assert as_markdown([listed]) in text
    fates = listed.view.groupby("variable")["the signal"].first()
    assert fates["plate"] == ("remains" if case == "adjusted" else "is lost")


def test_a_column_that_restates_the_outcome_is_not_drawn():
    text, tables, plots = report_of("adjusted")
    assert "stage" not in set(tables["confounders"].view["variable"])
    assert "are not judged: 'stage'" in text
    drawn = names_in(plots["confounders"].draw().axes[0])
    assert drawn[:3] == ["checked score", "unadjusted", "plate"]
    assert "stage" not in drawn


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("adjusted", r"corrected score \(adjusted for 'plate'\).* are unadjusted"),
        ("classes", r"estimate for ill is the corrected score \(adjusted for 'plate'"),
        ("grouped", "omicsgp grouped the samples by 'patient'"),
        ("copies", "50 groups of related samples whole.*omicsgp grouped the copies"),
        ("rarefied", r"omicsgp rarefied to \d+ reads"),
        ("null", "Row order, .* IDs, crossed .* blanks"),
    ],
)
def test_the_methods_give_the_remedies_and_the_checks(case, said):
    assert re.search(said, methods_of(run_of(case)))
    assert "None" not in report_of(case)[0]


def test_reads_that_a_remedy_rarefied_are_called_so():
    reads = report_of("rarefied")[1]["reads"].data.set_index("reads, once rarefied")
    assert reads["upper_quartile"].nunique() == 1

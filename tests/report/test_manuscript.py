"""What reviewers ask for, the methods paragraph, and reports from Python."""

import re
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score

from omicsgp import (
    InputError,
    Labelling,
    ReadOptions,
    Settings,
    TableFile,
    cross_validate,
    fit_model,
    load_tables,
    open_run,
    predict,
    simulate,
    validate,
    verdict,
    write_report,
)
from omicsgp.report.document import Plot
from omicsgp.report.kinds import kind_of
from omicsgp.report.markers import class_columns, marker_table, remarks
from omicsgp.report.methods import methods_section, supplement
from omicsgp.report.outline import report_elements
from omicsgp.report.plotting import STYLE, new_figure, save
from omicsgp.report.rendering import as_markdown

QUICK = Settings.of("quick", models="gp-stack", folds=2, repeats=1)
RNG = np.random.default_rng(0)
IDS = [f"S{i}" for i in range(90)]
Y = (np.arange(90) // 2 % 3 == 0).astype(int)
LINEAGES = [
    f"k__B;p__P;c__C;o__O{j // 12};f__F{j // 6};g__G{j // 2};s__s{j}" for j in range(36)
]
SHIFTS = np.repeat([1.5, 0, 0, 0, 0, 0, 0.7, 0.7, 0.7, *[0] * 9], 2)
COUNTS = pd.DataFrame(
    RNG.poisson(np.exp(RNG.normal(4 + Y[:, None] * SHIFTS, 1))), IDS, LINEAGES
)
METADATA = pd.DataFrame(
    {
        "dx": Y,
        "child": np.arange(90) // 2,
        "sex": RNG.choice(["f", "m"], 90),
        "bmi": RNG.normal(25 + 3 * Y, 2).round(1),
        "arm": np.arange(90) % 3,
    },
    IDS,
)
TABLE = TableFile(COUNTS, options=ReadOptions(rank="genus"), name="gut")
COMMAND = (
    "run --table t.csv --metadata m.csv --label dx --positive 1 --group child --rank "
    "genus --where child!=0 --preset quick --repeats 1 --by sex,bmi "
    "--not-confounders depth --out r"
)


@pytest.fixture
def reported(cli, undrawn):
    COUNTS.to_csv("t.csv")
    METADATA.to_csv("m.csv")
    cli(COMMAND)
    cli("report r --out page --prevalence 0.05 --class-names colitis,health")
    return open_run("r"), Path("page/report.md").read_text()


def test_the_reviewers_figures_agree_with_independent_ones(reported):
    run, page = reported
    held_out = run.predictions.query("model == 'gp-stack'").set_index("sample")
    y, p = held_out["y"], held_out["probability"]

    def table(name):
        return pd.read_csv(f"page/tables/r-{name}.csv", index_col=0)

    (tn, fp), (fn, tp) = confusion_matrix(
        y, held_out["predicted"], normalize="true"
    ) * [[0.95], [0.05]]
    slope = (
        LogisticRegression(C=1e12, tol=1e-10).fit(logit(p).to_frame(), y).coef_.item()
    )
    intercept = brentq(lambda a: (expit(a + logit(p)) - y).sum(), -5, 5)
    expected = [slope, intercept, tp / (tp + fp), tn / (tn + fn)]
    assert [
        *table("calibration-line")["value"],
        *table("in-use")["value"],
    ] == pytest.approx(expected, abs=1e-4)
    acts = expit(logit(p) - logit(y.mean()) + logit(0.05)) > 0.1
    benefit = 0.05 * acts[y == 1].mean() - 0.95 * acts[y == 0].mean() / 9
    assert table("decision-curve")["net_benefit"].iloc[9] == pytest.approx(benefit)

    facts = METADATA.loc[y.index]
    is_woman, is_light = facts["sex"] == "f", facts["bmi"] <= facts["bmi"].median()
    expected = [
        roc_auc_score(y[rows], p[rows])
        for rows in (is_woman, ~is_woman, is_light, ~is_light)
    ]
    assert list(run.tables["subgroups"]["auroc"]) == pytest.approx(expected)
    by_child = held_out.groupby(facts["child"])[["y", "probability"]].mean()
    assert (
        f"AUROC is {roc_auc_score(*by_child.to_numpy().T):.2f} (95%"
        in page.split("Subject by")[1]
    )

    assert list(table("flow")["samples"]) == [90, 2, 88, 28, 60]
    assert table("reads").loc["health", "median"] == COUNTS[Y == 0].sum(axis=1).median()
    assert "tell colitis from health?" in page
    assert not re.findall(r".{30}dx [01].{20}", page)
    assert "omicsgp " + COMMAND.replace("child!=0", "'child!=…'") in page


def test_genera_lead_and_a_clade_must_say_more_than_its_members():
    run = cross_validate(load_tables(TABLE, METADATA, Labelling("dx", "1")), QUICK)
    markers = run.tables["markers"]
    assert set(markers["kind"][:5]) == {"feature"}
    shown = list(marker_table(run, class_columns).view["marker"])
    assert shown[0] == "G0"
    assert "F2 (whole family)" in shown  # three weak genera
    assert "F0 (whole family)" not in shown  # one strong genus, and two idle ones
    assert (
        marker_table(run, class_columns).view.filter(like="FDR").iloc[:, 0].max() < 0.25
    )

    odd = markers.assign(
        fdr_adjusted=[0.01, 0.9, *markers["fdr_adjusted"][2:]],
        log2_fold_change=-markers["log2_fold_change"],
    )
    run = run.with_tables({"markers": odd})
    assert marker_table(run, class_columns).view.iloc[0, 1] == "mixed"
    assert markers["name"][1] not in set(
        marker_table(run, class_columns).view["marker"]
    )
    assert "A mixed marker" in remarks(run)
    assert "G0" not in verdict(run).sentences[0]


@pytest.mark.parametrize(
    ("labelling", "settings", "said", "unsaid"),
    [
        (
            Labelling("dx", "1"),
            {},
            "rank of genus|clades|2 stratified folds|Minka|skewness",
            "pseudocount|oversampled|SMOTE|kernel|Breiman",
        ),
        (
            Labelling("dx", "1", group="child"),
            {
                "models": "gp",
                "kernel": "matern32",
                "transform": "clr",
                "samplers": "smote",
                "graphs": "lioness",
                "steps": 2,
                "min_prevalence": 0.125,
            },
            "45 groups|matern32|For gp, the features were turned into centred|"
            "Chawla|Kuijjer|2 "
            "diffusion|12.5% of",
            "gp-stack|smaller class's share",
        ),
        (
            Labelling("bmi", continuous=True),
            {"adjust": "sex", "rarefy": 1000, "panel": 2},
            "restricted likelihood|rarefied to 1000|were sex|first 2 features|"
            "grouped the samples by 'child'|subject's mean rank",
            "called positive|net benefit|Mann",
        ),
        (
            Labelling("arm"),
            {"models": "pls", "min_reads": 10},
            "Wold|pseudocount|fewer than 10 reads",
            "called positive|clades|t-test",
        ),
        (
            Labelling("dx", "1"),
            {"study": "arm", "recalibrate": "platt"},
            "3 studies, each left out|platt|DerSimonian",
            "stratified folds",
        ),
    ],
)
def test_the_methods_state_what_was_done_and_nothing_else(
    labelling, settings, said, unsaid
):
    settings = Settings.of(
        "quick", **{"models": "gp-stack", "folds": 2, "repeats": 1} | settings
    )
    run = cross_validate(load_tables(TABLE, METADATA, labelling), settings)
    parts = (part(run, kind_of(run).phrases) for part in (methods_section, supplement))
    text = " ".join(element.text for part in parts for element in part)
    assert [phrase for phrase in said.split("|") if phrase not in text] == []
    assert not re.findall(f"{unsaid}|\\[@", text)


def test_the_methods_of_a_validation_have_no_folds():
    model = fit_model(
        load_tables(
            replace(TABLE, path=COUNTS[:50]), METADATA[:50], Labelling("dx", "1")
        )
    )
    run = validate(model, COUNTS[50:], METADATA[50:], by="sex")
    text = methods_section(run, kind_of(run).phrases)[0].text
    assert "18 features before filtering, 18 were found under the same name" in text
    assert "rank of genus" in text
    assert not re.findall("folds|√2|t-test", text)
    assert run.tables["subgroups"]["samples"].sum() == 40


def test_a_figure_has_300_dpi_and_text_that_can_be_edited(tmp_path):
    def draw():
        figure = new_figure(2, 1)
        figure.add_subplot(xlabel="Sensitivity")
        return figure

    assert b">Sensitivity</text>" in save(Plot("f", "", draw), tmp_path)
    assert Image.open(tmp_path / "f.png").size == (600, 300)
    assert Image.open(tmp_path / "f.png").info["dpi"] == pytest.approx((300, 300), 1e-4)


@pytest.mark.parametrize("user_style", [{}, {"savefig.bbox": "tight"}])
def test_a_png_has_the_pixels_that_matplotlib_would_save(tmp_path, user_style):
    def draw():
        figure = new_figure(4.13, 2.27)
        axes = figure.add_subplot(title="Title", xlabel="Across", ylabel="Up")
        figure.colorbar(axes.scatter([1, 2], [3e7, 4e7], c=[0, 1], label="points"))
        figure.legend(loc="outside upper center")
        return figure

    with matplotlib.rc_context(user_style):
        save(Plot("ours", "", draw), tmp_path)
    with matplotlib.rc_context(STYLE):
        draw().savefig(tmp_path / "plain.png")
    Image.open(tmp_path / "ours.png").verify()
    np.testing.assert_array_equal(
        Image.open(tmp_path / "ours.png"), Image.open(tmp_path / "plain.png")
    )


def test_python_takes_what_a_user_would_try_or_says_what_to_call(tmp_path, undrawn):
    data = simulate(40, taxa=8, metabolites=4).with_views(["metabolites"])
    run = cross_validate(replace(data, name="<b>"), QUICK)
    assert "&lt;b&gt;" in run._repr_html_()
    assert f"{run.summary['auroc_pooled'][0]:.3f}" in run._repr_html_()
    assert str(verdict(run)).startswith(verdict(run).sentences[0])
    for given in ([run], run):
        assert (
            verdict(run).sentences[0][:40]
            in write_report(given, tmp_path)[0].read_text()
        )
    frame = pd.DataFrame(data.views[0].values, data.samples, data.views[0].features)
    model = fit_model(data)
    assert predict(model, frame).equals(predict(model, [frame]))
    for call, advice in (
        (lambda: cross_validate(frame, data.y), "load_tables"),
        (lambda: fit_model(frame.to_numpy(), data.y), "StackedGPClassifier"),
        (lambda: cross_validate(data, "quick"), "Settings.of"),
        (lambda: predict("m.model", frame), "load_model"),
        (lambda: predict(model, frame.to_numpy()), "DataFrame"),
        (lambda: verdict(tmp_path), "open_run"),
        (lambda: write_report(model, tmp_path), "runs"),
        (lambda: write_report(run, tmp_path, prevalence=5), "between 0 and 1"),
        (lambda: write_report(run, tmp_path, class_names="a"), "two different"),
    ):
        with pytest.raises(InputError, match=advice):
            call()


def test_adaloras_is_credited_to_the_structured_gp_paper_and_loras_to_bej():
    settings = Settings.of(
        models="naive-bayes", samplers="adaloras", rules="0.5", folds=2
    )
    run = cross_validate(simulate(60, taxa=10, metabolites=5), settings)
    text = as_markdown(report_elements([run], [])).replace("\\", "")
    own, loras = re.search(r"adaloras \[(\d+)\] .* LoRAS \[(\d+)\]", text).groups()
    assert re.search(rf"\n\[{own}\] .*Structured Gaussian", text)
    assert re.search(rf"\n\[{loras}\] Bej S", text)

"""What a report's first page, and the terminal, tell a reader."""

import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.metrics import precision_recall_curve, roc_curve
from toys import FIXTURES, SMALL

from omicsgp import (
    Labelling,
    Settings,
    cross_validate,
    fit_model,
    join_studies,
    open_run,
    simulate,
    validate,
    verdict,
)
from omicsgp.cli.summary import say_run
from omicsgp.outcomes.classes import Classes
from omicsgp.report.anonymous import anonymous
from omicsgp.report.document import Plot, Table, flattened
from omicsgp.report.outline import report_elements
from omicsgp.report.plotting import distinct_labels
from omicsgp.report.rendering import as_markdown
from omicsgp.results.misclassified import confidently_wrong
from omicsgp.stats.metrics import sensitivities
from omicsgp.utils.files import write_json

QUICK = Settings.of("recommended", models="gp-stack", folds=3, repeats=1)
CLEAR = SMALL | {"metabolite_shift": 2.5}


def page(run):
    """Its text, and its tables and figures by name. Nothing is drawn yet."""
    elements = list(report_elements([run], []))
    every = list(flattened(elements, hidden=True))
    tables, plots = (
        {
            own.name.removeprefix(f"{run.name}-"): own
            for own in every
            if isinstance(own, kind)
        }
        for kind in (Table, Plot)
    )
    return as_markdown(elements), tables, plots


def drawn_text(plot):
    return {
        own.get_text() for own in plot.draw().findobj(lambda a: hasattr(a, "get_text"))
    }


@pytest.fixture(scope="module")
def clear():
    return cross_validate(simulate(**CLEAR), replace(QUICK, covariates="Age"))


def test_the_page_opens_with_the_question_the_answer_and_the_markers(clear):
    text = page(clear)[0]
    order = [
        "tell case from control?",
        "There is signal",
        "simulated-roc",
        "What could still explain it",
        "The strongest markers",
        "What to do next",
        "## Results",
        "simulated-ordination",
        "Specificity at probability 0.5",
        "are no validation",
        "## Methods",
        "## For the analyst",
        "## Appendix",
        "Every configuration",
    ]
    assert sorted(order, key=text.index) == order
    assert "metabolite_0" in verdict(clear).sentences[0]
    assert "relative abundance" in text
    assert "ranks and normal scores" in text
    assert not re.findall(r"positives|\.csv|\.json|CSV|in advance", text)


def test_sensitivity_and_specificity_have_their_counts(clear):
    calls = page(clear)[1]["sensitivity"].data.set_index("measure")
    held_out = clear.predictions.query("model == 'gp-stack' and rule == '0.5'")
    right = held_out.query("y == predicted")["y"].value_counts()
    for name, y in (("Sensitivity", 1), ("Specificity", 0)):
        row = calls.loc[f"{name} at probability 0.5"]
        assert [row["count"], row["of"]] == pytest.approx(
            [right[y], (held_out["y"] == y).sum()]
        )
    false, true, _ = roc_curve(held_out["y"], held_out["probability"])
    assert calls.loc["Sensitivity at 90% specificity", "value"] == pytest.approx(
        true[false <= 0.1].max()
    )


def test_the_weighted_roc_curve_is_scikit_learns():
    rng = np.random.default_rng(0)
    y, p, weights = np.arange(50) % 2, rng.random(50).round(1), rng.integers(1, 4, 50)
    false, true, _ = roc_curve(y, p, sample_weight=weights)
    rates = np.linspace(0.013, 0.987, 20)
    found = sensitivities(y, p, weights[None].astype(float), rates)
    np.testing.assert_allclose(found[:, 0], np.interp(rates, false, true))


def test_the_drawn_curves_are_scikit_learns(clear):
    tied = clear.predictions.round({"probability": 1})
    run = clear.with_tables({"predictions": tied})
    run = run.with_record(settings=run.record.settings | {"preset": "paper"})
    held_out = run.primary.rows(tied)
    scored = held_out["y"], held_out["probability"]
    roc, precision_recall = (a.lines[0] for a in page(run)[2]["curves"].draw().axes)
    np.testing.assert_allclose(roc.get_data(), roc_curve(*scored)[:2])
    precision, recall, _ = precision_recall_curve(*scored)
    np.testing.assert_allclose(
        precision_recall.get_data(), (recall[:-1], precision[:-1])
    )


def test_the_confounders_figure_says_whether_the_signal_remains(clear):
    table = pd.DataFrame({"column": ["plate", "age"], "status": ["falls", "stands"]})
    table = table.assign(tier="technical", auroc=0.7, auroc_low=0.6, auroc_high=0.8)
    table = table.assign(p_value=0.01, restates_outcome=0)
    plot = page(clear.with_tables({"confounders": table}))[2]["confounders"]
    words = {"checked score", "is lost (technical)", "remains (technical)"}
    assert words <= drawn_text(plot)


def test_with_no_signal_no_marker_is_shown_but_the_released_files_are_written():
    data = simulate(**SMALL, taxon_shift=0, metabolite_shift=0, regrouped=0)
    text, tables, plots = page(cross_validate(data, QUICK))
    assert "No marker is shown" in text
    assert not re.findall(r"(taxon|metabolite)_\d", text)
    assert "features" in tables.keys() & plots.keys()


def test_a_version_1_folder_gives_its_tables_and_figures():
    text, tables, plots = page(open_run(FIXTURES / "v1/run"))
    assert "made before omicsgp had checks" in text
    assert set(plots) >= {
        "roc",
        "calibration-curve",
        "uncertainty",
        "features",
        "elbo",
    }
    assert set(tables) >= {
        *(
            "sensitivity",
            "grid",
            "comparisons",
            "covariates",
            "calibration",
            "confusion",
        ),
        *("coverage", "features", "kernel-shares"),
    }


def test_a_control_near_the_prevalence_is_not_called_confidently_wrong():
    y = np.arange(100) < 81
    probability = np.where(y, 0.9, 0.85)
    probability[-1] = 0.97
    samples = pd.DataFrame(
        {
            "sample": range(100),
            "y": y.astype(int),
            "probability": probability,
            "predicted": 1,
        }
    )
    assert list(confidently_wrong(samples)["sample"]) == [99]


def test_a_constant_model_is_explained():
    run = cross_validate(
        simulate(**SMALL), replace(QUICK, models=[("flat", DummyClassifier())])
    )
    assert "flat gave every sample the same probability" in verdict(run).sentences[-1]


def test_studies_validation_and_follow_ups_have_their_figures():
    studies = {
        name: simulate(**CLEAR, seed=i) for i, name in enumerate(("north", "south"))
    }
    settings = replace(QUICK, adjust="Age", learning_curve=True)
    text, _, plots = page(cross_validate(join_studies(studies), settings))
    assert "What the omics add" in text
    assert {"north (n = 60)", "mean"} <= drawn_text(plots["studies"])
    assert {"north", "Trained on"} <= drawn_text(plots["transfer"])
    assert {"south", "(pooled)"} <= drawn_text(plots["study-markers"])
    assert "Training samples" in drawn_text(plots["learning-curve"])
    south = studies["south"]
    tables = [
        pd.DataFrame(view.values, south.samples, view.features) for view in south.views
    ]
    text = page(validate(fit_model(studies["north"]), tables, south.metadata))[0]
    assert "applied unchanged" in text
    assert "| corrected |" in text


def test_three_classes_have_their_own_page():
    data = simulate(**CLEAR)
    y = np.where(data.y, 2, np.arange(60) % 2)
    text, tables, plots = page(
        cross_validate(
            replace(data, outcome=Classes(data.label, y, ("one", "two", "ill"))),
            Settings.of("recommended", models="gp-stack", folds=3, repeats=1),
        )
    )
    assert "tell one, two and ill apart?" in text
    assert list(tables["pairs"].data["told_apart"]) == [False, True, True]
    assert list(tables["confusion"].data.filter(like="called").sum(axis=1)) == list(
        np.bincount(y)
    )
    assert "metabolite 01" in drawn_text(plots["ill-abundance"]) | drawn_text(
        plots["ill-abundance-next"]
    )
    assert all(
        "two" in {own.strip() for own in drawn_text(plots[name])}
        for name in ("roc", "confusion", "reliability")
    )


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_summary_opens_with_the_verdict_and_a_pipe_keeps_its_columns(
    clear, capsys, monkeypatch, tmp_path, is_terminal
):
    write_json(tmp_path / "verdict.json", vars(verdict(clear)))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    say_run(clear)
    said = capsys.readouterr().out
    assert said.startswith("There is signal.")
    header = next(
        line for line in said.splitlines() if line.startswith("model  ")
    ).split()
    assert header[:3] == (
        ["model", "rule", "AUROC"] if is_terminal else ["model", "graph", "sampler"]
    )


def test_over_studies_the_counts_of_calls_give_every_share_on_the_page():
    studies = [
        replace(
            simulate(n, prevalence=share, taxa=20, metabolites=8, seed=n),
            name=f"s{n}",
        )
        for n, share in ((30, 0.7), (100, 0.15), (40, 0.3))
    ]
    # The studies number their subjects alike, which would look like repeats.
    studies = [replace(s, metadata=s.metadata.drop(columns="Subject")) for s in studies]
    run = cross_validate(join_studies(studies), replace(QUICK, rules="0.5"))
    assert run.verdict.signal == "yes", run.verdict.sentences[0]
    text, tables, _ = page(run)
    rows = run.predictions.query("model == 'gp-stack'")
    counts = pd.crosstab(rows["y"], rows["predicted"]).to_numpy()
    np.testing.assert_array_equal(tables["confusion"].data.iloc[:, 1:], counts)
    shown = pd.concat([tables["sensitivity"].data, tables["in-use"].data])
    shown = shown.set_index("measure")["value"]
    specificity, sensitivity = counts.diagonal() / counts.sum(axis=1)
    negative, positive = counts.diagonal() / counts.sum(axis=0)
    assert shown["Sensitivity at probability 0.5"] == pytest.approx(sensitivity)
    assert shown["Specificity at probability 0.5"] == pytest.approx(specificity)
    assert shown["Positive predictive value"] == pytest.approx(positive)
    assert shown["Negative predictive value"] == pytest.approx(negative)
    controls = rows.query("y == 0")
    mean = 1 - controls.groupby("fold")["predicted"].mean().mean()
    assert abs(mean - specificity) > 0.01
    assert re.search(f"As means over those studies, .* specificity {mean:.0%}", text)
    assert "mean specificity" in text


def validated(y_of):
    """Train on 30 of each class, and validate on 20 cases among 200 other samples."""
    data = simulate(**SMALL | {"samples": 420}, prevalence=0.5)
    place = pd.Series(data.y).groupby(data.y).cumcount().to_numpy()
    new = data.take((place >= 30) & ((data.y == 0) | (place < 50)))
    tables = [pd.DataFrame(v.as_given, new.samples, v.features) for v in new.views]
    metadata = pd.DataFrame({"dx": y_of(new.y)}, new.samples)
    model = fit_model(data.take(place < 30))
    return validate(model, tables, metadata, Labelling("dx", positive="1"))


def test_too_few_samples_are_not_called_calibrated():
    run = cross_validate(simulate(**SMALL | {"samples": 24}), QUICK)
    text = str(verdict(run))
    assert "Too few samples were scored to judge the probabilities" in text
    assert "consistent with being calibrated" not in text
    many = cross_validate(simulate(**CLEAR | {"samples": 200}), QUICK)
    assert "consistent with being calibrated" in str(verdict(many))


def test_prevalence_is_advised_only_for_a_model_that_it_helps():
    useless, useful = (
        validated(np.random.default_rng(0).permutation),
        validated(np.copy),
    )
    assert verdict(useless).signal == "no"
    assert "The prevalence differs" in str(verdict(useless))
    assert "--prevalence" not in page(useless)[0]
    assert "use --prevalence 0.10" in str(verdict(useful))
    assert "against 0.090 for always stating these samples'" in str(verdict(useful))


def first_sheet(run):
    elements = report_elements([run], [])
    return next(e for e in elements if getattr(e, "style", "") == "sheet").parts


@pytest.mark.parametrize("kind", ["plate", "copies"])
def test_page_one_has_one_figure_and_leaves_the_options_to_the_analyst(kind):
    data = simulate(**CLEAR)
    if kind == "plate":
        plates = np.where(data.y != (np.arange(60) % 10 == 0), "A", "B")
        data = simulate(**SMALL, taxon_shift=0, metabolite_shift=0, regrouped=0)
        values = data.views[1].values * np.where(plates == "A", 9, 1)[:, None]
        data = replace(
            data,
            views=(data.views[0], replace(data.views[1], values=values)),
            metadata=data.metadata.assign(plate=plates),
        )
    else:
        rows = np.where(np.arange(60) < 50, np.arange(60), np.arange(60) - 50)
        views = tuple(view.take(rows) for view in data.views)
        data = replace(data.with_y(data.y[rows]), views=views, metadata=None)
    run = cross_validate(data, QUICK)
    sheet = first_sheet(run)
    assert sum(isinstance(element, Plot) for element in sheet) == 1
    results, closing = page(run)[0].split("## For the analyst")
    assert not re.findall(r"--[a-z]", results)
    assert re.search("--no", closing)
    assert "What to do next" in as_markdown(sheet)


def test_a_validation_is_never_said_to_have_folds():
    text = page(validated(np.copy))[0]
    assert "applied unchanged" in text
    assert not re.findall(r"(?i)cross-validat|held.out|\bfolds?\b(?! change)", text)


def test_one_model_has_no_grid_at_a_glance_and_no_t_test(clear):
    _, tables, plots = page(clear)
    assert "heatmap" not in plots
    assert "uncertainty" in plots.keys() - tables.keys()


def test_a_panels_loss_stands_in_one_table():
    run = cross_validate(simulate(**CLEAR), replace(QUICK, panel=3))
    tables = page(run)[1]
    assert len(tables["panels"].data) == 1
    assert set(tables["comparisons"].data["model"]) == {"gp-stack"}


def test_the_ordination_is_scikit_learns_and_names_no_rare_level():
    data = simulate(**CLEAR)
    plates = ["north", "south"] * 29 + ["tube 17"] * 2
    data = replace(data, metadata=data.metadata.assign(plate=plates))
    taxa = data.views[0].values * np.where(np.arange(60) % 2, 9, 1)[:, None] ** (
        np.arange(20) < 10
    )
    taxa /= taxa.sum(axis=1, keepdims=True)
    taxa = np.random.default_rng(0).multinomial(2000, taxa) / 2000
    data = replace(data, views=(replace(data.views[0], values=taxa),))
    run = cross_validate(data, QUICK)
    points, pca = run.tables.ordination, PCA(2).fit(np.sqrt(taxa))
    np.testing.assert_allclose(
        points[["pc1", "pc2"]].abs(), abs(pca.transform(np.sqrt(taxa))), atol=1e-9
    )
    assert points["share2"][0] == pytest.approx(pca.explained_variance_ratio_[1])
    np.testing.assert_allclose(points["diversity"], entropy(taxa, axis=1))
    words = {text.strip() for text in drawn_text(page(run)[2]["ordination"])}
    assert {"By plate", "north", "(others)", "Shannon diversity", "case"} <= words
    assert "tube 17" not in words


@pytest.mark.parametrize("lines", [1, 2])
def test_labels_are_never_cut_so_that_two_look_alike(lines):
    start, end = "unclassified Lachnospiraceae group " * 2, " of the gut microbiome" * 2
    names = [f"{start}A{end}", f"{start}B{end}", f"{start}[Otu1]", f"{start}[Otu2]"]
    assert len(set(distinct_labels(names, 20, lines))) == 4
    assert distinct_labels(names[2:], 20) == [f"unclassif…oup [Otu{k}]" for k in (1, 2)]


@pytest.mark.parametrize("use_groups", [True, False])
def test_a_subgroup_that_is_one_subject_is_not_named(use_groups):
    data = simulate(**CLEAR)
    order = np.argsort(np.argsort(data.y, kind="stable"))
    initials = [f"person{y}{k // 6}" for y, k in zip(data.y, order, strict=True)]
    data = replace(data, metadata=data.metadata.assign(initials=initials))
    run = cross_validate(data, replace(QUICK, by="initials", use_groups=use_groups))
    assert run.tables.subgroups["auroc"].count() > 8
    text, tables, _ = page(anonymous(run))
    assert "person" not in text + tables["subgroups"].data.to_csv()

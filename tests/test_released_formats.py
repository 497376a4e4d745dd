"""Files written in a released format must keep opening.

Add fixtures for a new version; never rewrite old ones.
"""

import json
import re
from importlib import import_module

import pandas as pd
import pytest
from toys import FIXTURES

import omicsgp
from omicsgp import load_model, open_run, predict, save_model, verdict, write_report
from omicsgp.features.recipe import Recipe
from omicsgp.report.outline import report_elements
from omicsgp.report.rendering import as_markdown


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.model")),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_a_released_model_predicts_what_it_did(path):
    found = predict(
        load_model(path),
        [path.with_name("genera.csv"), path.with_name("metabolites.csv")],
        metadata=path.with_name("metadata.csv"),
    )
    pd.testing.assert_frame_equal(
        found, pd.read_csv(path.with_suffix(".expected.csv")), rtol=1e-6
    )


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("*/run*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_a_released_run_opens_whole_and_reports(folder):
    run = open_run(folder)
    assert set(run.tables) == {path.stem for path in folder.glob("*.csv")}
    assert run.settings.folds == 3 or run.validated
    page = as_markdown(report_elements([run], []))
    digits = 2 if run.classes or run.settings.continuous else 3
    assert f"{run.summary[run.measure.in_summary][0]:.{digits}f}" in page
    if (folder / "verdict.json").exists():
        assert (
            verdict(run).signal
            == json.loads((folder / "verdict.json").read_text())["signal"]
        )


@pytest.mark.slow
def test_a_version_1_run_gives_a_whole_report(tmp_path):
    write_report([FIXTURES / "v1/run"], tmp_path)
    page = (tmp_path / "report.md").read_text()
    figures = re.findall(r"\((figures/.*png)\)", page)
    assert len(figures) >= 6
    assert all((tmp_path / name).exists() for name in figures)
    assert "### Methods" in page


RELEASED_HOMES = {
    "datasets.dataset": "Dataset View",
    "datasets.fetch": "Store",
    "datasets.formats.base": "ReadOptions",
    "datasets.labels": "Labelling",
    "datasets.named": "load_dataset",
    "datasets.simulated": "simulate",
    "datasets.studies": "join_studies",
    "datasets.user_files": "MetadataFile TableFile load_tables",
    "deployment.contents": "Model Novelty ViewSchema",
    "deployment.explaining": "explain",
    "deployment.model": "fit_model Model",
    "deployment.model_file": "load_model save_model",
    "deployment.predicting": "Policy predict",
    "errors": "Failure InputError",
    "evaluation.audit": "audit",
    "evaluation.cluster": "Cluster",
    "evaluation.executors": "Executor Processes",
    "evaluation.run": "Progress cross_validate",
    "evaluation.run_folder": "Run open_run",
    "evaluation.tasks": "Scores Task",
    "evaluation.validation": "validate",
    "evaluation.verdict.sentences": "Verdict verdict",
    "gp.classifier": "GPClassifier",
    "gp.sparse_classifiers": (
        "EnsembleGPClassifier SparseGPClassifier StackedGPClassifier"
    ),
    "graphs.estimators": "BootstrapEmbedding EdgeEmbedding LionessEmbedding",
    "networks": "Network",
    "pipeline.classifier": "Classifier",
    "pipeline.configurations": "FitKey",
    "report.build": "write_report",
    "sampling": "AdaLoRAS",
    "settings": "Settings",
}


@pytest.mark.parametrize("module", RELEASED_HOMES)
def test_released_import_paths_work(module):
    for name in RELEASED_HOMES[module].split():
        assert getattr(import_module(f"omicsgp.{module}"), name) is getattr(
            omicsgp, name
        )


@pytest.mark.parametrize("name", ["v1/default", "v2/classes", "v2/borrowing"])
def test_a_released_model_gains_whole_recipes_and_is_saved_again(name, tmp_path):
    model = load_model(FIXTURES / f"{name}.model")
    for part in (*model.parts.values(), model.borrowed or model):
        for view in part.views:
            assert view.recipe == Recipe.of(view).record()
    save_model(model, tmp_path / "again")
    tables = [(FIXTURES / name).with_name(f"{view.name}.csv") for view in model.views]
    metadata = FIXTURES / "v2/metadata.csv"
    again = predict(load_model(tmp_path / "again"), tables, metadata=metadata)
    pd.testing.assert_frame_equal(again, predict(model, tables, metadata=metadata))


def test_settings_keep_their_released_order():
    manifest = json.loads((FIXTURES / "v1/run/manifest.json").read_text())
    by_position = omicsgp.Settings(*manifest["settings"].values())
    assert by_position == omicsgp.Settings(**manifest["settings"])


@pytest.mark.slow
def test_the_first_releases_examples_run_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec((FIXTURES / "examples-0.1.txt").read_text(), names)
    assert names["scores"].mean() > 0.6
    assert len(names["predictions"]) == 3

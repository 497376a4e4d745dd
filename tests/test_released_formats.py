"""Files written in a released format must keep opening.

Add fixtures for a new version; never rewrite old ones.
"""

import json
import re

import pandas as pd
import pytest
from toys import FIXTURES

from omicsgp import load_model, open_run, predict, save_model, verdict, write_report
from omicsgp.preprocessing.recipe import Recipe
from omicsgp.report.outline import report_elements
from omicsgp.report.rendering import as_markdown


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.model")),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_a_released_model_predicts_what_it_did(path):
    metadata = path.with_name("metadata.csv")
    found = predict(
        load_model(path),
        [path.with_name("genera.csv"), path.with_name("metabolites.csv")],
        metadata=metadata if metadata.exists() else None,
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
    assert "skewness" not in page  # a method that no release of these used
    digits = 3 if run.outcome.kind == "binary" else 2
    assert f"{run.summary[run.measure.in_summary][0]:.{digits}f}" in page
    if (folder / "verdict.json").exists():
        assert (
            verdict(run).signal
            == json.loads((folder / "verdict.json").read_text())["signal"]
        )


@pytest.mark.slow
@pytest.mark.drawn
def test_a_version_1_run_gives_a_whole_report(tmp_path):
    write_report([FIXTURES / "v1/run"], tmp_path)
    page = (tmp_path / "report.md").read_text()
    figures = re.findall(r"\((figures/.*png)\)", page)
    shown = ("roc", "calibration-curve", "decision-curve", "elbo", "uncertainty")
    assert figures == [f"figures/run-{name}.png" for name in shown]
    assert all((tmp_path / name).exists() for name in figures)
    assert "\n## Methods" in page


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

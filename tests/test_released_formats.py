"""Files written in a released format must keep opening.

Add fixtures for a new version; never rewrite old ones.
"""

from pathlib import Path

import pandas as pd
import pytest

from omicsgp import load_model, open_run, predict, write_report

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.model")),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_a_released_model_predicts_what_it_did(path):
    found = predict(
        load_model(path),
        [path.with_name("genera.csv"), path.with_name("metabolites.csv")],
    )
    pd.testing.assert_frame_equal(
        found, pd.read_csv(path.with_suffix(".expected.csv")), rtol=1e-6
    )


@pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("*/run")), ids=lambda p: p.parent.name
)
def test_a_released_run_opens_whole_and_reports(folder, tmp_path):
    run = open_run(folder)
    assert set(run.tables) == {path.stem for path in folder.glob("*.csv")}
    assert run.settings.folds == 3
    write_report([folder], tmp_path)
    assert (
        f"{run.summary['auroc_pooled'][0]:.3f}" in (tmp_path / "report.md").read_text()
    )

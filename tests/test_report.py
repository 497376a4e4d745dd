import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from omicsgp.files import read_csv, write_csv
from omicsgp.report.document import Plot
from omicsgp.report.plotting import new_figure, save
from omicsgp.report.rendering import escape


def test_the_report_covers_every_run_and_drops_what_is_stale(cli, small_run):
    for name in ("a", "b"):
        shutil.copytree(small_run, f"results/{name}")
    cli("report")
    report = Path("results/report")
    assert "a (simulated data)" in (report / "report.md").read_text()
    summary = read_csv(small_run / "summary.csv")
    pd.testing.assert_frame_equal(read_csv(report / "tables/b-grid.csv"), summary)
    assert read_csv(report / "tables/b-calibration.csv")["ece_pooled"].equals(
        summary["ece_pooled"]
    )
    cli("report results/a")
    assert (report / "figures/a-reliability.png").exists()
    assert not list(report.glob("*/b-*"))


def test_runs_that_cannot_be_opened_are_refused(cli, small_run):
    assert "omicsgp run" in cli("report", status=2).stderr
    shutil.copytree(small_run, "run")
    Path("run/metrics.csv").write_text("model\n")
    assert "metrics.csv has 0 rows" in cli("report run", status=2).stderr
    Path("run/manifest.json").write_text(
        json.dumps({"format_version": 99, "status": "complete"})
    )
    assert "Upgrade" in cli("report run", status=2).stderr


def test_names_stay_text_in_markdown_and_spreadsheets(tmp_path):
    assert (
        escape("<b>|*a*_ Family_ID [x](y)") == r"&lt;b&gt;\|\*a\*\_ Family_ID \[x\](y)"
    )
    names = ["=1+1", "'=quoted", "@a", "-x", "-1", "001", "NA"]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"sample": names}))
    assert (tmp_path / "t.csv").read_text().split()[1:] == [
        "'=1+1",
        "''=quoted",
        "'@a",
        "'-x",
        "-1",
        "001",
        "NA",
    ]
    assert read_csv(tmp_path / "t.csv")["sample"].tolist() == names


def test_headers_stay_text_in_spreadsheets(tmp_path):
    names = ["sample", "=1+1", "'=quoted", "@a", "-1", "'plain"]
    write_csv(tmp_path / "t.csv", pd.DataFrame([["s", 1, 2, 3, 4, 5]], columns=names))
    header = (tmp_path / "t.csv").read_text().split()[0]
    assert header == "sample,'=1+1,''=quoted,'@a,-1,'plain"
    assert read_csv(tmp_path / "t.csv").columns.tolist() == names


def test_a_feature_may_share_its_name_with_a_column_of_text(tmp_path):
    table = pd.DataFrame([["=a", 1.5]], columns=["sample", "sample"])
    write_csv(tmp_path / "t.csv", table)
    assert (tmp_path / "t.csv").read_text() == "sample,sample\n'=a,1.5\n"


def test_any_name_leaves_a_figure_valid_xml(tmp_path):
    name = "".join(map(chr, range(32))) + "\ufffe\uffff--><&end"

    def draw():
        figure = new_figure(6, 3)
        axes = figure.add_subplot(title=name)
        axes.barh([name], [1], label=name)
        axes.legend()
        return figure

    embedded = save(Plot("named", "", draw), tmp_path)
    assert ElementTree.fromstring(embedded).tag == "{http://www.w3.org/2000/svg}svg"
    assert (tmp_path / "named.svg").read_bytes() == embedded


def test_the_verdict_does_not_load_matplotlib():
    code = "import sys, omicsgp.report.verdict; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"

"""Every command in the docs runs as it is written, on small files of those names."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import ROOT
from typer.main import get_command
from writers import qza

from manual import api_reference
from manual.layouts import LAYOUTS
from omicsgp import Labelling, load_tables
from omicsgp.cli import app
from omicsgp.options import settings
from simulations import traps
from simulations.peak_runs import peak_run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_OUTPUT = ("tutorial", "commands", "formats", "outputs", "statistics")
LONG_PAGES = ("recipes", "studies")
# These need a download or a cluster, so they are only parsed.
REMOTE = re.compile(r"^(fetch|benchmark)|--dataset|--scheduler")
GENERA = [f"k__Bacteria;p__P{j % 2};c__C;o__O;f__F{j % 4};g__G{j}" for j in range(24)]
ASVS = [f"ASV{j}" for j in range(24)]


def commands_in(page):
    """Return its blocks' commands, and the rows of a table of options for `run`."""
    text = page.read_text().replace("\\\n", " ")
    blocks = "".join(re.findall(r"(?s)```sh\n(.*?)```", text))
    lines = re.findall(r"(?m)^omicsgp (.*?)(?: +#.*)?$", blocks)
    if "After `omicsgp run`" in text:
        rows = re.findall(r"(?m)\| `(--table .*)` \|$", text)
        lines += [f"run {row} --label diagnosis --positive CD" for row in rows]
    is_run_here = page.stem not in WITH_OUTPUT
    return [line for line in lines if is_run_here and not REMOTE.search(line)], lines


def cohort(seed, n=36):
    rng = np.random.default_rng(seed)
    ids, kind = [f"C{seed}S{i}" for i in range(n)], np.arange(n) % 4
    logs = np.linspace(3, 7, 24) + rng.normal(0, 1, (2, n, 24))
    logs[:, :, :6] += 2 * (kind[:, None] % 2)
    metadata = {
        "diagnosis": np.array(["control", "CD", "UC", "CRC"])[kind],
        "label": np.where(kind % 2, "CRC", "control"),
        "Group": np.where(kind % 2, "cancer", "healthy"),
        "Study.Group": kind % 2,
        "Gender": rng.choice(["F", "M"], n),
        "subject": [f"P{seed}-{i}" for i in range(n)],
        "infant": [f"I{i // 2}" for i in range(n)],
        "study": np.repeat(["a", "b", "c"], n // 3),
        "severity": rng.permutation(np.resize(["none", "mild", "severe"], n)),
        "age_months": rng.uniform(1, 30, n).round(1),
        "day": 28,
        "half": np.repeat(["first", "second"], n // 2),
        "stool_test": rng.choice(["positive", "negative"], n),
        "stage": np.array(["", "I", "", "II"])[kind],
        "os_months": rng.uniform(1, 60, n).round(1),
        "vital_status": rng.choice(["Dead", "Alive"], n),
    }
    return (
        pd.DataFrame(rng.poisson(np.exp(logs[0])), ids, GENERA),
        pd.DataFrame(np.exp(logs[1]), ids, [f"{j}-methylalanine" for j in range(24)]),
        pd.DataFrame(metadata, ids),
    )


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A file's format is told by its content, so most of these hold plain text."""
    folder = tmp_path_factory.mktemp("lab")
    (taxa, peaks, metadata), (theirs, _, facts) = cohort(0), cohort(1)
    asvs, raw = taxa.set_axis(ASVS, axis=1), peak_run(0, effect=2)
    taxonomy = pd.DataFrame({"Taxon": GENERA}, pd.Index(ASVS, name="Feature ID"))
    tables = {
        "genera.tsv table.tsv.gz": taxa,
        "seqtab.rds": asvs,
        "merged.txt": pd.concat([taxa, theirs]),
        "bracken.tsv": taxa.assign(**{"Homo sapiens": np.arange(36)}),
        "mtb.tsv pathabundance.tsv": peaks,
        "level-6.csv ps.rds": taxa.join(metadata),
        "export.xlsx": peaks.join(metadata["diagnosis"]),
        "metadata.tsv metadata.csv meta.tsv samples.csv": metadata,
        "samples.xlsx": facts,
        "taxonomy.qza next-taxonomy.qza taxa.rds": taxonomy,
        "peaks.csv": raw.table,
        "injections.csv": raw.metadata.rename(columns={"dx": "diagnosis"}),
    }
    for names, table in tables.items():
        for name in names.split():
            (folder / name).write_text(table.to_csv(sep="\t"))
    for name in ("table.qza", "ours.qza"):
        (folder / name).write_bytes(qza(asvs))
    (folder / "next.qza").write_bytes(qza(theirs.set_axis(ASVS, axis=1)))
    listed = re.search(
        r"(?s)```\n(name\t.*?)```", (ROOT / "docs/studies.md").read_text()
    )
    (folder / "studies.tsv").write_text(listed[1])
    return folder


@pytest.fixture
def typed(cli, lab, monkeypatch, undrawn):
    """Run a line with presets of fewer models and folds."""
    shutil.copytree(lab, ".", dirs_exist_ok=True)
    few = {"models": ("gp-stack",), "folds": 2, "repeats": 1}
    for name in ("recommended", "quick"):
        monkeypatch.setitem(
            settings.PRESETS, name, replace(settings.PRESETS[name], **few)
        )
    for kind in ("number", "time"):
        monkeypatch.setitem(settings.GRID_BY_KIND[kind], "models", ("gp-stack",))
    return lambda line: cli("", *shlex.split(line))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page.stem in LONG_PAGES))
        for page in PAGES
        if commands_in(page)[1]
    ],
    ids=lambda page: page.stem,
)
def test_a_pages_commands_run_in_order(typed, small_run, page):
    runnable, every = commands_in(page)
    for line in every:
        verb, *rest = shlex.split(line)
        get_command(app).commands[verb].make_context(verb, rest)
    if any("ibd.model" in line for line in runnable):
        qiime = next(line for line in runnable if re.match("run .*taxonomy.qza", line))
        typed(f"{qiime.replace('run', 'fit', 1)} --out ibd.model")
    shutil.copytree(small_run, "results/gut")  # in place of what a download would give
    for line in runnable:
        assert typed(line).stdout


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["inspect", "fit --out swapped --overwrite"])
def test_a_runs_options_serve_another_verb(typed, verb):
    lines = [line for page in PAGES for line in commands_in(page)[0]]
    more = "--preset quick --repeats 2 --by Gender --adjust age_months --jobs 1"
    runs = [line[4:] for line in lines if line.startswith("run ")]
    for options in [*runs, f"{runs[0]} {more}"]:
        options = re.sub(r"--out \S+|(?<=--panel \d)(,\d+)+", "", options)
        assert typed(f"{verb} {options}").stdout


def write_the_doubtful_example():
    data = traps.batch(traps.Cohort(0, 0), 0.8)
    view, plate = data.views[0], pd.factorize(data.metadata.iloc[:, 0])[0] + 1
    pd.DataFrame(view.as_given, data.samples, view.features).to_csv("taxa.csv")
    metadata = {"diagnosis": np.where(data.y, "CD", "control"), "plate": plate}
    pd.DataFrame(metadata, data.samples).to_csv("plates.csv")


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_OUTPUT)
def test_a_page_prints_what_it_shows(page, cli, store, monkeypatch):
    monkeypatch.setenv("OMICSGP_MIRROR", str(store.mirror or store.folder))
    monkeypatch.delenv("OMICSGP_DATA")
    write_the_doubtful_example()
    text = (ROOT / f"docs/{page}.md").read_text()
    printed, shown = "", 0
    for is_command, block in re.findall(r"(?s)```(sh)?\n(.*?)```", text):
        for line in block.replace("\\\n", "").splitlines():
            if not is_command:
                assert " ".join(line.split()).strip("…") in printed
                shown += 1
            elif line.startswith("cd "):
                monkeypatch.chdir(line[3:])
            else:
                printed = " ".join(cli(line.removeprefix("omicsgp ")).stdout.split())
    assert shown
    if page == "tutorial":
        report = Path("results/report/report.md").read_text()
        assert "tell cancer from control" in report
        assert len(pd.read_csv("crc.model.panel.csv")) == 11
        assert len(pd.read_csv("new.csv")) == 131


@pytest.mark.parametrize("title", LAYOUTS)
def test_a_pictured_layout_is_read_as_it_is_coloured(title, tmp_path):
    text, roles = LAYOUTS[title]
    path = tmp_path / "table.csv"
    path.write_text(text.replace(" / ", "\n"))
    cells = pd.Series(re.split(",| / ", text), list(roles.replace(" ", "")))
    metadata = pd.DataFrame(
        {"diagnosis": ["case", "control", "case"]}, ["S1", "S2", "S3"]
    )
    labelling = Labelling("diagnosis", "case")
    data = load_tables([path], None if "m" in roles else metadata, labelling)
    assert data.samples == list(cells["s"].unique())
    assert data.views[0].features == list(cells["f"].unique())
    assert sorted(data.views[0].as_given.ravel()) == sorted(map(float, cells["v"]))


def test_the_api_reference_is_that_of_todays_docstrings():
    assert api_reference.PAGE.read_text() == api_reference.page(), "run `make manual`"


def test_every_link_within_the_docs_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                names = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
                assert anchor in names, (page, anchor)

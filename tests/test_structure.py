"""The package's layers, and its docs against its --help."""

import ast
import re
from pathlib import Path

import pytest
from typer.main import get_command

from omicsgp.cli import app
from omicsgp.datasets.formats.dialects import DIALECTS
from omicsgp.datasets.formats.tables import STRUCTURED
from omicsgp.decisions import RULES, THRESHOLD_METRICS
from omicsgp.gp.hybrid import INFERENCE
from omicsgp.gp.kernels import KERNELS
from omicsgp.gp.priors import PRIORS
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline.models import MODELS
from omicsgp.preprocessing import TRANSFORMS
from omicsgp.recalibration import RECALIBRATIONS
from omicsgp.sampling import SAMPLERS
from omicsgp.settings import PRESETS

ROOT = Path(__file__).parents[1]
LAYERS = [
    "stats",
    "pipeline",
    "datasets",
    "evaluation",
    "deployment",
    "report",
    "cli",
    "__main__",
]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *ROOT.glob("docs/*.md")]
REFERENCE = (ROOT / "docs/commands.md").read_text() + (
    ROOT / "docs/formats.md"
).read_text()
COMMANDS = get_command(app).commands
OPTIONS = {
    name
    for command in COMMANDS.values()
    for p in command.params
    for name in p.opts
    if name.startswith("--")
}


def imports():
    for path in (ROOT / "omicsgp").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("omicsgp"):
                yield from (
                    (module, f"{node.module}.{name.name}") for name in node.names
                )


def layer(module):
    name = module.split(".")[1]
    return LAYERS.index(name) if name in LAYERS else -1


def test_imports_point_one_way():
    assert [
        (module, target)
        for module, target in imports()
        if layer(target) > layer(module)
    ] == []


def test_only_the_audit_command_reaches_the_leaky_protocols():
    users = {
        module
        for module, target in imports()
        if re.match(r"omicsgp\.evaluation\.audit\b", target)
    }
    assert users == {"omicsgp.cli.audit"}


def test_the_docs_name_every_option_and_no_other():
    assert set(re.findall(r"--[a-z][a-z-]+", REFERENCE)) == OPTIONS
    assert all(f"omicsgp {name}" in REFERENCE for name in COMMANDS)


@pytest.mark.parametrize(
    ("option", "table"),
    list(
        {
            "--model": MODELS,
            "--sampler": SAMPLERS,
            "--graph": GRAPHS,
            "--rule": RULES,
            "--kernel": KERNELS,
            "--inference": INFERENCE,
            "--prior": PRIORS,
            "--transform": TRANSFORMS,
            "--recalibrate": RECALIBRATIONS,
            "--threshold-metric": THRESHOLD_METRICS,
            "--preset": PRESETS,
            "--format": DIALECTS | STRUCTURED,
        }.items()
    ),
)
def test_help_and_docs_name_every_choice(option, table):
    text = next(p.help for p in COMMANDS["run"].params if option in p.opts)
    assert [
        name for name in table if name not in text or f"`{name}`" not in REFERENCE
    ] == []


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []

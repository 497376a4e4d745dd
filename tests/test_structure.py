"""The package's layers, and its docs against its --help."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

import networkx as nx
import pytest
from toys import ROOT
from typer.main import get_command

import omicsgp
from omicsgp import options
from omicsgp.cli import app
from omicsgp.gp.hybrid import INFERENCE
from omicsgp.gp.kernels import KERNELS
from omicsgp.gp.problem import PRIORS
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.learners.decisions import RECALIBRATIONS, RULES, THRESHOLD_METRICS
from omicsgp.learners.registry import MODELS
from omicsgp.learners.sampling import SAMPLERS
from omicsgp.options.settings import PRESETS, SETTINGS
from omicsgp.preprocessing.transforms import NORMALISATIONS, TRANSFORMS
from omicsgp.readers.formats.opening import STRUCTURED
from omicsgp.readers.vendors import DIALECTS

LAYERS = [
    *("errors", "options", "utils", "stats", "taxonomy", "preprocessing", "gp"),
    *("graphs", "outcomes", "data", "readers", "catalog", "learners", "models"),
    *("checks", "results", "wording", "workflows", "report", "cli", "__main__"),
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


def targets(source):
    """Every name of the package that this code reaches, traced to its module."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape these checks"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names = [ast.unparse(node)]
        else:
            continue
        for name in names:
            if name.startswith("omicsgp."):
                export = name.removeprefix("omicsgp.")
                if export in omicsgp.__all__:
                    name = f"{getattr(omicsgp, export).__module__}.{export}"
                yield name


@cache
def imports():
    return [
        (".".join(path.relative_to(ROOT).with_suffix("").parts), target)
        for path in (ROOT / "omicsgp").rglob("*.py")
        for target in targets(path.read_text())
    ]


def is_leaky(target):
    return re.match(r"omicsgp\.workflows\.auditing\b", target)


def words(text):
    return set(re.findall(r"[\w-]+(?:\.\d+)?", text))


def layer(module):
    name = module.split(".")[1]
    return LAYERS.index(name) if name in LAYERS else -1


def test_imports_point_one_way():
    assert [
        (module, target)
        for module, target in imports()
        if layer(target) > layer(module)
    ] == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {module for module, _ in imports()}
    graph = nx.DiGraph(
        (module, imported)
        for module, target in imports()
        for imported in (target, target.rpartition(".")[0])
        if imported in modules and imported != module
    )
    assert list(nx.simple_cycles(graph)) == []


def test_the_tests_do_not_import_the_benchmarks():
    sources = [path.read_text() for path in (ROOT / "tests").rglob("*.py")]
    assert not any(re.search(r"(?m)^(from|import) benchmarks", t) for t in sources)


def test_only_the_audit_command_reaches_the_leaky_protocols():
    users = {module for module, target in imports() if is_leaky(target)}
    assert users == {"omicsgp.cli.auditing"}


@pytest.mark.parametrize(
    "code",
    [
        "from omicsgp import audit",
        "from omicsgp.workflows import auditing as a",
        "import omicsgp.workflows.auditing",
        "import omicsgp; omicsgp.audit(data)",
    ],
)
def test_that_guard_sees_every_way_in(code):
    assert any(map(is_leaky, targets(code)))


def test_what_is_imported_is_declared_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = project["dependencies"] + project["optional-dependencies"]["cluster"]
    sources = "\n".join(path.read_text() for path in (ROOT / "omicsgp").rglob("*.py"))
    modules = set(
        re.findall(
            r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+)[\w. #,]*$)", sources
        )
    )
    foreign = {a or b for a, b in modules} - {"omicsgp", *sys.stdlib_module_names}
    owners = packages_distributions()
    imported = {owners[name][0].lower().replace("_", "-") for name in foreign}
    assert imported == {line.partition(">=")[0] for line in required}


def test_help_has_titled_groups_with_the_papers_last(cli):
    titles = re.findall(r"(?m)^(\S.*):$", cli("run --help").stdout)
    assert titles[:2] == ["Data", "Classes and samples"]
    assert titles[-2:] == ["The papers' methods", "Help"]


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
            "--normalise": NORMALISATIONS,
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
        name
        for name in table
        if name not in words(text) or f"`{name}`" not in REFERENCE
    ] == []


def test_the_commands_take_the_declared_options_and_no_other():
    assert {option.flag for option in options.OPTIONS} == OPTIONS


@pytest.mark.parametrize("option", options.OPTIONS, ids=lambda option: option.flag)
def test_the_docs_agree_with_each_declaration(option):
    shown = set(re.findall(rf"`{option.flag}(?: ([A-Z][^` ]*))?`", REFERENCE)) - {""}
    namesakes = [other for other in options.OPTIONS if other.flag == option.flag]
    if option.title != "How files are read":  # the docs show those for one table
        assert shown <= {other.metavar for other in namesakes}
    presets = PRESETS.values() if option.name in SETTINGS else ()
    defaults = {getattr(preset, option.name) for preset in presets} or {option.default}
    if option.kind in (int, float) and len(defaults) == 1 and (value := defaults.pop()):
        assert f"`{option.flag}` ({value:g})" in REFERENCE


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []

import gc
import os
from dataclasses import replace

import pytest
from hypothesis import settings
from matplotlib.text import Text
from threadpoolctl import threadpool_limits
from toys import SMALL
from typer.testing import CliRunner

from omicsgp import Settings, cross_validate, simulate
from omicsgp.catalog.cohorts import COHORTS
from omicsgp.catalog.fetching import Store
from omicsgp.cli import app
from omicsgp.utils.files import write_bytes
from omicsgp.workflows import fitting

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
settings.load_profile("seeded")
threadpool_limits(1)
MIRROR = os.environ.get("OMICSGP_MIRROR")


def pytest_collection_finish():
    gc.freeze()  # the collector need not walk the libraries again and again


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No test can reach the real source, or a data folder of the user's."""
    monkeypatch.setenv("OMICSGP_MIRROR", str(tmp_path / "no-mirror"))
    monkeypatch.setenv("OMICSGP_DATA", str(tmp_path / "data"))


@pytest.fixture(autouse=True)
def unflushed(monkeypatch):
    """No test's files need to outlast a power cut."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def cheap_figures(monkeypatch, request):
    """Write only the words of a report's figures, unless the test is about drawing.

    Drawing takes most of a report's time, and pixels much of that.
    """

    def save_words(plot, folder):
        words = "\n".join(text.get_text() for text in plot.draw().findobj(Text))
        write_bytes(folder / f"{plot.name}.txt", words.encode())
        return b""

    is_drawn = request.node.get_closest_marker("drawn")
    if not is_drawn and request.path.parent.name != "report":
        monkeypatch.setattr("omicsgp.report.rendering.save", save_words)
    if "300_dpi" not in request.node.name:
        monkeypatch.setattr("omicsgp.report.plotting.DPI", 50)


@pytest.fixture(autouse=True, scope="session")
def brief_checks_of_fits():
    """Fifteen folds would take most of the time of the many tests that fit a model.

    Tests that ask for other folds get them.
    """
    whole = fitting._checked

    def brief(dataset, settings):
        if settings.folds != Settings().folds:
            return whole(dataset, settings)
        dataset, used, claim = whole(dataset, replace(settings, folds=2, repeats=1))
        return dataset, replace(settings, normalise=used.normalise), claim

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_checked", brief)
        yield


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    if MIRROR:
        return Store(tmp_path_factory.mktemp("cohorts"), MIRROR)
    local = Store.default()
    if not all(
        local.has(path)
        for name in ("kim", "kostic", "sinha")
        for path in COHORTS[name].paths
    ):
        pytest.skip(
            "needs the real cohorts: run `omicsgp fetch`, or set OMICSGP_MIRROR"
        )
    return Store(local.folder.resolve())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command in a scratch folder.

    An exception that escapes it fails the test.
    """
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more, status=0):
        result = CliRunner().invoke(
            app, [*line.split(), *map(str, more)], catch_exceptions=False
        )
        assert status is None or result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of a report's text: drawing takes most of its time."""
    monkeypatch.setattr("omicsgp.report.rendering.save", lambda plot, folder: b"")


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "small"
    chosen = Settings.of(
        models="gp,knn",
        samplers="none,smote",
        graphs="vector,lioness",
        folds=3,
        repeats=2,
    )
    cross_validate(simulate(**SMALL), chosen, folder)
    return folder

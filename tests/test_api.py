import inspect
import re
import subprocess
import sys
from functools import cached_property
from typing import get_args, get_type_hints

import numpy as np
import pytest
from imblearn.utils import estimator_checks as imblearn_checks
from sklearn.utils.estimator_checks import parametrize_with_checks
from toys import ROOT, sparse_abundances
from writers import cohort

import omicsgp
from omicsgp import (
    AdaLoRAS,
    BootstrapEmbedding,
    EdgeEmbedding,
    EnsembleGPClassifier,
    GPClassifier,
    LionessEmbedding,
    SparseGPClassifier,
    StackedGPClassifier,
)
from omicsgp.outcomes.classes import Classes

ESTIMATORS = [
    GPClassifier(),
    GPClassifier(inference="variational", inducing=15),
    SparseGPClassifier(),
    EnsembleGPClassifier(),
    StackedGPClassifier(),
    EdgeEmbedding(),
    LionessEmbedding(),
    BootstrapEmbedding(),
    AdaLoRAS(random_state=0),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@imblearn_checks.parametrize_with_checks([AdaLoRAS(random_state=0)])
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", [LionessEmbedding, BootstrapEmbedding])
def test_an_embedding_treats_each_row_alone(transformer):
    a, new = sparse_abundances(), sparse_abundances(5, seed=1)
    fitted = transformer()
    expected = np.vstack([fitted.fit_transform(a), fitted.transform(new)])
    np.testing.assert_allclose(
        [fitted.transform(row[None])[0] for row in np.vstack([a, new])],
        expected,
        atol=1e-9,
    )


def test_the_documented_examples_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert names["scores"].mean() > 0.6
    assert len(names["predictions"]) == 3
    assert names["compared"].set_index("model").loc["nets", "auroc_pooled"] > 0.6


EXPORTS = {name: getattr(omicsgp, name) for name in omicsgp.__all__}
# Exported for annotations only: what they hold is not public.
OPAQUE = {
    "Classifier",
    "Novelty",
    "Scale",
    "Entry",
    "Record",
    "Tables",
    "DatasetRecord",
    "TrainedOn",
    "Finding",
    "Status",
    "Configuration",
    "Task",
    "Scores",
    "FitKey",
    "Network",
    "Outcome",
    "Measure",
}


def callables(name):
    """The export itself, and the public methods that omicsgp gives it."""
    export = EXPORTS[name]
    if name in OPAQUE or not export.__module__.startswith("omicsgp"):
        return []
    if not isinstance(export, type):
        return [export]
    methods = [getattr(export, own) for own in dir(export) if not own.startswith("_")]
    methods = [m.fget if isinstance(m, property) else m for m in methods]
    methods = [m.func if isinstance(m, cached_property) else m for m in methods]
    ours = [
        method
        for method in [export.__init__, *methods]
        if inspect.isroutine(method) and method.__name__ != "<lambda>"
    ]
    return [m for m in ours if getattr(m, "__module__", "").startswith("omicsgp")]


def classes_in(hint):
    if isinstance(hint, type) and hint.__module__.startswith("omicsgp"):
        yield hint
    for part in hint if isinstance(hint, list) else get_args(hint):
        yield from classes_in(part)


@pytest.mark.parametrize("name", sorted(EXPORTS))
def test_an_export_is_documented_and_its_types_are_exported(name):
    assert re.search(rf"`{name}\b", (ROOT / "docs/python.md").read_text())
    for function in callables(name):
        is_constructor = function.__name__ == "__init__"
        text = EXPORTS[name].__doc__ if is_constructor else function.__doc__
        assert text, function
        if is_constructor or function is EXPORTS[name]:
            parameters = set(inspect.signature(EXPORTS[name]).parameters)
            assert parameters <= set(re.findall(r"\w+", text))
        for hint in get_type_hints(function).values():
            assert {kind.__name__ for kind in classes_in(hint)} <= set(EXPORTS)


@pytest.mark.slow
def test_a_type_checker_sees_real_types(tmp_path):
    program = "import omicsgp\nreveal_type(omicsgp.simulate().views)\nomicsgp.simulat()"
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "tuple[omicsgp.preprocessing.views.View, ...]" in said
    assert 'no attribute "simulat"' in said


def test_reprs_are_one_short_line():
    data = omicsgp.simulate(40)
    settings = omicsgp.Settings.of("recommended", models="gp", rules="0.5", repeats=1)
    assert repr(data) == (
        "<Dataset 'simulated': 40 samples, 14 positive; genera (60), metabolites (40)>"
    )
    assert repr(omicsgp.cross_validate(data, settings)) == (
        "<Run 'simulated': 3 configurations, 40 samples, complete>"
    )
    assert repr(omicsgp.fit_model(data, settings)) == (
        "<Model gp: 40 samples of 'simulated'; genera (60), metabolites (40)>"
    )
    assert eval(repr(settings), {"Settings": omicsgp.Settings}) == settings


def test_settings_choose_views_and_refuse_what_is_no_setting():
    data = omicsgp.simulate(40)
    settings = omicsgp.Settings.of(views="metabolites", models="gp", graphs="vector")
    assert [view.name for view in omicsgp.fit_model(data, settings).views] == [
        "metabolites"
    ]
    assert len(omicsgp.cross_validate(data, settings).dataset.views) == 1
    with pytest.raises(omicsgp.InputError, match=r"no setting 'model'.*from 'models'"):
        omicsgp.Settings.of(model="gp")


def test_dataframes_load_as_their_files_do(tmp_path):
    taxa, metabolites, metadata = cohort()
    metadata = metadata.assign(sick=(metadata["status"] == "case") * 1.0)
    for name, table in (("a", taxa), ("b", metabolites), ("m", metadata)):
        table.to_csv(tmp_path / name)
    files = omicsgp.load_tables(
        [tmp_path / "a", tmp_path / "b"],
        tmp_path / "m",
        omicsgp.Labelling("status", "case"),
    )
    frames = omicsgp.load_tables(
        [taxa, metabolites.T], metadata.reset_index(), omicsgp.Labelling("sick", 1)
    )
    assert (frames.samples, frames.y.tolist()) == (files.samples, files.y.tolist())
    for ours, theirs in zip(frames.views, files.views, strict=True):
        assert (ours.kind, ours.features) == (theirs.kind, theirs.features)
        np.testing.assert_allclose(ours.values, theirs.values, rtol=1e-14)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([1, 2, 1, 2], ()),
        ([-1, 1, -1, 1], ()),
        ([0, 1, np.nan, 1], ()),
        ([0.2, 0.9, 0, 1], ()),
        (["a", "b", "a", "b"], ()),
        ([0, 1, 0], ()),
        ([[0], [1], [0], [1]], ()),
        ([0, 1, 2, 3], ("a", "b", "c")),
    ],
)
def test_a_dataset_refuses_a_y_that_is_not_its_classes(y, classes):
    with pytest.raises(omicsgp.InputError, match=r"^y "):
        omicsgp.Dataset(
            "d", list("abcd"), Classes("y", y, classes) if classes else y, ()
        )


@pytest.mark.parametrize("y", [[0, 1], np.array([False, True]), np.array([0.0, 1.0])])
def test_a_dataset_takes_any_spelling_of_zero_and_one(y):
    assert repr(omicsgp.Dataset("d", ["a", "b"], y, ()).y) == "array([0, 1])"


@pytest.mark.parametrize("classes", [(2, 3), (3, 2)])
def test_a_refitted_estimator_keeps_nothing_of_the_former_fit(classes):
    x = np.random.default_rng(0).normal(size=(18, 3))
    first, second = (np.arange(18) % count for count in classes)
    refitted = StackedGPClassifier().fit(x, first).fit(x, second)
    fresh = StackedGPClassifier().fit(x, second)
    assert {name for name in dir(refitted) if name[0] != "_"} <= set(dir(fresh))
    np.testing.assert_array_equal(refitted.predict_proba(x), fresh.predict_proba(x))

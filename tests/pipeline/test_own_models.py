"""The user's own estimators, from a program and from the command line."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from toys import SMALL

from omicsgp import InputError, Settings, cross_validate, fit_model, open_run, simulate
from omicsgp.evaluation.verdict.comparisons import compare

DATA = simulate(**SMALL, subjects=30)
QUICK = {"samplers": "none", "rules": "0.5", "folds": 3}
MODULE = """from pathlib import Path
from sklearn.naive_bayes import GaussianNB

Path("imported").touch()

class Mine(GaussianNB):
    pass

def build():
    return Mine()
"""


def probabilities(run, model):
    return run.predictions.query("model == @model")["probability"].to_numpy()


def test_an_own_model_gets_the_folds_samplers_and_rules_of_the_others():
    rules = "0.5,adaptive,confusion-matrix"
    models = ["naive-bayes", GaussianNB()]
    run = cross_validate(DATA, Settings.of(models=models, rules=rules, transform="log"))
    assert len(probabilities(run, "GaussianNB")) == 9 * len(DATA.y)
    # AdaLoRAS is seeded by the fold, not by the model.
    np.testing.assert_array_equal(
        probabilities(run, "GaussianNB"), probabilities(run, "naive-bayes")
    )
    first = compare(run).query("family == 'own model'").iloc[0]
    assert (first["model"], first["against"], first["difference"]) == (
        "GaussianNB",
        "naive-bayes",
        0,
    )


def test_an_unseeded_estimator_repeats_and_is_left_unfitted():
    trees = ExtraTreesClassifier(3)
    settings = Settings.of(models=[("trees", trees)], **QUICK)
    np.testing.assert_array_equal(
        *(probabilities(cross_validate(DATA, settings), "trees") for _ in range(2))
    )
    assert trees.random_state is None
    assert not hasattr(trees, "estimators_")


def test_a_changed_estimator_does_not_reuse_the_run(tmp_path):
    def run(c, scale):
        model = make_pipeline(
            FunctionTransformer(lambda x: scale * x), LogisticRegression(C=c)
        )
        return cross_validate(DATA, Settings.of(models=model, **QUICK), tmp_path)

    assert run(1, 1).manifest == run(1, 1).manifest
    for changed in ((2, 1), (1, 2)):
        with pytest.raises(InputError, match="--overwrite"):
            run(*changed)


@pytest.mark.slow
def test_a_module_in_the_working_folder_runs_in_workers_and_only_when_named(cli):
    def command(line):
        script = Path(sys.executable).with_name("omicsgp")
        return subprocess.run([script, *line.split()], capture_output=True, text=True)

    Path("lab").mkdir()
    Path("lab/nets.py").write_text(MODULE)
    line = (
        "run --dataset simulated --model naive-bayes,lab.nets:build --rule 0.5 "
        "--sampler none --jobs 2 --out run"
    )
    assert command(line).returncode == 0
    run = open_run("run")
    np.testing.assert_array_equal(
        probabilities(run, "lab.nets:build"), probabilities(run, "naive-bayes")
    )
    Path("lab/nets.py").write_text(MODULE.replace("pass", "edited = True"))
    assert "--overwrite" in command(line).stderr

    Path("imported").unlink()
    manifest = run.manifest
    del manifest["settings"]["estimators"]
    Path("run/manifest.json").write_text(json.dumps(manifest))
    cli("report run")
    with pytest.raises(InputError, match="never names code"):
        cross_validate(DATA, open_run("run").settings)
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("absent_module:build", "No module named 'absent_module'"),
        ("sklearn.naive_bayes:Absent", "no attribute 'Absent'"),
        ("collections:OrderedDict", "no fit method"),
        (LinearSVC(), "no predict_proba method"),
        ([("gp", GaussianNB())], "built-in"),
    ],
)
def test_what_is_no_classifier_is_refused_before_any_work(model, message):
    with pytest.raises(InputError, match=message):
        cross_validate(DATA, Settings.of(models=model))


def test_a_model_file_cannot_hold_one():
    with pytest.raises(InputError, match="holds no code"):
        fit_model(DATA, Settings.of(models=GaussianNB()))

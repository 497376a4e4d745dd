import re
from pathlib import Path

import numpy as np
import pytest
from helpers import sparse_abundances
from imblearn.utils import estimator_checks as imblearn_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from omicsgp import (
    AdaLoRAS,
    BootstrapEmbedding,
    EdgeEmbedding,
    EnsembleGPClassifier,
    GPClassifier,
    LionessEmbedding,
    SparseGPClassifier,
)

ESTIMATORS = [
    GPClassifier(),
    GPClassifier(inference="variational", inducing=15),
    SparseGPClassifier(),
    EnsembleGPClassifier(),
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
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert names["scores"].mean() > 0.6
    assert len(names["predictions"]) == 3

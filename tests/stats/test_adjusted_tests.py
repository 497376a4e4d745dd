"""Markers' tests that allow for confounders."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from omicsgp.outcomes.kinds import as_outcome
from omicsgp.stats.adjusted_tests import Unexplained, adjusted_test
from omicsgp.stats.adjustment import normal_scores, number_basis
from simulations.comparisons import LABELLINGS, TRUE, confounded_markers


def p_values(data):
    basis = number_basis(data.metadata["age"].to_numpy(float))
    left = data.outcome.unexplained(basis, data.subjects, None)
    return adjusted_test(np.nan_to_num(data.views[0].values), left, data.subjects)[1]


@pytest.mark.parametrize("design", LABELLINGS)
def test_confounded_features_keep_the_level_and_true_ones_are_found(design):
    found = np.array(
        [p_values(confounded_markers(s, design, "age", 2)) for s in range(3)]
    )
    assert 0.015 < (found[:, :-TRUE] < 0.05).mean() < 0.07
    assert (found[:, -TRUE:] < 0.01).mean() > 0.9


def test_two_classes_agree_with_the_likelihood_ratio_of_logistic_regression():
    data = confounded_markers(0, "classes", "age", 0.3, subjects=600)
    basis = number_basis(data.metadata["age"].to_numpy(float))

    def deviance(x):
        fitted = LogisticRegression(C=1e6, tol=1e-8).fit(x, data.y).decision_function(x)
        return -2 * np.log(expit(fitted * (2 * data.y - 1))).sum()

    scores = normal_scores(data.views[0].values[:, -TRUE:])
    gains = [deviance(basis) - deviance(np.c_[basis, x]) for x in scores.T]
    z = stats.norm.isf(p_values(data)[-TRUE:] / 2)
    np.testing.assert_allclose(z, np.sqrt(gains), rtol=0.12, atol=0.05)


def test_pairs_give_the_paired_t_test():
    rng, pairs = np.random.default_rng(0), np.arange(60) // 2
    y = np.arange(60) % 2
    x = (3 * rng.normal(size=30)[pairs] + y + rng.normal(size=60))[:, None]
    left = Unexplained.of_number(y * 1.0, np.empty((60, 0)), pairs, pairs)
    scores = normal_scores(x)[:, 0]
    expected = stats.ttest_rel(scores[1::2], scores[::2]).pvalue
    assert adjusted_test(x, left, pairs)[1][0] == pytest.approx(expected)


def test_a_rare_feature_of_repeated_subjects_is_no_discovery():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(120), 3)
    levels = rng.lognormal(size=(120, 2000)) * (rng.random((120, 2000)) < 0.17)
    x = levels[subjects] * rng.lognormal(0, 0.5, (360, 2000))
    basis = number_basis(rng.normal(size=120)[subjects])
    left = as_outcome((subjects < 24) * 1).unexplained(basis, subjects, None)
    assert (adjusted_test(x, left, subjects)[1] < 0.001).sum() <= 3

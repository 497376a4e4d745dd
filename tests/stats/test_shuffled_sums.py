from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from omicsgp.outcomes.continuous import Continuous
from omicsgp.outcomes.kinds import as_outcome
from omicsgp.outcomes.survival import Survival
from omicsgp.stats.adjusted_tests import adjusted_test
from omicsgp.stats.shuffled_sums import ShuffledSum


def test_the_moments_are_those_of_every_shuffle_within_cells():
    rng = np.random.default_rng(0)
    x, y = rng.exponential(size=(11, 3)), rng.exponential(size=11)
    cells = np.repeat([0, 1, 2, 3], [5, 3, 2, 1])
    shuffles = product(*(permutations(y[cells == cell]) for cell in range(4)))
    sums = np.array([np.concatenate(parts) @ x for parts in shuffles])
    found = ShuffledSum.of(x, y, None, cells)
    np.testing.assert_allclose(found.z, (y @ x - sums.mean(axis=0)) / sums.std(axis=0))
    np.testing.assert_allclose(found.skewness, stats.skew(sums))


@pytest.mark.parametrize(("in_cases", "in_controls"), [(2, 0), (3, 0), (4, 2), (7, 9)])
def test_a_rare_features_p_value_is_near_fishers_exact_one(in_cases, in_controls):
    y = (np.arange(100) < 10).astype(int)
    x = np.zeros((100, 1))
    x[:in_cases], x[100 - in_controls :] = 1, 1
    exact = 2 * stats.hypergeom.sf(in_cases - 1, 100, x.sum(), 10)
    assert stats.mannwhitneyu(x[:10], x[10:]).pvalue < exact / 50
    assert exact / 4 < as_outcome(y).test_markers(x, None, None, None)[1] < 4 * exact


def test_features_without_ties_keep_the_p_value_of_mann_and_whitney():
    y = (np.arange(100) < 10).astype(int)
    x = np.random.default_rng(0).exponential(size=(100, 20)) + y[:, None]
    expected = stats.mannwhitneyu(x[:10], x[10:], method="asymptotic").pvalue
    found = as_outcome(y).test_markers(x, None, None, None)[1]
    np.testing.assert_allclose(found, expected)


def times(values, events):
    return Survival("months", np.empty(0)).observed(np.c_[values, events], None)


OUTCOMES = {
    "few cases": lambda values: as_outcome((values < 0.1).astype(int)),
    "a number, mostly zero": lambda values: Continuous(
        "level", (values - 0.85).clip(0)
    ),
    "a time": lambda values: times(values, np.arange(100) < 50),
    "few events": lambda values: times(values, np.arange(100) < 15),
}


@pytest.mark.parametrize("design", ["plain", "repeated", "studies"])
@pytest.mark.parametrize("kind", OUTCOMES)
def test_rare_features_are_not_discovered_by_chance(kind, design):
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(100, 4000)) * (rng.random((100, 4000)) < 0.05)
    x[:, 0] = 0
    rows = np.repeat(np.arange(100), 2 if design == "repeated" else 1)
    outcome = OUTCOMES[kind](rng.random(100)).take(rows)
    x[rows[np.argsort(-outcome.y)[: len(rows) // 7]], 0] = 1  # the one true marker
    groups = rows if design == "repeated" else None
    studies = rows % 2 if design == "studies" else None
    p_values = outcome.test_markers(x[rows][:, x.any(axis=0)], groups, studies, None)[1]
    assert p_values[0] < 1e-3
    assert (p_values[1:] < 1e-3).mean() < 2e-3
    assert p_values[1:].min() > 1e-5
    left = outcome.unexplained(rng.normal(size=(100, 1))[rows], rows, studies)
    assert adjusted_test(x[rows, 1:], left, rows)[1].min() > 1e-5

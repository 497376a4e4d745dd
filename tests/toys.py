"""Small inputs and places that many tests share."""

from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
SMALL = {"samples": 60, "taxa": 20, "metabolites": 8}


def toy(rows=40, columns=5, seed=0, noise=0.7):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    return x, (x[:, 0] + noise * rng.standard_normal(rows) > 0.3).astype(int)


def sparse_abundances(rows=30, taxa=12, seed=0):
    """Taxon 0 is present in one sample, and taxon 1 in none."""
    rng = np.random.default_rng(seed)
    a = rng.lognormal(size=(rows, taxa)) * (rng.random((rows, taxa)) < 0.6)
    a[:, :2] = 0
    a[3, 0] = 0.37
    return a


def finite_differences(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array(
        [
            (function(point + move) - function(point - move)) / (2 * step)
            for move in moves
        ]
    )

"""Cohorts with confounded or rare markers, or with an existing test."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from omicsgp import Dataset, Labelling, TableFile, load_tables

FEATURES, CONFOUNDED, TRUE = 200, 60, 10  # the true markers come last
LABELLINGS = {
    "classes": Labelling("dx", positive="case"),
    "rare cases": Labelling("dx", positive="case"),
    "repeated": Labelling("dx", positive="case", group="subject"),
    "number": Labelling("level", continuous=True),
    "time": Labelling("months", event="died=1"),
}


def _dataset(
    values: np.ndarray, metadata: pd.DataFrame, labelling: Labelling
) -> Dataset:
    names = [f"S{k}" for k in np.random.default_rng(0).permutation(len(values))]
    table = pd.DataFrame(values, names).add_prefix("compound_")
    file = TableFile(table, kind="other", name="compounds")
    return load_tables([file], metadata.set_axis(names), labelling)


def confounded_markers(
    seed: int, design: str, confounder: str, effect: float, subjects: int = 120
) -> Dataset:
    """Simulate features that follow `age` or a `plate`, as the outcome does.

    The last `TRUE` features also have an `effect` of their own, in SDs. A feature is
    found in a tenth to all of the samples.
    """
    rng = np.random.default_rng(seed)
    age, plate = rng.uniform(20, 80, subjects), rng.integers(4, size=subjects)
    causes = {"age": (age - 50) / 17, "plate": np.array([1.2, -1.2, 0.6, -0.6])[plate]}
    cause = causes[confounder]
    own = rng.normal(size=subjects)
    is_case = rng.random(subjects) < expit(1.5 * cause - 2 * (design == "rare cases"))
    times = rng.exponential(np.exp(-cause - own)), rng.exponential(3, subjects)
    outcome = {
        "number": {"level": cause + own},
        "time": {"months": 12 * np.minimum(*times), "died": np.less(*times) * 1},
    }.get(design, {"dx": np.where(is_case, "case", "control")})
    logs = rng.normal(size=(subjects, FEATURES))
    logs[:, :CONFOUNDED] += cause[:, None] * rng.choice([-0.8, 0.8], CONFOUNDED)
    logs[:, -TRUE:] += effect * (is_case if "dx" in outcome else own / 2)[:, None]
    metadata = pd.DataFrame(
        outcome | {confounder: age.round(1) if confounder == "age" else plate}
    )
    if design == "repeated":
        rows = np.repeat(np.arange(subjects), rng.integers(1, 4, subjects))
        logs = logs[rows] + rng.normal(0, 0.5, (len(rows), FEATURES))
        metadata = metadata.assign(subject=rng.permutation(subjects)).iloc[rows]
    found_in = np.append(rng.uniform(0.1, 1, FEATURES - TRUE), np.ones(TRUE))
    values = np.where(logs > ndtri(1 - found_in) * logs.std(axis=0), np.exp(logs), 0)
    return _dataset(values, metadata, LABELLINGS[design])


def rare_features(seed: int, design: str) -> Dataset:
    """Simulate 1,000 features of noise, which 1% to 100% of 100 subjects have.

    Only 15 subjects (8 for `rare cases`) are cases, have an event, or have a level
    above zero.
    """
    rng = np.random.default_rng(seed)
    is_case = rng.permutation(100) < (8 if design == "rare cases" else 15)
    metadata = pd.DataFrame(
        {
            "number": {"level": is_case * rng.random(100)},
            "time": {"months": 60 * rng.random(100), "died": is_case * 1},
        }.get(design, {"dx": np.where(is_case, "case", "control")})
    )
    is_found = rng.random((100, 1000)) < np.geomspace(0.01, 1, 1000)
    values = is_found * rng.lognormal(size=is_found.shape)
    if design == "repeated":
        rows = np.repeat(np.arange(100), 3)
        values = values[rows] * rng.lognormal(0, 0.5, (300, 1000))
        metadata = metadata.assign(subject=rng.permutation(100)).iloc[rows]
    return _dataset(values, metadata, LABELLINGS[design])


def with_a_test(seed: int, samples: int, shift: float, auroc: float) -> Dataset:
    """Simulate 5 of 50 features with a `shift`, and a column `test` of this `auroc`."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(samples) < 0.4 * samples)
    logs = rng.normal(size=(samples, 50))
    logs[:, :5] += shift * y[:, None]
    test = rng.normal(size=samples) + np.sqrt(2) * ndtri(auroc) * y
    metadata = pd.DataFrame({"dx": np.where(y, "case", "control"), "test": test})
    return _dataset(np.exp(logs), metadata, LABELLINGS["classes"])

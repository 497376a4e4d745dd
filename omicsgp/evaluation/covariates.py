"""Whether things such as age or sex could explain a score: their link to the label, and
their own AUROC.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import MonteCarloMethod, fisher_exact, mannwhitneyu
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.formats.numbers import ambiguous_mark, parse_number
from omicsgp.datasets.labels import find_column
from omicsgp.datasets.vocabulary import fold_text, is_missing
from omicsgp.errors import InputError
from omicsgp.splits import Split
from omicsgp.stats.intervals import intervals

TOGETHER = "(all together)"


def _typed(text: pd.Series) -> pd.Series:
    """Numbers where the column holds numbers, and categories otherwise."""
    text = text.map(lambda cell: None if is_missing(cell) else fold_text(cell))
    known = text.dropna()
    if known.nunique() < 2:
        raise InputError(
            f"The covariate {text.name!r} has fewer than two values among the samples. "
            "Leave it out."
        )
    if doubtful := ambiguous_mark(list(known), ","):
        raise InputError(
            f"In the covariate {text.name!r}, {doubtful!r} is ambiguous. Write it "
            "without a comma."
        )
    numbers = known.map(parse_number)
    stray = known[numbers.isna()]
    if stray.empty:
        return numbers.reindex(text.index).astype(float)
    if numbers.count() > 0.8 * len(known) and numbers.nunique() > 10:
        raise InputError(
            f"The covariate {text.name!r} is numeric, but sample {stray.index[0]!r} "
            f"has {stray.iloc[0]!r}. Give a number or NA."
        )
    return text.astype(object)


def read_covariates(dataset: Dataset, names: Sequence[str]) -> pd.DataFrame:
    metadata = pd.DataFrame() if dataset.metadata is None else dataset.metadata
    columns = [
        find_column(metadata, name, "--covariates", "The metadata") for name in names
    ]
    if dataset.label in columns:
        raise InputError(
            f"{dataset.label!r} is the label, so it cannot be one of --covariates."
        )
    return pd.DataFrame({column: _typed(metadata[column]) for column in columns})


def _association(values: pd.Series, y: Array, groups: Array) -> dict[str, Any]:
    """Each group counts once for each of its labels, since its samples are not
    independent.
    """
    numeric = values.dtype == float
    known = pd.DataFrame({"value": values.to_numpy(), "y": y, "group": groups}).dropna()
    units = known.groupby(["y", "group"])["value"].agg(
        "mean" if numeric else lambda own: own.mode().iloc[0]
    )
    found: dict[str, Any] = {
        "type": "number" if numeric else "category",
        "missing": int(values.isna().sum()),
    }
    if known["y"].nunique() < 2:
        return found
    if numeric:
        sides = [f"median {units[label].median():.4g}" for label in (1, 0)]
        test, p_value = "Mann-Whitney", mannwhitneyu(units[1], units[0]).pvalue
    else:
        counts, commonest = (
            pd.crosstab(units.index.get_level_values("y"), units.to_numpy()),
            units.mode().iloc[0],
        )
        sides = [
            f"{(units[label] == commonest).mean():.0%} {commonest}" for label in (1, 0)
        ]
        # Beyond 2 × 2 the p-value is simulated: with a small class, the chi-squared
        # approximation is too bold.
        method = (
            None
            if counts.shape == (2, 2)
            else MonteCarloMethod(rng=np.random.default_rng(0))
        )
        test, p_value = (
            "Fisher",
            fisher_exact(counts, method=method).pvalue if counts.shape[1] > 1 else 1.0,
        )
    return found | {
        "positives": sides[0],
        "negatives": sides[1],
        "test": test,
        "p_value": p_value,
    }


def _auroc(
    table: pd.DataFrame, dataset: Dataset, splits: list[Split], seed: int
) -> dict[str, float]:
    """Logistic regression on the run's own folds."""
    numbers = [name for name in table if table[name].dtype == float]
    categories = [name for name in table if name not in numbers]
    table = table.fillna(dict.fromkeys(categories, ""))
    impute = SimpleImputer(strategy="median", keep_empty_features=True)
    encode = make_column_transformer(
        (make_pipeline(impute, StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), categories),
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=1000))
    held_out: dict[int | str, Array] = defaultdict(lambda: np.zeros(len(table)))
    for train, test, name in splits:
        model.fit(table.iloc[train], dataset.y[train])
        held_out[name["repeat"]][test] = model.predict_proba(table.iloc[test])[:, 1]
    repeats = [(p, (p > 0.5).astype(int)) for p in held_out.values()]
    found = intervals(dataset.y, dataset.subjects, repeats, seed)["auroc"]
    return dict(zip(("auroc_pooled", "auroc_low", "auroc_high"), found, strict=True))


def covariates_table(
    table: pd.DataFrame, dataset: Dataset, splits: list[Split], seed: int
) -> pd.DataFrame:
    rows = [
        {"covariate": name}
        | _association(table[name], dataset.y, dataset.subjects)
        | _auroc(table[[name]], dataset, splits, seed)
        for name in table
    ]
    if len(rows) > 1:
        rows.append({"covariate": TOGETHER} | _auroc(table, dataset, splits, seed))
    return pd.DataFrame(rows)

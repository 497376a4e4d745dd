"""Whether things such as age or sex could explain a score: their link to the label, and
their own AUROC.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import MonteCarloMethod, fisher_exact, mannwhitneyu
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.datasets.labels import find_column, fold_text, is_missing
from omicsgp.errors import InputError
from omicsgp.stats.intervals import intervals

TOGETHER = "(all together)"


def _typed(text: pd.Series) -> pd.Series:
    """Numbers where the column holds numbers, and categories otherwise."""
    text = text.map(lambda cell: None if is_missing(cell) else fold_text(cell)).astype(
        object
    )
    if text.nunique() < 2:
        raise InputError(
            f"The covariate {text.name!r} has fewer than two values among the samples. "
            "Leave it out."
        )
    commas = text[text.str.fullmatch(r"[+-]?\d+,\d+", na=False)]
    if len(commas) and commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"In the covariate {text.name!r}, {commas.iloc[0]!r} is ambiguous. Write "
            "it without a comma."
        )
    numbers = pd.to_numeric(
        text.str.replace(r"^([+-]?\d+),(\d+)$", r"\1.\2", regex=True), errors="coerce"
    )
    numbers = numbers.where(np.isfinite(numbers)).astype(float)
    stray = text[text.notna() & numbers.isna()]
    if len(stray) and numbers.count() > 0.8 * text.count() and numbers.nunique() > 10:
        raise InputError(
            f"The covariate {text.name!r} is numeric, but sample {stray.index[0]!r} "
            f"has {stray.iloc[0]!r}. Give a number or NA."
        )
    return text if len(stray) else numbers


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
    table: pd.DataFrame, y: Array, groups: Array, plans: list[Array], seed: int
) -> dict[str, float]:
    """Logistic regression on the run's own folds."""
    numbers = [name for name in table if table[name].dtype == float]
    categories = [name for name in table if name not in numbers]
    encode = make_column_transformer(
        (
            make_pipeline(
                SimpleImputer(strategy="median", keep_empty_features=True),
                StandardScaler(),
            ),
            numbers,
        ),
        (OneHotEncoder(handle_unknown="ignore"), categories),
    )
    model, table = (
        make_pipeline(encode, LogisticRegression(max_iter=1000)),
        table.fillna(dict.fromkeys(categories, "")),
    )
    held_out = [
        cross_val_predict(
            model, table, y, cv=PredefinedSplit(p), method="predict_proba"
        )[:, 1]
        for p in plans
    ]
    found = intervals(y, groups, [(p, (p > 0.5).astype(int)) for p in held_out], seed)[
        "auroc"
    ]
    return dict(zip(("auroc_pooled", "auroc_low", "auroc_high"), found, strict=True))


def covariates_table(
    table: pd.DataFrame, y: Array, groups: Array, plans: list[Array], seed: int
) -> pd.DataFrame:
    rows = [
        {"covariate": name}
        | _association(table[name], y, groups)
        | _auroc(table[[name]], y, groups, plans, seed)
        for name in table
    ]
    if len(rows) > 1:
        rows.append({"covariate": TOGETHER} | _auroc(table, y, groups, plans, seed))
    return pd.DataFrame(rows)

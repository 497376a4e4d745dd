"""Paired comparisons of configurations on the same folds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import t

from omicsgp.arrays import Array
from omicsgp.decisions import RULES
from omicsgp.evaluation.grid import CONFIGURATION, REFERENCES, Configuration
from omicsgp.pipeline.models import NO_GRAPH

FOREST = "random-forest"
USUAL = ("auroc", "brier", "f1")
COLUMNS = ["family", *CONFIGURATION, "against", "metric", "difference", "low", "high", "p_value", "p_value_adjusted"]


def corrected_t_test(differences: Array, folds: int) -> dict[str, float]:
    """Nadeau and Bengio's test. Folds share training rows, so the variance of their mean does not fall as 1/J."""
    count, mean = len(differences), float(differences.mean())
    error = np.sqrt((1 / count + 1 / (folds - 1)) * differences.var(ddof=1))
    # Identical differences in a handful of folds show no spread to test against; only a sign test is left.
    p_value = (
        2 * t.sf(abs(mean) / error, count - 1) if error > 1e-12 else 2.0 ** (1 - folds) if abs(mean) > 1e-12 else 1.0
    )
    half = t.ppf(0.975, count - 1) * error
    return {"difference": mean, "low": mean - half, "high": mean + half, "p_value": float(p_value)}


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def fold_scores(metrics: pd.DataFrame) -> dict[Configuration, pd.DataFrame]:
    """Each configuration's metrics in fold order, leaving out those with a failed fold."""
    by_configuration = metrics.groupby(CONFIGURATION, sort=False)
    return {Configuration(*key): rows for key, rows in by_configuration if rows["auroc"].notna().all()}


def _opponents(own: Configuration) -> Iterator[tuple[str, Configuration, tuple[str, ...]]]:
    yield "graph", own._replace(graph=NO_GRAPH), USUAL
    yield "sampler", own._replace(sampler="none"), USUAL
    yield "forest", own._replace(model=FOREST, graph=NO_GRAPH), USUAL
    yield "reference", Configuration("prevalence", NO_GRAPH, "none", "0.5"), ("auroc", "brier", "accuracy")
    yield "reference", Configuration("always-positive", NO_GRAPH, "none", "0.5"), ("f1",)


def _probabilities_of(own: Configuration) -> Configuration:
    """Rules that only move the threshold have the same probabilities."""
    return own if RULES[own.rule].reads_batch else own._replace(rule="")


def compare(metrics: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Differences are configuration minus opponent. Holm's correction is within each family and metric."""
    scores, rows = fold_scores(metrics), {}
    for own in (own for own in scores if own.model not in REFERENCES):
        for family, other, names in _opponents(own):
            for metric in names if other != own and other in scores else ():
                identity = (family, metric, _probabilities_of(own) if metric in ("auroc", "brier") else own)
                if identity not in rows:
                    test = corrected_t_test(scores[own][metric].to_numpy() - scores[other][metric].to_numpy(), folds)
                    rows[identity] = own._asdict() | {"family": family, "against": other.label, "metric": metric} | test
    table = pd.DataFrame(list(rows.values())).reindex(columns=COLUMNS)
    for _, family_rows in table.groupby(["family", "metric"]):
        table.loc[family_rows.index, "p_value_adjusted"] = holm(family_rows["p_value"].to_numpy())
    return table

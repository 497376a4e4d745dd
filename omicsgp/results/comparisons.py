"""Paired comparisons of configurations on the same folds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omicsgp.graphs.embedding import NO_GRAPH
from omicsgp.learners.configurations import CONFIGURATION, Configuration
from omicsgp.learners.decisions import RULES
from omicsgp.learners.registry import MODELS, REFERENCES
from omicsgp.results.run import Run
from omicsgp.stats.significance import corrected_t_test, holm
from omicsgp.stats.splits import as_classes, smaller_class

FOREST = "random-forest"

SMOOTH = ("auroc", "brier", "concordance", "r2", "integrated_brier")  # no threshold

TO_BEAT = {
    "auroc": "prevalence",
    "brier": "prevalence",
    "accuracy": "prevalence",
    "f1": "always-positive",
    "r2": "mean",
    "integrated_brier": "kaplan-meier",
}

COLUMNS = [
    "family",
    *CONFIGURATION,
    "against",
    "metric",
    "difference",
    "low",
    "high",
    "p_value",
    "p_value_adjusted",
]


def fold_scores(run: Run) -> dict[Configuration, pd.DataFrame]:
    """Return each configuration's metrics in fold order, unless a fold failed.

    One fold allows no comparison.
    """
    return {
        Configuration(*key): rows.sort_values(["repeat", "fold"])
        for key, rows in run.tables.metrics.groupby(CONFIGURATION, sort=False)
        if rows[run.measure.name].notna().all() and len(rows) > 1
    }


def paired_test(
    run: Run, first: pd.DataFrame, other: pd.DataFrame, metric: str
) -> dict[str, float]:
    """Test the difference of one configuration's fold scores from another's."""
    samples, folds = run.tables.samples, first["fold"].nunique()
    y = as_classes(samples["y"].to_numpy())
    negatives, positives = np.bincount(y) / folds
    # A count moves by one test sample, and the smooth metrics by one pair of them.
    step = 1 / (negatives * positives if metric in SMOOTH else negatives + positives)
    subjects = smaller_class(y, samples["group"].to_numpy(str))
    gaps = first[metric].to_numpy() - other[metric].to_numpy()
    return corrected_t_test(gaps, folds, step, subjects)


def _planned_comparisons(
    run: Run, first: Configuration
) -> Iterator[tuple[str, Configuration, str]]:
    """Yield the family, the opponent and the metric of each comparison."""
    opponents = {
        "graph": first._replace(graph=NO_GRAPH),
        "sampler": first._replace(sampler="none"),
        "forest": first._replace(model=FOREST, graph=NO_GRAPH),
    }
    if first.model not in MODELS:
        opponents["own model"] = run.primary
    for family, other in opponents.items():
        for metric in run.outcome.compared_metrics:
            yield family, other, metric
    for metric, model in TO_BEAT.items():
        yield "reference", Configuration(model, NO_GRAPH, "none", "0.5"), metric


def _probabilities_of(first: Configuration) -> Configuration:
    """Return a key shared by configurations that have the same probabilities.

    Those differ only in a rule that moves the threshold.
    """
    return first if RULES[first.rule].reads_batch else first._replace(rule="")


def compare(run: Run) -> pd.DataFrame:
    """Tabulate each configuration's paired differences from its opponents.

    Holm's correction is within each family and metric. A panel of --panel is left out,
    as panels.csv has its loss by another method.
    """
    scores = {} if run.validated else fold_scores(run)
    rows = {}
    for first in scores:
        if first.model in (*REFERENCES, *run.settings.panels):
            continue
        for family, other, metric in _planned_comparisons(run, first):
            subject = _probabilities_of(first) if metric in SMOOTH else first
            if (
                other == first
                or other not in scores
                or (family, metric, subject) in rows
            ):
                continue
            question = {"family": family, "against": other.label, "metric": metric}
            test = paired_test(run, scores[first], scores[other], metric)
            rows[family, metric, subject] = first._asdict() | question | test
    table = pd.DataFrame(list(rows.values())).reindex(columns=COLUMNS)
    for _, tests in table.groupby(["family", "metric"]):
        table.loc[tests.index, "p_value_adjusted"] = holm(tests["p_value"].to_numpy())
    return table

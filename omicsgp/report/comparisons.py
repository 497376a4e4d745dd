"""Paired comparisons of configurations on the same folds, and the covariates' table."""

from collections.abc import Iterator

import pandas as pd

from omicsgp.decisions import RULES
from omicsgp.evaluation.configurations import CONFIGURATION, REFERENCES, Configuration
from omicsgp.evaluation.run_folder import Run
from omicsgp.graphs.embedding import NO_GRAPH
from omicsgp.report.document import METRIC_NAMES, Element, Heading, Paragraph, Table
from omicsgp.report.selection import primary
from omicsgp.stats.significance import corrected_t_test, holm

FOREST = "random-forest"
USUAL = ("auroc", "brier", "f1")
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


def fold_scores(metrics: pd.DataFrame) -> dict[Configuration, pd.DataFrame]:
    """Each configuration's metrics in fold order, leaving out those with a failed
    fold.
    """
    by_configuration = metrics.groupby(CONFIGURATION, sort=False)
    return {
        Configuration(*key): rows
        for key, rows in by_configuration
        if rows["auroc"].notna().all()
    }


def _opponents(
    own: Configuration,
) -> Iterator[tuple[str, Configuration, tuple[str, ...]]]:
    yield "graph", own._replace(graph=NO_GRAPH), USUAL
    yield "sampler", own._replace(sampler="none"), USUAL
    yield "forest", own._replace(model=FOREST, graph=NO_GRAPH), USUAL
    yield (
        "reference",
        Configuration("prevalence", NO_GRAPH, "none", "0.5"),
        ("auroc", "brier", "accuracy"),
    )
    yield (
        "reference",
        Configuration("always-positive", NO_GRAPH, "none", "0.5"),
        ("f1",),
    )


def _probabilities_of(own: Configuration) -> Configuration:
    """Rules that only move the threshold have the same probabilities."""
    return own if RULES[own.rule].reads_batch else own._replace(rule="")


def compare(metrics: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Differences are configuration minus opponent.

    Holm's correction is within each family and metric.
    """
    scores, rows = fold_scores(metrics), {}
    for own in (own for own in scores if own.model not in REFERENCES):
        for family, other, names in _opponents(own):
            for metric in names if other != own and other in scores else ():
                identity = (
                    family,
                    metric,
                    _probabilities_of(own) if metric in ("auroc", "brier") else own,
                )
                if identity not in rows:
                    test = corrected_t_test(
                        scores[own][metric].to_numpy()
                        - scores[other][metric].to_numpy(),
                        folds,
                    )
                    rows[identity] = (
                        own._asdict()
                        | {"family": family, "against": other.label, "metric": metric}
                        | test
                    )
    table = pd.DataFrame(list(rows.values())).reindex(columns=COLUMNS)
    for _, family_rows in table.groupby(["family", "metric"]):
        table.loc[family_rows.index, "p_value_adjusted"] = holm(
            family_rows["p_value"].to_numpy()
        )
    return table


def comparisons_section(run: Run) -> list[Element]:
    table = compare(run.tables["metrics"], run.settings.folds)
    if table.empty:
        return []
    shown = table[table["metric"] == "auroc"]
    labels = [Configuration(*row).label for row in shown[CONFIGURATION].to_numpy()]
    view = shown[["family", "against", "difference", "low", "high", "p_value_adjusted"]]
    view = view.copy()
    view.insert(1, "configuration", labels)
    others = ", ".join(
        METRIC_NAMES[name] for name in table["metric"].unique() if name != "auroc"
    )
    return [
        Heading("Paired comparisons", 3),
        Paragraph(
            "Mean differences in AUROC on the same folds, with 95% intervals from a "
            "t-test corrected for the overlap of training sets. P-values, but not the "
            "intervals, are Holm-adjusted within each family. "
            f"tables/{run.name}-comparisons.csv also has {others}."
        ),
        Table(f"{run.name}-comparisons", table, view),
    ]


def covariates_section(run: Run) -> list[Element]:
    if "covariates" not in run.tables:
        return []
    table = run.tables["covariates"]
    if fixed := primary(run):
        model = fixed.rows(run.summary)[["auroc_pooled", "auroc_low", "auroc_high"]]
        table = pd.concat(
            [table, model.assign(covariate=f"(the model: {fixed.label})")],
            ignore_index=True,
        )
    return [
        Heading("Covariates", 3),
        Paragraph(
            "Each covariate's association with the label, counting a group once, and "
            "the AUROC of logistic regression on covariates alone over the same folds. "
            "Where that nears the model's, the model may be detecting them."
        ),
        Table(f"{run.name}-covariates", table.astype({"missing": "Int64"})),
    ]

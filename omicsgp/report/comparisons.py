"""Paired comparisons of configurations on the same folds, and the covariates' table."""

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.comparisons import compare
from omicsgp.evaluation.verdict.phrases import METRIC_NAMES
from omicsgp.evaluation.verdict.selection import primary
from omicsgp.pipeline.configurations import CONFIGURATION, Configuration
from omicsgp.report.document import Element, Heading, Paragraph, Table


def comparisons_section(run: Run) -> list[Element]:
    table = compare(run)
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

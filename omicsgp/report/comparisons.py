"""Paired comparisons of configurations on the same folds, and the covariates' table."""

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.comparisons import compare
from omicsgp.evaluation.verdict.selection import primary
from omicsgp.pipeline.configurations import CONFIGURATION, Configuration
from omicsgp.report.document import Element, Heading, Paragraph, Table, interval


def comparisons_section(run: Run) -> list[Element]:
    table = compare(run)
    if table.empty:
        return []
    shown = table[table["metric"] == "auroc"]
    labels = [Configuration(*row).label for row in shown[CONFIGURATION].to_numpy()]
    view = shown[["family", "against", "difference", "low", "high", "p_value_adjusted"]]
    view = view.copy()
    view.insert(1, "configuration", labels)
    return [
        Heading("Paired comparisons", 4),
        Paragraph(
            "Mean differences in AUROC on the same folds, with 95% intervals from a "
            "t-test corrected for the overlap of training sets. P-values, but not the "
            "intervals, are Holm-adjusted within each family."
        ),
        Table(f"{run.name}-comparisons", table, view),
    ]


def _described(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    shown = table.filter(
        ["covariate", "study", "missing", "positives", "negatives", "p_value"]
    )
    positive, negative = run.outcome.names
    return shown.rename(
        columns={"positives": f"in {positive}", "negatives": f"in {negative}"}
    )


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
    table = table.astype({"missing": "Int64"})
    view = _described(run, table).assign(AUROC=table.apply(interval, axis=1))
    elements: list[Element] = [
        Heading("Covariates", 3),
        Paragraph(
            "Each covariate in each class, a test of the difference that allows for "
            "repeated subjects, and the AUROC of logistic regression on covariates "
            "alone over the same folds. Where that nears the model's, the model may be "
            "detecting them."
        ),
        Table(f"{run.name}-covariates", table, view),
    ]
    if (within := run.tables.get("study_covariates")) is not None:
        elements.append(
            Table(f"{run.name}-study-covariates", within, _described(run, within))
        )
    return elements

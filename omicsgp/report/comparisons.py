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
    shown = table[table["metric"] == run.measure.name]
    labels = [Configuration(*row).label for row in shown[CONFIGURATION].to_numpy()]
    view = shown[["family", "against", "difference", "low", "high", "p_value_adjusted"]]
    view = view.copy()
    view.insert(1, "configuration", labels)
    return [
        Heading("Paired comparisons", 4),
        Paragraph(
            f"Mean differences in {run.outcome.measure.title} on the same folds, with "
            "95% intervals from a "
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
    table, name = run.tables["covariates"], run.measure.name
    if fixed := primary(run):
        ends = [f"{name}_{end}" for end in ("pooled", "low", "high")]
        model = pd.DataFrame(
            [run.measure.in_row(fixed.rows(run.summary).iloc[0])]
        ).set_axis(ends, axis=1)
        table = pd.concat(
            [table, model.assign(covariate=f"(the model: {fixed.label})")],
            ignore_index=True,
        )
    table = table.astype({"missing": "Int64"})
    view = _described(run, table)
    view[run.measure.title] = table.apply(interval, axis=1, name=name)
    sides = "each half of the outcome" if run.settings.continuous else "each class"
    elements: list[Element] = [
        Heading("Covariates", 3),
        Paragraph(
            f"Each covariate in {sides}, a test of the difference that allows for "
            f"repeated subjects, and the {run.measure.title} of a linear model of "
            "covariates "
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

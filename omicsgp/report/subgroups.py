"""Scores within subgroups, and with each subject counted once."""

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.selection import primary, run_bootstrap
from omicsgp.report.document import Element, Group, Heading, Paragraph, Table, interval


def subgroups_section(run: Run) -> list[Element]:
    table = run.tables.get("subgroups")
    if table is None:
        return []
    view = table.filter(["column", "value", "samples", "positives"])
    view = view.rename(columns={"positives": run.outcome.names[0]})
    view[run.measure.title] = table.apply(interval, axis=1, name=run.measure.name)
    text = (
        "The one model's held-out predictions, scored within each subgroup that has "
        "enough "
        "subjects. Intervals that overlap widely show no difference."
    )
    return [
        Heading("Subgroups", 3),
        Table(f"{run.name}-subgroups", table, view),
        Paragraph(text, "aside"),
    ]


def subjects_section(run: Run) -> list[Element]:
    """A subject with both classes, or with two values of a number, counts once
    for each.
    """
    fixed, samples = primary(run), run.tables["samples"]
    units = [name for name in ("study", "group", "y") if name in samples]
    if fixed is None or not samples.duplicated(units).any():
        return []
    column = run.outcome.score_columns[0]
    held_out = fixed.rows(run.predictions)[["sample", "repeat", column]].merge(
        samples, on="sample"
    )
    means = held_out.pivot_table(column, units, "repeat")
    first = (
        samples.drop_duplicates(units)
        .reset_index()
        .set_index(units)
        .loc[means.index, "index"]
    )
    bootstrap = run_bootstrap(run).among(first.to_numpy())
    estimate = run.measure.estimate(bootstrap, means.to_numpy().T)
    table = pd.DataFrame(
        {"samples": samples.value_counts(units), column: means.mean(axis=1)}
    ).dropna()
    text = (
        f"With each value of {run.dataset['group']} scored by the mean of its samples, "
        f"{run.measure.title} is {estimate}, over "
        f"{table.reset_index()['group'].nunique()} of them. "
        "By sample it is "
        f"{run.measure.in_row(fixed.rows(run.summary).iloc[0]).value:.2f}."
    )
    if run.dataset["mixed_groups"]:
        text += " One whose outcome changes counts once for each value of that."
    listed = Table(f"{run.name}-subjects", table.reset_index())
    return [
        Heading("Subject by subject", 3),
        Paragraph(text),
        Group("fold", [listed], "Each subject's mean prediction"),
    ]

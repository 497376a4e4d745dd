"""Scores within subgroups, and with each subject counted once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.selection import by_repeat, primary, run_bootstrap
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
        "enough subjects. Intervals that overlap widely show no difference."
    )
    return [
        Heading("Subgroups", 3),
        Table(f"{run.name}-subgroups", table, view),
        Paragraph(text, "aside"),
    ]


def subjects_section(run: Run) -> list[Element]:
    """A subject with both classes counts once in each. A number is averaged too."""
    fixed, samples = primary(run), run.tables["samples"]
    units = [name for name in ("study", "group") if name in samples]
    units += [] if run.settings.continuous else ["y"]
    if fixed is None or not samples.duplicated(units).any():
        return []
    column = run.outcome.score_columns[0]
    unit = samples.groupby(units, sort=False).ngroup()
    is_first = ~unit.duplicated().to_numpy()
    means = pd.DataFrame(by_repeat(run, fixed, column).T).groupby(unit).mean()
    table = samples.loc[is_first, units].reset_index(drop=True)
    table["y"] = (
        samples["y"]
        .groupby(unit)
        .mean()
        .astype(float if run.settings.continuous else int)
    )
    table = table.assign(samples=unit.value_counts(), **{column: means.mean(axis=1)})
    bootstrap = replace(run_bootstrap(run).among(is_first), y=table["y"].to_numpy())
    if not bootstrap.subjects:  # as where a number is compared within subjects
        return []
    table = table.iloc[np.concatenate(bootstrap.parts)]
    text = (
        f"With each value of {run.dataset['group']} scored by the mean of its samples, "
        f"{run.measure.title} is "
        f"{run.measure.estimate(bootstrap, means.to_numpy().T)}, over "
        f"{table['group'].nunique()} of them. By sample it is "
        f"{run.measure.in_row(fixed.rows(run.summary).iloc[0]).value:.2f}."
    )
    if run.settings.continuous:
        text += " Observed values are averaged alike."
    elif run.dataset["mixed_groups"]:
        text += " One with both classes counts once in each."
    listed = Group(
        "fold", [Table(f"{run.name}-subjects", table)], "Each subject's mean prediction"
    )
    return [Heading("Subject by subject", 3), Paragraph(text), listed]

"""The structured-GP paper's tables and figure, with measured values beside the
published ones.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from omicsgp.datasets.cohorts import COHORTS, LABEL, PAPER_COHORTS
from omicsgp.evaluation.configurations import CONFIGURATION
from omicsgp.evaluation.run_folder import Run
from omicsgp.files import read_csv
from omicsgp.report.calibration import CAPTION, reliability_figure
from omicsgp.report.document import (
    METRIC_NAMES,
    Element,
    Heading,
    Paragraph,
    Plot,
    Table,
    mean_and_sd,
)
from omicsgp.report.scores import splitting
from omicsgp.report.selection import configurations, fitted_rows


class Protocol(NamedTuple):
    cohort: str
    folds: int
    subject: str


TABLES = {
    2: Protocol("kim", 5, "baselines"),
    3: Protocol("kostic", 5, "baselines"),
    4: Protocol("sinha", 5, "baselines"),
    5: Protocol("kim", 5, "GP models"),
    6: Protocol("kostic", 10, "GP models"),
    7: Protocol("sinha", 5, "GP models"),
    8: Protocol("sinha", 10, "calibration"),
}
PUBLISHED_SAMPLES = {"kim": 240, "kostic": 103, "sinha": 131}
GRID_AXES = {
    "models",
    "samplers",
    "graphs",
    "rules",
    "baseline_rules",
    "permutations",
    "covariates",
}
PROTOCOL = (
    "Values are mean ± SD over folds. Here preprocessing, graphs, oversampling and "
    "thresholds are fitted on training rows only, and test folds hold real samples "
    "only. The baseline tables reproduce, except that the forests differ slightly and "
    "AdaLoRAS has settings that the paper leaves open. The GP tables do not: on sinha, "
    "which is 32% positive, the published rows imply test folds that are about 12% "
    "positive without SMOTE and about 53% with it. The second is consistent with "
    "oversampling before the split. How those rows were produced is not known, and "
    "nothing here is tuned toward them."
)
NOTES = {
    "baselines": (
        "As in the paper, each baseline shows the sampler with its best mean F1, which "
        "flatters it."
    ),
    "GP models": "",
    "calibration": (
        "The paper does not name the sampler; measured rows use SMOTE at rule 0.5."
    ),
}


def _is_paper_run(run: Run, cohort: str) -> bool:
    """Whether the run has the cohort's usual labels, its genera alone and the paper
    preset.
    """
    data = run.dataset
    usual = (
        set(data["positive"]) == set(COHORTS[cohort].positive)
        and data["label"] == LABEL
    )
    whole = data["name"] == cohort and data["samples"] == PUBLISHED_SAMPLES[cohort]
    return (
        usual
        and whole
        and [v["name"] for v in data["views"]] == ["genera"]
        and run.settings.preset == "paper"
    )


def _departures(run: Run, protocol: Protocol) -> list[str]:
    changed = run.settings.changes()
    found = [
        f"{name} is {changed[name]}"
        for name in changed
        if name not in {*GRID_AXES, "folds", "use_groups"}
    ]
    if run.settings.use_groups and run.dataset["groups"]:
        found.append("the paper split by sample")
    return found + [f"the paper used {protocol.folds} folds"] * (
        run.settings.folds != protocol.folds
    )


def _beside(run: Run, published: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The published rows that this run also has, each with its measured values."""
    values = [column for column in published if column not in CONFIGURATION]
    measured = fitted_rows(run)[CONFIGURATION + values]
    published = published.rename(
        columns={column: f"published_{column}" for column in values}
    )
    same = published.merge(measured, on=CONFIGURATION, how="left")
    if protocol.subject == "baselines":
        best = measured[measured["rule"] == "0.5"].sort_values(
            "f1_mean", ascending=False, kind="stable"
        )
        published = published.assign(f1_at_published_sampler=same["f1_mean"].to_numpy())
        published = published.rename(columns={"sampler": "published_sampler"})
        same = published.merge(
            best.drop_duplicates("model"), on=["model", "graph", "rule"], how="left"
        )
    ordered = [
        *CONFIGURATION,
        *values,
        *published.columns.drop(CONFIGURATION, errors="ignore"),
    ]
    return same.dropna(subset=values[:1])[ordered]


def _view(table: pd.DataFrame) -> pd.DataFrame:
    view = table[CONFIGURATION].copy()
    if "published_sampler" in table:
        view = view.drop(columns=["graph", "rule"]).assign(
            **{"published sampler": table["published_sampler"]}
        )
    for metric in (
        column.removesuffix("_sd") for column in table if column.endswith("_sd")
    ):
        if metric in METRIC_NAMES:
            view[METRIC_NAMES[metric]] = mean_and_sd(table, metric)
            view[f"published {METRIC_NAMES[metric]}"] = mean_and_sd(
                table, f"published_{metric}"
            )
    if "published_sampler" in table:
        view["F1 with the published sampler"] = table["f1_at_published_sampler"]
    return view


def _table(number: int, published: pd.DataFrame, runs: Sequence[Run]) -> list[Element]:
    protocol = TABLES[number]
    candidates = [
        (run, _beside(run, published, protocol))
        for run in runs
        if _is_paper_run(run, protocol.cohort)
    ]
    candidates = [(run, table) for run, table in candidates if len(table)]
    if not candidates:
        return []
    run, table = min(
        candidates,
        key=lambda found: (len(_departures(found[0], protocol)), -len(found[1])),
    )
    text = f"From {run.name}: {splitting(run)}. {NOTES[protocol.subject]}"
    if departures := _departures(run, protocol):
        text += f" Protocols differ: {'; '.join(departures)}."
    if protocol.subject != "calibration":
        to_beat = run.summary.set_index("model").loc["always-positive", "f1_mean"]
        text += f" Calling every sample positive gives F1 {to_beat:.3f}."
    blocks: list[Element] = [
        Heading(f"Table {number}: {protocol.subject} on {protocol.cohort}", 3),
        Paragraph(text),
        Table(f"table{number}", table.assign(run=run.name), _view(table)),
    ]
    if protocol.subject == "calibration":
        blocks.append(
            Plot(
                "figure1",
                f"Figure 1. {CAPTION}",
                partial(reliability_figure, run, configurations(table)),
            )
        )
    return blocks


def structured_paper_section(runs: Sequence[Run]) -> list[Element]:
    cohorts = {
        name: run.dataset
        for name in PAPER_COHORTS
        for run in runs
        if _is_paper_run(run, name)
    }
    if not cohorts:
        return []
    sizes = [
        {
            "cohort": name,
            "samples": data["samples"],
            "published_samples": PUBLISHED_SAMPLES[name],
        }
        | {
            "positives": data["positives"],
            "subjects": data["groups"] or data["samples"],
        }
        | {"genera": data["views"][0]["features"]}
        for name, data in cohorts.items()
    ]
    blocks: list[Element] = [
        Heading("The structured-GP paper"),
        Paragraph(PROTOCOL),
        Heading("Table 1: cohorts", 3),
        Table("table1", pd.DataFrame(sizes)),
    ]
    absent = []
    for number, rows in read_csv(Path(__file__).with_name("published.csv")).groupby(
        "table"
    ):
        found = _table(number, rows.drop(columns="table").dropna(axis=1), runs)
        blocks += found
        absent += [] if found else [f"{number} ({TABLES[number].cohort})"]
    if absent:
        blocks.append(
            Paragraph(
                f"No run in this report supplies these tables: {', '.join(absent)}."
            )
        )
    return blocks

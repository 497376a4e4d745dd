"""What the checks found, in sentences."""

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.claim import claim_of
from omicsgp.evaluation.verdict.phrases import with_interval
from omicsgp.pipeline.configurations import Configuration

UNCHECKED = "This run was made before omicsgp had checks. Run it again to have them."


def _rows(run: Run, status: str) -> list[pd.Series]:
    table = run.tables.get("checks", pd.DataFrame(columns=["status"]))
    return [row for _, row in table[table["status"] == status].iterrows()]


def _without_it(row: pd.Series, score: str = "it") -> str:
    if pd.isna(row["auroc"]):
        return f"{row['condition']} no score can be given"
    text = f"{row['condition']} {score} is {with_interval(row)}"
    if "gain" in row:
        text += f", a gain over the covariates of {with_interval(row, 'gain')}"
    return text


def doubts(run: Run, configuration: Configuration) -> list[str]:
    """A paragraph for each check that failed, the gravest first."""
    score = configuration.rows(run.summary)["auroc_pooled"].iloc[0]
    subject = "AUROC"
    if run.dataset["one_of"] > 1:
        subject += f" for {run.dataset['class_names'][0]}"
    opening = f"The signal is doubtful: {subject} is {score:.2f}, but"
    is_split = run.dataset["groups"] and not run.settings.use_groups
    if is_split and "checks" not in run.tables:
        return [f"{opening} one group's samples were split up. Leave --no-groups out."]
    failed = _rows(run, "failed")
    failed.sort(key=lambda row: row["auroc"] if pd.notna(row["auroc"]) else 1)
    openings = [opening, *["Besides,"] * len(failed)]
    return [
        f"{start} {row['detail']}, and {_without_it(row)}. {row['advice']}"
        for start, row in zip(openings, failed, strict=False)
    ]


def notes(run: Run) -> list[str]:
    """A paragraph for each check that was noted."""
    if "checks" not in run.tables:
        return [UNCHECKED]
    paragraphs = []
    reading = (
        "That alone is not the cause" if _rows(run, "failed") else "The signal holds"
    )
    for row in _rows(run, "noted"):
        if row["check"] == "together":
            continue
        text = f"Noted: {row['detail']}."
        if pd.notna(row["auroc"]):
            text += f" {reading}: {_without_it(row, 'AUROC')}."
        if "batch" not in row["check"]:  # its advice is for a signal that does not hold
            text += f" {row['advice']}"
        paragraphs.append(text.strip())
    return paragraphs


def all_clear(run: Run) -> str:
    """One line for the checks that passed, for every class if there are several."""
    others = {row["check"] for own in ("noted", "failed") for row in _rows(run, own)}
    passed = [
        row["detail"] for row in _rows(run, "passed") if row["check"] not in others
    ]
    return f"Checks passed: {'; '.join(dict.fromkeys(passed))}." if passed else ""


def signal(run: Run) -> str:
    """Of several classes, one that is doubtful outweighs one that is not."""
    if run.classes:
        return min(
            map(signal, run.classes.values()), key=["doubtful", "yes", "no"].index
        )
    resting_on = claim_of(run).configuration
    if resting_on is None:
        return "no"
    return "doubtful" if doubts(run, resting_on) else "yes"

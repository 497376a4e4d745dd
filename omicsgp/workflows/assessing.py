"""Turn held-out scores into a finished run, however those scores were made.

`run` scores by folds or by studies left out, and `validate` by a saved model. Both hand
a `Scoring` to `assess`, which adds the markers, the subgroups and the checks.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Protocol

import pandas as pd

from omicsgp.checks.findings import Finding, Status
from omicsgp.checks.remedies import Remedied
from omicsgp.checks.trials import Rescore, Trials
from omicsgp.data.dataset import Dataset
from omicsgp.learners.configurations import Configuration
from omicsgp.options.settings import Settings
from omicsgp.outcomes.outcome import Outcome
from omicsgp.results.claim import Answer, Claim, Obstacle, tabled_claim
from omicsgp.results.misclassified import confidently_wrong, mean_calls
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat, primary
from omicsgp.results.tables import columns_for, with_columns
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.utils.arrays import single_threaded
from omicsgp.wording.findings import in_sentences, name_of
from omicsgp.workflows.tables.followups import subgroups
from omicsgp.workflows.tables.markers import Adjustment, marker_tables
from omicsgp.workflows.tables.ordination import ordination_table

Frames = dict[str, pd.DataFrame]


class Scoring(Protocol):
    """A way to get a score for each sample from a model that never saw it."""

    dataset: Dataset
    settings: Settings
    bootstrap: Bootstrap
    failures: list[str]  # of the fits that have been made so far

    def score_tables(self) -> Frames:
        """Return every configuration's predictions and metrics."""

    def follow_ups(self, configuration: Configuration, describes: bool) -> Frames:
        """Return the tables of the further questions that this way can answer.

        Those that the claim does not rest on are for a run that `describes`.
        """

    def marker_evidence(self, run: Run) -> tuple[Dataset, pd.DataFrame]:
        """Return the values that the model read, and its evidence on each feature."""

    def rescorer(self, configuration: Configuration) -> Rescore:
        """Return the function that scores remedied data by this configuration."""


def _figures(
    outcome: Outcome, estimate: Estimate | None, gain: Estimate | None
) -> dict[str, float]:
    figures = estimate.columns(outcome.measure.name) if estimate else {}
    return figures | (gain.columns("gain") if gain else {})


def checks_table(findings: Sequence[Finding], outcome: Outcome) -> pd.DataFrame:
    rows = [
        {"check": finding.check, "status": finding.status.value}
        | asdict(in_sentences(finding, outcome))
        | _figures(outcome, finding.estimate, finding.gain)
        for finding in findings
    ]
    return with_columns(pd.DataFrame(rows), columns_for(outcome)["checks"])


def _confounders_table(trials: Trials) -> pd.DataFrame:
    outcome, rows = trials.dataset.outcome, list[dict[str, Any]]()
    for associate, (trial, _) in zip(
        trials.associates, trials.by_associate, strict=True
    ):
        row = {
            "column": name_of(associate.suspect.variable),
            "tier": associate.suspect.tier.value,
            "p_value": associate.p_value,
            "pairs": trial.pairs,
            "status": trial.signal.value,
            "restates_outcome": int(associate.suspect.restates),
        }
        rows.append(
            row | (_figures(outcome, *trial.evidence) if trial.evidence else {})
        )
    rows.sort(key=lambda row: row["p_value"])
    return with_columns(pd.DataFrame(rows), columns_for(outcome)["confounders"])


def _applied(run: Run, remedied: Remedied, claim: Claim) -> list[Finding]:
    """Return the applied remedies, which have failed if the signal went with them."""
    before = run.record.unchecked
    had_signal = before and run.measure.shows_signal(*before, run.outcome.tests)
    # Too few shuffles, or failed fits, say nothing against the signal.
    is_gone = claim.answer is Answer.NO or claim.obstacle is Obstacle.FEW_SUBJECTS
    status = Status.FAILED if had_signal and is_gone else Status.NOTED
    return [
        replace(finding, status=status, estimate=claim.estimate, gain=claim.gain)
        for finding in remedied.applied
    ]


def _checked(
    run: Run, scoring: Scoring, remedied: Remedied, part: str
) -> tuple[Run, Trials]:
    run = run.with_record(unchecked=remedied.unchecked.get(part))
    claim, dataset = tabled_claim(run), scoring.dataset
    judged = claim.configuration or primary(run)
    rescore = scoring.rescorer(judged) if judged else None
    found = remedied.searches[part]
    trials = Trials(dataset, scoring.settings, found, rescore, claim.is_yes)
    findings = _applied(run, remedied, claim)
    done = {finding.check for finding in findings}
    findings += (
        finding
        for finding in trials.findings()
        if finding.check not in done or finding.status is not Status.PASSED
    )
    checks = {
        "checks": checks_table(findings, dataset.outcome),
        "confounders": _confounders_table(trials),
    }
    return run.with_tables(checks).with_record(findings=tuple(findings)), trials


def _described(run: Run, scoring: Scoring, trials: Trials) -> Run:
    """Add the markers and the ordination, which describe the data and prove nothing."""
    values, evidence = scoring.marker_evidence(run)
    confounders = trials.confounders
    tables = marker_tables(values, evidence, confounders)
    points = ordination_table(scoring.dataset, trials.found.suspects, confounders)
    if len(points):
        declared = columns_for(values.outcome)["ordination"]
        tables["ordination"] = with_columns(points.reset_index(drop=True), declared)
    allowed_for = Adjustment.of(values, confounders).names
    return run.with_tables(tables).with_record(markers_adjusted_for=allowed_for)


def assess(
    run: Run, scoring: Scoring, remedied: Remedied, part: str, describes: bool = True
) -> Run:
    """Complete the run of one `part` of an outcome, which has only its record.

    Unless it `describes` the data too, it gets only what its claim rests on.
    """
    dataset, settings = scoring.dataset, scoring.settings
    with single_threaded():
        run = run.with_tables(scoring.score_tables())
        if fixed := primary(run):
            run = run.with_tables(scoring.follow_ups(fixed, describes))
        if fixed and dataset.outcome.sides:
            wrong = confidently_wrong(mean_calls(run, fixed))
            run = run.with_tables({"misclassified": wrong})
        if fixed and settings.by:
            scores = list(by_repeat(run, fixed, dataset.outcome.score_columns[0]))
            table = subgroups(dataset, scoring.bootstrap, scores, settings.by)
            run = run.with_tables({"subgroups": table})
        run, trials = _checked(run, scoring, remedied, part)
        if describes:
            run = _described(run, scoring, trials)
    return run.finished(scoring.failures)


def with_all_models(early: Run, scoring: Scoring) -> Run:
    """Add the other models' scores to a run that was assessed on its primary model.

    Its follow-ups, markers and checks read no other model, so they stay as they are.
    """
    with single_threaded():
        return early.with_tables(scoring.score_tables()).finished(scoring.failures)

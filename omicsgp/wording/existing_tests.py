"""Word how the omics compare with each existing test of --compare."""

import pandas as pd

from omicsgp.results.claim import Answer, Claim
from omicsgp.results.run import Run
from omicsgp.stats.intervals import Estimate
from omicsgp.stats.roc import AT_90, FALSE_RATES


def whose_scores(run: Run) -> str:
    """Return the words for the scores that a test is compared with."""
    if run.validated:
        return "the saved model"
    return "the omics alone" if run.settings.adjust else "the omics"


def direction_of(run: Run, row: pd.Series) -> str:
    """Say which of a test's results are taken to point to the outcome."""
    results = f"{row['direction']} values"
    if row["positive_result"]:
        results = f"the result {row['positive_result']!r}"
    return f"{results} taken to mean {run.outcome.names[0]}"


def _tests(run: Run) -> int:
    return len(run.settings.compare) * run.outcome.tests


def unbeaten_tests(run: Run) -> list[str]:
    """Return the tests that the omics neither clearly beat nor clearly add to."""
    if run.tables.compared.empty:
        return []
    return [
        name
        for name, rows in run.tables.compared.groupby("test", sort=False)
        if not any(
            Estimate.in_row(row, "gain").is_above(0, _tests(run))
            for _, row in rows[1:].iterrows()
        )
    ]


def _conclusion(run: Run, claim: Claim, gain: Estimate, better: str, worse: str) -> str:
    """Read a gain. One that the checks could take away is not claimed."""
    tests = _tests(run)
    if Estimate(-gain.value, -gain.high, -gain.low).is_above(0, tests):
        return f", so {worse}"
    if not gain.is_above(0, tests):
        return ", which could be chance"
    return "" if claim.caveat else f", so {better}"


def _beside_one_test(run: Run, claim: Claim, rows: pd.DataFrame) -> str:
    measure, whose = run.measure, whose_scores(run)
    test, omics = rows.iloc[0], rows.iloc[1]
    name, lead = test["test"], Estimate.in_row(omics, "gain")
    among = ""
    if test["samples"] < run.dataset.samples:
        among = f" in the {test['samples']} samples that have a result"
    reading = _conclusion(
        run, claim, lead, "the test does worse", "the test does better"
    )
    sentences = [
        f"The existing test (column {name!r}) has {measure.title} "
        f"{measure.in_row(test).shown()}{among}, with {direction_of(run, test)}.",
        f"For {whose} it is {omics[measure.name]:.2f}, a difference of "
        f"{lead.shown()}{reading}.",
    ]
    if pd.notna(test.get("specificity")) and claim.answer is not Answer.NO:
        sentences.append(
            f"At the test's specificity of {test['specificity']:.0%}, its sensitivity "
            f"is {test['sensitivity']:.0%}, and that of {whose} is "
            f"{Estimate.in_row(omics, 'sensitivity').in_per_cent()}."
        )
    elif run.outcome.sides and claim.answer is not Answer.NO:
        curves = run.tables.compared_curves
        is_at_90 = curves["false_positive_rate"] == FALSE_RATES[AT_90]
        own, ours, *_ = curves.loc[is_at_90 & (curves["test"] == name), "sensitivity"]
        sentences.append(
            f"At a specificity of 90%, the sensitivity of the test is {own:.0%}, and "
            f"that of {whose} is {ours:.0%}."
        )
    if len(rows) > 2:
        both = rows.iloc[2]
        gain = Estimate.in_row(both, "gain")
        reading = _conclusion(
            run, claim, gain, "the omics add to it", "the test is best used alone"
        )
        sentences.append(
            f"Together they reach {both[measure.name]:.2f}, a gain over "
            f"{both['baseline']} of {gain.shown()}{reading}."
        )
    return " ".join(sentences)


def beside_existing_tests(run: Run, claim: Claim) -> list[str]:
    """Return a paragraph for each test."""
    if run.tables.compared.empty:
        return []
    by_test = run.tables.compared.groupby("test", sort=False)
    return [_beside_one_test(run, claim, rows) for _, rows in by_test]

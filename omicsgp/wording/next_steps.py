"""Word what to do after a verdict: in the lab, and at the command line."""

from collections.abc import Iterator, Sequence

from omicsgp.checks.findings import Finding, Role, Status, Step
from omicsgp.errors import in_words
from omicsgp.results.claim import Answer, Claim, Obstacle
from omicsgp.results.run import Run
from omicsgp.wording.advice import advice_in_words
from omicsgp.wording.existing_tests import unbeaten_tests
from omicsgp.wording.findings import subject_of, untold


def _undoing(applied: Sequence[Finding]) -> str:
    mended = [f.check for f in applied if not any(fact.is_leak for fact in f.facts)]
    options = ["--no-groups"] * (len(mended) < len(applied))
    if mended:
        options.append(f"--not-confounders {','.join(dict.fromkeys(mended))}")
    return f"{' '.join(options)} undoes what omicsgp did to the data."


def _with_advice(run: Run, claim: Claim) -> Iterator[Finding]:
    for name, part in (claim.parts or {"": claim}).items():
        yield from filter(None, [part.correction])
        yield from untold(run.parts[name], part)


def on_the_findings(run: Run, claim: Claim) -> list[str]:
    """Return the advice on every finding, with the options that follow it."""
    sentences = []
    for finding in _with_advice(run, claim):
        if finding.sentences:
            sentences.append(finding.sentences.advice)
        # A saved model cannot take further covariates.
        steps = (
            a for a in finding.advice if not (run.validated and a.step is Step.ADJUST)
        )
        sentences += advice_in_words(steps, subject_of(finding))
    if claim.applied and not run.validated:
        sentences.append(_undoing(claim.applied))
    return list(dict.fromkeys(filter(None, sentences)))


def _by_the_answer(run: Run, claim: Claim) -> str:
    if claim.answer is Answer.DOUBTFUL:
        return "Do not report the higher score as a finding."
    if claim.answer is Answer.UNDECIDED:
        if claim.obstacle in (Obstacle.FEW_SHUFFLES, Obstacle.FAILED_FITS):
            return "Have the analysis repeated in full."
        return "Collect samples from more subjects."
    if claim.answer is Answer.NO:
        best, name = claim.gain or claim.estimate, run.measure.title
        if best is None or claim.parts:
            return "Only more subjects, or other measurements, could show a signal."
        return (
            f"The true {f'gain in {name}' if claim.gain else name} could be as high as "
            f"{best.high:.2f}. If that would be useful, collect more subjects; if not, "
            "try other measurements."
        )
    if run.validated:
        return (
            "Report the score at the top of this page as the model's validation. That "
            "score only judges the order of the samples: if the calibration above is "
            "poor, do not act on the model's own predictions in this population."
        )
    return (
        "Test the model, and any markers, on samples from another study. Until then, "
        "the score holds only for samples like these."
    )


def for_the_lab(run: Run, claim: Claim) -> list[str]:
    """Return the next steps for a reader who does not use the command line."""
    sentences = [_by_the_answer(run, claim)]
    if claim.is_yes and (tests := unbeaten_tests(run)):
        names = in_words(map(repr, tests))
        sentences.insert(0, f"These data give no reason to replace or extend {names}.")
    for finding in _with_advice(run, claim):
        is_open = finding.role is Role.COUNTED or finding.check == "metadata"
        if claim.answer is not Answer.NO and (
            is_open or finding.status is Status.FAILED
        ):
            sentences += advice_in_words(finding.advice, subject_of(finding), False)
    return list(dict.fromkeys(sentences))

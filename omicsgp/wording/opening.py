"""A claim in words: the sentence that a verdict opens with."""

from omicsgp.errors import in_words
from omicsgp.learners.configurations import Configuration
from omicsgp.results.claim import Baseline, Claim, Obstacle, fewest_shuffles
from omicsgp.results.run import Run
from omicsgp.stats.intervals import FEWEST
from omicsgp.wording.findings import condition_of, what_was_corrected, what_was_done
from omicsgp.wording.phrases import MIXED_GROUPS, p_text

NO_SCORES = {
    Obstacle.FEW_SUBJECTS: (
        f"No reliable signal can be claimed with fewer than {FEWEST} subjects in a "
        "class (for a number, in its upper or lower half)."
    ),
    Obstacle.FAILED_FITS: "No verdict on signal: the fits that it rests on failed.",
}


def on_unseen(run: Run, fixed: Configuration) -> str:
    model = f"the model {fixed.label}"
    if trained := run.validated:
        model = f"the model (trained on {trained.samples} samples of {trained.name})"
        if trained.panel:
            return f"on these samples, {model.replace('model', 'panel', 1)}"
    unit = "studies" if run.dataset.studies else "samples"
    return f"on {unit} that it never saw, {model}"


def _may_have_seen(run: Run) -> str:
    trained = run.validated
    is_blind = trained and trained.panel and not trained.claim  # an older one has none
    if not (is_blind or run.dataset.borrowed_panel):
        return ""
    return (
        " That holds only if the panel was trained on none of these subjects, which it "
        "cannot check."
    )


def also_reads(run: Run) -> str:
    if not (run.validated and run.validated.covariates):
        return ""
    names = in_words(run.validated.covariates)
    return f" The model also reads {names}, so this does not show that the omics help."


def there_is_signal(claim: Claim) -> str:
    """Return the words that open a yes, with any columns that could explain it."""
    if not claim.unless:
        return "There is signal"
    names = " or ".join(map(repr, claim.unless))
    return f"There is signal, unless {names} explains it"


def _score(claim: Claim) -> str:
    """Return the checked score with its condition, or else that of the tables."""
    if claim.estimate is None and claim.tabled:
        return f"an {claim.caveat} {claim.tabled.estimate}"
    condition = f", {condition_of(claim.correction)}" if claim.correction else ""
    return f"{claim.estimate}{condition}"


def _with_answer(run: Run, claim: Claim, evidence: str) -> str:
    task = run.outcome.wording.task
    if (tests := run.outcome.tests) > 1:
        evidence += f" The answer allows for the {tests} classes that were tested."
    if claim.is_yes:
        return f"{there_is_signal(claim)}. These data {task}: {evidence}"
    return f"There is no reliable signal. These data do not clearly {task}: {evidence}"


def _against_shuffles(run: Run, claim: Claim) -> str:
    assert claim.configuration is not None and claim.p_value is not None
    best = "the best model" if claim.configuration == run.primary else "it"
    evidence = (
        f"{on_unseen(run, claim.configuration)} has {run.measure.title} "
        f"{_score(claim)}; for {best} against the best of each of "
        f"{run.settings.permutations} label shuffles, {p_text(claim.p_value)}."
    )
    if claim.configuration != run.primary:
        evidence += " That model was picked by its score, which is partly luck."
    if claim.obstacle:
        fewest = fewest_shuffles(run.outcome.tests)
        advice = f"use at least {fewest}, and better {10 * fewest + 9}"
        return f"Too few shuffles to tell; {advice}. So far, {evidence}"
    if run.dataset.mixed_groups:
        evidence += MIXED_GROUPS
    return _with_answer(run, claim, evidence)


def _against_guessing(run: Run, claim: Claim) -> str:
    assert claim.configuration is not None
    score = (
        f"a mean {run.measure.title} of" if run.dataset.studies else run.measure.title
    )
    evidence = (
        f"{on_unseen(run, claim.configuration)} has {score} {_score(claim)}, where "
        f"guessing has {run.measure.guessing}.{also_reads(run)}"
    )
    if not claim.is_yes:
        evidence += f" That does not show that {run.outcome.wording.null}."
    return _with_answer(run, claim, evidence)


def _against_covariates(run: Run, claim: Claim) -> str:
    table = run.tables.added_value.set_index("inputs")
    alone, title = table[run.measure.name], run.measure.title
    covariates = in_words(run.settings.adjust)
    if claim.correction and claim.estimate:
        evidence = (
            f"For {run.outcome.wording.question}, {title} is {_score(claim)}: a gain "
            f"over {covariates} of {claim.gain}."
        )
    else:
        assert claim.tabled is not None
        evidence = (
            f"For {run.outcome.wording.question}, {title} is {_score(claim)} with the "
            f"omics, and {alone['covariates']:.2f} from {covariates} alone: a gain of "
            f"{claim.tabled.gain}. The omics alone reach {alone['omics']:.2f}."
        )
    if alone["covariates"] < run.measure.guessing:
        evidence += " The covariates score below chance, which flatters that gain."
    if claim.is_yes:
        return f"{there_is_signal(claim)}: the omics add to the covariates. {evidence}"
    return (
        f"There is no reliable signal beyond the covariates. {evidence} That does not "
        "show that the omics add nothing."
    )


def _doubtful(run: Run, claim: Claim) -> str:
    subject = run.measure.title
    if run.outcome.tests > 1:
        subject += f" for {run.outcome.names[0]}"
    if claim.estimate is None:
        return f"The signal is doubtful, and no checked {subject} can be given."
    conditions = map(
        condition_of, [claim.correction] if claim.correction else claim.applied
    )
    start = f"{in_words(dict.fromkeys(conditions))}, {subject} is {claim.estimate}"
    if claim.gain:
        return (
            f"The signal beyond the covariates is doubtful: {start}, a gain over them "
            f"of {claim.gain}."
        )
    guessing = run.measure.guessing
    return f"The signal is doubtful: {start}, where guessing has {guessing}."


AGAINST = {
    Baseline.GUESSING: _against_guessing,
    Baseline.SHUFFLES: _against_shuffles,
    Baseline.COVARIATES: _against_covariates,
}


def opening(run: Run, claim: Claim, says_remedies: bool = True) -> str:
    """Give the answer with the checked score, and then each score that it replaces."""
    if claim.is_doubtful:
        first = _doubtful(run, claim)
    elif claim.obstacle in NO_SCORES:
        first = NO_SCORES[claim.obstacle]
    else:
        first = AGAINST[claim.baseline](run, claim) + _may_have_seen(run)
    done = what_was_done(run, claim) if says_remedies else ""
    return " ".join(filter(None, [first, what_was_corrected(run, claim), done]))

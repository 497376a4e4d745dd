"""Render what the checks found, from the fields of each `Finding`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from textwrap import shorten

from omicsgp.checks.findings import (
    Fact,
    Finding,
    IdPart,
    Remedy,
    Role,
    Seen,
    Sentences,
    Source,
    Status,
    Variable,
)
from omicsgp.checks.held_out import Evidence
from omicsgp.errors import in_words, rounded
from omicsgp.outcomes.outcome import Association, Outcome
from omicsgp.results.claim import Claim
from omicsgp.results.run import Run
from omicsgp.wording.advice import advice_in_words

VARIABLES = {
    Source.COLUMN: "{name!r}",
    Source.DELAY: "the number of days from {other!r} to {name!r}",
    Source.ID_PIECE: "a part of their IDs",
    Source.ID_STEM: "the start of their IDs",
    Source.BLANK: "being blank in {name!r}",
    Source.CROSSING: "{name!r} within each {within}",
    Source.CYCLE: "a cycle in {name!r} (a season, a weekday, an hour or a turn)",
    Source.SPELLING: "the way of writing {ids}",
    Source.ROW_ORDER: "the order of the rows",
    Source.ID_NUMBER: "the numbering of {ids}",
    Source.ID_PREFIX: "{which} of {ids}",
    Source.DEPTH: "read depth{in_view}",
    Source.RICHNESS: "the number of taxa (a stand-in for read depth{in_view})",
    Source.SMALLEST_COUNT: "the smallest count{in_view}",
    Source.DILUTION: "dilution{in_view}",
    Source.MISSING: "the share of missing values{in_view}",
    Source.HAVING_VIEW: "having the view {name}",
}
ID_PARTS: dict[str, str] = {
    IdPart.START: "the start",
    IdPart.MIDDLE: "the middle",
    IdPart.END: "the ending",
    IdPart.LEADING_DIGITS: "the first digit or two",
    IdPart.FORM: "the pattern of letters and digits",
}
NOTHING_FOUND = {
    "copies": "no sample is a copy of another",
    "subjects": "no column or part of the IDs shows subjects that inflate the score",
    "feature": "no feature that looks like bookkeeping gives the answer away",
    "covariates": "few samples lack a covariate",
}
# The conditions under which a score was found again.
CONDITIONS = {
    Remedy.ADJUSTED: "adjusted for {variables}",
    Remedy.EQUAL_DEPTH: "at equal depth",
    Remedy.NORMALISED: "with dilution taken out",
    Remedy.EVEN_GAPS: "with the missing values evened out",
    Remedy.COPIES_TOGETHER: "with copies kept together",
    Remedy.SUBJECTS_WHOLE: "with related samples kept together",
    Remedy.WITHOUT_FEATURE: "without {names}",
    Remedy.COMPLETE_CASES: "without the samples that lack a covariate",
    Remedy.ALL_AT_ONCE: "allowing for all that the checks found",
}
# What was done to a run's data.
DONE = {
    Remedy.EQUAL_DEPTH: (
        "rarefied to {figures[0]:.0f} reads, losing {figures[1]:.0f} of the samples"
    ),
    Remedy.NORMALISED: "normalised for dilution (pqn)",
    Remedy.COPIES_TOGETHER: "grouped the copies",
    Remedy.SUBJECTS_WHOLE: "grouped the samples by {variables}",
    Remedy.WITHOUT_FEATURE: "left out {names}",
}
# What each check looks for. Others only remark on what these found.
CHECKED_FOR = {
    "depth": "read depth",
    "filter": "the filtering of small counts",
    "copies": "copied samples",
    "subjects": "undeclared repeated subjects",
    "dilution": "dilution",
    "missing": "missing measurements",
    "batch": "technical columns",
    "background": "background columns",
    "views": "missing views",
    "feature": "features that merely record the outcome",
    "covariates": "missing covariates",
}
LINE = 80  # characters


def title_of(variable: Variable) -> str:
    """Return what a sentence calls the variable."""
    return VARIABLES[variable.source].format(
        **vars(variable),
        which=ID_PARTS.get(variable.part, "a part"),
        in_view=variable.name and f" in {variable.name}",
        within=repr(variable.other) if variable.other else "study",
        ids=repr(variable.name) if variable.name else "the sample IDs",
    )


def name_of(variable: Variable) -> str:
    """Return what a table calls the variable: a column's name has no quotes there."""
    return variable.name if variable.source is Source.COLUMN else title_of(variable)


def _titles(variables: Iterable[Variable]) -> str:
    return in_words(dict.fromkeys(map(title_of, variables)))


def _range(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "unknown"
    return " to ".join(dict.fromkeys([rounded(low), rounded(high)]))


def _how(found: Association | None, outcome: Outcome) -> str:
    """Describe how a variable differs with the outcome, if figures show that."""
    if found is None:
        return ""
    if found.correlation is not None:
        return f" (rank correlation {found.correlation:.2f})"
    if found.shares:
        spread = "{:.0%} to {:.0%}".format(*found.shares)
        return (
            f" ({outcome.names[0]} is {spread} of the samples, depending on its value)"
        )
    if found.means:
        ends = " to ".join(map(rounded, found.means))
        return f" (its {found.levels} values have means from {ends})"
    halves = [_range(*quartiles) for quartiles in found.quartiles]
    if len(set(halves)) < 2:  # the classes differ in their tails
        return ""
    by_class = chain(*zip(halves, outcome.names, strict=True))
    return " (interquartile range {} in {}, and {} in {})".format(*by_class)


def _associated(fact: Fact, outcome: Outcome) -> str:
    verb = "are" if len(fact.variables) > 1 else "is"
    how = _how(fact.association, outcome)
    return f"{_titles(fact.variables)} {verb} associated with the outcome{how}"


def _not_associated(variables: Sequence[Variable]) -> str:
    subject = f"{_titles(variables)} {'are' if len(variables) > 1 else 'is'}"
    return f"{subject} not clearly associated with the outcome"


def _explains(fact: Fact, outcome: Outcome) -> str:
    is_alone, are_several = fact.kind is Seen.EACH_EXPLAINS, len(fact.variables) > 1
    which = ("any of them" if is_alone else "them") if are_several else "it"
    how = "" if is_alone else " together with the rest"
    lost = f"the signal is lost after adjusting for {which}{how}"
    return f"{_associated(fact, outcome)}, and {lost}"


def _repeats(fact: Fact, outcome: Outcome) -> str:
    (variable,), (figure,) = fact.variables, fact.figures
    place = "the column " * (variable.source is Source.COLUMN) + title_of(variable)
    return {
        Seen.NAMED_SUBJECTS: f"samples repeat by {place} ({figure:.0f} values)",
        Seen.NEIGHBOURS_SHARE: (
            f"{figure:.0%} of the samples share {place} with their nearest neighbour, "
            "as one subject's samples do"
        ),
        Seen.ONE_CLASS_EACH: (
            f"samples that share {place} ({figure:.0f} values) {outcome.wording.alike}"
        ),
    }[fact.kind]


FACTS: dict[Seen, Callable[[Fact, Outcome], str]] = {
    Seen.ASSOCIATED: _associated,
    Seen.NOT_ASSOCIATED: lambda fact, _: _not_associated(fact.variables),
    Seen.UNTESTABLE: lambda fact, _: (
        f"{_titles(fact.variables)} could not be tested, as too few values repeat"
    ),
    Seen.NOTHING: lambda fact, _: NOTHING_FOUND[fact.names[0]],
    Seen.STRONGEST: lambda fact, outcome: (
        f"{_associated(fact, outcome)}"
        + f", most strongly of the {fact.figures[0]:.0f} variables that are"
        * (fact.figures[0] > 1)
    ),
    Seen.IS_THE_OUTCOME: lambda fact, _: (
        f"{_titles(fact.variables)} has one value for each class, so it is taken to be "
        "the outcome under another name"
    ),
    Seen.COPIES: lambda fact, _: (
        f"{fact.figures[0]:.0f} samples are copies of others, or nearly"
    ),
    Seen.SPLIT_GROUPS: lambda fact, _: (
        f"the run was told to let the samples of one {fact.names[0]} fall in both "
        "training and test folds"
    ),
    Seen.NAMED_SUBJECTS: _repeats,
    Seen.NEIGHBOURS_SHARE: _repeats,
    Seen.ONE_CLASS_EACH: _repeats,
    Seen.BOOKKEEPING: lambda fact, _: (
        f"{in_words(map(repr, fact.names))} alone separates the classes and looks like "
        "bookkeeping"
    ),
    Seen.LACKS_COVARIATES: lambda fact, _: (
        f"{fact.figures[0]:.0%} of the samples lack a covariate "
        f"({in_words(map(repr, fact.names))}), which the omics may merely stand in for"
    ),
    Seen.EACH_EXPLAINS: _explains,
    Seen.TOGETHER_EXPLAIN: _explains,
    Seen.NO_CHECKS: lambda *_: (
        "this run was made before omicsgp had checks. Run it again to have them"
    ),
}


def facts_in_words(facts: Iterable[Fact], outcome: Outcome) -> str:
    return ", and ".join(FACTS[fact.kind](fact, outcome) for fact in facts)


def subject_of(finding: Finding) -> str:
    """Return the words for the variables that a finding is about, if there are any."""
    return _titles(variable for fact in finding.facts for variable in fact.variables)


def _filled(phrase: str, finding: Finding) -> str:
    facts = finding.facts
    return phrase.format(
        variables=subject_of(finding),
        names=in_words(repr(name) for fact in facts for name in fact.names),
        figures=[figure for fact in facts for figure in fact.figures],
    )


def condition_of(finding: Finding) -> str:
    """Return the words for the condition under which a finding has its estimate."""
    if finding.remedy is None:
        return "after the checks"
    return _filled(CONDITIONS[finding.remedy], finding)


def done_for(finding: Finding) -> str:
    """Return the words for a remedy that the checked score has."""
    if finding.role is Role.APPLIED and finding.remedy:
        return _filled(DONE[finding.remedy], finding)
    if finding.remedy is Remedy.ALL_AT_ONCE:
        return _filled("allowed for {variables} at once", finding)
    return condition_of(finding)


def in_sentences(finding: Finding, outcome: Outcome) -> Sentences:
    """Render a finding as the columns of checks.csv."""
    return finding.sentences or Sentences(
        facts_in_words(finding.facts, outcome),
        condition_of(finding) if finding.remedy else "",
        " ".join(advice_in_words(finding.advice, subject_of(finding))),
    )


def figure_of(run: Run, evidence: Evidence) -> str:
    """Name the figure that a verdict rests on, with its value but no interval."""
    if evidence.gain:
        return f"the gain is {round(evidence.gain.value, 2) + 0:.2f}"
    return f"{run.measure.title} is {evidence.estimate.value:.2f}"


def what_was_done(run: Run, claim: Claim) -> str:
    """Say which remedies the run's data have had, and why."""
    if not claim.applied:
        return ""
    facts = (fact for finding in claim.applied for fact in finding.facts)
    done = in_words(dict.fromkeys(map(done_for, claim.applied)))
    text = f"Since {facts_in_words(facts, run.outcome)}, omicsgp {done}"
    if run.validated:  # the model is fixed, so its score is too
        return f"{text}, and the intervals count each group once."
    if claim.unchecked is not claim.tabled and claim.unchecked:
        text += f"; without that {figure_of(run, claim.unchecked)}"
        text += ", as other tools would show" * claim.is_doubtful
    return f"{text}."


def what_was_corrected(run: Run, claim: Claim) -> str:
    """Give the score of the tables, and the reason why it is not the estimate."""
    if not (claim.correction and claim.tabled):
        return ""
    words = in_sentences(claim.correction, run.outcome)
    plain = f"{claim.caveat.capitalize()}, {figure_of(run, claim.tabled)}"
    return f"{plain}, but {words.detail}."


def _reading(run: Run, claim: Claim, finding: Finding, condition: str) -> str:
    """Say what a finding's remedy leaves of a signal that the tables show."""
    if finding.estimate is None:
        return " No score can allow for that." * (finding.status is Status.FAILED)
    if not (claim.is_yes or finding.status is Status.FAILED):
        return ""
    figure = f"{run.measure.title} is {finding.estimate}"
    if finding.gain:
        figure = f"the gain over the covariates is {finding.gain}"
    is_clear = run.measure.shows_signal(finding.estimate, finding.gain)
    if claim.is_yes and not is_clear:
        return (
            f" Allowing for that, {figure}, which is too imprecise to count against "
            "the signal."
        )
    reading = "remains" if claim.is_yes else "is lost"
    return f" The signal {reading}: {condition}, {figure}."


def untold(run: Run, claim: Claim) -> list[Finding]:
    """Return what the checks found, beyond what the opening of a verdict tells."""
    return [
        finding
        for finding in (*run.findings(Status.FAILED), *run.findings(Status.NOTED))
        if finding is not claim.correction
        and finding.role is not Role.APPLIED
        and finding.check != "together"
    ]


def notes(run: Run, claim: Claim) -> list[str]:
    """Return a paragraph for each finding that the opening has not told."""
    paragraphs = []
    for finding in untold(run, claim):
        words = in_sentences(finding, run.outcome)
        start = (
            "The checks found that"
            if finding.status is Status.FAILED
            else "The checks noted that"
        )
        reading = _reading(run, claim, finding, words.condition)
        paragraphs.append(f"{start} {words.detail}.{reading}")
    return paragraphs


def _passed(run: Run) -> list[str]:
    """Return the checks that passed, in every part of the outcome."""
    fired = {finding.check for finding in run.findings(Status.NOTED, Status.FAILED)}
    passed = (found.check for found in run.findings(Status.PASSED))
    return [check for check in dict.fromkeys(passed) if check not in fired]


def all_clear(run: Run) -> str:
    """Return one line on the checks that passed, under their names in checks.csv."""
    if not (passed := _passed(run)):
        return ""
    return shorten(
        f"Checks passed: {', '.join(passed)}.", LINE, placeholder=" and more."
    )


def nothing_found(run: Run) -> str:
    """Return a sentence on the checks that passed, by what they look for."""
    names = [CHECKED_FOR[check] for check in _passed(run) if check in CHECKED_FOR]
    return f"The checks of {in_words(names)} found nothing." if names else ""

"""Word the verdict on a run, in plain sentences computed from its results."""

import shlex
from typing import NamedTuple

from omicsgp.errors import expect, in_words
from omicsgp.learners.configurations import primary_configuration
from omicsgp.options.settings import Settings
from omicsgp.results.claim import Answer, Claim, Obstacle, claim_of
from omicsgp.results.run import Run, Verdict
from omicsgp.results.selection import primary
from omicsgp.results.tables import TOGETHER
from omicsgp.wording import classes, numbers, survival
from omicsgp.wording.existing_tests import beside_existing_tests
from omicsgp.wording.findings import all_clear, done_for, notes
from omicsgp.wording.followups import (
    absent_features,
    borrowing,
    by_study,
    by_view,
    covariates_baseline,
    more_samples,
    other_prevalence,
    smallest_panel,
    top_markers,
    unfamiliar_samples,
)
from omicsgp.wording.next_steps import on_the_findings
from omicsgp.wording.opening import NO_SCORES, opening
from omicsgp.wording.phrases import (
    AS_WELL,
    Remark,
    with_caveat,
)
from omicsgp.wording.trust import on_the_models


def _confounding(run: Run, claim: Claim) -> Remark:
    if run.tables.covariates.empty or claim.tabled is None:
        return Remark()
    table, model = run.tables.covariates, claim.tabled.estimate.value
    names = [name for name in table["covariate"] if name != TOGETHER]
    measure = run.measure
    pooled = f"{measure.name}_pooled"
    alone = table.loc[table[pooled].idxmax()]
    if not measure.shows_signal(measure.in_row(alone)):
        alone = table.iloc[-1]
    if alone["covariate"] != TOGETHER:
        names = [alone["covariate"]]
    found = f"From {in_words(names)} alone, {measure.title} is {measure.in_row(alone)}"
    if not measure.shows_signal(measure.in_row(alone)):
        return Remark(f"{found}, which does not clearly beat chance.")
    if alone[pooled] > model + AS_WELL:
        reading = "That is better than the model, so the omics may add nothing"
    elif alone[pooled] >= model - AS_WELL:
        reading = "That is as good as the model, which may be detecting nothing else"
    else:
        reading = "That may explain part of the model's score"
    plain = f"{claim.caveat} {model:.2f}".strip()
    advice = f"--adjust {shlex.quote(','.join(names))} tests what the omics add."
    if set(names) <= set(run.settings.adjust):
        advice = ""
    return Remark(f"{found}, beside the model's {plain}. {reading}.", advice)


# By the kind of outcome: the errors in its units.
IN_UNITS = {"number": numbers.in_units, "time": survival.at_horizons}


class Account(NamedTuple):
    """The paragraphs of a verdict, by their purpose. Only `advice` names options."""

    opening: list[str]  # the first has the answer and the checked score
    markers: list[str]
    results: list[str]  # the score in the outcome's units, by study, and beside tests
    follow_ups: list[str]  # a report has each beside its own table
    doubts: list[str]  # what the checks and the covariates show
    advice: list[str]


def _of_one_part(run: Run, claim: Claim) -> Account:
    results, follow_ups, remarks = list[str](), list[str](), list[Remark]()
    if (fixed := primary(run)) and not claim.is_doubtful:
        in_units = IN_UNITS.get(run.outcome.kind)
        studies, prevalence = by_study(run, fixed), other_prevalence(run, claim)
        remarks = [studies, prevalence]
        results = [
            in_units(run, claim, fixed) if in_units else "",
            *beside_existing_tests(run, claim),
            studies.text,
        ]
        follow_ups = [
            covariates_baseline(run),
            by_view(run, claim),
            smallest_panel(run, claim),
            borrowing(run),
            prevalence.text,
            more_samples(run),
        ]
    covariates = _confounding(run, claim) if fixed else Remark()
    unfamiliar = unfamiliar_samples(run) if fixed else ""
    paragraphs = (
        [opening(run, claim)],
        [top_markers(run, claim)],
        [with_caveat(text, claim.caveat) for text in results],
        [with_caveat(text, claim.caveat) for text in follow_ups],
        [unfamiliar, absent_features(run), covariates.text, *notes(run, claim)],
        [remark.advice for remark in (*remarks, covariates)],
    )
    return Account(*(list(filter(None, some)) for some in paragraphs))


def _of_classes(run: Run, claim: Claim) -> Account:
    """Join the classes' accounts. What they all say is said once."""
    parts = {
        part.outcome.names[0]: _of_one_part(part, claim.parts[name])
        for name, part in run.parts.items()
    }

    def by_class(purpose: str) -> list[str]:
        texts = {name: getattr(told, purpose) for name, told in parts.items()}
        first, *others = texts.values()
        shared = [text for text in first if all(text in more for more in others)]
        own = {n: [t for t in some if t not in shared] for n, some in texts.items()}
        return shared + [
            f"For {n}: {' '.join(some)}" for n, some in own.items() if some
        ]

    markers = [text for told in parts.values() for text in told.markers]
    if run.validated:  # those sentences do not name their class
        markers = by_class("markers")
    return Account(
        classes.openings(run, claim),
        markers if claim.is_yes else [],
        by_class("results"),
        by_class("follow_ups"),
        by_class("doubts"),
        [text for told in parts.values() for text in told.advice],
    )


def account(run: Run, claim: Claim) -> Account:
    """Return everything that a verdict says of the score, sorted by purpose."""
    told = _of_classes(run, claim) if claim.parts else _of_one_part(run, claim)
    if run.validated:  # a model that ranks well may still be badly calibrated here
        told.results.extend(on_the_models(run, claim))
    if run.validated and run.validated.claim:
        told.doubts.append(f"When the model was fitted: {run.validated.claim}")
    advice = dict.fromkeys([*on_the_findings(run, claim), *told.advice])
    return told._replace(advice=list(advice))


def answer(run: Run, claim: Claim) -> list[str]:
    """Return the paragraphs that every reader needs, the answer first."""
    told = account(run, claim)
    first, *rest = told.opening
    paragraphs = [
        first if claim.parts else " ".join([first, *told.markers]),
        *rest,
        *told.results,
        *told.follow_ups,
        *told.doubts,
        " ".join(told.advice),
        all_clear(run),
    ]
    return list(filter(None, paragraphs))


def _as_verdict(run: Run, claim: Claim, sentences: list[str]) -> Verdict:
    corrections = (part.correction for part in (claim, *claim.parts.values()))
    used = (*claim.applied, *(one for one in corrections if one and one.estimate))
    return Verdict(
        claim.answer.value,
        run.record.primary,
        sentences,
        **claim.figures(),
        remedies=list(dict.fromkeys(f"{one.check}: {done_for(one)}" for one in used)),
        unless=list(claim.unless),
    )


def first_paragraph(run: Run, claim: Claim) -> str:
    """Return the answer with its checked score."""
    return classes.overall(run, claim) if claim.parts else opening(run, claim)


def brief_verdict(run: Run) -> Verdict:
    """Return the verdict that a model carries: its first paragraph, and any advice."""
    claim = claim_of(run)
    first = first_paragraph(run, claim)
    corrected = (
        opening(run.parts[name], part, says_remedies=False)
        for name, part in claim.parts.items()
        if part.correction
    )
    paragraphs = [" ".join([first, *corrected]), " ".join(on_the_findings(run, claim))]
    return _as_verdict(run, claim, list(filter(None, paragraphs)))


def too_few_for_a_verdict(settings: Settings) -> Verdict:
    """Return the verdict on data that cannot be cross-validated."""
    fixed = primary_configuration(settings)._asdict()
    return Verdict(Answer.UNDECIDED.value, fixed, [NO_SCORES[Obstacle.FEW_SUBJECTS]])


def verdict(run: Run) -> Verdict:
    """Compute the verdict on a run from its tables.

    Parameters
    ----------
    run : Run
        From `cross_validate`, `validate` or `open_run`.

    Returns
    -------
    Verdict
    """
    expect(run, Run, "It needs a Run, from cross_validate(dataset) or open_run(folder)")
    claim = claim_of(run)
    sentences = [*answer(run, claim), *on_the_models(run, claim)]
    return _as_verdict(run, claim, list(dict.fromkeys(sentences)))

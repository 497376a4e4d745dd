"""Put a report in order: page one, what a paper needs, the commands, and the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from omicsgp.report import confounders, existing_tests, inputs, ordination, scores
from omicsgp.report.accuracy import use_section
from omicsgp.report.audits import audit_section
from omicsgp.report.cached import claim_of, once_per_run
from omicsgp.report.classes import class_runs
from omicsgp.report.document import Element, Group, Heading, Paragraph
from omicsgp.report.estimate import confirmed_section, corrected_section
from omicsgp.report.first_page import first_page, headline, question
from omicsgp.report.gates import (
    MAY_BE_SIGNAL,
    NO_DOUBT,
    SIGNAL,
    allows,
    gated,
    withheld_section,
)
from omicsgp.report.invocation import analyst_section
from omicsgp.report.kinds import elements_of, folded, kind_of
from omicsgp.report.methods import methods_section, supplement
from omicsgp.report.papers import structured_paper_section, variational_paper_section
from omicsgp.results.audits import Audit
from omicsgp.results.run import Run
from omicsgp.results.selection import title
from omicsgp.wording.opening import opening


def _under(heading: Heading, elements: Sequence[Element]) -> list[Element]:
    return [heading, *elements] if elements else []


@once_per_run
def _score_figures(run: Run) -> list[list[Element]]:
    """Return the figures of the score. The first is that of page one."""
    sections = (
        corrected_section,
        gated(NO_DOUBT, existing_tests.curves_section),
        gated(NO_DOUBT, kind_of(run).figure),
    )
    return [figure for section in sections if (figure := section(run))] or [[]]


def _repeated_headline(run: Run) -> Paragraph:
    """Give the answer again. Only its first telling has the score before a remedy."""
    return headline(run, replace(claim_of(run), unchecked=None))


def _accuracy(run: Run, figures: Sequence[list[Element]]) -> list[Element]:
    drawn = [element for figure in figures for element in figure]
    return [*drawn, *elements_of(run, kind_of(run).accuracy)]


def _clinical_use(run: Run, prevalence: float | None) -> list[Element]:
    return gated(MAY_BE_SIGNAL, partial(use_section, stated=prevalence))(run)


def _for_a_paper(run: Run, prevalence: float | None) -> Iterator[Element]:
    """Yield the results in a paper's order: the data, the scores, then the markers."""
    kind = kind_of(run)
    yield from withheld_section(run)
    yield from kind.flow(run)
    yield from ordination.ordination_section(run, kind.subsets)
    yield from gated(NO_DOUBT, scores.covariates_section)(run)
    yield from inputs.quality_section(run)
    yield from _under(Heading("Accuracy", 3), _accuracy(run, _score_figures(run)[1:]))
    yield from scores.models_section(run)
    yield from elements_of(run, kind.calibration)
    if prevalence:  # a study's own share of cases says little of a clinic
        yield from _under(Heading("Clinical use", 3), _clinical_use(run, prevalence))
    yield from confounders.confounders_section(run)
    yield from elements_of(run, kind.follow_ups)
    yield from gated(SIGNAL, kind.markers)(run)


def _against_the_rest(run: Run, part: Run) -> list[Element]:
    """Show one class by its own verdict. Doubt on the whole leaves only its score."""
    if not allows(run, NO_DOUBT):
        text = opening(part, claim_of(part), says_remedies=False)
        return [Paragraph(text), *corrected_section(part)]
    return [
        _repeated_headline(part),
        *_accuracy(part, _score_figures(part)),
        *elements_of(part, kind_of(part).calibration),
        *_clinical_use(part, None),
        *gated(NO_DOUBT, scores.covariates_section)(part),
        *elements_of(part, kind_of(part).follow_ups),
    ]


def _appendix(run: Run, prevalence: float | None) -> Iterator[Element]:
    kind = kind_of(run)
    yield Group(
        "fold", supplement(run, kind.phrases), "Further methods, and references"
    )
    yield from folded(
        "The input and its checks",
        confounders.checks_section,
        confirmed_section,
        partial(inputs.depth_section, subsets=kind.subsets),
        inputs.input_section,
    )(run)
    if not prevalence and (use := _clinical_use(run, None)):
        yield Group("fold", use, "Clinical use")
    yield from elements_of(run, kind.appendix)
    for name, part in class_runs(run).items():
        yield Group("fold", _against_the_rest(run, part), f"{name} against the rest")


def _page_one(run: Run, short: str) -> list[Element]:
    sheet = Group("sheet", first_page(run, _score_figures(run)[0]))
    return [Heading(question(run), short=short), sheet]


def _after_page_one(
    run: Run, prevalence: float | None, level: int
) -> Iterator[Element]:
    """Yield the rest of a run's report, under headings of this `level`."""
    yield from (Heading("Results", level), *_for_a_paper(run, prevalence))
    yield from (Heading("Methods", level), *methods_section(run, kind_of(run).phrases))
    yield from (Heading("For the analyst", level), *analyst_section(run, prevalence))
    yield from (Heading("Appendix", level), *_appendix(run, prevalence))


def report_elements(
    runs: Sequence[Run], audits: Sequence[Audit], prevalence: float | None = None
) -> Iterator[Element]:
    """Yield a whole report.

    The papers' tables follow one run's first page, or several runs' answers.
    """
    comparable = [run for run in runs if kind_of(run).in_papers]
    papers = [
        *structured_paper_section(comparable),
        *variational_paper_section(comparable),
    ]
    yield Heading("omicsgp report", 1)
    if len(runs) == 1:
        yield from (*_page_one(runs[0], "Summary"), *papers)
        yield from _after_page_one(runs[0], prevalence, 2)
    elif runs:
        yield Heading("Verdict")
        for run in runs:
            yield from (Heading(title(run), 3), _repeated_headline(run))
        yield from papers
        for run in runs:
            yield from (
                *_page_one(run, title(run)),
                *_after_page_one(run, prevalence, 3),
            )
    for audit in audits:
        yield from audit_section(audit)

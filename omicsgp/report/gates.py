"""Show a section only as far as a run's claim supports it, and with its caveat."""

from collections.abc import Callable
from dataclasses import replace

from omicsgp.report.cached import claim_of
from omicsgp.report.document import Element, Group, Heading, Paragraph, Plot, Table
from omicsgp.results.claim import Answer
from omicsgp.results.run import Run
from omicsgp.wording.phrases import with_caveat

Section = Callable[[Run], list[Element]]
Answers = frozenset[Answer]

# The answers with which a section may be shown.
ANY_ANSWER: Answers = frozenset(Answer)
NO_DOUBT: Answers = ANY_ANSWER - {Answer.DOUBTFUL}  # it quotes the tables' scores
MAY_BE_SIGNAL: Answers = NO_DOUBT - {Answer.NO}  # it judges predictions or models
SIGNAL: Answers = frozenset({Answer.YES})  # it names features

NO_MARKERS = {
    Answer.NO: (
        "No marker is shown: without reliable signal, a ranking of features is noise."
    ),
    Answer.UNDECIDED: "No marker is shown, as the verdict on signal is undecided.",
    Answer.DOUBTFUL: (
        "No marker is shown, since any could merely reflect what made the signal "
        "doubtful."
    ),
}
LEFT_OUT = {
    Answer.NO: "how useful the predictions are, and which model is best",
    Answer.DOUBTFUL: (
        "the plots of the predictions, how useful they are, which model is best, and "
        "any follow-up analyses"
    ),
}


def allows(run: Run, answers: Answers) -> bool:
    """Tell whether the run's answer is one of these."""
    return claim_of(run).answer in answers


def caveat_note(caveat: str) -> str:
    """Return the sentence that stands beside a table with this caveat, if any."""
    return f"The scores in this table are {caveat}." if caveat else ""


def labelled(element: Element, caveat: str) -> Element:
    """Put a caveat on each heading, caption and table, and in each table's file."""
    if not caveat:
        return element
    match element:
        case Heading():
            return replace(element, text=f"{element.text} ({caveat})")
        case Plot():
            return replace(element, caption=with_caveat(element.caption, caveat))
        case Table():
            view = element.data if element.view is None else element.view
            data = element.data.assign(caveat=caveat)
            return Table(element.name, data, view, caveat_note(caveat))
        case Group():
            parts = [labelled(part, caveat) for part in element.parts]
            return replace(element, parts=parts)
    return element


def gated(
    answers: Answers, section: Section, otherwise: Section | None = None
) -> Section:
    """Show a section with one of these `answers`, and label it with any caveat."""

    def shown(run: Run) -> list[Element]:
        chosen = section if allows(run, answers) else otherwise
        elements = chosen(run) if chosen else []
        return [labelled(element, claim_of(run).caveat) for element in elements]

    return shown


def withheld_markers(run: Run) -> str:
    """Say why no marker is shown, if none is."""
    answer = claim_of(run).answer
    if answer is Answer.NO and run.settings.adjust:
        return "No marker is shown, as the omics do not clearly add to the covariates."
    return NO_MARKERS.get(answer, "")


def withheld_section(run: Run) -> list[Element]:
    """Say which results the gates leave out of a report, and why."""
    claim = claim_of(run)
    if claim.answer not in LEFT_OUT:
        return []
    reason = "without reliable signal, they would describe chance"
    if claim.is_doubtful and claim.caveat:
        reason = f"they would rest on the {claim.caveat} scores"
    elif run.settings.adjust:
        reason = "they could be owed to the covariates alone"
    return [Paragraph(f"This report leaves out {LEFT_OUT[claim.answer]}: {reason}.")]

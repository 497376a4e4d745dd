"""Write page one, for the head of the lab. It names no option."""

from collections.abc import Sequence

from omicsgp.errors import in_words
from omicsgp.preprocessing.kinds import VIEW_KINDS
from omicsgp.report.cached import account_of, claim_of
from omicsgp.report.document import Element, Heading, Paragraph
from omicsgp.report.gates import withheld_markers
from omicsgp.report.inputs import cohort_line
from omicsgp.report.kinds import elements_of, kind_of
from omicsgp.report.methods import splitting
from omicsgp.results.claim import Claim
from omicsgp.results.run import Run
from omicsgp.wording.answer import Account, first_paragraph
from omicsgp.wording.findings import nothing_found
from omicsgp.wording.followups import basis_of_markers
from omicsgp.wording.next_steps import for_the_lab

UNSEEN = "No check can see a batch or a subject that the metadata do not record."
SPREAD_THINLY = (
    "No single feature is both used by the model and clearly associated with the "
    "outcome, so the signal may be spread thinly over many."
)


def question(run: Run) -> str:
    data = run.dataset
    source = in_words(view.name for view in data.views)
    if run.validated:
        source = "the saved model"
    elif any(view.read_as for view in data.views) and not data.doi:
        kinds = [view.noun or VIEW_KINDS[view.kind].noun for view in data.views]
        source = f"these {in_words(dict.fromkeys(kinds))}"  # a file's name says little
    text = f"Can {source} {run.outcome.wording.task}"
    if run.settings.adjust:
        text += f", beyond {in_words(run.settings.adjust)}"
    return f"{text}?"


def headline(run: Run, claim: Claim) -> Paragraph:
    return Paragraph(
        first_paragraph(run, claim), "doubt" if claim.is_doubtful else "lead"
    )


def _markers(run: Run, told: Account) -> list[Element]:
    if withheld := withheld_markers(run):
        return [Paragraph(withheld)]
    text = " ".join([*told.markers, basis_of_markers(run)]).strip()
    return [Heading("Markers", 3), Paragraph(text if told.markers else SPREAD_THINLY)]


def first_page(run: Run, figure: Sequence[Element]) -> list[Element]:
    """Return all that stands under the question, around its one `figure`."""
    kind, claim = kind_of(run), claim_of(run)
    told = account_of(run)
    checks = "What could still explain it" if claim.is_yes else "What the checks found"
    cleared = " ".join(filter(None, [nothing_found(run), UNSEEN * claim.is_yes]))
    meaning = (
        f"{run.measure.heading} is the chance that {kind.meaning}: 1 is perfect, and "
        "0.5 is guessing."
    )
    cohort = cohort_line(run, kind.cohort(run), splitting(run, kind.phrases.folds))
    return [
        headline(run, claim),
        Paragraph(f"{meaning} {cohort}", "aside"),
        *map(Paragraph, told.opening[1:]),
        *elements_of(run, kind.in_practice),
        *map(Paragraph, told.results),
        *figure,
        Heading(checks, 3),
        *map(Paragraph, filter(None, [*told.doubts, cleared])),
        *_markers(run, told),
        Heading("What to do next", 3),
        Paragraph(" ".join(for_the_lab(run, claim))),
    ]

"""Word the verdict on three or more classes, from each one's against the rest."""

from collections import defaultdict

import pandas as pd

from omicsgp.errors import in_words
from omicsgp.results.claim import Answer, Claim
from omicsgp.results.run import Run
from omicsgp.results.selection import configurations, fitted_rows
from omicsgp.wording.findings import what_was_done
from omicsgp.wording.opening import also_reads, on_unseen, opening, there_is_signal
from omicsgp.wording.phrases import means_over_studies, with_caveat

OPENINGS = {
    Answer.UNDECIDED: "The verdict is undecided.",
    Answer.NO: "There is no reliable signal.",
    Answer.DOUBTFUL: "The signal is doubtful.",
}


def pairs_apart(run: Run, claim: Claim) -> pd.Series:
    """Tell which pairs of classes the data tell apart.

    A pair's interval, stretched for the number of pairs, must lie above 0.5, and one of
    its classes must have signal that passed the checks.
    """
    pairs = run.tables.pairs
    apart = []
    for _, row in pairs.iterrows():
        answers = {claim.parts[name].answer for name in row[["class", "other"]]}
        is_clear = run.measure.shows_signal(run.measure.in_row(row), tests=len(pairs))
        apart.append(
            is_clear and Answer.YES in answers and Answer.DOUBTFUL not in answers
        )
    return pd.Series(apart, pairs.index, dtype=bool)


def _by_class(run: Run, claim: Claim) -> str:
    named = defaultdict(list)
    for name, part in run.parts.items():
        title, estimate = part.outcome.names[0], claim.parts[name].estimate
        shown = f"{title} ({estimate.value:.2f})" if estimate else title
        named[claim.parts[name].answer].append(shown)
    how = "beyond the covariates" if run.settings.adjust else "reliably"
    headings = {
        Answer.YES: f"Told from the rest {how}",
        Answer.DOUBTFUL: "Doubtful",
        Answer.UNDECIDED: "Undecided",
        Answer.NO: f"Not told from the rest {how}",
    }
    return " ".join(
        f"{heading}: {in_words(named[answer])}."
        for answer, heading in headings.items()
        if named[answer]
    )


def _by_pair(run: Run, claim: Claim) -> str:
    pairs, apart = run.tables.pairs, pairs_apart(run, claim)
    if not apart.any():
        return ""
    names = {name: part.outcome.names[0] for name, part in run.parts.items()}

    def listed(rows: pd.DataFrame) -> str:
        triples = rows[["class", "other", "auroc"]].to_numpy()
        return in_words(
            [f"{names[a]} from {names[b]} ({x:.2f})" for a, b, x in triples]
        )

    text = f"Pair by pair, the data tell {listed(pairs[apart])}."
    return (
        text
        if apart.all()
        else f"{text} They do not clearly tell {listed(pairs[~apart])}."
    )


def overall(run: Run, claim: Claim) -> str:
    """Give the answer for all classes, with their mean checked score."""
    sentences = [OPENINGS.get(claim.answer) or f"{there_is_signal(claim)}."]
    if claim.configuration and claim.estimate:
        sentences.append(
            f"Over {len(claim.parts)} classes, each against the rest "
            f"{on_unseen(run, claim.configuration)} has a mean {run.measure.title} of "
            f"{claim.estimate}{', after the checks' * bool(claim.caveat)}, where "
            f"guessing has {run.measure.guessing}.{also_reads(run)}"
        )
    sentences += [_by_class(run, claim), what_was_done(run, claim)]
    return " ".join(filter(None, sentences))


def openings(run: Run, claim: Claim) -> list[str]:
    """Return the answer for all classes, for each corrected one, and for each pair."""
    paragraphs = [overall(run, claim)]
    paragraphs += [
        opening(run.parts[name], part, says_remedies=False)
        for name, part in claim.parts.items()
        if part.obstacle or part.correction
    ]
    if claim.configuration:
        paragraphs.append(with_caveat(_by_pair(run, claim), claim.caveat))
    return list(dict.fromkeys(filter(None, paragraphs)))


def on_the_models(run: Run) -> list[str]:
    ranked = fitted_rows(run).sort_values("nll_pooled", kind="stable")
    if ranked.empty:
        return []
    to_beat = run.summary.set_index("model").loc["prevalence", "nll_pooled"]
    text = (
        f"The log loss of {configurations(ranked)[0].label} is "
        f"{ranked['nll_pooled'].iloc[0]:.3f}, against {to_beat:.3f} for always stating "
        "the classes' shares in training."
    ) + means_over_studies(run)
    if len(ranked) > 1:
        text += f" That is the lowest of {len(ranked)}, and so partly luck."
    return [text]

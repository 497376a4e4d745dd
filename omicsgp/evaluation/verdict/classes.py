"""The verdict on three or more classes, from each one's own against the rest."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.checks import all_clear, doubts, signal
from omicsgp.evaluation.verdict.claim import also_reads, claim_of, on_unseen
from omicsgp.evaluation.verdict.phrases import in_words, with_interval
from omicsgp.evaluation.verdict.selection import configurations, fitted_rows, primary
from omicsgp.outcomes.measure import AUROC
from omicsgp.pipeline.configurations import Configuration

MOST_NAMED = 6
OPENINGS = {
    "yes": "There is signal.",
    "no": "There is no reliable signal.",
    "doubtful": "The scores that follow are those of the data as they stand.",
}


def _some(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return in_words([*names[:MOST_NAMED], f"{rest} more"] if rest > 1 else names)


def pairs_apart(run: Run) -> pd.Series:
    """A pair is told apart if its interval, stretched for the number of pairs, lies
    above 0.5, and if one of its classes has signal that passed the checks.
    """
    pairs = run.tables["pairs"]
    answers = {name: signal(own) for name, own in run.classes.items()}
    apart = []
    for _, row in pairs.iterrows():
        own = {answers[row["class"]], answers[row["other"]]}
        is_clear = AUROC.shows_signal(AUROC.in_row(row), tests=len(pairs))
        apart.append(is_clear and "yes" in own and "doubtful" not in own)
    return pd.Series(apart, pairs.index, dtype=bool)


def _by_class(run: Run, fixed: Configuration) -> str:
    named = defaultdict(list)
    for own in run.classes.values():
        score = fixed.rows(own.summary)["auroc_pooled"].iloc[0]
        named[signal(own)].append(f"{own.dataset['class_names'][0]} ({score:.2f})")
    how = "beyond the covariates" if run.settings.adjust else "reliably"
    openings = {
        "yes": f"Told from the rest {how}",
        "doubtful": "Doubtful",
        "no": f"Not told from the rest {how}",
    }
    return " ".join(
        f"{text}: {_some(named[own])}." for own, text in openings.items() if named[own]
    )


def _by_pair(run: Run) -> str:
    pairs, apart = run.tables["pairs"], pairs_apart(run)
    if not apart.any():
        return ""
    names = {name: own.dataset["class_names"][0] for name, own in run.classes.items()}

    def listed(rows: pd.DataFrame) -> str:
        triples = rows[["class", "other", "auroc"]].to_numpy()
        return _some([f"{names[a]} from {names[b]} ({x:.2f})" for a, b, x in triples])

    text = f"Pair by pair, the data tell {listed(pairs[apart])}."
    return (
        text
        if apart.all()
        else f"{text} They do not clearly tell {listed(pairs[~apart])}."
    )


def answer(run: Run, further: Callable[[Run], list[str]]) -> list[str]:
    """`further` gives a two-class run's paragraphs after its first."""
    claims = [(own, claim_of(own)) for own in run.classes.values()]
    paragraphs = [text for own, (_, on) in claims if on for text in doubts(own, on)]
    # Why a class could get no answer.
    paragraphs += [text for _, (text, _) in claims if not text.startswith("There is")]
    if fixed := primary(run):
        score = with_interval(fixed.rows(run.summary).iloc[0])
        opening = (
            f"{OPENINGS[signal(run)]} Over {len(run.classes)} classes, each against "
            f"the rest {on_unseen(run, fixed)} has a mean AUROC of {score}, where "
            f"guessing has 0.5.{also_reads(run)} {_by_class(run, fixed)}"
        )
        paragraphs.insert(len(paragraphs) if signal(run) == "doubtful" else 0, opening)
        paragraphs.append(_by_pair(run))
    for own in run.classes.values():
        if texts := further(own):
            paragraphs.append(f"For {own.dataset['class_names'][0]}: {' '.join(texts)}")
    return list(dict.fromkeys(filter(None, [*paragraphs, all_clear(run)])))


def on_the_models(run: Run) -> list[str]:
    ranked = fitted_rows(run).sort_values("nll_pooled", kind="stable")
    if ranked.empty:
        return []
    to_beat = run.summary.set_index("model").loc["prevalence", "nll_pooled"]
    text = (
        f"The log loss of {configurations(ranked)[0].label} is "
        f"{ranked['nll_pooled'].iloc[0]:.3f}, against {to_beat:.3f} for always stating "
        "the classes' shares."
    )
    if len(ranked) > 1:
        text += f" That is the lowest of {len(ranked)}, and so partly luck."
    return [text]

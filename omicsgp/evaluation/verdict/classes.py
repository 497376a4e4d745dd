"""The verdict on three or more classes, from each one's own against the rest."""

from collections.abc import Sequence

import pandas as pd

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.checks import all_clear, doubts, notes, signal
from omicsgp.evaluation.verdict.claim import claim_of
from omicsgp.evaluation.verdict.phrases import estimate_in, in_words, with_interval
from omicsgp.evaluation.verdict.selection import configurations, fitted_rows, primary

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
        is_clear = estimate_in(row).is_above(0.5, len(pairs))
        apart.append(is_clear and "yes" in own and "doubtful" not in own)
    return pd.Series(apart, pairs.index, dtype=bool)


def _by_class(run: Run) -> str:
    named: dict[bool, list[str]] = {True: [], False: []}
    for own in run.classes.values():
        fixed = primary(own)
        score = (
            f" ({fixed.rows(own.summary)['auroc_pooled'].iloc[0]:.2f})" if fixed else ""
        )
        named[signal(own) == "yes"].append(own.dataset["class_names"][0] + score)
    how = (
        "by what the omics add to the covariates" if run.settings.adjust else "reliably"
    )
    if not named[True]:
        return f"No class can be told from the rest {how}: {_some(named[False])}."
    text = f"These classes can be told from the rest {how}: {_some(named[True])}."
    return f"{text} These cannot: {_some(named[False])}." if named[False] else text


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


def answer(run: Run) -> list[str]:
    paragraphs = []
    for own in run.classes.values():
        if resting_on := claim_of(own).configuration:
            paragraphs += doubts(own, resting_on)
    opening = OPENINGS[signal(run)]
    if fixed := primary(run):
        score = with_interval(fixed.rows(run.summary).iloc[0])
        opening += (
            f" Over {len(run.classes)} classes, each against the rest, {fixed.label} "
            f"has a mean AUROC of {score} on samples that it never saw, where guessing "
            "has 0.5."
        )
    paragraphs += [f"{opening} {_by_class(run)}", _by_pair(run)]
    for own in run.classes.values():
        text = claim_of(own).text
        if not text.startswith("There is"):  # no answer could be given, and why
            paragraphs.append(text)
        name = own.dataset["class_names"][0]
        paragraphs += [f"For {name}. {note}" for note in notes(own)]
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

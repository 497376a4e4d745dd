"""Word which model does best, and how far its predictions can be trusted."""

from math import comb

import numpy as np
import pandas as pd

from omicsgp.errors import in_words
from omicsgp.learners.configurations import (
    CONFIGURATION,
    Configuration,
)
from omicsgp.learners.registry import REFERENCES
from omicsgp.results.claim import LEVEL, Answer, Claim
from omicsgp.results.comparisons import compare, fold_scores, paired_test
from omicsgp.results.run import Run
from omicsgp.results.selection import (
    best_first,
    by_repeat,
    configurations,
    primary,
    run_bootstrap,
)
from omicsgp.stats.metrics import weighted_ece
from omicsgp.wording import classes, numbers, survival
from omicsgp.wording.phrases import (
    BELOW_CHANCE,
    METRIC_NAMES,
    means_over_studies,
    p_text,
    with_caveat,
)

# Where chance alone can give this ECE, badly calibrated probabilities would pass too.
LARGE_ECE = 0.1


def _best_model(run: Run) -> str:
    ranked = best_first(run).drop_duplicates("model")
    scores, measure = fold_scores(run), run.measure
    if len(ranked) < 2 or not scores:
        return ""
    best, second = configurations(ranked)[:2]
    test = paired_test(run, scores[best], scores[second], measure.name)
    top = ranked[measure.in_summary].to_numpy()
    # The pair was picked by its scores.
    p_value = min(test["p_value"] * comb(len(ranked), 2), 1)
    apart = p_value <= LEVEL and test["difference"] > 0
    return (
        f"Of the {len(ranked)} models, {best.label} has the highest {measure.title}, "
        f"{top[0]:.2f}, though a top score is partly luck. It "
        f"{'beats' if apart else 'cannot be told from'} the next model, {second.label} "
        f"at {top[1]:.2f} (adjusted {p_text(p_value)})."
    )


def _effect(comparisons: pd.DataFrame, family: str, subject: str, metric: str) -> str:
    rows = comparisons[
        (comparisons["family"] == family) & (comparisons["metric"] == metric)
    ]
    if rows.empty:
        return ""
    clear = rows[rows["p_value_adjusted"] <= LEVEL]
    name = METRIC_NAMES[metric]
    parts = []
    for verb, side in (
        ("raised", clear[clear["difference"] > 0]),
        ("lowered", clear[clear["difference"] < 0]),
    ):
        if len(side):
            most = side.loc[[side["difference"].abs().idxmax()]]
            parts.append(
                f"{verb} {name} in {len(side)} of {len(rows)} comparisons, by up to "
                f"{abs(most['difference'].iloc[0]):.2f} for "
                f"{configurations(most)[0].label}"
            )
    if not parts:
        return f"{subject} made no reliable difference to {name}."
    return f"{subject} {' and '.join(parts)}."


def chance_ece(run: Run, configuration: Configuration, draws: int = 200) -> float:
    """Return the ECE's 95th percentile if labels follow the stated probabilities.

    The samples of a group with one label share a draw, as they share that label.
    """
    samples = run.tables.samples
    stated = by_repeat(run, configuration, "probability")
    parts = run_bootstrap(run).parts
    # Of 2n random numbers, groups take from the first n and lone samples from the rest.
    n = len(samples)
    one_label = samples.groupby("group")["y"].transform("nunique") == 1
    group_numbers, _ = pd.factorize(samples["group"])
    unit = np.where(one_label, group_numbers, n + np.arange(n))
    rng = np.random.default_rng(0)
    found = []
    for draw in range(draws):
        probability = stated[draw % len(stated)]
        y = (rng.random(2 * n)[unit] < probability).astype(int)
        eces = [weighted_ece(y[i], probability[i], np.ones(len(i))) for i in parts]
        found.append(np.mean(eces))
    return float(np.quantile(found, 0.95))


def _calibration(run: Run, configuration: Configuration) -> str:
    row = configuration.rows(run.summary).iloc[0]
    limit = chance_ece(run, configuration)
    subject = f"probabilities of {configuration.label}"
    if row["ece_pooled"] > limit:
        reading = f"The {subject} are not well calibrated"
    elif limit > LARGE_ECE:
        reading = f"Too few samples were scored to judge the {subject}"
    else:
        reading = f"The {subject} are consistent with being calibrated"
    to_beat = run.summary.set_index("model").loc["prevalence", "brier_pooled"]
    whose = "the"
    if run.validated:  # the training prevalence may be far too easy to beat here
        bootstrap, whose = run_bootstrap(run), "these samples'"
        to_beat = np.mean([bootstrap.y[rows].var() for rows in bootstrap.parts])
    return (
        f"{reading}: the calibration error (ECE) is "
        f"{row['ece_pooled']:.3f}, and chance alone gives up to {limit:.3f}. "
        f"The Brier score is {row['brier_pooled']:.3f}, against "
        f"{to_beat:.3f} for always stating {whose} prevalence."
    ) + means_over_studies(run)


def _constant_models(run: Run) -> str:
    if "probability" not in run.predictions:
        return ""
    rows = run.predictions[~run.predictions["model"].isin(REFERENCES)]
    by_fold = rows.groupby([*CONFIGURATION, "repeat", "fold"])["probability"]
    is_flat = by_fold.max() - by_fold.min() < 1e-9
    mostly = is_flat.groupby(level=CONFIGURATION).mean() >= 0.5
    if not (models := dict.fromkeys(key[0] for key in mostly.index[mostly])):
        return ""
    text = f"{in_words(models)} gave every sample the same probability."
    return (
        text
        if run.validated
        else f"In half of the folds or more, {text} {BELOW_CHANCE}"
    )


def _of_probabilities(run: Run, fixed: Configuration | None) -> list[str]:
    comparisons = compare(run)
    effects = [
        _effect(comparisons, "graph", "Graphs", "auroc"),
        _effect(comparisons, "sampler", "Oversampling", "auroc"),
        _effect(comparisons, "sampler", "It", "f1"),
    ]
    calibration = _calibration(run, fixed) if fixed else ""
    return [" ".join(filter(None, effects)), calibration]


def _of_intervals(run: Run, fixed: Configuration | None) -> list[str]:
    return [numbers.coverage(run, fixed)] if fixed else []


def _of_risks(run: Run, fixed: Configuration | None) -> list[str]:
    if fixed is None:
        return []
    return [survival.calibration(run, fixed), survival.proportional_hazards(run, fixed)]


ON_TRUST = {"binary": _of_probabilities, "number": _of_intervals, "time": _of_risks}


def on_the_models(run: Run, claim: Claim) -> list[str]:
    """Return the paragraphs on which method does best, and on its predictions.

    Without signal, a model can only be best or calibrated by chance or by a leak.
    """
    paragraphs = []
    has_no_signal = claim.answer in (Answer.NO, Answer.DOUBTFUL)
    if claim.parts and not has_no_signal:
        paragraphs = classes.on_the_models(run)
    elif not has_no_signal:
        paragraphs = [_best_model(run), *ON_TRUST[run.outcome.kind](run, primary(run))]
    paragraphs = [with_caveat(text, claim.caveat) for text in paragraphs]
    return list(filter(None, [*paragraphs, _constant_models(run)]))

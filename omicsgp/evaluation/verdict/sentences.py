"""What to believe about a run, in plain sentences computed from its results."""

from dataclasses import dataclass
from math import comb

import numpy as np
import pandas as pd

from omicsgp.evaluation.covariates import TOGETHER
from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.comparisons import compare, fold_scores, paired_test
from omicsgp.evaluation.verdict.phrases import (
    METRIC_NAMES,
    MIXED_GROUPS,
    p_text,
    with_interval,
)
from omicsgp.evaluation.verdict.selection import configurations, fitted_rows, primary
from omicsgp.pipeline.configurations import Configuration
from omicsgp.splits import smaller_class
from omicsgp.stats.metrics import score

LEVEL = 0.05
# Subjects in a class; with fewer, chance alone too often separates the classes
# perfectly.
FEWEST = 5


@dataclass(frozen=True)
class Signal:
    found: bool
    text: str


def _against_shuffles(run: Run) -> Signal:
    ranked = fitted_rows(run).sort_values(
        "auroc_pooled", ascending=False, kind="stable"
    )
    best = ranked.iloc[0]
    text = (
        f"The best configuration, {configurations(ranked)[0].label}, has AUROC "
        f"{with_interval(best)}; against the best of each of "
        f"{run.settings.permutations} label shuffles, "
        f"{p_text(best['p_value_adjusted'])}."
    )
    return Signal(bool(best["p_value_adjusted"] <= LEVEL), text)


def _against_chance(run: Run, fixed: Configuration) -> Signal:
    row = fixed.rows(run.summary).iloc[0]
    text = (
        f"The configuration fixed in advance, {fixed.label}, has AUROC "
        f"{with_interval(row)}"
    )
    if row["auroc_low"] > 0.5:
        return Signal(True, f"{text}, which is above the 0.5 of chance.")
    return Signal(
        False,
        f"{text}, which is not clearly above the 0.5 of chance. That does not show "
        "that there is none; --permutations tests the whole grid.",
    )


def _conclusion(run: Run, found: bool, evidence: str) -> Signal:
    if not found:
        return Signal(False, f"There is no reliable signal. {evidence}")
    if run.dataset["groups"] and not run.settings.use_groups:
        return Signal(
            False,
            "No reliable signal can be claimed, because one group's samples were "
            f"split up. {evidence}",
        )
    return Signal(True, f"There is signal. {evidence}")


def signal(run: Run) -> Signal:
    """With permutations, the best row against the best of each shuffle.

    Without, one row fixed in advance.
    """
    shuffles = run.settings.permutations
    if shuffles and len(fitted_rows(run)):
        test = _against_shuffles(run)
        evidence = test.text
        if 1 / (shuffles + 1) > LEVEL:
            advice = "Too few shuffles to tell; use at least 19, and better 199."
            return Signal(False, f"{advice} {evidence}")
        if run.dataset["mixed_groups"]:
            evidence += MIXED_GROUPS
        return _conclusion(run, test.found, evidence)

    samples = run.tables["samples"]
    subjects = smaller_class(samples["y"].to_numpy(), samples["group"].to_numpy(str))
    if subjects < FEWEST:
        return Signal(
            False,
            f"No reliable signal can be claimed with fewer than {FEWEST} subjects in "
            "a class.",
        )
    fixed = primary(run)
    if fixed is None:
        return Signal(False, "No verdict on signal: the fits that it rests on failed.")
    test = _against_chance(run, fixed)
    return _conclusion(run, test.found, test.text)


def _best_model(run: Run) -> str:
    ranked = (
        fitted_rows(run)
        .sort_values("auroc_pooled", ascending=False, kind="stable")
        .drop_duplicates("model")
    )
    if len(ranked) < 2:
        return ""
    best, second = configurations(ranked)[:2]
    scores = fold_scores(run.tables["metrics"])
    test = paired_test(run, scores[best], scores[second], "auroc")
    # The pair was picked by its scores.
    p_value = min(test["p_value"] * comb(len(ranked), 2), 1)
    apart = p_value <= LEVEL and test["difference"] > 0
    return (
        f"The highest AUROC is that of {best.label}, "
        f"{ranked['auroc_pooled'].iloc[0]:.2f}, but the best of "
        f"{len(fitted_rows(run))} rows is partly luck. It "
        f"{'beats' if apart else 'cannot be told from'} the next model, {second.label} "
        f"at {ranked['auroc_pooled'].iloc[1]:.2f} (adjusted {p_text(p_value)})."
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
    """The 95th percentile of the ECE when labels are drawn from the stated
    probabilities.

    The samples of a group with one label share a draw, as they share that label.
    """
    samples = run.tables["samples"]
    held_out = configuration.rows(run.predictions)
    stated = held_out.pivot(index="repeat", columns="sample", values="probability")
    by_repeat = stated[samples["sample"]].to_numpy()
    # Of 2n random numbers, groups take from the first n and lone samples from the rest.
    n = len(samples)
    one_label = samples.groupby("group")["y"].transform("nunique") == 1
    group_numbers, _ = pd.factorize(samples["group"])
    unit = np.where(one_label, group_numbers, n + np.arange(n))
    rng = np.random.default_rng(0)
    found = []
    for draw in range(draws):
        probability = by_repeat[draw % len(by_repeat)]
        y = (rng.random(2 * n)[unit] < probability).astype(int)
        found.append(score(y, probability, y)["ece"])
    return float(np.quantile(found, 0.95))


def _calibration(run: Run, configuration: Configuration) -> str:
    row = configuration.rows(run.summary).iloc[0]
    limit = chance_ece(run, configuration)
    if row["ece_pooled"] <= limit:
        reading = "are consistent with being calibrated"
    else:
        reading = "are not well calibrated"
    to_beat = run.summary.set_index("model").loc["prevalence", "brier_pooled"]
    return (
        f"The probabilities of {configuration.label} {reading}: ECE is "
        f"{row['ece_pooled']:.3f}, and chance alone gives up to {limit:.3f} with this "
        f"many samples. The Brier score is {row['brier_pooled']:.3f}, against "
        f"{to_beat:.3f} for always stating the prevalence."
    )


def _confounding(run: Run, configuration: Configuration) -> str:
    if "covariates" not in run.tables:
        return ""
    table = run.tables["covariates"]
    names = ", ".join(name for name in table["covariate"] if name != TOGETHER)
    alone = table.iloc[-1]
    model = configuration.rows(run.summary).iloc[0]
    if alone["auroc_low"] > 0.5:
        reading = "so they may explain some of that"
    else:
        reading = "and do not clearly beat chance"
    return (
        f"The covariates alone ({names}) reach AUROC {with_interval(alone)} beside the "
        f"model's {model['auroc_pooled']:.2f}, {reading}."
    )


def verdict(run: Run) -> list[str]:
    """The paragraphs, of which the first says whether there is signal."""
    comparisons = compare(run)
    effects = [
        _effect(comparisons, "graph", "Graphs", "auroc"),
        _effect(comparisons, "sampler", "Oversampling", "auroc"),
        _effect(comparisons, "sampler", "It", "f1"),
    ]
    paragraphs = [signal(run).text, _best_model(run), " ".join(filter(None, effects))]
    if fixed := primary(run):
        paragraphs += [_calibration(run, fixed), _confounding(run, fixed)]
    return [text for text in paragraphs if text]

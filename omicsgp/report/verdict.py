"""What to believe about a run, in plain sentences computed from its results."""

from dataclasses import dataclass
from math import comb

import pandas as pd

from omicsgp.evaluation.configurations import Configuration
from omicsgp.evaluation.covariates import TOGETHER
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.calibration import chance_ece
from omicsgp.report.comparisons import compare, fold_scores
from omicsgp.report.document import METRIC_NAMES, MIXED_GROUPS, p_text, with_interval
from omicsgp.report.selection import configurations, fitted_rows, primary
from omicsgp.splits import smaller_class
from omicsgp.stats.significance import corrected_t_test

LEVEL = 0.05
# Subjects in a class; with fewer, chance alone too often separates the classes
# perfectly.
FEWEST = 5


@dataclass(frozen=True)
class Signal:
    found: bool
    text: str


def signal(run: Run) -> Signal:
    """With permutations, the best row against the best of each shuffle.

    Without, one row fixed in advance.
    """
    rows, shuffles, fixed = fitted_rows(run), run.settings.permutations, primary(run)
    samples = run.tables["samples"]
    if shuffles and len(rows):
        best = rows.sort_values("auroc_pooled", ascending=False, kind="stable").iloc[:1]
        found = bool(best["p_value_adjusted"].iloc[0] <= LEVEL)
        text = (
            f"The best configuration, {configurations(best)[0].label}, has AUROC "
            f"{with_interval(best.iloc[0])}; against the best of each of {shuffles} "
            f"label shuffles, {p_text(best['p_value_adjusted'].iloc[0])}."
        )
        if 1 / (shuffles + 1) > LEVEL:
            return Signal(
                False,
                f"Too few shuffles to tell; use at least 19, and better 199. {text}",
            )
        text += MIXED_GROUPS * bool(run.dataset["mixed_groups"])
    elif (
        smaller_class(samples["y"].to_numpy(), samples["group"].to_numpy(str)) < FEWEST
    ):
        return Signal(
            False,
            f"No reliable signal can be claimed with fewer than {FEWEST} subjects in "
            "a class.",
        )
    elif fixed:
        row = fixed.rows(rows).iloc[0]
        found = bool(row["auroc_low"] > 0.5)
        text = (
            f"The configuration fixed in advance, {fixed.label}, has AUROC "
            f"{with_interval(row)}, which "
            f"{'is above' if found else 'is not clearly above'} the 0.5 of chance."
        )
        if not found:
            text += (
                " That does not show that there is none; --permutations tests the "
                "whole grid."
            )
    else:
        return Signal(False, "No verdict on signal: the fits that it rests on failed.")
    if found and run.dataset["groups"] and not run.settings.use_groups:
        return Signal(
            False,
            "No reliable signal can be claimed, because one group's samples were "
            f"split up. {text}",
        )
    return Signal(
        found,
        f"{'There is signal' if found else 'There is no reliable signal'}. {text}",
    )


def _best_model(run: Run) -> str:
    ranked = (
        fitted_rows(run)
        .sort_values("auroc_pooled", ascending=False, kind="stable")
        .drop_duplicates("model")
    )
    if len(ranked) < 2:
        return ""
    (best, second, *_), scores = (
        configurations(ranked),
        fold_scores(run.tables["metrics"]),
    )
    gap = scores[best]["auroc"].to_numpy() - scores[second]["auroc"].to_numpy()
    test = corrected_t_test(gap, run.settings.folds)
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
    name, parts = METRIC_NAMES[metric], []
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
    return (
        f"{subject} {' and '.join(parts) or f'made no reliable difference to {name}'}."
    )


def _calibration(run: Run, configuration: Configuration) -> str:
    row, limit = configuration.rows(run.summary).iloc[0], chance_ece(run, configuration)
    reading = (
        "are consistent with being calibrated"
        if row["ece_pooled"] <= limit
        else "are not well calibrated"
    )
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
    alone, model = table.iloc[-1], configuration.rows(run.summary).iloc[0]
    reading = (
        "so they may explain some of that"
        if alone["auroc_low"] > 0.5
        else "and do not clearly beat chance"
    )
    return (
        "The covariates alone "
        f"({', '.join(name for name in table['covariate'] if name != TOGETHER)}) reach "
        f"AUROC {with_interval(alone)} beside the model's {model['auroc_pooled']:.2f}, "
        f"{reading}."
    )


def verdict(run: Run) -> list[str]:
    comparisons, fixed = (
        compare(run.tables["metrics"], run.settings.folds),
        primary(run),
    )
    effects = [
        _effect(comparisons, "graph", "Graphs", "auroc"),
        _effect(comparisons, "sampler", "Oversampling", "auroc"),
        _effect(comparisons, "sampler", "It", "f1"),
    ]
    paragraphs = [signal(run).text, _best_model(run), " ".join(filter(None, effects))]
    paragraphs += [_calibration(run, fixed), _confounding(run, fixed)] if fixed else []
    return list(filter(None, paragraphs))

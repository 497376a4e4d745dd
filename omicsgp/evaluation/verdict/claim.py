"""Whether the scores show signal, before any check."""

import math
from typing import NamedTuple

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.phrases import (
    MIXED_GROUPS,
    in_words,
    p_text,
    with_interval,
)
from omicsgp.evaluation.verdict.selection import (
    bootstrap_of,
    configurations,
    fitted_rows,
    primary,
)
from omicsgp.outcomes.measure import AUROC
from omicsgp.pipeline.configurations import Configuration
from omicsgp.stats.intervals import FEWEST, Estimate

LEVEL = 0.05


class Claim(NamedTuple):
    text: str
    configuration: Configuration | None = None  # the one with signal, if there is any


def _answer(run: Run, found: Configuration | None, evidence: str) -> Claim:
    positive, negative = run.dataset["class_names"]
    if (tests := run.dataset["one_of"]) > 1:
        evidence += f" The answer allows for the {tests} classes that were tested."
    if found:
        opening = f"There is signal. These data tell {positive} from {negative}"
    else:
        opening = (
            f"There is no reliable signal. These data do not clearly tell {positive} "
            f"from {negative}"
        )
    return Claim(f"{opening}: {evidence}", found)


def _against_shuffles(run: Run) -> Claim:
    """The best row against the best of each shuffle."""
    ranked = fitted_rows(run).sort_values(
        "auroc_pooled", ascending=False, kind="stable"
    )
    row, best = ranked.iloc[0], configurations(ranked)[0]
    shuffles, level = run.settings.permutations, LEVEL / run.dataset["one_of"]
    evidence = (
        f"the best model, {best.label}, has AUROC {with_interval(row)}; against the "
        f"best of each of {shuffles} label shuffles, {p_text(row['p_value_adjusted'])}."
    )
    if shuffles < (fewest := math.ceil(1 / level - 1e-9) - 1):
        advice = f"use at least {fewest}, and better {10 * fewest + 9}"
        return Claim(f"Too few shuffles to tell; {advice}. So far, {evidence}")
    if run.dataset["mixed_groups"]:
        evidence += MIXED_GROUPS
    is_clear = row["p_value_adjusted"] <= level + 1e-12
    return _answer(run, best if is_clear else None, evidence)


def on_unseen(run: Run, fixed: Configuration) -> str:
    model = fixed.label
    if trained := run.validated:
        model = f"the model of {trained['samples']} samples of {trained['name']}"
    return (
        f"on {'studies' if run.dataset['studies'] else 'samples'} that it never saw, "
        f"{model}"
    )


def also_reads(run: Run) -> str:
    if not (run.validated and run.validated["covariates"]):
        return ""
    names = in_words(run.validated["covariates"])
    return f" The model also reads {names}, so this does not show that the omics help."


def _against_chance(run: Run, fixed: Configuration) -> Claim:
    row = fixed.rows(run.summary).iloc[0]
    score = "a mean AUROC of" if run.dataset["studies"] else "AUROC"
    evidence = (
        f"{on_unseen(run, fixed)} has {score} {with_interval(row)}, where guessing has "
        "0.5."
    )
    evidence += also_reads(run)
    if AUROC.shows_signal(AUROC.in_row(row), tests=run.dataset["one_of"]):
        return _answer(run, fixed, evidence)
    return _answer(run, None, f"{evidence} That does not show that they are alike.")


def _against_covariates(run: Run, fixed: Configuration) -> Claim:
    rows = run.tables["added_value"].set_index("inputs")
    both, tests = rows.loc["both"], run.dataset["one_of"]
    positive, negative = run.dataset["class_names"]
    evidence = (
        f"For {positive} against {negative}, AUROC is "
        f"{rows.loc['covariates', 'auroc']:.2f} from {in_words(run.settings.adjust)} "
        f"alone, and {with_interval(both)} with the omics too: a gain of "
        f"{with_interval(both, 'gain')}. The omics alone reach "
        f"{rows.loc['omics', 'auroc']:.2f}."
    )
    if rows.loc["covariates", "auroc"] < 0.5:
        evidence += " The covariates fall below chance, which flatters that gain."
    if AUROC.shows_signal(AUROC.in_row(both), Estimate.in_row(both, "gain"), tests):
        opening = "There is signal: the omics add to the covariates."
        return Claim(f"{opening} {evidence}", fixed)
    opening = "There is no reliable signal beyond the covariates."
    return Claim(f"{opening} {evidence} That does not show that the omics add nothing.")


def claim_of(run: Run) -> Claim:
    """It rests on the primary configuration, or with permutations on the best one."""
    is_adjusted = bool(run.settings.adjust)
    if run.settings.permutations and len(fitted_rows(run)) and not is_adjusted:
        return _against_shuffles(run)
    if bootstrap_of(run).subjects < FEWEST:
        return Claim(
            f"No reliable signal can be claimed with fewer than {FEWEST} subjects in "
            "a class."
        )
    fixed = primary(run)
    if fixed is None or (is_adjusted and "added_value" not in run.tables):
        return Claim("No verdict on signal: the fits that it rests on failed.")
    if is_adjusted:
        return _against_covariates(run, fixed)
    return _against_chance(run, fixed)

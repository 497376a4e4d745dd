"""Show how well the primary model does, and what its predictions are worth in use."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsgp.errors import rounded
from omicsgp.learners.configurations import Configuration
from omicsgp.learners.decisions import shift_prior
from omicsgp.report.cached import (
    claim_of,
    fitted_rows,
    once_per_run,
    primary,
    run_bootstrap,
)
from omicsgp.report.calibration import primary_reliability
from omicsgp.report.document import (
    Element,
    Group,
    Heading,
    Paragraph,
    Plot,
    Table,
    interval,
)
from omicsgp.report.plotting import COLOURS, GUIDE, new_figure
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat, configurations
from omicsgp.stats import clinical
from omicsgp.stats.intervals import Estimate, averaged, wilson
from omicsgp.stats.roc import AT_90, FALSE_RATES, roc_band
from omicsgp.utils.arrays import Array
from omicsgp.wording.phrases import means_over_studies, with_caveat

RULE_PHRASES = {
    "0.5": "at probability 0.5",
    "adaptive": "at a threshold set in training",
}

CURVE_THRESHOLDS = np.arange(1, 100) / 100
CALLS = {"Positive": 1, "Negative": 0}


def roc_axes(figure: Figure, place: tuple[int, int, int] = (1, 1, 1)) -> Axes:
    limits = -0.02, 1.02
    axes = figure.add_subplot(
        *place, xlabel="1 − specificity", ylabel="Sensitivity", xlim=limits, ylim=limits
    )
    axes.plot([0, 1], [0, 1], **GUIDE)
    return axes


def _roc_figure(band: list[Estimate], score: str) -> Figure:
    figure = new_figure(4, 3.2)
    axes = roc_axes(figure)
    value, low, high = np.transpose(band)
    axes.fill_between(FALSE_RATES, low, high, color=COLOURS[0], alpha=0.15, linewidth=0)
    axes.plot([0, *FALSE_RATES], [0, *value], color=COLOURS[0], linestyle="-")
    axes.set_title(f"AUROC {score}")
    return figure


def _share_row(measure: str, found: Estimate, of: int, name: str) -> dict[str, object]:
    return {
        "measure": measure,
        **found._asdict(),
        "count": found.value * of,
        "of": of,
        "class": name,
    }


def _sensitivity_table(
    run: Run, fixed: Configuration, band: list[Estimate]
) -> pd.DataFrame:
    """Tabulate sensitivity and specificity under each rule of the primary model.

    The counts pool the samples of all studies.
    """
    bootstrap = run_bootstrap(run)
    scored = bootstrap.scored
    y = bootstrap.y[scored]
    positives, negatives = bootstrap.subjects_with(1), bootstrap.subjects_with(0)
    names, rows = run.outcome.names, []
    for configuration in configurations(fitted_rows(run)):
        if configuration[:3] != fixed[:3] or (
            configuration.rule not in RULE_PHRASES and configuration != fixed
        ):
            continue
        is_right = by_repeat(run, configuration, "predicted")[:, scored] == y
        found = {
            "recall": wilson(is_right[:, y == 1].mean(), positives),
            "specificity": wilson(is_right[:, y == 0].mean(), negatives),
        }
        thresholds = set(configuration.rows(run.predictions)["threshold"])
        place = RULE_PHRASES.get(
            configuration.rule, f"under the {configuration.rule} rule"
        )
        if len(thresholds) == 1 and configuration.rule == "0.5":
            place = f"at probability {thresholds.pop():.2g}"
        rows.append(
            _share_row(f"Sensitivity {place}", found["recall"], y.sum(), names[0])
        )
        rows.append(
            _share_row(
                f"Specificity {place}", found["specificity"], (1 - y).sum(), names[1]
            )
        )
    rows.append({"measure": "Sensitivity at 90% specificity", **band[AT_90]._asdict()})
    return pd.DataFrame(rows)


def _sensitivity_view(calls: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in calls.to_dict("records"):
        value = Estimate(row["value"], row["low"], row["high"]).in_per_cent()
        count = "{count:.0f} of {of:.0f}".format(**row) if row["of"] > 0 else ""
        rows.append((row["measure"], value, count))
    return pd.DataFrame(rows, columns=["measure", "value (95% interval)", "right"])


def _note_on_studies(run: Run, fixed: Configuration) -> str:
    """Say which figures pool the studies' samples, and give the means beside them."""
    if not run.dataset.studies:
        return ""
    row = fixed.rows(run.summary).iloc[0]
    return (
        f" The counts pool the samples of the {len(run_bootstrap(run).parts)} studies "
        "that have both classes. As means over those studies, sensitivity is "
        f"{row['recall_pooled']:.0%} and specificity {row['specificity_pooled']:.0%} "
        f"under the {fixed.rule} rule. Sensitivity at 90% specificity is such a mean."
    )


@once_per_run
def _primary_band(run: Run) -> list[Estimate]:
    fixed = primary(run)
    assert fixed is not None
    return roc_band(run_bootstrap(run), by_repeat(run, fixed, "probability"))


def roc_section(run: Run) -> list[Element]:
    """Draw the primary model's ROC curve."""
    fixed = primary(run)
    if fixed is None:
        return []
    caption = (
        f"The ROC curve of {fixed.label}, with its 95% band. The diagonal is guessing."
    )
    if run.dataset.studies:
        caption += " It is the mean over studies."
    if run.measure.headline:
        caption += " It compares all samples, and the verdict only those of one pair."
    score = interval(fixed.rows(run.summary).iloc[0])
    if caveat := claim_of(run).caveat:  # the image may travel without its caption
        score += f", {caveat}"
    draw = partial(_roc_figure, _primary_band(run), score)
    return [Plot(f"{run.name}-roc", caption, draw)]


def in_practice_section(run: Run) -> list[Element]:
    """State a saved model's calls, or else the sensitivity at 90% specificity.

    Beside an existing test, the comparison states that.
    """
    fixed, (positive, negative) = primary(run), run.outcome.names
    if fixed is None or not (run.validated or run.tables.compared.empty):
        return []
    if run.validated:
        row = fixed.rows(run.summary).iloc[0]
        text = (
            f"At its own threshold, the model finds {row['recall_pooled']:.0%} of the "
            f"samples of {positive}, and wrongly flags "
            f"{1 - row['specificity_pooled']:.0%} of those of {negative}."
        )
    else:
        reads = " of the omics and covariates" if run.settings.adjust else ""
        text = (
            f"If its threshold is set to wrongly flag 10% of the samples of "
            f"{negative}, the model{reads} finds "
            f"{_primary_band(run)[AT_90].in_per_cent()} of those of {positive}."
        )
    text += means_over_studies(run)
    return [Paragraph(with_caveat(text, claim_of(run).caveat))]


def sensitivity_section(run: Run) -> list[Element]:
    """Tabulate the primary model's sensitivity and specificity."""
    fixed = primary(run)
    if fixed is None:
        return []
    calls = _sensitivity_table(run, fixed, _primary_band(run))
    positive, negative = run.outcome.names
    meaning = (
        f"Sensitivity is the share of {positive} that is called right, and specificity "
        f"that of {negative}."
    )
    if (repeats := len(by_repeat(run, fixed, "probability"))) > 1:
        meaning += f" Counts are means over {repeats} repeats."
    meaning += _note_on_studies(run, fixed)
    table = Table(f"{run.name}-sensitivity", calls, _sensitivity_view(calls))
    return [Group("column", [table, Paragraph(meaning, "aside")])]


def calibration_line(
    run: Run, fit: Callable[[Array, Array, Array], Array], y: Array, repeats: Array
) -> dict[str, Estimate]:
    """Estimate the slope and intercept that `fit` gives from y, scores and weights.

    `repeats` has each repeat's scores, on the scale that the model was fitted on.
    """

    def of_one_repeat(rows: Array, weights: Array, scores: Array) -> Array:
        return fit(y[rows], scores[rows], weights)

    with np.errstate(all="ignore"):  # a resample may have one class
        slope, intercept = run_bootstrap(run).estimates(
            averaged(of_one_repeat, repeats)
        )
    return {"Calibration slope": slope, "Calibration intercept": intercept}


def calibration_note(run: Run) -> str:
    """Say how to read the calibration slope and intercept."""
    note = (
        "Ideally the slope is 1 and the intercept 0. A lower slope means that "
        "predictions are too extreme, and a higher intercept that they are too low."
    )
    note += means_over_studies(run, "The slope and the intercept")
    return note


def _own_prevalence(run: Run) -> float:
    """Return the share of positives among the samples that were scored."""
    return float(run_bootstrap(run).pooled().y.mean())


def _predictive_values(
    run: Run, fixed: Configuration, stated: float | None
) -> dict[str, Estimate]:
    """Compute the predictive values, restated for any `stated` prevalence.

    They rest on the counts of calls, which pool the studies and are means
    over the repeats.
    """
    whole = run_bootstrap(run)
    bootstrap = whole.pooled()
    calls = by_repeat(run, fixed, "predicted")[:, whole.scored]

    def shares(rows: Array, weights: Array) -> Array:
        called = calls[:, rows].mean(axis=0)
        return clinical.predictive_values(bootstrap.y[rows], called, weights)

    with np.errstate(all="ignore"):  # a resample may call no sample positive
        estimates = bootstrap.estimates(shares)
    found, own = {}, _own_prevalence(run)
    for (name, call), estimate in zip(CALLS.items(), estimates, strict=True):
        ends = estimate.clipped().as_share_of(bootstrap.subjects_among(calls == call))
        if stated:
            shares_of_class = (own, stated) if call else (1 - own, 1 - stated)
            ends = Estimate(*shift_prior(np.array(ends), *shares_of_class).tolist())
        found[f"{name} predictive value"] = ends
    return found


def _assumed_prevalence(run: Run) -> float:
    """Return the prevalence that the held-out probabilities assume."""
    if not run.tables.prevalence.empty:
        return run.record.policy["prevalence"] or run.tables.prevalence["prevalence"][0]
    return run.dataset.prevalence


def _decision_curve(
    run: Run, fixed: Configuration, prevalence: float, is_stated: bool
) -> pd.DataFrame:
    whole = run_bootstrap(run)
    bootstrap = whole.pooled()
    repeats = by_repeat(run, fixed, "probability")[:, whole.scored]
    if is_stated:
        repeats = shift_prior(repeats, _assumed_prevalence(run), prevalence)

    def of_one_repeat(rows: Array, weights: Array, probability: Array) -> Array:
        return clinical.net_benefit(
            bootstrap.y[rows], probability[rows], weights, prevalence, CURVE_THRESHOLDS
        )

    return pd.DataFrame(
        {
            "threshold": CURVE_THRESHOLDS,
            "net_benefit": bootstrap.by_study(averaged(of_one_repeat, repeats)).mean(
                axis=0
            ),
            "act_on_all": prevalence
            - (1 - prevalence) * CURVE_THRESHOLDS / (1 - CURVE_THRESHOLDS),
        }
    )


def _decision_figure(curve: pd.DataFrame, label: str, prevalence: float) -> Figure:
    figure = new_figure(4.2, 3.1)
    axes = figure.add_subplot(
        xlabel="Probability at which one would act",
        ylabel="Net benefit",
        xlim=(0, min(1, 10 * prevalence)),
        ylim=(-0.15 * prevalence, 1.05 * prevalence),
    )
    axes.plot(
        curve["threshold"], curve["net_benefit"], "-", color=COLOURS[0], label=label
    )
    axes.plot(
        curve["threshold"],
        curve["act_on_all"],
        "--",
        color="black",
        linewidth=1,
        label="act on all",
    )
    axes.axhline(0, color="black", linestyle=":", linewidth=1, label="on none")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def estimates_table(name: str, found: dict[str, Estimate]) -> Table:
    data = pd.DataFrame(
        [(measure, *ends) for measure, ends in found.items()],
        columns=["measure", *Estimate._fields],
    )
    shown = ["–" if np.isnan(ends).any() else ends.shown() for ends in found.values()]
    return Table(
        name,
        data,
        data[["measure"]].assign(**{"value (95% interval)": shown}),
    )


def calibration_section(run: Run) -> list[Element]:
    """Show the primary model's calibration curve, with its slope and intercept."""
    fixed = primary(run)
    if fixed is None:
        return []
    log_odds = run.outcome.linear(by_repeat(run, fixed, "probability"))
    found = calibration_line(
        run, clinical.logistic_calibration, run.outcome.y, log_odds
    )
    table = estimates_table(f"{run.name}-calibration-line", found)
    beside = Group("column", [table, Paragraph(calibration_note(run), "aside")])
    return [
        Heading("Calibration", 3),
        Group("row", [primary_reliability(run, fixed), beside]),
    ]


def use_section(run: Run, stated: float | None) -> list[Element]:
    """Show the predictive values and the decision curve of two classes.

    `stated` is the prevalence of the population in which the model would be used.
    """
    fixed = primary(run)
    if fixed is None or not run.outcome.sides:
        return []
    prevalence = stated or _own_prevalence(run)
    table = estimates_table(
        f"{run.name}-in-use", _predictive_values(run, fixed, stated)
    )
    meaning = (
        "Predictive values are the shares of positive and of negative calls "
        f"{RULE_PHRASES.get(fixed.rule, 'under its rule')} that are right. "
        f"They and the decision curve hold where {rounded(100 * prevalence)}% are "
        f"{run.outcome.names[0]}"
    )
    meaning += "." if stated else ", as in these samples."
    if run.dataset.studies:
        meaning += " They pool the studies' samples, as the counts of calls do."
    curve = _decision_curve(run, fixed, prevalence, bool(stated))
    caption = (
        "The decision curve. The model helps where it lies above both other lines."
    )
    name = f"{run.name}-decision-curve"
    plot = Plot(
        name, caption, partial(_decision_figure, curve, fixed.label, prevalence)
    )
    return [
        Group("row", [plot, Group("column", [table, Paragraph(meaning, "aside")])]),
        Group("hidden", [Table(name, curve)]),
    ]

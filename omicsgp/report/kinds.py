"""The table that gives each kind of outcome its report sections and its phrases.

A new kind needs an entry in `KINDS`, and a module for any sections of its own. Each
section that shows the tables' scores is `gated`, here or in the outline.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from omicsgp.report import (
    accuracy,
    calibration,
    classes,
    existing_tests,
    features,
    followups,
    inputs,
    markers,
    methods,
    numbers,
    papers,
    scores,
    studies,
    survival,
)
from omicsgp.report.document import Element, Group
from omicsgp.report.gates import (
    ANY_ANSWER,
    MAY_BE_SIGNAL,
    NO_DOUBT,
    SIGNAL,
    Section,
    gated,
)
from omicsgp.report.uncertainty import misclassified_section, uncertainty_section
from omicsgp.results.run import Run


@dataclass(frozen=True)
class Kind:
    """The parts of a report that differ between kinds of outcome, in their order."""

    cohort: Callable[[Run], str]  # completes "131 samples ..."
    meaning: str  # completes "The score is the chance that ..."
    in_practice: Sequence[Section]  # sentences of page one
    figure: Section  # of the score, for page one unless another figure matters more
    flow: Section  # the samples that were read and analysed
    subsets: inputs.Subsets  # by which the samples are described
    accuracy: Sequence[Section]
    calibration: Sequence[Section]  # of the primary model
    follow_ups: Sequence[Section]
    markers: Section
    appendix: Sequence[Section]
    phrases: methods.Phrases
    in_papers: bool = False  # whether a run can be set beside the papers' tables


def elements_of(run: Run, sections: Sequence[Section]) -> list[Element]:
    return [element for section in sections for element in section(run)]


def folded(title: str, *sections: Section, open_for: str | None = None) -> Section:
    """Join sections under a title, folded away unless the preset is `open_for`."""

    def section(run: Run) -> list[Element]:
        style = "open" if run.settings.preset == open_for else "fold"
        parts = elements_of(run, sections)
        return [Group(style, parts, title)] if parts else []

    return section


def _grouped(style: str, *sections: Section) -> Section:
    """Join sections in a group of this style."""

    def section(run: Run) -> list[Element]:
        parts = elements_of(run, sections)
        return [Group(style, parts)] if parts else []

    return section


def _grid(whole: Section) -> Section:
    """Show every model's metrics, or only its score where there is no signal."""
    return gated(MAY_BE_SIGNAL, whole, scores.plain_grid_section)


def _grid_of_two_classes(run: Run) -> list[Element]:
    """Keep the grid whole under the paper's preset, as it is the paper's tables."""
    if run.settings.preset == "paper":
        return gated(ANY_ANSWER, scores.grid_section)(run)
    return _grid(scores.grid_section)(run)


def _follow_ups(effects: studies.StudyEffects) -> tuple[Section, ...]:
    return (
        gated(MAY_BE_SIGNAL, followups.prevalence_section),
        gated(NO_DOUBT, followups.gains_section),
        gated(NO_DOUBT, existing_tests.scores_section),
        gated(NO_DOUBT, followups.subgroups_section),
        gated(NO_DOUBT, followups.subjects_section),
        gated(NO_DOUBT, studies.studies_section),
        gated(SIGNAL, partial(studies.study_markers_section, effects_of=effects)),
        gated(NO_DOUBT, followups.views_section),
        gated(NO_DOUBT, followups.learning_curve_section),
        gated(NO_DOUBT, followups.panels_section),
    )


_CLASSIFICATION = methods.Phrases(
    folds=methods.STRATIFIED_FOLDS,
    filter_exception=" (or half the smaller class's share, if that was less)",
    stack=(
        "two Gaussian processes [@gp], one with spike-and-slab linear terms [@slab], "
        "by their predictions for left-out training subjects under expectation "
        "propagation [@ep]"
    ),
    panel="ridge logistic regression",
    decisions=(methods.probability_steps, methods.threshold_steps),
    compares_configurations=True,
    calibration=f"{methods.CALIBRATION_LINE}, and usefulness by net benefit [@benefit]",
    adjustment="overlap weights [@overlap] and regression",
    marker_tests=methods.rank_tests,
)

KINDS = {
    "binary": Kind(
        cohort=inputs.class_sizes,
        meaning="a case scores higher than a control",
        in_practice=(gated(MAY_BE_SIGNAL, accuracy.in_practice_section),),
        figure=accuracy.roc_section,
        flow=inputs.flow_section,
        subsets=inputs.both_classes,
        accuracy=(gated(MAY_BE_SIGNAL, accuracy.sensitivity_section),),
        calibration=(gated(MAY_BE_SIGNAL, accuracy.calibration_section),),
        follow_ups=_follow_ups(studies.auroc_effects),
        markers=markers.markers_section,
        appendix=(
            gated(
                SIGNAL,
                folded(
                    "More on the markers",
                    markers.heat_map_section,
                    features.features_section,
                ),
                _grouped("hidden", features.features_section),
            ),
            folded(
                "Every model's scores",
                _grid_of_two_classes,
                gated(MAY_BE_SIGNAL, scores.curves_section),
                gated(MAY_BE_SIGNAL, scores.comparisons_section),
                features.kernel_shares_section,
                papers.convergence_section,
                open_for="paper",
            ),
            folded(
                "Calibration and uncertainty",
                gated(MAY_BE_SIGNAL, calibration.errors_section),
                gated(MAY_BE_SIGNAL, calibration.recalibration_section),
                gated(MAY_BE_SIGNAL, uncertainty_section),
            ),
        ),
        phrases=_CLASSIFICATION,
        in_papers=True,
    ),
    # Each class against the rest has the follow-ups, as a run of two classes.
    "classes": Kind(
        cohort=inputs.class_sizes,
        meaning="a sample of a class scores higher for it than another sample",
        in_practice=(),
        figure=classes.class_roc_section,
        flow=inputs.flow_section,
        subsets=classes.each_class,
        accuracy=(
            _grouped(
                "row",
                gated(MAY_BE_SIGNAL, classes.confusion_section),
                gated(NO_DOUBT, classes.pairs_section),
            ),
        ),
        calibration=(),
        follow_ups=(),
        markers=classes.class_markers_section,
        appendix=(
            folded(
                "Every model's scores",
                _grid(classes.class_models_section),
                gated(MAY_BE_SIGNAL, misclassified_section),
            ),
        ),
        phrases=replace(
            _CLASSIFICATION,
            decisions=(methods.probability_steps,),
            compares_configurations=False,
        ),
    ),
    "number": Kind(
        cohort=numbers.outcome_range,
        meaning="two samples are predicted in the right order",
        in_practice=(),
        figure=numbers.agreement_section,
        flow=inputs.flow_section,
        subsets=numbers.halves,
        accuracy=(gated(NO_DOUBT, numbers.errors_section),),
        calibration=(gated(MAY_BE_SIGNAL, numbers.calibration_section),),
        follow_ups=_follow_ups(studies.correlation_effects),
        markers=numbers.number_markers_section,
        appendix=(
            folded(
                "Every model's scores",
                _grid(numbers.number_grid_section),
                gated(MAY_BE_SIGNAL, scores.comparisons_section),
            ),
        ),
        phrases=methods.Phrases(
            folds="{} folds, stratified by quantiles",
            filter_exception="",
            stack=(
                "a linear Gaussian process [@gp] and one on ranks by their exact "
                "predictions for left-out training subjects, with variances set by "
                "restricted likelihood"
            ),
            panel="ridge regression",
            decisions=(),
            compares_configurations=True,
            calibration=methods.CALIBRATION_LINE,
            adjustment="regression",
            marker_tests=methods.correlation_tests,
        ),
    ),
    "time": Kind(
        cohort=survival.events_and_follow_up,
        meaning="the earlier of two events has the higher predicted risk",
        in_practice=(),
        figure=survival.curves_section,
        flow=survival.event_flow_section,
        subsets=survival.by_event,
        accuracy=(gated(MAY_BE_SIGNAL, survival.horizons_section),),
        calibration=(gated(MAY_BE_SIGNAL, survival.calibration_section),),
        follow_ups=_follow_ups(survival.hazard_effects),
        markers=survival.time_markers_section,
        appendix=(
            folded(
                "Every model's scores",
                _grid(survival.time_grid_section),
                gated(MAY_BE_SIGNAL, scores.comparisons_section),
            ),
        ),
        phrases=methods.Phrases(
            folds=methods.STRATIFIED_FOLDS,
            filter_exception="",
            stack=(
                "a linear Gaussian process [@gp] and one on ranks, each under Cox's "
                "partial likelihood [@cox] with Breslow's handling of ties [@breslow], "
                "by their scores for left-out training subjects under Laplace's "
                "approximation"
            ),
            panel="ridge Cox model",
            decisions=(methods.residual_steps,),
            compares_configurations=True,
            calibration=(
                "Kaplan-Meier estimates within thirds of the predicted risk, and "
                "proportional hazards by a score test against the rank of time "
                "[@hazards]"
            ),
            adjustment="regression",
            marker_tests=methods.cox_tests,
            measures=(
                "Concordance is Harrell's [@harrell]. At a horizon, AUROC and the "
                "Brier score [@graf] were weighted by the inverse probability of "
                "being uncensored."
            ),
        ),
    ),
}


def kind_of(run: Run) -> Kind:
    return KINDS[run.outcome.kind]

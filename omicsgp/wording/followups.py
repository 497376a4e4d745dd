"""Word what the follow-up tables show: markers, views, panels, studies and more."""

import math

import numpy as np
import pandas as pd

from omicsgp.errors import in_words
from omicsgp.learners.configurations import Configuration
from omicsgp.results.claim import LEVEL, Answer, Claim
from omicsgp.results.markers import (
    CLEAR,
    EXPLAINED,
    SAME_WAY,
    directions,
    is_mixed,
    is_used_and_clear,
    shown_markers,
)
from omicsgp.results.run import Run
from omicsgp.results.selection import how_matched, run_bootstrap
from omicsgp.stats.intervals import FEWEST, Estimate
from omicsgp.stats.splits import smaller_class
from omicsgp.utils.lazy import scipy
from omicsgp.wording.opening import also_reads
from omicsgp.wording.phrases import AS_WELL, Remark, with_interval

NAMED = 5  # markers in a sentence
LISTED = 10  # markers in a table

FAR_APART = 0.1  # of prevalence
CLEARLY_LOWER = 0.02  # as a share of the Brier score


def _replication(markers: pd.DataFrame) -> str:
    top = markers.head(LISTED)
    is_clear, same = top["fdr_adjusted"] < CLEAR, top[SAME_WAY].astype(float)
    fates = {
        "Confirmed here": is_clear & (same == 1),
        "Clearly reversed here": is_clear & (same == 0),
        "Absent from these data": same.isna(),
    }
    named = [
        f"{fate}: {in_words(top.loc[rows, 'name'])}."
        for fate, rows in fates.items()
        if rows.any()
    ]
    unclear = (~is_clear & same.notna()).sum()
    opening = (
        f"Of the model's top {len(top)} markers, {unclear} show no clear difference."
    )
    return " ".join([opening, *named])


def _named_markers(table: pd.DataFrame) -> pd.DataFrame:
    """Return the markers to name. A clade gives way to an earlier namesake."""
    top = table[is_used_and_clear(table) & ~is_mixed(table) & (table[EXPLAINED] == "")]
    top = top[top.index.isin(shown_markers(table).index)]
    taxa = top["name"].str.replace(r" [\[(].*", "", regex=True)
    return top[~((top["kind"] == "clade") & taxa.duplicated())].head(NAMED)


def top_markers(run: Run, claim: Claim) -> str:
    """Name the markers that the model uses and that are clearly associated."""
    table = run.tables.markers
    if table.empty or claim.answer is not Answer.YES:
        return ""
    if SAME_WAY in table:
        return _replication(table)
    top = _named_markers(table)
    direction = directions(top)
    parts = [
        f"{way} {in_words(top.loc[rows, 'name'])}"
        for way, rows in (("more", direction > 0), ("less", direction <= 0))
        if rows.any()
    ]
    if not parts:
        return ""
    beyond = ", beyond the borrowed model," if run.dataset.borrowed else ""
    return (
        f"The strongest markers of {run.outcome.names[0]}{beyond} are "
        f"{', and '.join(parts)}."
    )


def adjusted_for(run: Run) -> str:
    """Return the words for all that the markers' adjusted tests allow for."""
    names = (n for part in run.parts.values() for n in part.record.markers_adjusted_for)
    return in_words(dict.fromkeys(names))


def basis_of_markers(run: Run) -> str:
    """Say why those markers were named."""
    markers = next(iter(run.parts.values())).tables.markers
    if SAME_WAY in markers:
        return ""
    uses = "is used by the model, and " * bool(markers["model_rank"].count())
    allowing = f" after adjusting for {names}" if (names := adjusted_for(run)) else ""
    each = "Each single feature" if markers["fdr"].isna().any() else "Each"
    return (
        f"{each} {uses}is associated with the outcome{allowing}, at a false discovery "
        f"rate under {CLEAR:.0%}."
    )


def views_that_add(run: Run) -> list[str]:
    """Return the views that clearly add to the rest.

    Each view is one of several tests, and all views together must show signal.
    """
    rows = run.tables.views.set_index("inputs")
    whole, views = run.measure.in_row(rows.iloc[-1]), rows.iloc[:-1]
    return [
        name
        for name, row in views.iterrows()
        if run.measure.shows_signal(whole, Estimate.in_row(row, "gain"), len(views))
    ]


def by_view(run: Run, claim: Claim) -> str:
    if run.tables.views.empty or claim.answer is not Answer.YES:
        return ""
    measure, rows = run.measure, run.tables.views.set_index("inputs").iloc[:-1]
    rows = rows.sort_values(measure.name, ascending=False)
    carriers = [
        name
        for name, row in rows.iterrows()
        if measure.shows_signal(measure.in_row(row))
    ]
    adding = views_that_add(run)
    if run.settings.adjust:  # the covariates alone may beat guessing
        carriers = adding
    if len(carriers) == 1:
        opening = f"The view {carriers[0]} carries the signal."
    elif carriers:
        opening = f"The views {in_words(carriers)} each carry signal."
    else:
        opening = "No single view clearly carries the signal."
    alone = in_words(
        f"{row[measure.name]:.2f} from {name}" for name, row in rows.iterrows()
    )
    gains = [f"{name} adds {with_interval(rows.loc[name], 'gain')}" for name in adding]
    added = "No view clearly adds to the rest."
    if gains:
        others = "" if len(gains) == len(rows) else "; no other view clearly adds"
        added = f"To the rest, {in_words(gains)}{others}."
    way = "With the covariates and no other view" if run.settings.adjust else "Alone"
    return f"{opening} {way}, {measure.title} is {alone}. {added}"


def smallest_panel(run: Run, claim: Claim) -> str:
    """Describe the smallest panel that loses little, and shows signal by itself."""
    if run.tables.panels.empty or not claim.is_yes:
        return ""
    measure, panels = run.measure, run.tables.panels.sort_values("size")
    shows_signal = [
        measure.shows_signal(measure.in_row(row)) for _, row in panels.iterrows()
    ]
    good = panels[(panels["loss"] <= AS_WELL) & np.array(shows_signal)]
    nearest = panels[panels["loss"] <= panels["loss"].min() + 0.01]
    row = (good if len(good) else nearest).iloc[0]
    size = f"{row['size']:.0f} feature{'s' if row['size'] > 1 else ''}"
    if run.settings.adjust:
        size += " and the covariates"
    opening = f"The smallest panel that loses little, {AS_WELL} at most, has {size}"
    if good.empty:
        opening = (
            f"No panel both shows signal and loses at most {AS_WELL}. The smallest "
            f"near the best has {size}"
        )
    text = (
        f"{opening}: {measure.title} is {measure.in_row(row).shown()}, a loss of "
        f"{Estimate.in_row(row, 'loss').shown()} against the full model."
    )
    if len(panels) > 1:
        text += " Picking a size from this curve is slightly optimistic."
    return text


def by_study(run: Run, configuration: Configuration) -> Remark:
    """Say in which studies the signature holds, with an interval above 0.5."""
    if run.tables.studies.empty:
        return Remark()
    rows = configuration.rows(run.tables.studies)
    bootstrap = run_bootstrap(run)
    y, groups, studies = bootstrap.y, bootstrap.groups, bootstrap.studies
    subjects = [
        smaller_class(y[studies == study], groups[studies == study])
        for study in rows["study"]
    ]
    measure = run.outcome.measure
    scores = rows.set_index("study")[measure.name]
    holds = (rows[f"{measure.name}_low"] > measure.guessing) & (
        np.array(subjects) >= FEWEST
    )
    subject = "The signature holds"
    if run.settings.adjust or also_reads(run):
        subject = "With its covariates, the model beats chance"
    text = f"{subject} in {holds.sum()} of {len(rows)} studies"
    if holds.all():
        lowest, highest = scores.min(), scores.max()
        return Remark(
            f"{text}, with {measure.title} from {lowest:.2f} to {highest:.2f}."
        )
    others = [f"{name} ({scores[name]:.2f})" for name in rows["study"][~holds]]
    text += f". {measure.heading} is not clearly above 0.5 in {in_words(others)}."
    if small := list(rows["study"][np.array(subjects) < FEWEST]):
        text += (
            f" With under {FEWEST} subjects in a class, the score in {in_words(small)} "
            "is mostly noise, yet counts in the mean like any other."
        )
    return Remark(text, "--where leaves a small study out." if small else "")


def borrowing(run: Run) -> str:
    if run.tables.borrowing.empty:
        return ""
    rows = run.tables.borrowing.set_index("inputs")
    cohort, borrowed, both = (
        rows.loc[inputs] for inputs in ("cohort", "borrowed", "both")
    )
    reading = "made no clear difference"
    if both["gain_low"] > 0 or both["gain_high"] < 0:
        reading = "helped" if both["gain"] > 0 else "did harm"
    return (
        f"Borrowing {run.dataset.borrowed} {reading}. AUROC is "
        f"{cohort['auroc']:.2f} from this cohort alone, {borrowed['auroc']:.2f} from "
        f"that model alone, and {both['auroc']:.2f} from both: a gain of "
        f"{with_interval(both, 'gain')}."
    )


def other_prevalence(run: Run, claim: Claim) -> Remark:
    """Say that the prevalence differs, and advise --prevalence only if it helps."""
    if run.tables.prevalence.empty or not run.outcome.supports("prevalence"):
        return Remark()
    rows = run.tables.prevalence.set_index("probabilities")
    trained, corrected = rows.loc["as trained"], rows.loc["corrected"]
    counts = run.dataset.positives, run.dataset.samples
    share = run.dataset.prevalence

    def suits(prevalence: float) -> bool:
        is_near = abs(share - prevalence) < FAR_APART
        return is_near and scipy.stats.binomtest(*counts, prevalence).pvalue > LEVEL

    def change(name: str) -> str:
        return f"from {trained[name]:.2f} to {corrected[name]:.2f}"

    if suits(trained["prevalence"]):
        return Remark()
    text = (
        f"The prevalence differs: {run.outcome.names[0]} is {share:.0%} of "
        f"these samples, and the model assumes {trained['prevalence']:.0%}."
    )
    if not claim.is_yes:
        return Remark(f"{text} Correcting for that would leave AUROC as it is.")
    pooled = ", over all studies' samples together," if run.dataset.studies else ""
    text += (
        f" Correcting for that{pooled} takes the Brier score {change('brier')}, "
        f"sensitivity {change('sensitivity')} and specificity "
        f"{change('specificity')}, and leaves AUROC as it is."
    )
    if corrected["brier"] > (1 - CLEARLY_LOWER) * trained["brier"]:
        return Remark(f"{text} So the correction does not help.")
    if corrected["brier"] >= share * (1 - share):
        return Remark(
            f"{text} That is still no better than always stating the prevalence."
        )
    stated = run.record.policy["prevalence"]
    if stated and suits(stated):
        return Remark(text)
    digits = max(2, 1 - math.floor(math.log10(min(share, 1 - share))))
    advice = f"To predict at this prevalence, use --prevalence {share:.{digits}f}."
    return Remark(text, advice)


def unfamiliar_samples(run: Run) -> str:
    """Say what a validation saw of the scale, or that most samples are unfamiliar."""
    if notes := run.record.scale_notes:
        return " ".join(notes)
    share = run.predictions.get("unfamiliar", pd.Series([0])).mean()
    if not share > 0.5:
        return ""
    return (
        f"{share:.0%} of these samples are unlike any that the model was trained on. "
        "Check that their units and their processing are those of training."
    )


def more_samples(run: Run) -> str:
    """Say whether more samples would help, from the learning curve's last doubling."""
    if run.tables.learning_curve.empty:
        return ""
    curve = run.tables.learning_curve.sort_values("training_samples")
    if len(curve) < 2:
        return "There are too few subjects for a learning curve."
    whole = curve.iloc[-1]
    away = (curve["training_samples"] - whole["training_samples"] / 2).abs()
    half = curve.loc[away.iloc[:-1].idxmin()]
    text = (
        f"Going from {half['training_samples']:.0f} to {whole['training_samples']:.0f} "
        f"training samples changed {run.measure.title} by "
        f"{with_interval(half, 'gain')}."
    )
    if half["gain_low"] > 0:
        reading = "More samples may well help still; the curve cannot say how much."
    elif half["gain_high"] < AS_WELL:
        reading = "Over these sizes, the curve has levelled off."
    else:
        reading = "That leaves open whether more samples would help."
    return f"{text} {reading}"


def covariates_baseline(run: Run) -> str:
    """Say where the score of the covariates alone comes from."""
    if run.tables.added_value.empty:
        return ""
    source = run.tables.added_value["baseline"].iloc[0]
    return f"The baseline is the best score without the omics: that of {source}."


def absent_features(run: Run) -> str:
    """Say how many of a saved model's features the first cohort lacks, if any."""
    if not run.validated or run.tables.matching.empty:
        return ""
    how = how_matched(run)
    if not (absent := (how == "absent").sum()):
        return ""
    return (
        f"These data lack {absent} of the {len(how)} features that the model was "
        "trained on, which can shift its predictions."
    )

"""Sentences on what carries the signal: markers, views and small panels."""

import numpy as np
import pandas as pd

from omicsgp.errors import in_words
from omicsgp.evaluation.markers import SAME_WAY, directions, shown_markers
from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.claim import LEVEL, Answer, Claim
from omicsgp.evaluation.verdict.phrases import AS_WELL, with_interval
from omicsgp.stats.intervals import Estimate

NAMED = 3  # markers in a sentence
LISTED = 10  # markers in a table


def is_mixed(markers: pd.DataFrame) -> pd.Series:
    """Whether a marker's ranks point one way, and its fold change the other."""
    return directions(markers) * markers.get("log2_fold_change", 0) < 0


def _replication(markers: pd.DataFrame) -> str:
    top = markers.head(LISTED)
    same = top[SAME_WAY].fillna(0) == 1
    text = (
        f" Of the model's top {len(top)} markers, {same.sum()} point the same way "
        f"here, {(same & (top['fdr'] < LEVEL)).sum()} of them clearly"
    )
    if absent := top[SAME_WAY].isna().sum():
        text += f", and {absent} {'is' if absent == 1 else 'are'} absent"
    return f"{text}."


def top_markers(run: Run, claim: Claim) -> str:
    """Only under a yes. Without a model's evidence, a marker needs a lower FDR."""
    table = run.tables.get("markers")
    if table is None or claim.answer is not Answer.YES:
        return ""
    if SAME_WAY in table:
        return _replication(table)
    table = shown_markers(table)
    table = table[~is_mixed(table) & (table.get("explained_by", "") == "")]
    top = table[~(table["fdr"] >= np.where(table["effect"].notna(), 2 * LEVEL, LEVEL))]
    top = top[~top["name"].str.removeprefix("all ").duplicated()].head(NAMED)
    direction = directions(top)
    parts = [
        f"{way} {in_words(top.loc[rows, 'name'])}"
        for way, rows in (("more", direction > 0), ("less", direction <= 0))
        if rows.any()
    ]
    if not parts:
        return ""
    beyond = ", beyond the borrowed model," if run.dataset["borrowed"] else ""
    return (
        f" The strongest markers of {run.outcome.names[0]}{beyond} are "
        f"{', and '.join(parts)}."
    )


def views_that_add(run: Run) -> list[str]:
    """Each view is one of several tests. It must show signal with the rest, too."""
    rows = run.tables["views"].set_index("inputs")
    whole, views = run.measure.in_row(rows.iloc[-1]), rows.iloc[:-1]
    return [
        name
        for name, row in views.iterrows()
        if run.measure.shows_signal(whole, Estimate.in_row(row, "gain"), len(views))
    ]


def by_view(run: Run, claim: Claim) -> str:
    if "views" not in run.tables or claim.answer is not Answer.YES:
        return ""
    measure, rows = run.measure, run.tables["views"].set_index("inputs").iloc[:-1]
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
    """The first that loses little by its estimate, and shows signal by itself."""
    if "panels" not in run.tables or not claim.has_signal:
        return ""
    measure, panels = run.measure, run.tables["panels"].sort_values("size")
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
    if claim.doubts:
        text += " What made the signal doubtful is in those figures too."
    return text

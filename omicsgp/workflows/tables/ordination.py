"""Build the table that pictures the samples: two axes of each view, and diversity.

It describes the data, and no score or check reads it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import entr

from omicsgp.checks.findings import Source
from omicsgp.checks.search import Associate
from omicsgp.checks.suspects import Suspect, Tier
from omicsgp.data.dataset import Dataset
from omicsgp.data.vocabulary import SUBJECT
from omicsgp.preprocessing.views import View
from omicsgp.stats.association import partial_f_test
from omicsgp.stats.intervals import FEWEST
from omicsgp.utils.arrays import Array, Standardizer
from omicsgp.utils.cells import dates_in
from omicsgp.wording.findings import name_of

MOST_FEATURES = 2000  # the most variable ones
MOST_LEVELS = 6
OTHERS = "(others)"
IDS = (Source.ID_PREFIX, Source.ID_PIECE, Source.ID_STEM, Source.SPELLING)


def _has_diversity(view: View) -> bool:
    return view.kind == "taxa" and not view.is_transformed


def _coordinates(view: View) -> Array:
    """Return values between which Euclidean distance suits the kind of view.

    For taxa that is the Hellinger distance. Other features count equally.
    """
    if _has_diversity(view):
        x = np.sqrt(np.nan_to_num(view.values))
    elif view.is_transformed:
        x = view.values
    else:
        least = np.min(view.values, axis=0, where=view.values > 0, initial=np.inf)
        x = np.log(np.fmax(view.values, np.nan_to_num(least, posinf=1) / 2))
    table = pd.DataFrame(x)
    table = table[table.var().nlargest(MOST_FEATURES).index]
    x = table.sub(table.mean()).fillna(0).to_numpy()
    return x if _has_diversity(view) else Standardizer.fit(x).apply(x)


def principal_axes(x: Array) -> tuple[Array, Array]:
    """Return centred rows' first two principal components, and their shares."""
    x = np.pad(x, ((0, 0), (0, 1)))  # one feature has a second axis of zeros
    is_wide = x.shape[1] > len(x)
    gram = x @ x.T if is_wide else x.T @ x
    sizes, axes = eigh(gram, subset_by_index=(len(gram) - 2, len(gram) - 1))
    sizes = sizes.clip(0)
    scores = (axes * np.sqrt(sizes) if is_wide else x @ axes)[:, ::-1]
    signs = np.where((scores**3).sum(axis=0) < 0, -1, 1)  # alike on every machine
    return scores * signs, sizes[::-1] / max(np.trace(gram), 1e-300)


def _view_rows(view: View, samples: Sequence[str]) -> pd.DataFrame:
    measured = view.take(view.is_measured)
    scores, shares = principal_axes(_coordinates(measured))
    table = pd.DataFrame(scores, np.flatnonzero(view.is_measured), ["pc1", "pc2"])
    table = table.assign(share1=shares[0], share2=shares[1], diversity=np.nan)
    if _has_diversity(view):
        table["diversity"] = entr(np.nan_to_num(measured.values)).sum(axis=1)
    return table.assign(sample=np.array(samples)[table.index], view=view.name)


def _colours(values: Array, subjects: Array) -> pd.DataFrame | None:
    """Return each sample's `level`, or its `percentile` of a number or a date.

    A level of few subjects could name one, so it is put with the others.
    """
    column = pd.Series(values).replace("", np.nan)
    if column.nunique() < 2:
        return None
    if column.nunique() > MOST_LEVELS and column.dtype != float:
        known = column.dropna()
        if dates := dates_in(list(map(str, known))):
            column = pd.Series(dates[0], known.index).reindex(column.index)
    if column.dtype == float:
        return pd.DataFrame({"percentile": 100 * column.rank(pct=True)})
    holders = pd.Series(subjects).groupby(column).nunique()
    common = holders[holders >= FEWEST].nlargest(MOST_LEVELS).index
    levels = column.where(column.isin(common), OTHERS).astype(str)
    return pd.DataFrame({"level": levels}) if levels.nunique() > 1 else None


def _technical_columns(
    dataset: Dataset,
    suspects: Sequence[Suspect],
    confounders: Sequence[Associate],
    axis: pd.Series,
) -> Iterator[tuple[str, Array]]:
    """Yield the technical columns, the strongest first.

    Those that are associated with the outcome lead. Then come the metadata's columns,
    and last the samples' own properties, each by association with the first `axis`.
    """

    def p_value(suspect: Suspect) -> float:
        bases = (basis[axis.index] for basis in suspect.bases)
        nothing = np.empty((len(axis), 0))
        return min(partial_f_test(axis.to_numpy(), nothing, one) for one in bases)

    def listed(found: Sequence[Suspect]) -> Iterator[tuple[str, Array]]:
        for one in found:
            is_subject = one.variable.name in SUBJECT or one.is_cluster
            is_shown = one.tier is Tier.TECHNICAL and not is_subject
            # A part of the IDs is as private as they are.
            if is_shown and one.values is not None and one.variable.source not in IDS:
                yield name_of(one.variable), one.values

    by_strength = sorted(confounders, key=lambda found: found.p_value)
    yield from listed([found.suspect for found in by_strength])
    if dataset.studies is not None:
        yield "study", dataset.studies
    recorded = [one for one in suspects if one.bases and not one.is_gated]
    yield from listed(sorted(recorded, key=lambda one: (bool(one.check), p_value(one))))


def ordination_table(
    dataset: Dataset, suspects: Sequence[Suspect], confounders: Sequence[Associate]
) -> pd.DataFrame:
    """Tabulate each sample's place in each view, and the strongest technical column."""
    views = [view for view in dataset.views if view.is_measured.sum() > 2]
    if not views:
        return pd.DataFrame()
    parts = [_view_rows(view, dataset.samples) for view in views]
    table = pd.concat(parts).assign(column="")
    candidates = _technical_columns(dataset, suspects, confounders, parts[0]["pc1"])
    for name, values in candidates:
        if (colours := _colours(values, dataset.subjects)) is not None:
            return table.assign(
                column=name,
                **{n: c.to_numpy()[table.index] for n, c in colours.items()},
            )
    return table

"""Where samples lack a view: that as a suspect, and the view's own among the rest."""

from dataclasses import replace
from functools import partial

import numpy as np

from omicsgp.datasets.dataset import Dataset
from omicsgp.features.view import View
from omicsgp.helpers.arrays import spread
from omicsgp.threats.threat import Remedy, Suspect, Tier


def lacking_suspect(view: View) -> Suspect:
    is_measured = view.is_measured
    return Suspect(
        f"having the view {view.name}",
        Tier.TECHNICAL,
        [is_measured[:, None].astype(float)],
        np.where(is_measured, "has", "lacks"),
        "views",
        advice="Leave --partial-views out, or choose --views that every sample has.",
    )


def _where_measured(dataset: Dataset, name: str, remedy: Remedy) -> Dataset:
    """The samples that lack the view stay as they are."""
    k = [view.name for view in dataset.views].index(name)
    is_measured = dataset.views[k].is_measured
    mended = remedy(dataset.take(is_measured))
    is_kept = ~is_measured | np.isin(dataset.samples, mended.samples)
    kept = dataset.take(is_kept)
    view = mended.views[k].among(is_measured[is_kept])
    return replace(kept, views=(*kept.views[:k], view, *kept.views[k + 1 :]))


def of_all_samples(suspect: Suspect, view: View) -> Suspect:
    """One that was found among the samples with this view. The others are average."""
    is_measured, threat = view.is_measured, suspect.threat
    if threat is not None:
        remedies = (
            partial(_where_measured, name=view.name, remedy=r) for r in threat.remedies
        )
        threat = replace(threat, remedies=tuple(remedies))
    bases = [spread(basis, is_measured, basis.mean(axis=0)) for basis in suspect.bases]
    return replace(
        suspect, bases=bases, values=spread(suspect.values, is_measured), threat=threat
    )

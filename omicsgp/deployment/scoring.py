"""A model's word on views that are at its rank, and whether it has seen them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import View
from omicsgp.datasets.depth import rarefied_view
from omicsgp.deployment.alignment import aligned, counterpart, positions
from omicsgp.deployment.contents import Model
from omicsgp.design import Design
from omicsgp.neighbours import COPY, FEWEST_FEATURES, nearest

CLIP = 1e-6
SAME = 1e-5  # a distance that is rounding error


def values_for(model: Model, views: Sequence[View]) -> list[Array]:
    return [aligned(*pair) for pair in zip(views, model.views, strict=True)]


def views_for(model: Model, views: Sequence[View]) -> list[View]:
    """Of views that were read for another purpose, those that the model reads."""
    return [counterpart(views, schema) for schema in model.views]


def design_of(
    model: Model, values: Sequence[Array], covariates: Array | None = None
) -> Design:
    """`values` have the model's own features."""
    borrowed = None
    if model.borrowed is not None:
        views = [
            View(own.name, own.kind, own.features, x, lineages=own.lineages)
            for own, x in zip(model.views, values, strict=True)
        ]
        borrowed = lent_log_odds(model.borrowed, views)
    return model.classifier.preprocessor.apply(values, covariates, borrowed)


def log_odds(probability: Array) -> Array:
    return logit(np.clip(probability, CLIP, 1 - CLIP))


def lent_log_odds(lender: Model, views: Sequence[View]) -> Array:
    design = design_of(lender, values_for(lender, views_for(lender, views)))
    classifier = lender.classifier
    return log_odds(
        classifier.calibrate(classifier.ensemble.predict(design).probability)
    )


def seen_by(model: Model, views: Sequence[View]) -> Array:
    """Whether each sample is one that the model, or one that it borrowed, trained on.

    It goes by the values of the features that the sample has, so other IDs, rounding
    and a filtered table do not hide it.
    """
    blocks = np.split(model.novelty.rows, np.cumsum(model.novelty.widths)[:-1], axis=1)
    scalers = model.classifier.preprocessor.scalers
    pairs = []
    for view, schema, scaler, known in zip(
        views, model.views, scalers, blocks, strict=True
    ):
        if "rarefy" in schema.recipe and view.totals is not None:
            view = rarefied_view(view, schema.recipe["rarefy"])
        present = positions(view.features, schema)[scaler.kept] >= 0
        pairs.append(
            (known[:, present], scaler.apply(aligned(view, schema))[:, present])
        )
    wide = [pair for pair in pairs if pair[0].shape[1] >= FEWEST_FEATURES]
    seen = np.zeros(len(views[0].values), dtype=bool)
    for known, x in wide:
        distances = nearest(known, x)[1]
        seen |= distances[:, 0] < np.maximum(COPY * distances[:, -1], SAME)
    if not wide:
        known, x = map(np.hstack, zip(*pairs, strict=True))
        if len(np.unique(known, axis=0)) == len(known):  # or strangers would match too
            seen = nearest(known, x)[1][:, 0] < SAME
    if model.borrowed is not None:
        seen |= seen_by(model.borrowed, views_for(model.borrowed, views))
    return seen

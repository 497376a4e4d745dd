"""A model's word on views that are at its rank."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from omicsgp.deployment.alignment import aligned, counterpart
from omicsgp.deployment.contents import Model
from omicsgp.features.design import Design
from omicsgp.features.preprocessing import ViewScaler
from omicsgp.features.view import View
from omicsgp.helpers.arrays import Array

CLIP = 1e-6


def values_for(model: Model, views: Sequence[View]) -> list[Array]:
    return [aligned(*pair) for pair in zip(views, model.views, strict=True)]


def views_for(model: Model, views: Sequence[View]) -> list[View]:
    """Of views that were read for another purpose, those that the model reads."""
    tables = ((counterpart(views, schema), schema.kind) for schema in model.views)
    return [
        View(t.name, kind, t.features, t.values, lineages=t.lineages)
        for t, kind in tables
    ]


def design_of(
    model: Model, values: Sequence[Array], covariates: Array | None = None
) -> Design:
    """`values` have the model's own features."""
    borrowed = None
    if model.borrowed is not None:
        views = [
            View(schema.name, schema.kind, schema.features, x, lineages=schema.lineages)
            for schema, x in zip(model.views, values, strict=True)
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


def training_blocks(model: Model) -> list[Array]:
    """Each view's kept features in the training rows, as they were preprocessed."""
    assert model.novelty is not None
    return np.split(model.novelty.rows, np.cumsum(model.novelty.widths)[:-1], axis=1)


def restored(scaler: ViewScaler, block: Array) -> Array:
    """Such a block on its original scale. What is zero but for rounding is zero."""
    x = scaler.transform.invert(scaler.standardizer.invert(block))
    return np.where(np.abs(x) < 1e-12 * np.abs(x).max(axis=0), 0, x)


def training_values(model: Model) -> list[Array]:
    """The training rows on their original scale, by undoing the preprocessing."""
    scalers, found = model.classifier.preprocessor.scalers, []
    for schema, scaler, z in zip(
        model.views, scalers, training_blocks(model), strict=True
    ):
        found.append(np.tile(schema.absent, (len(z), 1)))
        found[-1][:, scaler.kept] = restored(scaler, z)
    return found

"""A model's word on views that are at its rank, and whether it has seen them."""

from collections.abc import Sequence

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import View
from omicsgp.deployment.alignment import aligned
from omicsgp.deployment.contents import Model
from omicsgp.design import Design


def values_for(model: Model, views: Sequence[View]) -> list[Array]:
    return [aligned(*pair) for pair in zip(views, model.views, strict=True)]


def design_of(
    model: Model, values: Sequence[Array], covariates: Array | None = None
) -> Design:
    """`values` have the model's own features."""
    return model.classifier.preprocessor.apply(values, covariates)

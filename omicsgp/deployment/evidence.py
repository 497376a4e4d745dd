"""What a saved model goes by: each feature's effect, and its way in training."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from omicsgp.deployment.contents import Model
from omicsgp.deployment.scoring import design_of, training_blocks, training_values
from omicsgp.helpers.arrays import Array, Standardizer


def _trends(model: Model) -> list[Array]:
    """By view, each kept feature's rank correlation with the outcome in training."""
    y = model.y
    if y is None:  # a model of the first release
        design = design_of(model, training_values(model))
        y = model.classifier.ensemble.predict(design).expected
    ranks = [rankdata(x, axis=0) for x in (y[:, None], *training_blocks(model))]
    outcome, *blocks = (Standardizer.fit(x).apply(x) for x in ranks)
    return [outcome[:, 0] @ block / len(y) for block in blocks]


def model_markers(model: Model) -> pd.DataFrame:
    """A row for each feature that it reads. `trend` is its way in training.

    A model without linear terms has that as the `effect` too, and a panel the reverse.
    """
    scalers, parts = model.classifier.preprocessor.scalers, []
    trends = None if model.is_panel else _trends(model)
    for k, (schema, scaler) in enumerate(zip(model.views, scalers, strict=True)):
        known = [] if schema.effect is None else [schema.effect[scaler.kept]]
        known += [trends[k]] if trends else []
        part = {"view": schema.name, "feature": np.array(schema.features)[scaler.kept]}
        parts.append(pd.DataFrame(part | {"effect": known[0], "trend": known[-1]}))
    return pd.concat(parts, ignore_index=True)


def evidence_by_view(model: Model) -> list[Array]:
    """Each feature's squared effect, over all classes; NaN where it is not read."""
    markers = pd.concat(map(model_markers, model.parts.values()))
    squares = (
        (markers["effect"] ** 2).groupby([markers["view"], markers["feature"]]).sum()
    )
    return [
        squares[view.name].reindex(view.features).to_numpy() for view in model.views
    ]

"""What drives the sparse model's predictions, over all folds."""

import numpy as np
import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.fold import FoldId, FoldResult
from omicsgp.evaluation.grid import Grid

TOP = 10


def features_table(dataset: Dataset, grid: Grid, folds: dict[FoldId, FoldResult]) -> pd.DataFrame:
    """From the first model with a sparse part, without oversampling where the grid allows.

    A feature that a fold filtered out counts as 0 there. `stability` is the share of folds with it in their top ten.
    """
    keys = [key for key in grid if all("inclusion" in result[key].arrays for result in folds.values())]
    if not keys:
        return pd.DataFrame()
    key = min(keys, key=lambda key: key.sampler != "none")
    names = [(feature, view.name) for view in dataset.views for feature in view.features]
    inclusion, effect, top = np.zeros((3, len(folds), len(names)))
    for i, result in enumerate(folds.values()):
        found = result[key].arrays
        inclusion[i, found["columns"]], effect[i, found["columns"]] = found["inclusion"], found["effect"]
        top[i, found["columns"][np.argsort(-found["inclusion"], kind="stable")[:TOP]]] = 1
    table = pd.DataFrame(names, columns=["feature", "view"]).assign(
        inclusion_probability=inclusion.mean(axis=0),
        effect=effect.mean(axis=0),
        stability=top.mean(axis=0),
        inclusion_sd=inclusion.std(axis=0),
    )
    return table.sort_values("inclusion_probability", ascending=False, kind="stable", ignore_index=True)

"""panels.csv and panel_features.csv: what each size of panel loses, and chooses."""

from collections.abc import Callable

import pandas as pd

from omicsgp.evaluation.plan import RunPlan
from omicsgp.evaluation.tables import Finished, by_repeat
from omicsgp.evaluation.tasks import Task, TaskResult
from omicsgp.features.display import short_name
from omicsgp.pipeline.configurations import Configuration, FitKey
from omicsgp.pipeline.models import panel_size


def _choices(plan: RunPlan, finished: Finished, key: FitKey) -> pd.DataFrame:
    """`chosen` is the share of folds with a feature, and `weight` its mean in those."""
    features = [
        (short_name(name, view.lineages[j] if view.lineages else ""), name, view.name)
        for view in plan.dataset.views
        for j, name in enumerate(view.features)
    ]
    rows = [
        (panel_size(key.model), *features[j], weight)
        for found in (result[key].arrays for _, result in finished)
        for j, weight in zip(
            found["columns"][found["chosen"]], found["weights"], strict=True
        )
    ]
    table = pd.DataFrame(rows, columns=["size", "name", "feature", "view", "weight"])
    by_feature = table.groupby(["size", "name", "feature", "view"], sort=False)[
        "weight"
    ]
    table = by_feature.agg(chosen="size", weight="mean").reset_index()
    table["chosen"] /= len(finished)
    return table.sort_values("chosen", ascending=False, kind="stable")


def panel_tables(
    plan: RunPlan, load: Callable[[Task], TaskResult], fixed: Configuration
) -> dict[str, pd.DataFrame]:
    """A size with a failed fit has no row."""
    keys = [key for key in plan.grid if key.model in plan.settings.panels]
    finished = [(task, load(task)) for task in plan.real_tasks()] if keys else []
    measure, bootstrap = plan.dataset.measure, plan.bootstrap
    whole = [p for p, *_ in by_repeat(finished, FitKey(*fixed[:3]), fixed.rule)]
    rows, choices = [], []
    for key in keys:
        if scores := [p for p, *_ in by_repeat(finished, key, plan.grid[key][0])]:
            rows.append(
                {"size": panel_size(key.model)}
                | measure.columns(bootstrap, scores)
                | measure.gain(bootstrap, whole, scores).columns("loss")
            )
            choices.append(_choices(plan, finished, key))
    if not rows:
        return {}
    return {"panels": pd.DataFrame(rows), "panel_features": pd.concat(choices)}

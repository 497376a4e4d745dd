"""The table of models, and the check that settings name things that exist."""

from collections.abc import Callable
from typing import NamedTuple

from omicsgp.decisions import RULES, THRESHOLD_METRICS
from omicsgp.errors import InputError, choose
from omicsgp.gp.hybrid import check_options
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.pipeline import baselines, gp_models, lasso
from omicsgp.pipeline.fitted import Fitted, Rows
from omicsgp.preprocessing import TRANSFORMS
from omicsgp.recalibration import RECALIBRATIONS
from omicsgp.sampling import SAMPLERS
from omicsgp.settings import Settings

NO_GRAPH = "vector"


class Learner(NamedTuple):
    fit: Callable[[Rows, Settings, int], Fitted]  # (rows, settings, this fit's seed)
    is_gp: bool = False
    uses_graph: bool = False
    takes_inducing: bool = False


LEARNERS = {
    "gp": Learner(gp_models.hybrid, is_gp=True, uses_graph=True, takes_inducing=True),
    "gp-sparse": Learner(gp_models.sparse, is_gp=True),
    "naive-bayes": Learner(baselines.naive_bayes),
    "linear-svm": Learner(baselines.linear_svm),
    "logistic": Learner(baselines.logistic),
    "random-forest": Learner(baselines.random_forest),
    "knn": Learner(baselines.knn),
    "lasso": Learner(lasso.fit),
}
# A model is the mean of one or more learners.
MODELS: dict[str, tuple[str, ...]] = {name: (name,) for name in LEARNERS} | {
    "gp-ensemble": ("gp", "gp-sparse")
}


class FitKey(NamedTuple):
    """One fitted model, which serves every rule."""

    model: str
    graph: str
    sampler: str


def is_gp(model: str) -> bool:
    return all(LEARNERS[name].is_gp for name in MODELS[model])


def uses_graph(model: str) -> bool:
    return any(LEARNERS[name].uses_graph for name in MODELS[model])


def check_settings(settings: Settings) -> None:
    for table, names, what in (
        (MODELS, settings.models, "model"),
        (SAMPLERS, settings.samplers, "sampler"),
        ({NO_GRAPH: None, **GRAPHS}, settings.graphs, "graph"),
        (RULES, settings.rules + settings.baseline_rules, "rule"),
        (TRANSFORMS, [settings.transform], "transform"),
        (RECALIBRATIONS, [settings.recalibrate], "recalibration"),
        (THRESHOLD_METRICS, [settings.threshold_metric], "threshold metric"),
    ):
        for name in names:
            choose(dict.fromkeys(table), name, what)
    check_options(gp_models.gp_options(settings))
    if (
        settings.cost_fp != settings.cost_fn
        and "confusion-matrix" not in settings.rules
    ):
        raise InputError(
            "--cost-fp and --cost-fn set the threshold of --rule confusion-matrix. Add "
            "that rule."
        )

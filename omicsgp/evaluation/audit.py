"""What each kind of leakage would do to one configuration's scores.

The protocols here are wrong on purpose. Each one tampers with a copy of the dataset and
then hands it to the ordinary, sound cross-validation, so no leaky switch exists for
`run` or `fit` to reach.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.arrays import Standardizer
from omicsgp.datasets.dataset import Dataset, View
from omicsgp.errors import Failure, InputError
from omicsgp.evaluation.checks import check_request, check_size
from omicsgp.evaluation.configurations import build_grid
from omicsgp.evaluation.permutations import shuffled_study
from omicsgp.evaluation.study import fold_tasks
from omicsgp.evaluation.tasks import groups_of, run_fold, single_threaded, training_set
from omicsgp.graphs.embedding import GRAPHS, most_prevalent
from omicsgp.pipeline.models import NO_GRAPH, uses_graph
from omicsgp.pipeline.training_set import TrainingSet
from omicsgp.settings import Settings
from omicsgp.splits import plan_folds
from omicsgp.stats.metrics import score

DEFAULTS = {
    "models": "gp",
    "graphs": "bootstrap",
    "samplers": "smote",
    "rules": "0.5",
    "repeats": 1,
}
MIN_SHUFFLES = 10
SCORES = ("auroc", "f1", "accuracy")

Tampered = tuple[Dataset, Settings]


def _all_rows(dataset: Dataset, settings: Settings) -> TrainingSet:
    return training_set(
        dataset, settings, dataset.y, np.ones(len(dataset.y), dtype=bool), ("audit",)
    )


def _oversample_first(dataset: Dataset, settings: Settings) -> Tampered:
    """Synthetic rows made from all samples are then split like real ones."""
    data = _all_rows(dataset, settings)
    rows = data.rows(NO_GRAPH, settings.samplers[0])
    blocks = np.split(
        rows.x[rows.real :], np.cumsum(data.preprocessor.widths)[:-1], axis=1
    )
    views = []
    for view, scaler, block in zip(
        dataset.views, data.preprocessor.views, blocks, strict=True
    ):
        signed = (view.values < 0).any()
        made = (
            scaler.transform.invert(scaler.standardizer.invert(block))
            if signed
            else scaler.abundance(block)
        )
        values = np.vstack([scaler.select(view.values), made])
        views.append(
            View(view.name, view.kind, [view.features[j] for j in scaler.kept], values)
        )
    samples = [
        *dataset.samples,
        *(f"synthetic {i}" for i in range(len(rows.y) - rows.real)),
    ]
    groups = (
        None
        if dataset.groups is None
        else np.append(dataset.groups, samples[rows.real :])
    )
    leaky = replace(
        dataset, samples=samples, y=rows.y, views=tuple(views), groups=groups
    )
    return leaky, replace(settings, samplers=("none",))


def _graphs_by_label(dataset: Dataset, settings: Settings) -> Tampered:
    """Each sample's graph is built against the samples of its own class, and becomes
    one more view.
    """
    real, graph = _all_rows(dataset, settings).real, GRAPHS[settings.graphs[0]]
    nodes = most_prevalent(real.abundance, graph.node_limit(settings.max_nodes))
    parts, order = [], np.argsort(dataset.y, kind="stable")
    for label in (0, 1):
        values, abundance = (
            table[dataset.y == label][:, nodes]
            for table in (real.first_view, real.abundance)
        )
        parts.append(
            graph.fit(values, abundance, settings.seed).embed(
                values, abundance, True, settings.steps
            )
        )
    embedded = np.vstack(parts)[np.argsort(order)]
    names = [str(j) for j in range(embedded.shape[1])]
    view = View(
        "graph by label", "other", names, Standardizer.fit(embedded).apply(embedded)
    )
    return replace(dataset, views=(*dataset.views, view)), replace(
        settings, graphs=(NO_GRAPH,)
    )


PROTOCOLS: dict[str, Callable[[Dataset, Settings], Tampered]] = {
    "sound": lambda dataset, settings: (dataset, settings),
    "oversample-first": _oversample_first,
    "graphs-by-label": _graphs_by_label,
    "ignore-groups": lambda dataset, settings: (
        dataset,
        replace(settings, use_groups=False),
    ),
}


def applicable(dataset: Dataset, settings: Settings) -> list[str]:
    """A protocol needs the step that it misplaces."""
    needs = {
        "oversample-first": settings.samplers[0] != "none",
        "graphs-by-label": settings.graphs[0] != NO_GRAPH
        and uses_graph(settings.models[0]),
        "ignore-groups": groups_of(dataset, settings) is not None,
    }
    return [name for name in PROTOCOLS if needs.get(name, True)]


def _scores(dataset: Dataset, settings: Settings) -> dict[str, float]:
    key, rules = next(iter(build_grid(settings).items()))
    y, plans = dataset.y, plan_folds(dataset.y, groups_of(dataset, settings), settings)
    probability, predicted = (
        np.zeros((len(plans), len(y))),
        np.zeros((len(plans), len(y)), dtype=int),
    )
    for task in fold_tasks(y, plans, {key: rules}):
        result = run_fold(dataset, settings, task)
        if failures := task.id.failures(result):
            raise Failure(
                f"A fit failed, so the protocols cannot be compared: {failures[0]}"
            )
        decision = result[key].decisions[rules[0]]
        probability[task.id.repeat, task.test] = decision.probability
        predicted[task.id.repeat, task.test] = decision.probability > decision.threshold
    pooled = pd.DataFrame(
        score(y, *repeat) for repeat in zip(probability, predicted, strict=True)
    ).mean()
    return pooled[list(SCORES)].to_dict() | {"positive_share": float(y.mean())}


def audit(
    dataset: Dataset,
    settings: Settings | None = None,
    shuffles: int = MIN_SHUFFLES,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Pooled scores of the settings' first configuration, on the real labels and as a
    mean over shuffles.
    """
    settings = settings or Settings.of("paper", **DEFAULTS)
    settings = replace(settings.first_configuration(), use_groups=True)
    if shuffles < MIN_SHUFFLES:
        raise InputError(
            f"--shuffles must be at least {MIN_SHUFFLES}: fewer say little about the "
            "mean."
        )
    check_request(dataset, settings)
    check_size(dataset.y, settings)
    groups, protocols, rows = (
        groups_of(dataset, settings),
        applicable(dataset, settings),
        [],
    )
    plan_folds(dataset.y, groups, settings)
    with single_threaded():
        for shuffle in range(shuffles + 1):
            y = (
                shuffled_study(dataset.y, groups, settings, shuffle)[0]
                if shuffle
                else dataset.y
            )
            for protocol in protocols:
                scores = _scores(*PROTOCOLS[protocol](replace(dataset, y=y), settings))
                rows.append(
                    {"protocol": protocol, "labels": "shuffled" if shuffle else "real"}
                    | scores
                )
                progress(len(rows), (shuffles + 1) * len(protocols))
    means = pd.DataFrame(rows).groupby(["protocol", "labels"]).mean()
    return means.loc[protocols].reset_index()

"""A run of three or more classes: an ordinary run for each against the rest, joined."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.arrays import Array, single_threaded
from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError, listing
from omicsgp.evaluation.plan import splits_of
from omicsgp.evaluation.run_folder import CLASSES, COLUMNS_OF_CLASSES, Run, open_run
from omicsgp.evaluation.verdict.selection import (
    by_repeat,
    configurations,
    run_bootstrap,
)
from omicsgp.names import distinct, file_name
from omicsgp.outcomes.measure import AUROC
from omicsgp.pipeline.configurations import CONFIGURATION, Configuration
from omicsgp.pipeline.training import groups_of
from omicsgp.prediction import LEAST, normalised
from omicsgp.settings import Settings
from omicsgp.splits import scored_studies
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.stats.multiclass import CLASS_METRICS, class_metrics

ENDS = ("pooled", "low", "high")


def _allows_folds(dataset: Dataset, settings: Settings) -> bool:
    try:
        splits_of(dataset, settings)
    except InputError:
        return False
    return True


def _check_each_is_scored(dataset: Dataset, studies: Array) -> None:
    for k, name in enumerate(dataset.classes):
        if not scored_studies((dataset.y == k).astype(int), studies):
            raise InputError(
                f"No study has {name!r} beside another class, so it cannot be told "
                "from the study. Choose the others with --classes."
            )


def check_classes(dataset: Dataset, settings: Settings) -> None:
    """Refuse a class that is too small for the folds, with what would work."""
    first = dataset.against_the_rest(dataset.classes[0])
    if dataset.studies is not None:
        splits_of(first, settings)
        return _check_each_is_scored(dataset, dataset.studies)
    if _allows_folds(first, settings):
        return
    groups = groups_of(dataset, settings)
    units = np.arange(len(dataset.y)) if groups is None else groups
    sizes = {
        name: len(set(units[dataset.y == k])) for k, name in enumerate(dataset.classes)
    }
    smallest = min(sizes.values())
    large = [
        name
        for name, size in sizes.items()
        if size >= max(settings.folds, smallest + 1, 4)
    ]
    remedies = []
    if len(large) > 2:
        remedies.append(f"--classes {shlex.quote(','.join(large))}")
    elif len(large) == 2:
        remedies.append("--positive {} --negative {}".format(*map(shlex.quote, large)))
    for folds in range(min(smallest, settings.folds), 1, -1):
        if _allows_folds(first, replace(settings, folds=folds)):
            remedies.append(f"--folds {folds}")
            break
    small = listing([min(sizes, key=sizes.__getitem__)])
    remedy = f"Use {', or '.join(remedies)}." if remedies else "Add samples."
    raise InputError(
        f"Cannot make {settings.folds} folds: {small} has only {smallest} "
        f"{'samples' if groups is None else 'groups'}. {remedy}"
    )


def with_class_folders(manifest: dict[str, Any]) -> dict[str, Any]:
    names = manifest["dataset"]["classes"]
    folders = dict(zip(names, distinct(map(file_name, names)), strict=True))
    return manifest | {"class_folders": folders}


def joint(runs: dict[str, Run], configuration: Configuration) -> list[Array]:
    """Each repeat's probabilities, as (samples, classes)."""
    each = [by_repeat(run, configuration, "probability") for run in runs.values()]
    return list(map(normalised, np.stack(each, axis=-1)))


def pair_auroc(
    bootstrap: Bootstrap, repeats: Sequence[Array], a: int, b: int
) -> Estimate:
    """Among the samples of two classes, by the ratio of their probabilities."""
    rows = np.isin(bootstrap.y, (a, b))
    pair = replace(
        bootstrap,
        y=(bootstrap.y[rows] == a).astype(int),
        groups=bootstrap.groups[rows],
        studies=None if bootstrap.studies is None else bootstrap.studies[rows],
    )
    if not pair.parts:  # no study has both
        return Estimate(np.nan, np.nan, np.nan)
    return AUROC.estimate(
        pair, [p[rows, a] / np.maximum(p[rows, b], LEAST) for p in repeats]
    )


def _predictions(
    run: Run, dataset: Dataset, configuration: Configuration, repeats: list[Array]
) -> pd.DataFrame:
    own = configuration.rows(next(iter(run.classes.values())).predictions)
    table = own.filter([*CONFIGURATION, "repeat", "fold", "sample", "study"])
    rows = pd.Index(dataset.samples).get_indexer(table["sample"])
    probability = np.array(repeats)[table["repeat"], rows]
    names = np.array(dataset.classes, dtype=object)
    return table.assign(
        y=names[dataset.y[rows]],
        **{f"p_{name}": probability[:, k] for k, name in enumerate(names)},
        predicted=names[probability.argmax(axis=1)],
    )


def _tables(run: Run, dataset: Dataset) -> dict[str, pd.DataFrame]:
    """A configuration with a failed fit in any class has no scores."""
    first = next(iter(run.classes.values()))
    bootstrap = replace(run_bootstrap(first), y=dataset.y)
    summary, predictions, pairs = [], [], []
    for own in configurations(first.summary.query("model != 'always-positive'")):
        summary.append(own._asdict())
        if any(
            own.rows(r.summary)["auroc_pooled"].isna().any()
            for r in run.classes.values()
        ):
            continue
        repeats = joint(run.classes, own)
        for name, ends in class_metrics(bootstrap, repeats).items():
            summary[-1] |= {
                f"{name}_{end}": x for end, x in zip(ENDS, ends, strict=True)
            }
        predictions.append(_predictions(run, dataset, own, repeats))
        if own._asdict() == run.manifest["primary"]:
            pairs = [
                (
                    dataset.classes[a],
                    dataset.classes[b],
                    *pair_auroc(bootstrap, repeats, a, b),
                )
                for a, b in combinations(range(len(dataset.classes)), 2)
            ]
    columns = [
        *CONFIGURATION,
        *(f"{name}_{end}" for name in CLASS_METRICS for end in ENDS),
    ]
    checks = {name: own.tables["checks"] for name, own in run.classes.items()}
    blank = pd.DataFrame(columns=COLUMNS_OF_CLASSES["predictions"])
    return {
        "predictions": pd.concat(predictions or [blank], ignore_index=True),
        "summary": pd.DataFrame(summary, columns=columns),
        "checks": pd.concat(checks, names=["class"]).reset_index("class"),
        "pairs": pd.DataFrame(
            pairs, columns=["class", "other", "auroc", "auroc_low", "auroc_high"]
        ),
    }


def run_each_class(
    dataset: Dataset,
    out: str | Path | None,
    run_one: Callable[[int, Dataset, Path | None], Run],
    run: Run,
    work: Path,
) -> Run:
    """`run_one` gets a class's position, its dataset and its folder."""
    runs = {}
    for k, (name, folder) in enumerate(run.manifest["class_folders"].items()):
        own = None if out is None else Path(out, CLASSES, folder)
        runs[name] = run_one(k, dataset.against_the_rest(name), own)
        if own:  # as a resumed run finds it, since reading can move a last digit
            runs[name] = open_run(own)
    run = replace(run, classes=runs)
    with single_threaded():
        run = replace(run, tables=_tables(run, dataset))
    return run.finished(
        [f"{name}: {why}" for name, own in runs.items() for why in own.failures]
    )

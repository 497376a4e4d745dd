"""The recommended models on 27 public tasks, with the same folds for every model.

OMICSGP_TASKS names a folder with INDEX.tsv, and with each task's table.tsv.gz and
metadata.tsv. Without it, only the ten tasks of the curated cohorts are run.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import Parallel, cpu_count, delayed

from benchmarks.timing import print_table
from omicsgp import (
    Dataset,
    Labelling,
    Settings,
    TableFile,
    cross_validate,
    load_dataset,
    load_tables,
)

COHORTS = ("erawijantari", "jacobs", "kang", "kim", "kostic", "mars", "sinha", "wandro")
METABOLOMES = ("yachida", "wang")
MODELS = "gp-stack,gp-ensemble,gp,gp-sparse,random-forest,lasso"
# Each metric's title, and the sign of a gain.
METRICS = {
    "auroc": ("AUROC", 1),
    "brier": ("Brier", -1),
    "nll": ("Log loss", -1),
    "ece": ("ECE", -1),
}


def public_tasks(use: str) -> Iterator[tuple[str, Dataset]]:
    """Those of the folder OMICSGP_TASKS that have this use."""
    if not (folder := os.environ.get("OMICSGP_TASKS")):
        return
    index = pd.read_csv(Path(folder, "INDEX.tsv"), sep="\t", keep_default_na=False)
    for task in index[index["use"] == use].itertuples():
        files = Path(folder, task.folder)
        where = [task.where] if task.where else []
        labelling = Labelling(
            "label", task.positive or (), group=task.group or None, where=where
        )
        table = TableFile(files / "table.tsv.gz", task.kind)
        dataset = load_tables([table], files / "metadata.tsv", labelling)
        yield task.name, replace(dataset, name=task.name)


def tasks() -> Iterator[tuple[str, Dataset]]:
    yield from public_tasks("binary")
    for name in COHORTS:
        yield name, load_dataset(name)
    for name in METABOLOMES:
        yield name, load_dataset(name, ["metabolites"])


def scores(name: str, dataset: Dataset, settings: Settings) -> pd.DataFrame:
    run = cross_validate(dataset, settings)
    assert not run.failures, run.failures
    summary = run.summary[run.summary["model"] != "always-positive"]
    pooled = {metric: summary[f"{metric}_pooled"] for metric in METRICS}
    return pd.DataFrame({"task": name, "model": summary["model"], **pooled})


def report(results: pd.DataFrame) -> None:
    """Each model's means, the first model against each other, and AUROC by task."""
    first, *others = models = list(results["model"].unique())
    wide = results.pivot(index="task", columns="model").loc[results["task"].unique()]
    titles = [title for title, _ in METRICS.values()]
    means = [[model, *(wide[m, model].mean() for m in METRICS)] for model in models]
    print_table([f"Mean of {len(wide)} tasks", *titles], means)

    def against(other: str, metric: str) -> str:
        gap = wide[metric, first] - wide[metric, other]
        gain = METRICS[metric][1] * gap
        record = f"{(gain > 0).sum()}–{(gain < 0).sum()}"
        return f"{gap.mean():+.3f} ± {gap.sem():.3f}, {record}"

    rows = [[other, *(against(other, m) for m in METRICS)] for other in others]
    print_table([f"{first} less (± SE, wins–losses)", *titles], rows)
    print_table(["AUROC", *models], wide["auroc"][models].itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--jobs", type=int, default=cpu_count())
    parser.add_argument("--out", type=Path, default=Path("build/accuracy.csv"))
    given = parser.parse_args()
    settings = Settings.of(
        "recommended",
        models=given.models,
        rules="0.5",
        repeats=given.repeats,
        seed=given.seed,
    )
    work = (delayed(scores)(*task, settings) for task in tasks())
    results = pd.concat(Parallel(given.jobs)(work))
    given.out.parent.mkdir(parents=True, exist_ok=True)
    results.to_csv(given.out, index=False)
    report(results)


if __name__ == "__main__":
    main()

"""The recommended models on the eight cohorts: both views, 10 × 5 folds, groups whole,
the same folds for all.
"""

import argparse
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from benchmarks.timing import print_table
from omicsgp import Settings, cross_validate, load_dataset
from omicsgp.evaluation.executors import Processes

COHORTS = ("erawijantari", "jacobs", "kang", "kim", "kostic", "mars", "sinha", "wandro")
MODELS = ("gp-ensemble", "gp", "gp-sparse", "random-forest", "lasso")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=cpu_count())
    given = parser.parse_args()
    settings = Settings.of(
        "recommended",
        models=MODELS,
        rules="0.5",
        repeats=given.repeats,
        seed=given.seed,
    )
    summaries = {}
    for name in COHORTS:
        out = Path("build/accuracy", f"{name}-{given.seed}")
        run = cross_validate(
            load_dataset(name),
            settings,
            out,
            overwrite=True,
            executor=Processes(given.jobs),
        )
        assert not run.failures, run.failures
        summaries[name] = run.summary.set_index("model").loc[[*MODELS, "prevalence"]]
    for metric, title in (("auroc_pooled", "AUROC"), ("brier_pooled", "Brier")):
        table = pd.DataFrame(
            {name: summary[metric] for name, summary in summaries.items()}
        )
        print_table(
            [title, *COHORTS, "mean"],
            table.assign(mean=table.mean(axis=1)).itertuples(),
        )


if __name__ == "__main__":
    main()

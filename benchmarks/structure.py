"""Which graph finds classes that differ only in their correlations, over ten simulated
cohorts.
"""

from dataclasses import replace

import pandas as pd

from benchmarks.timing import print_table
from omicsgp import Settings, cross_validate, simulate

GRAPHS = ("vector", "lioness", "bootstrap", "edges")


def main() -> None:
    settings = Settings.of(
        models="gp", graphs=GRAPHS, samplers="none", rules="0.5", transform="log"
    )
    scores = []
    for seed in range(100, 110):
        data = simulate(taxon_shift=0, metabolite_shift=0, seed=seed)
        scores.append(
            cross_validate(replace(data, views=data.views[:1]), settings).summary[
                "auroc_pooled"
            ][: len(GRAPHS)]
        )
    print_table(
        ["AUROC", *GRAPHS], pd.DataFrame(scores).agg(["mean", "std"]).itertuples()
    )


if __name__ == "__main__":
    main()

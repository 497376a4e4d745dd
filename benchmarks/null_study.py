"""How often the verdict claims signal where there is none, and how often the AUROC
interval covers 0.5.
"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.timing import print_table
from omicsgp import Settings, cross_validate, simulate
from omicsgp.evaluation.verdict.claim import claim_of

SMALL_GRID = {
    "models": "gp,naive-bayes",
    "samplers": "none",
    "graphs": "vector",
    "rules": "0.5",
}
ARMS = {
    "gp-ensemble, 3 repeats": (
        200,
        Settings.of("recommended", models="gp-ensemble", rules="0.5"),
    ),
    "gp, paper preset": (200, Settings.of(**SMALL_GRID)),
    "best of gp and naive-bayes, 19 permutations": (
        200,
        Settings.of(**SMALL_GRID, permutations=19),
    ),
}


def trial(seed: int, settings: Settings) -> dict[str, bool]:
    """One cohort of 60 to 130 samples with no signal. Odd seeds have about three
    samples a subject.
    """
    rng = np.random.default_rng(seed)
    samples = int(rng.integers(60, 131))
    no_signal = {"taxon_shift": 0, "metabolite_shift": 0, "regrouped": 0}
    subjects = samples // 3 if seed % 2 else None
    data = simulate(
        samples,
        prevalence=rng.uniform(0.3, 0.6),
        subjects=subjects,
        seed=seed,
        **no_signal,
    )
    run = cross_validate(data, settings)
    row = run.summary.iloc[0]
    return {
        "grouped": bool(subjects),
        "claim": claim_of(run).answer == "yes",
        "covered": row["auroc_low"] <= 0.5 <= row["auroc_high"],
    }


def main() -> None:
    rows = []
    for name, (cohorts, settings) in ARMS.items():
        found = pd.DataFrame(
            Parallel(-1)(
                delayed(trial)(1000 + seed, settings) for seed in range(cohorts)
            )
        )
        grouped = found[found["grouped"]]
        claims = f"{found['claim'].sum()} ({grouped['claim'].sum()})"
        rows.append(
            (
                name,
                cohorts,
                claims,
                f"{found['covered'].mean():.1%} ({grouped['covered'].mean():.0%})",
            )
        )
    print_table(
        [
            "Verdict rests on",
            "Cohorts",
            "Claims signal (grouped half)",
            "Interval covers 0.5 (grouped half)",
        ],
        rows,
    )


if __name__ == "__main__":
    main()

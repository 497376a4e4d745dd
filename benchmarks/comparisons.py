"""The error rates of markers, and of the comparison with an existing test."""

from dataclasses import replace
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from benchmarks.timing import print_table
from omicsgp import Settings, cross_validate
from simulations.comparisons import (
    FEATURES,
    LABELLINGS,
    TRUE,
    confounded_markers,
    rare_features,
    with_a_test,
)

STACK = Settings.of("quick", models="gp-stack")
BRIEF = replace(STACK, folds=2, repeats=1)  # the markers' tests read no model
COHORTS, COMPARED = 50, 200
TRUE_NAMES = [f"compound_{j}" for j in range(FEATURES - TRUE, FEATURES)]


def discoveries(seed: int, design: str, confounder: str, effect: float) -> list[float]:
    """Return the false share of the plain and adjusted discoveries, and the power.

    Age is given to --adjust, and the checks must find the plate.
    """
    data = confounded_markers(seed, design, confounder, effect)
    settings = replace(BRIEF, adjust="age" if confounder == "age" else ())
    markers = cross_validate(data, settings).tables["markers"]
    is_true = markers["feature"].isin(TRUE_NAMES) & bool(effect)
    found = [markers[name] < 0.05 for name in ("fdr", "fdr_adjusted")]
    false = [(chosen & ~is_true).sum() / max(chosen.sum(), 1) for chosen in found]
    return [*false, (found[1] & is_true).sum() / TRUE]


def has_chance_marker(seed: int, design: str) -> bool:
    """Tell whether rare features that are only noise give a marker."""
    markers = cross_validate(rare_features(seed, design), BRIEF).tables["markers"]
    return bool((markers["fdr"] < 0.05).any())


def own_auroc(seed: int, samples: int, shift: float) -> float:
    run = cross_validate(with_a_test(seed, samples, shift, 0.5), STACK)
    return float(run.summary["auroc_pooled"][0])


def covers_zero(seed: int, samples: int, shift: float, auroc: float) -> bool:
    data = with_a_test(seed, samples, shift, auroc)
    table = cross_validate(data, replace(STACK, compare="test")).tables["compared"]
    omics = table.set_index("inputs").loc["omics"]
    return bool(omics["gain_low"] <= 0 <= omics["gain_high"])


def main() -> None:
    with Parallel(-1) as parallel:
        rows: list[tuple[object, ...]] = []
        for design, confounder in product(LABELLINGS, ("age", "plate")):
            null, real = (
                np.mean(
                    parallel(
                        delayed(discoveries)(seed, design, confounder, effect)
                        for seed in range(COHORTS)
                    ),
                    axis=0,
                )
                for effect in (0, 1.2)
            )
            rows.append((design, confounder, *null[:2], *real))
        header = ["Design", "Confounder", "No signal: plain FDR", "adjusted"]
        print_table([*header, "Signal: plain FDR", "adjusted", "Power"], rows)
        rows = []
        for design in LABELLINGS:
            seeds = range(2 * COHORTS)
            found = parallel(delayed(has_chance_marker)(s, design) for s in seeds)
            rows.append((design, np.mean(found)))
        print_table(["Design", "Rare features and no signal: FDR"], rows)
        rows = []
        for samples, shift in ((100, 0.5), (100, 0.9), (200, 0.5)):
            # The test is made as good as the model is on other cohorts of this size.
            seeds = range(COMPARED, 2 * COMPARED)
            auroc = np.mean(
                parallel(delayed(own_auroc)(s, samples, shift) for s in seeds)
            )
            covered = parallel(
                delayed(covers_zero)(seed, samples, shift, auroc)
                for seed in range(COMPARED)
            )
            rows.append((samples, auroc, np.mean(covered)))
        print_table(["Samples", "AUROC of both", "The interval covers 0"], rows)


if __name__ == "__main__":
    main()

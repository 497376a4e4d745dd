"""How the verdict fares on cohorts that are built to fool it."""

import time

import numpy as np
from joblib import Parallel, delayed

from benchmarks.timing import print_table
from omicsgp import Settings, cross_validate, load_dataset
from omicsgp.evaluation.followups.checks import checks_table
from omicsgp.evaluation.verdict.claim import claim_of
from omicsgp.simulations.traps import TRAPS, Cohort, Trap

COHORTS = 40
STACK = Settings.of("recommended", models="gp-stack", rules="0.5")


def trial(trap: Trap, level: float, seed: int, effect: bool) -> tuple[bool, bool]:
    """Whether the scores alone claim signal, and whether the verdict says yes."""
    data = trap(Cohort(seed, effect), level)
    run = cross_validate(data, Settings.of(**vars(STACK) | TRAPS[trap][1]))
    claim = claim_of(run)
    return claim.has_signal, claim.answer == "yes"


def _cost() -> None:
    """On a cohort where no detector fires."""
    data, settings = load_dataset("sinha"), Settings.of("recommended")
    started = time.process_time()
    cross_validate(data, settings)
    middle = time.process_time()
    checks = checks_table(data, settings, None)
    whole, part = middle - started, time.process_time() - middle
    print_table(
        ["sinha, recommended", "The checks", "Share", "Passed"],
        [
            (
                f"{whole:.1f} s",
                f"{part:.2f} s",
                f"{part / whole:.1%}",
                ", ".join(checks.query("status == 'passed'")["check"]),
            )
        ],
    )


def main() -> None:
    rows = []
    first_seed = 0
    for trap, (levels, _) in TRAPS.items():
        for level in levels:
            seeds = range(first_seed, first_seed + COHORTS)
            first_seed += COHORTS
            null, true = (
                np.sum(
                    Parallel(-1)(delayed(trial)(trap, level, s, effect) for s in seeds),
                    0,
                )
                for effect in (False, True)
            )
            rows.append((trap.__name__, str(level), *map(int, (*null, true[1]))))
    header = [
        "Trap",
        "Level",
        "No effect: yes unchecked",
        "No effect: yes",
        "True effect: yes",
    ]
    print_table(header, rows)
    _cost()


if __name__ == "__main__":
    main()

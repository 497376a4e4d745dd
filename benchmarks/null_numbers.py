"""How often the verdict on a number says yes, with no effect and with one."""

import argparse

from benchmarks.timing import print_table
from benchmarks.traps import counts
from omicsgp.simulations.number_cohorts import TRAPPED, UNTRAPPED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=50)
    cohorts = parser.parse_args().cohorts
    rows = []
    for build in (*UNTRAPPED, *TRAPPED):
        name = build.__name__
        unchecked, yes, _ = counts(build, name, False, cohorts)
        rows.append((name, unchecked, yes, counts(build, name, True, cohorts)[1]))
    print_table(["Outcome", "No effect: unchecked", "Yes", "True effect: yes"], rows)


if __name__ == "__main__":
    main()

"""How often a clean table, made messy at random, is read right or refused."""

import logging
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import print_table
from omicsgp.simulations.messy_tables import how_it_is_read


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        found = Counter(
            how_it_is_read(seed, Path(folder)) for seed in range(10_000, 13_000)
        )
    print_table(["Outcome", "Tables"], found.items())


if __name__ == "__main__":
    main()

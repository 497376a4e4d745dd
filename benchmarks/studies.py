"""Left-out studies and borrowing, on the collections in OMICSGP_TASKS."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.accuracy import public_tasks, tasks
from benchmarks.timing import first_fold, in_new_process, print_table
from omicsgp import (
    Dataset,
    InputError,
    Settings,
    cross_validate,
    fit_model,
    join_studies,
    save_model,
    simulate,
)
from omicsgp.evaluation.tasks import run_task
from omicsgp.names import short_name

STACK = Settings.of("recommended", models="gp-stack", rules="0.5")
# Tasks of one disease are no strangers to each other.
RELATED = (
    ("crc", "sinha", "kim", "yachida"),
    ("ibd", "jacobs", "sokol"),
    ("sex",),
)


def borrowed(data: Dataset, lender: Dataset, **changes: str) -> pd.Series:
    """AUROC from the cohort, from the borrowed model, and from both."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "lender.model")
        save_model(fit_model(lender, Settings.of("recommended", **changes)), path)
        run = cross_validate(data, replace(STACK, borrow=str(path)))
    return run.tables["borrowing"].set_index("inputs")["auroc"]


def collections() -> None:
    settings = replace(STACK, models=("gp-stack", "random-forest"), study="study")
    for name, data in public_tasks("studies"):
        left_out = cross_validate(data, settings).tables["studies"]
        table = left_out.pivot(index="study", columns="model", values="auroc")
        studies = data.metadata["study"].to_numpy()
        within = Parallel(-1)(
            delayed(borrowed)(
                data.take(studies == own), data.take(studies != own), study="study"
            )
            for own in table.index
        )
        table = table.join(pd.DataFrame(within, table.index))
        table.loc["mean"] = table.mean()
        header = [
            "Left out: gp-stack",
            "Left out: forest",
            "Within",
            "Borrowed alone",
            "Both",
        ]
        print_table([name, *header], table.itertuples())


def _are_related(a: str, b: str) -> bool:
    return a == b or any(
        all(any(word in name for word in words) for name in (a, b)) for words in RELATED
    )


def _taxa(data: Dataset) -> set[str]:
    return set(map(short_name, data.views[0].features))


def _stranger(data: Dataset, others: list[Dataset]) -> tuple[str, float, float] | None:
    """What the unrelated task with most features in common changes, and the same with
    its labels shuffled.
    """
    own = _taxa(data)
    others = [other for other in others if not _are_related(data.name, other.name)]

    def shared(other: Dataset) -> float:
        return len(own & _taxa(other)) / len(own | _taxa(other))

    for other in sorted(others, key=shared, reverse=True)[:4]:
        if shared(other) < 0.005:
            break
        other = replace(other, views=other.views[:1])
        shuffled = replace(other, y=np.random.default_rng(0).permutation(other.y))
        try:
            found = [borrowed(data, lender) for lender in (other, shuffled)]
        except InputError:  # too few features in common, or some samples
            continue
        gains = (float(own["both"] - own["cohort"]) for own in found)
        return f"{data.name} from {other.name}", *gains
    return None


def strangers() -> None:
    every = [data for _, data in tasks()]
    rows = list(
        filter(None, Parallel(-1)(delayed(_stranger)(own, every) for own in every))
    )
    means = np.mean([row[1:] for row in rows], axis=0).tolist()
    print_table(
        ["Gain in AUROC", "Unrelated", "Shuffled"],
        [*rows, (f"mean of {len(rows)}", *means)],
    )


def _ten_studies(whole_run: bool) -> None:
    data = join_studies(
        [simulate(200, taxa=800, metabolites=200, seed=i) for i in range(10)]
    )
    if whole_run:
        assert not cross_validate(data, STACK).failures
    else:
        settings = Settings.of("recommended")
        result = run_task(data, settings, first_fold(data, settings))
        assert not any(fit.error for fit in result.values())


def memory() -> None:
    rows = [
        (title, f"{in_new_process(_ten_studies, whole_run)[1]:.0f} MB")
        for title, whole_run in (
            ("A whole gp-stack run", True),
            ("One study left out, every recommended model", False),
        )
    ]
    print_table(["Ten studies of 200 × 1,000", "Peak memory"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (collections, strangers, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()

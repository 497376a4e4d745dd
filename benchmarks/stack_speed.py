"""gp-stack against gp-ensemble, and a whole run against an earlier release's.

With the path of that release's `omicsgp` command as an argument, the last is run too.
"""

import resource
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.timing import in_new_process, print_table, race, spread
from omicsgp import Dataset, Settings, load_dataset, simulate
from omicsgp.helpers.arrays import single_threaded
from omicsgp.pipeline.training import TrainingSet

RUN = ["run", "--dataset", "sinha", "--preset", "recommended"]
SETTINGS = Settings.of("recommended", min_prevalence=0)


def fit(data: Dataset, model: str) -> None:
    """All that the model needs, from the raw values on."""
    with single_threaded():
        TrainingSet(data, SETTINGS).train(model, "vector", "none", ["0.5"])


def simulated(samples: int, features: int) -> Dataset:
    return simulate(samples, taxa=features, reads=60_000).with_views(["genera"])


def timed_fit(samples: int, features: int, model: str) -> float:
    data = simulated(samples, features)
    started = time.perf_counter()
    fit(data, model)
    return time.perf_counter() - started


def fits() -> None:
    sinha = load_dataset("sinha")
    (ours, theirs), _ = race(
        [lambda: fit(sinha, "gp-stack"), lambda: fit(sinha, "gp-ensemble")], rounds=9
    )
    ratio = f"{median(theirs) / median(ours):.1f}"
    rows = [("sinha", spread(ours), spread(theirs), ratio, "")]
    for size in ((1500, 500), (1000, 20_000)):
        stack, peak = in_new_process(timed_fit, *size, "gp-stack")
        ensemble, _ = in_new_process(timed_fit, *size, "gp-ensemble")
        name = "{:,} × {:,}".format(*size)
        times = f"{stack:.1f} s", f"{ensemble:.1f} s"
        rows.append((name, *times, f"{ensemble / stack:.1f}", f"{peak:,.0f} MB"))
    print_table(["One fit", "gp-stack", "gp-ensemble", "Ratio", "Its peak"], rows)


def cpu_seconds(command: list[str]) -> float:
    """Of a run in one process, as a worker's time may not reach its parent."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with TemporaryDirectory() as out:
        line = [*command, *RUN, "--jobs", "1", "--out", out]
        subprocess.run(line, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def whole_runs(earlier: str) -> None:
    commands = [sys.executable, "-m", "omicsgp"], [earlier]
    rounds = [list(map(cpu_seconds, commands)) for _ in range(3)]
    ours, theirs = zip(*rounds, strict=True)
    share = f"{median(ours) / median(theirs):.0%}"
    row = " ".join(RUN), spread(ours), spread(theirs), share
    print_table(["CPU time", "Now", "Earlier", "Share"], [row])


if __name__ == "__main__":
    fits()
    for command in sys.argv[1:]:
        whole_runs(command)

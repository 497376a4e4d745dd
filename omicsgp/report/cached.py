"""The results that several sections read, computed once for each run."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from omicsgp.results import claim, comparisons, selection
from omicsgp.results.run import Run
from omicsgp.wording.answer import account

T = TypeVar("T")


def once_per_run(compute: Callable[[Run], T]) -> Callable[[Run], T]:
    """Keep a function's result for as long as its run exists.

    A run cannot be hashed, so `functools.cache` does not serve. Callers share the
    result, and must not change it.
    """
    results: dict[int, T] = {}

    @wraps(compute)
    def cached(run: Run) -> T:
        if id(run) not in results:
            results[id(run)] = compute(run)
            weakref.finalize(run, results.pop, id(run))
        return results[id(run)]

    return cached


claim_of = once_per_run(claim.claim_of)
account_of = once_per_run(lambda run: account(run, claim_of(run)))
compare = once_per_run(comparisons.compare)
first_of_each_model = once_per_run(selection.first_of_each_model)
fitted_rows = once_per_run(selection.fitted_rows)
primary = once_per_run(selection.primary)
run_bootstrap = once_per_run(selection.run_bootstrap)

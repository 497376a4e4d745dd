from typing import Annotated

import typer

from omicsgp.cli.console import say
from omicsgp.cli.data import open_store
from omicsgp.cli.options import StoreOptions, option
from omicsgp.errors import InputError, choose


def fetch(
    where: StoreOptions,
    names: Annotated[
        list[str] | None, typer.Argument(help="Cohorts [default: kim kostic sinha].")
    ] = None,
    everything: Annotated[bool, option("Fetch all 14 cohorts.", None, "--all")] = False,
) -> None:
    """Download cohorts and verify every file."""
    from omicsgp.datasets.cohorts import COHORTS, PAPER_COHORTS
    from omicsgp.datasets.fetch import REMEDY, Unreachable
    from omicsgp.datasets.named import OFFLINE

    wanted = [
        name.lower() for name in (COHORTS if everything else names or PAPER_COHORTS)
    ]
    cohorts = {
        name: choose({**COHORTS, **dict.fromkeys(OFFLINE)}, name, "dataset")
        for name in wanted
    }
    problems: list[str] = []
    for name, cohort in cohorts.items():
        if cohort is None:
            say(f"{name}: built in, nothing to fetch")
            continue
        before = len(problems)
        with open_store(where) as store:
            for path in cohort.paths:
                try:
                    store.get(path)
                except Unreachable:
                    raise
                except InputError as error:
                    problems.append(str(error).removesuffix(REMEDY).strip())
        say(
            f"{name}: {'verified' if len(problems) == before else 'incomplete'} in "
            f"{store.folder / cohort.folder}"
        )
    if problems:
        raise InputError("\n".join([*problems, REMEDY]))

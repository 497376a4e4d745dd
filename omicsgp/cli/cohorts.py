"""The commands that list and fetch the curated cohorts."""

from typing import Annotated

import typer

from omicsgp.cli.console import say, say_table
from omicsgp.cli.data import StoreOptions
from omicsgp.cli.options import Title, option
from omicsgp.errors import InputError, choose


def datasets(where: StoreOptions) -> None:
    """List the datasets: size, classes, views, and whether they are fetched."""
    from omicsgp.datasets.cohorts import COHORTS, VIEWS
    from omicsgp.datasets.named import OFFLINE

    rows: list[tuple[object, ...]] = []
    with where.open() as store:
        for name, cohort in COHORTS.items():
            held = [store.has(path) for path in cohort.paths]
            fetched = "yes" if all(held) else "partly" if any(held) else "no"
            classes = (
                (cohort.positives, cohort.samples - cohort.positives)
                if cohort.positives
                else ("-", "-")
            )
            rows.append(
                (
                    name,
                    cohort.samples,
                    *classes,
                    cohort.group or "-",
                    ",".join(VIEWS),
                    fetched,
                )
            )
    for name, build in OFFLINE.items():
        data = build()
        views = ",".join(view.name for view in data.views)
        rows.append(
            (
                name,
                len(data.y),
                data.y.sum(),
                (1 - data.y).sum(),
                "-",
                views,
                "built in",
            )
        )
    say_table(
        ["name", "samples", "positive", "negative", "group", "views", "fetched"], rows
    )


def fetch(
    where: StoreOptions,
    names: Annotated[
        list[str] | None, typer.Argument(help="Cohorts [default: kim kostic sinha].")
    ] = None,
    everything: Annotated[
        bool, option(Title.DATA, "Fetch all 14 cohorts.", None, "--all")
    ] = False,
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
        with where.open() as store:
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

from pathlib import Path
from typing import Annotated

import typer

from omicsgp.cli.command import FAILED
from omicsgp.cli.console import say
from omicsgp.cli.options import option


def check(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    against: Annotated[Path, option("The reference summary.", "SUMMARY.csv")],
    tolerance: Annotated[
        float, option("The largest change allowed in a metric.", "X")
    ] = 0.001,
) -> None:
    """Exit with status 1 if a metric moved or a row is gone."""
    from omicsgp.report.regression import differences, read_summary

    expected = read_summary(against)
    problems = differences(read_summary(run), expected, tolerance)
    for problem in problems:
        say(problem)
    if problems:
        say(f"{run} differs from {against} in {len(problems)} places.")
        raise typer.Exit(FAILED)
    say(f"{run} matches {against}: {len(expected)} rows within {tolerance:g}.")

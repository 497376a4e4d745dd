from pathlib import Path
from typing import Annotated

import typer

from omicsgp.cli.console import say
from omicsgp.cli.options import option


def report(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(help="Run folders [default: all under results/]."),
    ] = None,
    out: Annotated[Path, option("The folder to write.", "DIR")] = Path(
        "results/report"
    ),
) -> None:
    """Write a verdict, tables and figures from run and audit folders."""
    from omicsgp.report.build import write_report

    for path in write_report(runs or [Path("results")], out):
        say(f"Wrote {path}")

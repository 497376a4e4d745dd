"""Find the runs and audits that a report covers, and write it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from omicsgp.benchmarking.folder import ABOUT as BENCHMARK
from omicsgp.benchmarking.folder import Benchmark, open_benchmark
from omicsgp.errors import InputError
from omicsgp.evaluation.audit_folder import ABOUT, Audit, open_audit
from omicsgp.evaluation.run_folder import MANIFEST, Run, open_run
from omicsgp.helpers.files import write_text
from omicsgp.helpers.names import distinct, file_name
from omicsgp.report.benchmark import benchmark_section
from omicsgp.report.outline import report_elements
from omicsgp.report.rendering import as_html, as_markdown, write_assets

T = TypeVar("T", Run, Audit, Benchmark)
log = logging.getLogger(__name__)


def _find(
    folders: Sequence[Path], marker: str, open_folder: Callable[[Path], T]
) -> list[T]:
    """A folder that was named must open; one that was found inside another may be
    skipped.
    """
    found: dict[Path, T] = {}
    for folder in folders:
        if (folder / marker).exists():
            found[folder.resolve()] = open_folder(folder)
            continue
        for inside in sorted(folder.glob(f"*/{marker}")):
            try:
                found[inside.parent.resolve()] = open_folder(inside.parent)
            except InputError as error:
                log.warning("Skipped: %s", error)
    names = distinct(file_name(source.name) for source in found.values())
    return [
        replace(source, name=name)
        for source, name in zip(found.values(), names, strict=True)
    ]


def _is_or_holds_a_source(folder: Path) -> bool:
    markers = (MANIFEST, ABOUT, BENCHMARK)
    return any(
        (folder / name).exists() or any(folder.glob(f"*/{name}")) for name in markers
    )


def _find_sources(
    folders: Sequence[Path],
) -> tuple[list[Run], list[Audit], list[Benchmark]]:
    """Each folder is a run, an audit or a benchmark, or holds some.

    A run brings the audit named after it, where there is one.
    """
    for folder in folders:
        if not _is_or_holds_a_source(folder):
            raise InputError(
                f"{folder} is not a run folder and holds none. Use `omicsgp run` first."
            )
    beside = [Path(f"{folder.resolve()}-audit") for folder in folders]
    runs = _find(folders, MANIFEST, open_run)
    audits = _find([*folders, *beside], ABOUT, open_audit)
    benchmarks = _find(folders, BENCHMARK, open_benchmark)
    if not (runs or audits or benchmarks):
        raise InputError(
            "There is no finished run to report on. Use `omicsgp run` first."
        )
    return runs, audits, benchmarks


def write_report(folders: Sequence[str | Path], out: str | Path) -> list[Path]:
    """Write one report on runs, audits and benchmarks.

    Parameters
    ----------
    folders : sequence of str or Path
        The folders of those, or folders that hold some. A run brings the audit
        in the folder `<run>-audit` beside it, where there is one.
    out : str or Path
        The folder for the pages, with `tables/` and `figures/` inside it. The tables
        and figures of an earlier report there are replaced or removed.

    Returns
    -------
    list of Path
        The pages written: `report.md`, then `report.html`.

    Raises
    ------
    InputError
        If a folder holds no run or audit, or one that was named cannot be read.
    """
    out = Path(out)
    runs, audits, benchmarks = _find_sources([Path(folder) for folder in folders])
    elements = list(report_elements(runs, audits))
    elements += [part for found in benchmarks for part in benchmark_section(found)]
    figures = write_assets(elements, out)
    pages = {
        "report.md": as_markdown(elements),
        "report.html": as_html(elements, figures),
    }
    for name, text in pages.items():
        write_text(out / name, text)
    return [out / name for name in pages]

"""The order of a report's sections."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from omicsgp.evaluation.audit_folder import Audit
from omicsgp.evaluation.run_folder import Run
from omicsgp.files import write_text
from omicsgp.report import html, markdown
from omicsgp.report.audit import audit_section
from omicsgp.report.calibration import calibration_section
from omicsgp.report.comparisons import comparisons_section, covariates_section
from omicsgp.report.curves import curves_section
from omicsgp.report.document import Element, Heading, Paragraph
from omicsgp.report.features import features_section
from omicsgp.report.methods import methods_section
from omicsgp.report.output import write_assets
from omicsgp.report.recalibration import recalibration_section
from omicsgp.report.scores import data_section, grid_section
from omicsgp.report.selection import title
from omicsgp.report.sources import find_sources
from omicsgp.report.structured_paper import structured_paper_section
from omicsgp.report.uncertainty import uncertainty_section
from omicsgp.report.variational_paper import (
    convergence_section,
    variational_paper_section,
)
from omicsgp.report.verdict import verdict

RUN_SECTIONS = (
    data_section,
    grid_section,
    curves_section,
    comparisons_section,
    covariates_section,
    calibration_section,
    recalibration_section,
    uncertainty_section,
    features_section,
    convergence_section,
    methods_section,
)


def _blocks(runs: Sequence[Run], audits: Sequence[Audit]) -> Iterator[Element]:
    yield Heading("omicsgp report", 1)
    if runs:
        yield Heading("Verdict")
    for run in runs:
        yield Heading(title(run), 3)
        yield from (Paragraph(text, lead=i == 0) for i, text in enumerate(verdict(run)))
    for run in runs:
        yield Heading(title(run))
        yield from (block for section in RUN_SECTIONS for block in section(run))
    for audit in audits:
        yield from audit_section(audit)
    yield from structured_paper_section(runs)
    yield from variational_paper_section(runs)


def write_report(folders: Sequence[str | Path], out: str | Path) -> list[Path]:
    """Report on these run and audit folders, or on those inside them.

    Returns the pages written.
    """
    blocks, out = (
        list(_blocks(*find_sources([Path(folder) for folder in folders]))),
        Path(out),
    )
    pages = {
        "report.md": markdown.render(blocks),
        "report.html": html.render(blocks, write_assets(blocks, out)),
    }
    for name, text in pages.items():
        write_text(out / name, text)
    return [out / name for name in pages]

"""The order of a report's sections."""

from collections.abc import Sequence
from pathlib import Path

from omicsgp.files import write_text
from omicsgp.report import markdown
from omicsgp.report.calibration import calibration_section
from omicsgp.report.document import Block, Heading
from omicsgp.report.features import features_section
from omicsgp.report.output import write_assets
from omicsgp.report.recalibration import recalibration_section
from omicsgp.report.scores import data_section, grid_section
from omicsgp.report.selection import title
from omicsgp.report.sources import find_runs
from omicsgp.report.structured_paper import structured_paper_section
from omicsgp.report.uncertainty import uncertainty_section
from omicsgp.report.variational_paper import convergence_section, variational_paper_section

RUN_SECTIONS = (
    data_section,
    grid_section,
    calibration_section,
    recalibration_section,
    uncertainty_section,
    features_section,
    convergence_section,
)


def write_report(folders: Sequence[str | Path], out: str | Path) -> list[Path]:
    """Report on these run folders, or on the runs inside them. Returns the pages written."""
    runs, out = find_runs([Path(folder) for folder in folders]), Path(out)
    blocks: list[Block] = [
        Heading("omicsgp report", 1),
        *structured_paper_section(runs),
        *variational_paper_section(runs),
    ]
    for run in runs:
        blocks.append(Heading(title(run)))
        blocks += [block for section in RUN_SECTIONS for block in section(run)]
    write_assets(blocks, out)
    write_text(out / "report.md", markdown.render(blocks))
    return [out / "report.md"]

"""Write blocks' tables and figures to a folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from omicsgp.files import write_csv, write_json, write_text
from omicsgp.report import markdown
from omicsgp.report.document import Element, Plot, Table
from omicsgp.report.plotting import save

INDEX = ".omicsgp-report.json"


def _remove_stale(out: Path, written: list[str]) -> None:
    """An earlier report's tables and figures would pass for this one's.

    Other files are left alone.
    """
    try:
        earlier = set(json.loads((out / INDEX).read_bytes()))
    except (OSError, ValueError):
        earlier = set()
    for path in (*out.glob("tables/*"), *out.glob("figures/*")):
        if path.stem in earlier.difference(written):
            path.unlink()
    write_json(out / INDEX, written)


def write_assets(blocks: Sequence[Element], out: Path) -> dict[str, bytes]:
    """Tables as CSV and Markdown, figures as PNG and SVG. Returns each figure's SVG by
    name.
    """
    figures = {
        block.name: save(block, out / "figures")
        for block in blocks
        if isinstance(block, Plot)
    }
    tables = [block for block in blocks if isinstance(block, Table)]
    for table in tables:
        write_csv(out / "tables" / f"{table.name}.csv", table.data)
        write_text(out / "tables" / f"{table.name}.md", markdown.render([table]))
    _remove_stale(out, [*figures, *(table.name for table in tables)])
    return figures

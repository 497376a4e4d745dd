"""Blocks as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from omicsgp.report.document import Element


def render(blocks: Sequence[Element], figures: dict[str, bytes]) -> str:
    """Figures are embedded as images, in which no script can run.

    All text is escaped.
    """
    environment = Environment(
        loader=PackageLoader("omicsgp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html").render(
        blocks=[(type(block).__name__, block) for block in blocks],
        images={name: b64encode(svg).decode() for name, svg in figures.items()},
    )

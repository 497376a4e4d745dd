"""The look that all figures share, and saving them."""

import re
import warnings
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from omicsgp.files import write_bytes
from omicsgp.report.document import Plot

# Okabe and Ito's colours. Lines and markers differ too, so that colour never carries
# meaning alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3)))
MARKERS = "os^DvPX"
GUIDE: dict[str, Any] = {
    "color": "#888888",
    "linestyle": "--",
    "linewidth": 0.8,
    "zorder": 0,
}
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS) + cycler(linestyle=LINES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "omicsgp",
}
DPI = 130
# XML allows these nowhere, and matplotlib copies them from a label into the SVG.
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save(plot: Plot, folder: Path) -> bytes:
    """Write the PNG and the SVG, and return the SVG."""
    png, svg = BytesIO(), StringIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing")
        figure = plot.draw()
        figure.savefig(png, format="png", dpi=DPI)
        figure.set_layout_engine("none")  # the PNG has settled the layout
        figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
    valid_svg = NOT_XML.sub(" ", svg.getvalue()).encode()
    write_bytes(folder / f"{plot.name}.png", png.getvalue())
    write_bytes(folder / f"{plot.name}.svg", valid_svg)
    return valid_svg

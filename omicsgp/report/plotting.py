"""The look that all figures share, and saving them."""

import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from omicsgp.files import atomic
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


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save(plot: Plot, folder: Path) -> bytes:
    """Write the PNG and the SVG, and return the SVG."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = plot.draw()
        for extension, metadata in (("png", None), ("svg", {"Date": None})):
            image = BytesIO()
            figure.savefig(image, format=extension, dpi=130, metadata=metadata)
            with atomic(folder / f"{plot.name}.{extension}") as handle:
                handle.write(image.getvalue())
            figure.set_layout_engine("none")  # the first format has settled the layout
    return image.getvalue()

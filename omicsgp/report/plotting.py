"""The look that all figures share, and saving them."""

import re
import textwrap
import warnings
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import AutoLocator, LogLocator, NullLocator

from omicsgp.report.document import Plot
from omicsgp.utils.arrays import Array
from omicsgp.utils.files import write_bytes

# Okabe and Ito's colours. Lines and markers differ too, so that colour never carries
# meaning alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DARK_AND_LIGHT = ("#A84300", "#8CCBEE")  # for areas, which grey must tell apart too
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
    "figure.autolayout": False,  # `save` lays a figure out, whatever a user has set
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.frameon": False,
    "savefig.bbox": "standard",  # the whole figure, as it was laid out
    "text.hinting": "no_hinting",  # or the SVG's labels outgrow the PNG's layout
    "text.parse_math": False,
    "svg.fonttype": "none",  # text stays text, which an editor can change
    "svg.hashsalt": "omicsgp",
}
DPI = 300
NAMED_BELOW = 4  # classes, whose names fit under a panel
LONGEST = 20  # lines of a label
# XML allows these nowhere, and matplotlib copies them from a label into the SVG.
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def class_style(k: int) -> dict[str, Any]:
    """Return class k's colour and marker. The first is orange, and the second blue."""
    order = (1, 0, *range(2, len(COLOURS)))
    marker = MARKERS[(k + k // len(order)) % len(MARKERS)]
    return {"color": COLOURS[order[k % len(order)]], "marker": marker}


def wrapped(name: str, width: int, lines: int = 1) -> str:
    """Wrap a name for a label. One that would not fit loses its middle.

    The end is kept, since that is where an ID stands.
    """
    text = name.replace("_", " ")
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        rest, tail = " ".join(parts[lines - 1 :]), width // 2
        cut = f"{rest[: width - tail - 1]}…{rest[-tail:]}"
        parts = [*parts[: lines - 1], cut if len(rest) > width else rest]
    return "\n".join(parts)


def distinct_labels(names: Iterable[str], width: int, lines: int = 1) -> list[str]:
    """Wrap names for one figure, with as much more room as keeps them different."""
    names = list(names)
    while True:
        labels = [wrapped(name, width, lines) for name in names]
        is_whole = all(len(name) <= width for name in names) or lines > LONGEST
        if is_whole or len(set(labels)) == len(set(names)):
            return labels
        width, lines = (width + 4, lines) if lines == 1 else (width, lines + 1)


def strip(
    axes: Axes,
    k: int,
    values: pd.Series,
    size: float,
    rng: np.random.Generator,
    label: str | None = None,
) -> None:
    """Draw class k's values as jittered points, with a line at their median."""
    x = k + rng.uniform(-0.3, 0.3, len(values))
    axes.scatter(
        x, values, size, alpha=0.6, linewidths=0, label=label, **class_style(k)
    )
    axes.hlines(values.median(), k - 0.4, k + 0.4, "black", linewidth=1.2)


def annotated_grid(
    axes: Axes, table: pd.DataFrame, shades: Array, text: str, **scale: Any
) -> None:
    """Draw a heat map of `shades`, and the table's values in the format `text`."""
    down, across = table.shape
    mesh = axes.pcolormesh(
        np.arange(across + 1) - 0.5,
        np.arange(down + 1) - 0.5,
        shades,
        edgecolors="white",
        **scale,
    )
    for i, j in np.argwhere(~np.isnan(shades)):
        is_light = np.dot(mesh.to_rgba(shades[i, j]), (0.3, 0.6, 0.1, 0)) > 0.5
        colour = "black" if is_light else "white"
        value = text.format(table.iloc[i, j])
        axes.text(j, i, value, ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(
        range(across), table.columns, rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(down), table.index)
    axes.set(ylim=(down - 0.5, -0.5), frame_on=False)


def log_axis(axes: Axes, name: str) -> None:
    """Make the axis "x" or "y" logarithmic.

    Its ticks are plain numbers, as no label here is read as mathematics.
    """
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    if high < 100 * low:
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5)) if high > 5 * low else AutoLocator()
        )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def _lay_out(figure: Figure) -> None:
    """Place the axes once, for both formats.

    While a figure has a layout engine, even "none", `savefig` draws it twice.
    """
    FigureCanvasAgg(figure)  # the PNG reuses this canvas's measurements of text
    if figure.axes and (engine := figure.get_layout_engine()):
        with suppress(ValueError):  # as when matplotlib runs the engine itself
            engine.execute(figure)
    figure.set_layout_engine(None)


def _pin_labels(figure: Figure) -> None:
    """Keep titles and axis labels where they were last drawn.

    To place one, matplotlib computes and measures every tick label again.
    """
    for axes in figure.axes:
        if text := axes.get_title():
            font, (_, y) = axes.title.get_fontproperties(), axes.title.get_position()
            axes.set_title(text, y=y, fontproperties=font.copy())
        for axis in (axes.xaxis, axes.yaxis):
            to_axes = axis.label.get_transform() + axes.transAxes.inverted()
            axis.set_label_coords(*to_axes.transform(axis.label.get_position()))


def save(plot: Plot, folder: Path) -> bytes:
    """Write the PNG and the SVG, and return the SVG."""
    png, svg = BytesIO(), StringIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing")
        figure = plot.draw()
        _lay_out(figure)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 1})
        _pin_labels(figure)
        figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
    valid_svg = NOT_XML.sub(" ", svg.getvalue()).encode()
    write_bytes(folder / f"{plot.name}.png", png.getvalue())
    write_bytes(folder / f"{plot.name}.svg", valid_svg)
    return valid_svg

"""Write elements as Markdown, as HTML, and as a folder of tables and figures."""

import html
import re
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from omicsgp.report.document import (
    Code,
    Element,
    Heading,
    Leaf,
    Paragraph,
    Plot,
    Table,
    flattened,
)
from omicsgp.report.plotting import save
from omicsgp.utils.files import write_csv, write_text

# pandas leaves these alone. LaTeX prints the first three as other signs, and reads the
# others at the start of a row as options of the line break.
NOT_ESCAPED = str.maketrans(
    {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}"}
)


def escape(text: str) -> str:
    """Escape text so that no viewer reads it as markup.

    An underscore inside a word is harmless, and is left alone.
    """
    text = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(map(escape, cells)) + " |"


def _markdown_block(element: Leaf) -> str:
    match element:
        case Heading():
            return f"{'#' * element.level} {escape(element.text)}"
        case Paragraph():
            return escape(element.text)
        case Code():
            return textwrap.indent(element.text, "    ")
        case Plot():
            image = f"![{escape(element.name)}](figures/{element.name}.png)"
            return f"{image}\n\n{escape(element.caption)}"
        case Table():
            header, rows = element.cells()
            lines = [header, ["---"] * len(header), *rows]
            table = "\n".join(map(_markdown_row, lines))
            return f"{table}\n\n{escape(element.note)}".rstrip()


def as_markdown(elements: Iterable[Element]) -> str:
    shown = []
    for element in flattened(elements, hidden=False):
        if isinstance(element, Table) and not element.cells()[1]:
            continue
        shown.append(_markdown_block(element))
    return "\n\n".join(shown) + "\n"


def as_latex(table: Table) -> str:
    """Return a tabular for the package booktabs, with the note as a comment."""
    header, rows = table.cells()
    text: str = pd.DataFrame(rows, columns=header).to_latex(index=False, escape=True)
    return text.translate(NOT_ESCAPED) + (f"% {table.note}\n" if table.note else "")


def as_html(elements: Sequence[Element], figures: dict[str, bytes]) -> str:
    """Return one page that needs no other file and no network.

    Figures are embedded as images, in which no script can run. All text is escaped.
    """
    environment = Environment(
        loader=PackageLoader("omicsgp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html").render(
        elements=elements,
        kind=lambda element: type(element).__name__,
        images={name: b64encode(svg).decode() for name, svg in figures.items()},
    )


def write_assets(elements: Sequence[Element], out: Path) -> dict[str, bytes]:
    """Write tables as CSV, Markdown and perhaps LaTeX, and figures as PNG and SVG.

    Return each figure's SVG by its name.
    """
    elements = list(flattened(elements, hidden=True))
    plots = [element for element in elements if isinstance(element, Plot)]
    tables = [element for element in elements if isinstance(element, Table)]
    figures = {plot.name: save(plot, out / "figures") for plot in plots}
    for table in tables:
        write_csv(out / "tables" / f"{table.name}.csv", table.data)
        write_text(out / "tables" / f"{table.name}.md", as_markdown([table]))
        if table.latex:
            write_text(out / "tables" / f"{table.name}.tex", as_latex(table))
    return figures

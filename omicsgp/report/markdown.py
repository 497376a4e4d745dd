"""Blocks as Markdown."""

import html
import re
from collections.abc import Iterable

from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table


def escape(text: str) -> str:
    """Text that no viewer reads as markup.

    An underscore inside a word is harmless, and is left alone.
    """
    text = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def render_block(block: Element) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {escape(block.text)}"
        case Paragraph():
            return escape(block.text)
        case Plot():
            image = f"![{escape(block.name)}](figures/{block.name}.png)"
            return f"{image}\n\n{escape(block.caption)}"
        case Table():
            header, rows = block.cells()
            lines = [header, ["---"] * len(header), *rows]
            return "\n".join(f"| {' | '.join(map(escape, line))} |" for line in lines)


def render(blocks: Iterable[Element]) -> str:
    shown = (
        block for block in blocks if not (isinstance(block, Table) and block.data.empty)
    )
    return "\n\n".join(map(render_block, shown)) + "\n"

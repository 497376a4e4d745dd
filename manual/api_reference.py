"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from docstring_parser import DocstringStyle, parse

import omicsgp

PAGE = Path(__file__).parents[1] / "docs/api.md"
OPENING = """\
# API reference

```sh
python -c "import omicsgp; help(omicsgp.cross_validate)"
```

That prints one entry of this page, which `make manual` writes from the docstrings.
Import every name from `omicsgp`. [The Python guide](python.md) has examples.
"""
# These serve annotations only, and what they hold may change.
OPAQUE = (
    *("Task", "Scores", "FitKey", "Network", "Classifier", "Novelty", "Fingerprints"),
    *("Scale", "Entry", "Outcome", "Measure", "Record", "DatasetRecord", "TrainedOn"),
    *("Finding", "Status", "Configuration", "ViewSchema"),
)
# The members that are meant for users. Of an estimator, all are.
MEMBERS = {
    "Benchmark": ("failures", "ranking", "scores"),
    "Dataset": ("take", "with_views", "with_y", "y"),
    "Model": ("claim",),
    "Run": ("failures", "manifest", "outcome", "predictions", "settings", "summary"),
    "Settings": ("of",),
}


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def _call(name: str, function: Any) -> str:
    """Return a signature with its plain defaults, and without its types."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if not isinstance(default, str | int | float | tuple | None | type):
            default = ...
        if parameter.name != "self":
            bare = parameter.replace(annotation=parameter.empty, default=default)
            parameters.append(bare)
    return f"{name}{inspect.Signature(parameters)}".replace("Ellipsis", "...")


def _described(text: str) -> Iterator[str]:
    doc = parse(text, DocstringStyle.NUMPYDOC)
    yield from filter(None, (doc.short_description, doc.long_description))
    for kind, heading in (("param", "Parameter"), ("attribute", "Attribute")):
        rows = [
            f"| `{one.arg_name}` | {_one_line(one.type_name)} | "
            f"{_one_line(one.description)} |"
            for one in doc.params
            if one.args[0] == kind
        ]
        if rows:
            yield "\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *rows])
    for verb, found in (("Returns", doc.many_returns), ("Raises", doc.raises)):
        for one in found:
            yield f"{verb} {one.type_name}. {_one_line(one.description)}".strip()
    for example in doc.examples:
        lines = filter(None, (example.snippet, example.description))
        yield "```pycon\n" + "\n".join(lines) + "\n```"


def _members(kind: type) -> Iterator[str]:
    """Yield a table row for each documented method or property that omicsgp gives."""
    for name in dir(kind) if hasattr(kind, "fit") else MEMBERS.get(kind.__name__, ()):
        member = inspect.getattr_static(kind, name)
        is_property = isinstance(member, property | cached_property)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = str(getattr(function, "__module__", "")).startswith("omicsgp")
        is_code = is_property or inspect.isroutine(member)
        if is_code and is_ours and function.__doc__ and not name.startswith("_"):
            title = name if is_property else _call(name, getattr(kind, name))
            yield f"| `{title}` | {_one_line(function.__doc__)} |"


def _entry(name: str) -> Iterator[str]:
    export = getattr(omicsgp, name)
    yield f"## `{name}`"
    if inspect.isfunction(export):
        yield f"```\n{_call(name, export)}\n```"
    yield from _described(inspect.getdoc(export) or "")
    if inspect.isclass(export) and (rows := list(_members(export))):
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])


def page() -> str:
    names = [
        name
        for name in sorted(
            vars(omicsgp)["__all__"], key=lambda name: (name[0].isupper(), name)
        )
        if getattr(omicsgp, name).__module__.startswith("omicsgp")
        and name not in OPAQUE
    ]
    contents = " · ".join(f"[{name}](#{name.lower()})" for name in names)
    blocks = (block for name in names for block in _entry(name))
    return "\n\n".join([OPENING.strip(), contents, *blocks]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())

"""Follow the imports of the user's models, to their own modules and their packages."""

import ast
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from typing import Any, NamedTuple

from omicsgp.learners.own_models import LIBRARIES, RAW_PREFIX

_distributions = cache(packages_distributions)


class Imports(NamedTuple):
    """The code that some models rest on, beside omicsgp's own libraries."""

    sources: dict[str, str]  # the text of each module that is in no installed package
    versions: dict[str, str]  # of each installed package


def _imports_in(source: str, package: str) -> Iterator[str]:
    """Yield the modules that a source text imports, within its functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, [package if node.level else "", node.module]))
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def imports_of(estimators: Mapping[str, Any]) -> Imports:
    """Return what these models or their modules import, at any depth."""
    waiting = [n.removeprefix(RAW_PREFIX).split(":")[0] for n in estimators if ":" in n]
    for model in estimators.values():
        inner = model.get_params().values() if hasattr(model, "get_params") else ()
        waiting += [type(part).__module__ for part in (model, *inner)]
    sources, packages = dict[str, str](), set[str]()
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if module in sources or top in LIBRARIES or top in sys.stdlib_module_names:
            continue
        if top in _distributions():
            packages.update(_distributions()[top])
            continue
        try:
            spec: Any = find_spec(module)
            sources[module] = spec.loader.get_source(module)
            waiting += _imports_in(sources[module], spec.parent)
        except (ImportError, AttributeError, ValueError, TypeError, SyntaxError):
            continue  # the name is a function's or a notebook's, and has no source
    return Imports(sources, {name: version(name) for name in sorted(packages)})

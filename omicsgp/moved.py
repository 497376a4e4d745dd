"""Modules that a release had under another name, which stay importable under it."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "omicsgp.datasets.labels": "omicsgp.outcomes.labelling",
    "omicsgp.networks": "omicsgp.features.networks",
    "omicsgp.sampling": "omicsgp.pipeline.sampling",
    # No export was defined in these, but a pickled estimator names them.
    "omicsgp.arrays": "omicsgp.helpers.arrays",
    "omicsgp.preprocessing": "omicsgp.features.preprocessing",
    "omicsgp.prediction": "omicsgp.gp.prediction",
    "omicsgp.ranking": "omicsgp.features.ranking",
}


class MovedModules(MetaPathFinder, Loader):
    """Makes each former name a second name of today's module."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])

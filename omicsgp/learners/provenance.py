"""Record what a result was made from: its data, its settings and the software."""

import hashlib
import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from omicsgp import __version__
from omicsgp.data.dataset import Dataset
from omicsgp.learners.imported import imports_of
from omicsgp.learners.own_models import identity
from omicsgp.options.settings import Settings

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn")


def checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    return {"omicsgp": __version__, "python": platform.python_version()} | {
        n: version(n) for n in LIBRARIES
    }


def provenance(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    """Describe what a run, an audit or a model was made from.

    The fingerprint changes with anything that could change its results.
    """
    described = dataset.describe()
    everything = {
        "omicsgp": __version__,
        "settings": settings.record() | {"estimators": identity(settings.estimators)},
        "data": described["digest"],
        "files": sorted(dataset.checksums.values()),
        "metadata": None if dataset.metadata is None else dataset.metadata.to_csv(),
    }
    return {
        "fingerprint": checksum(everything),
        "dataset": described,
        "settings": settings.record(),
        "inputs": dataset.checksums,
        "versions": versions() | imports_of(settings.estimators).versions,
    }


def input_files(record: Mapping[str, Any]) -> list[str]:
    """Return the paths of the files that a `provenance` record was made from."""
    named = (
        record["settings"].get(option) for option in ("network", "borrow", "splits")
    )
    return [*record["inputs"], *filter(None, named)]

"""What a run folder says about itself, and the name that it gets by default."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from omicsgp import __version__
from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.configurations import primary_configuration
from omicsgp.names import file_name
from omicsgp.pipeline.own_models import identity
from omicsgp.settings import AXES, Settings

FORMAT_VERSION = 1
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn")
LONGEST_NAME = 60


def checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    return {"omicsgp": __version__, "python": platform.python_version()} | {
        n: version(n) for n in LIBRARIES
    }


def provenance(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    """What a run, an audit or a model was made from.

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
        "versions": dict(versions()),
    }


def build_manifest(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "status": "unfinished",
        **provenance(dataset, settings),
        "primary": primary_configuration(settings)._asdict(),
        "warnings": list(dataset.warnings),
        "left_out": dataset.left_out,
        "failures": [],
    }


def _word(setting: str, value: Any) -> str:
    option = setting.replace("_", "-")
    if setting in AXES:
        option = option.removesuffix("s")
    if setting == "use_groups":
        return "no-groups"
    if setting == "preset":
        return value
    if value is True:
        return option
    if isinstance(value, tuple | list):
        return f"{option}-{'+'.join(value)}"
    return f"{option}-{value}"


def folder_name(dataset: str, changes: dict[str, Any]) -> str:
    """The dataset's name and each changed setting, or a hash of them where that is long
    or lossy.
    """
    ordered = sorted(
        changes.items(), key=lambda item: item[0] not in ("preset", "use_groups")
    )
    name = "-".join([file_name(dataset), *(_word(*item) for item in ordered)])
    if len(name) > LONGEST_NAME or name != file_name(name):
        return f"{file_name(dataset)[:40]}-{checksum(changes)[:8]}"
    return name

"""What a run folder says about itself, and the name that it gets by default."""

import hashlib
import json
import platform
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

from omicsgp import __version__
from omicsgp.datasets.dataset import Dataset
from omicsgp.names import file_name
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


def build_manifest(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    described = dataset.describe()
    identity = [
        __version__,
        asdict(settings),
        described["digest"],
        sorted(dataset.checksums.values()),
    ]
    return {
        "format_version": FORMAT_VERSION,
        "status": "unfinished",
        "fingerprint": checksum(identity),
        "dataset": described,
        "settings": json.loads(json.dumps(asdict(settings))),
        "inputs": dataset.checksums,
        "versions": dict(versions()),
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

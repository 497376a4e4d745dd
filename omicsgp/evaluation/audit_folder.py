"""An audit on disk: audit.csv, and audit.json to say what it is of."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError
from omicsgp.evaluation.manifest import FORMAT_VERSION
from omicsgp.evaluation.run_folder import read_table
from omicsgp.helpers.files import write_csv, write_json
from omicsgp.pipeline.configurations import Configuration, first_configuration
from omicsgp.pipeline.provenance import provenance
from omicsgp.settings import Settings

ABOUT, TABLE = "audit.json", "audit.csv"
COLUMNS = ("protocol", "labels", "auroc", "f1", "accuracy", "positive_share")


@dataclass(frozen=True)
class Audit:
    name: str
    about: dict[str, Any]
    table: pd.DataFrame

    @property
    def configuration(self) -> Configuration:
        return first_configuration(Settings.from_record(self.about["settings"]))

    def save(self, folder: Path) -> None:
        write_csv(folder / TABLE, self.table)
        write_json(folder / ABOUT, self.about)


def describe_audit(
    dataset: Dataset, settings: Settings, shuffles: int
) -> dict[str, Any]:
    made_from = provenance(dataset, settings)
    return {"format_version": FORMAT_VERSION, **made_from, "shuffles": shuffles}


def open_audit(folder: Path) -> Audit:
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        newer = about["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read the audit in {folder} ({error}). Repeat it with --overwrite."
        ) from None
    if newer:
        raise InputError(
            f"The audit in {folder} has a newer format than this omicsgp reads. "
            "Upgrade omicsgp."
        )
    return Audit(folder.resolve().name, about, read_table(folder / TABLE, COLUMNS))


def finished_audit(folder: Path, about: dict[str, Any]) -> Audit | None:
    """This audit, if the folder already holds it. A different one is refused."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if not (folder / ABOUT).exists() and not (folder / TABLE).exists():
        return None
    found = open_audit(folder)
    if any(
        found.about.get(name) != about[name] for name in ("fingerprint", "shuffles")
    ):
        raise InputError(
            f"{folder} holds a different audit. Choose another --out, or add "
            "--overwrite."
        )
    return found

"""Turn the manifest and tables of an earlier format into today's.

No other module knows that there were earlier formats of a run folder.
"""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from omicsgp.checks.findings import (
    Advice,
    Fact,
    Finding,
    Role,
    Seen,
    Sentences,
    Status,
    Step,
)
from omicsgp.data.record import DatasetRecord
from omicsgp.learners.configurations import primary_configuration
from omicsgp.options.settings import Settings, upgraded_settings
from omicsgp.results.markers import model_ranks, told_apart
from omicsgp.results.record import FORMAT_VERSION
from omicsgp.results.tables import STATISTICS
from omicsgp.stats.intervals import Estimate

Manifest = dict[str, Any]
Frames = dict[str, pd.DataFrame]


def _from_version_1(manifest: Manifest, tables: Frames) -> None:
    """Add the primary configuration and specificity, and say that it has no checks."""
    settings = Settings.from_record(manifest["settings"])
    before_the_stack = settings.default_models[-1:]
    manifest["primary"] = primary_configuration(settings, before_the_stack)._asdict()
    tables["metrics"]["specificity"] = np.nan
    tables["summary"][[f"specificity_{name}" for name in STATISTICS]] = np.nan
    findings = [Finding("unchecked", Status.NOTED, (Fact(Seen.NO_CHECKS),))]
    if manifest["dataset"]["groups"] and not settings.use_groups:
        split = Fact(Seen.SPLIT_GROUPS, names=(manifest["dataset"]["group"],))
        advice = (Advice(Step.KEEP_GROUPS),)
        findings.append(
            Finding(
                "subjects", Status.FAILED, (split,), None, advice, role=Role.COUNTED
            )
        )
    manifest["findings"] = msgspec.to_builtins(findings)


def _from_version_2(manifest: Manifest, tables: Frames) -> None:
    """Note that markers were tested on subjects' means, and for no confounder."""
    manifest["pairs_subjects"] = False
    if "markers" in tables:
        tables["markers"]["explained_by"] = ""


def _finding(row: pd.Series, measure: str) -> Finding:
    def estimate(name: str) -> Estimate | None:
        return Estimate.in_row(row, name) if pd.notna(row.get(name)) else None

    # Format 2 advised on a batch even where the signal remained.
    is_needless = row["status"] == "noted" and "batch" in row["check"]
    return Finding(
        row["check"],
        Status(row["status"]),
        estimate=estimate(measure),
        gain=estimate("gain"),
        role=Role.COUNTED
        if row["status"] == "failed" or estimate(measure)
        else Role.NONE,
        sentences=Sentences(
            row["detail"], row["condition"], "" if is_needless else row["advice"]
        ),
    )


def _from_version_3(manifest: Manifest, tables: Frames) -> None:
    """Give the rows of checks.csv to the record, and add the newer columns.

    The findings keep their sentences, and the markers are adjusted for nothing.
    """
    dataset = manifest["dataset"]
    dataset["borrowed_panel"] = dataset.get("borrowed", "").startswith("a panel")
    if "checks" in tables and "class_folders" not in manifest:
        measure = DatasetRecord.of(dataset).outcome.measure.name
        rows = tables["checks"].iterrows()
        findings = [_finding(row, measure) for _, row in rows]
        manifest["findings"] = msgspec.to_builtins(findings, enc_hook=float)
    if "confounders" in tables:
        tables["confounders"]["restates_outcome"] = 0
    if (markers := tables.get("markers")) is not None:
        markers[["p_value_adjusted", "fdr_adjusted"]] = markers[["p_value", "fdr"]]
        markers[["z_adjusted", "samples_adjusted"]] = np.nan
        markers["model_rank"] = model_ranks(markers)
        markers["name"] = told_apart(markers)
    if "subgroups" in tables:
        tables["subgroups"]["against"] = ""
    manifest["baseline_is_best"] = manifest["allows_for_skew"] = False
    if "added_value" in tables:
        tables["added_value"]["baseline"] = pd.Series(["a model of the covariates"])


# Each changes a manifest and its tables in place, from its version to the next.
MIGRATIONS: dict[int, Callable[[Manifest, Frames], None]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}


def upgraded(manifest: Manifest, tables: Frames) -> tuple[Manifest, Frames]:
    """Return a run's manifest and tables in today's format."""
    manifest["settings"] = upgraded_settings(manifest["settings"])
    for version in range(manifest["format_version"], FORMAT_VERSION):
        MIGRATIONS[version](manifest, tables)
    return manifest, tables

"""A run's description of itself: the content of manifest.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import msgspec

from omicsgp.checks.findings import Finding
from omicsgp.checks.held_out import Evidence
from omicsgp.data.dataset import Dataset
from omicsgp.data.record import DatasetRecord
from omicsgp.learners.configurations import primary_configuration
from omicsgp.learners.own_models import unverifiable_models
from omicsgp.learners.provenance import provenance
from omicsgp.options.settings import Settings

FORMAT_VERSION = 4


@dataclass(frozen=True)
class TrainedOn(DatasetRecord):
    """The dataset that a validated model was trained on, and that model's form.

    It has the fields of `DatasetRecord`, and these.

    Parameters
    ----------
    covariates : list of str
        The covariates that the model reads.
    panel : bool
        Whether the model is a panel.
    claim : str
        The verdict of its cross-validation, if the model carries one.
    """

    covariates: list[str] = field(default_factory=list)
    panel: bool = False
    claim: str = ""


@dataclass(frozen=True)
class Record:
    """A run's inputs, settings and findings, and how far it has come.

    Parameters
    ----------
    fingerprint : str
        A checksum that is equal for runs that must give the same results.
    dataset : DatasetRecord
    settings : dict
        The `Settings`, as plain JSON.
    inputs : dict
        The SHA-256 of each input file, by its path.
    versions : dict
        The versions of omicsgp, Python and the numerical libraries.
    primary : dict
        The model, graph, sampler and rule that were fixed in advance.
    format_version : int
        The format of the run folder.
    status : {"unfinished", "complete", "failed"}
        A run has failed if any of its fits has.
    command : str
        The command line that asked for the run.
    warnings : list of str
        The warnings from reading the data.
    left_out : dict
        The reason for leaving out each sample that was.
    failures : list of str
        Each fit that failed, with the reason.
    unverifiable_models : list of str
        Your own models whose code could change unnoticed. Their fits are never reused.
    findings : tuple of Finding
        The result of each check.
    unchecked : tuple, optional
        The score and any gain before the remedies that the run's data have had.
    pairs_subjects : bool
        Whether the markers' tests compared a subject with both classes with itself.
    allows_for_skew : bool
        Whether the markers' tests allowed for the skewness that rare features cause.
    markers_adjusted_for : list of str
        The columns and properties that the markers' adjusted p-values allow for.
    baseline_is_best : bool
        Whether the covariates' baseline was the best of a model, a column and guessing.
    tables : dict
        The number of rows in each table.
    class_folders : dict
        For three or more classes, the folder of each against the rest.
    validated : TrainedOn, optional
        In a validation, the dataset that the model was trained on.
    policy : dict
        In a validation, the `Policy` that was applied.
    scale_notes : list of str
        In a validation, what was seen of the tables' scale.
    """

    fingerprint: str
    dataset: DatasetRecord
    settings: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]
    primary: dict[str, str]
    format_version: int = FORMAT_VERSION
    status: Literal["unfinished", "complete", "failed"] = "unfinished"
    command: str = ""
    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    unverifiable_models: list[str] = field(default_factory=list)
    findings: tuple[Finding, ...] = ()
    unchecked: Evidence | None = None
    pairs_subjects: bool = True
    allows_for_skew: bool = True
    markers_adjusted_for: list[str] = field(default_factory=list)
    baseline_is_best: bool = True
    tables: dict[str, int] = field(default_factory=dict)
    class_folders: dict[str, str] = field(default_factory=dict)
    validated: TrainedOn | None = None
    policy: dict[str, float | None] = field(default_factory=dict)
    scale_notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> Self:
        """Check the `entries` of a manifest in today's format, and hold them."""
        return msgspec.convert(entries, cls)

    @classmethod
    def for_run(cls, dataset: Dataset, settings: Settings, command: str = "") -> Self:
        """Return the record of a run that is about to start."""
        return cls.of(
            {
                **provenance(dataset, settings),
                "primary": primary_configuration(settings)._asdict(),
                "command": command,
                "warnings": list(dataset.warnings),
                "left_out": {str(k): str(v) for k, v in dataset.left_out.items()},
                "unverifiable_models": unverifiable_models(settings),
            }
        )

    def entries(self) -> dict[str, Any]:
        """Return the record as manifest.json holds it."""
        return msgspec.to_builtins(asdict(self), enc_hook=float)

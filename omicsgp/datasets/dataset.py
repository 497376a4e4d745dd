"""Labelled samples with one or more tables of features."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.arrays import Array


@dataclass(frozen=True)
class FeatureTable:
    """A feature table as it was read, before it meets the metadata."""

    name: str
    samples: list[str]
    features: list[str]
    values: Array  # (samples, features); NaN where missing
    source: str = ""  # the file, for messages
    description: str = ""  # what was detected


@dataclass(frozen=True)
class View:
    name: str
    kind: str  # "taxa" rows are relative abundances; "other" rows are as given
    features: list[str]
    values: Array  # (samples, features)
    description: str = ""


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: list[str]
    y: Array  # 1 for the positive class
    views: tuple[View, ...]
    groups: Array | None = None  # a subject or family for each sample
    label: str = "label"
    group: str | None = None
    # Label values, with their sample counts.
    positive: dict[str, int] = field(default_factory=dict)
    negative: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # sample: reason
    warnings: tuple[str, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)  # input file: SHA-256
    metadata: pd.DataFrame | None = None  # text, one row per sample
    description: str = ""  # how the metadata was read
    simulated: bool = False
    doi: str | None = None  # of a curated cohort's study

    @property
    def shared_groups(self) -> Array | None:
        """The groups, if any has more than one sample."""
        return (
            self.groups
            if self.groups is not None and len(set(self.groups)) < len(self.groups)
            else None
        )

    def digest(self) -> str:
        """A checksum of everything that a model could see."""
        groups = None if self.groups is None else self.groups.tolist()
        layout = [(view.name, view.kind, view.features) for view in self.views]
        digest = hashlib.sha256(
            json.dumps([self.samples, self.y.tolist(), groups, layout]).encode()
        )
        for view in self.views:
            digest.update(np.ascontiguousarray(view.values, dtype=float).data)
        return digest.hexdigest()

    def describe(self) -> dict[str, Any]:
        """The dataset as a manifest records it."""
        return {
            "name": self.name,
            "simulated": self.simulated,
            "doi": self.doi,
            "samples": len(self.y),
            "positives": int(self.y.sum()),
            "label": self.label,
            "positive": self.positive,
            "negative": self.negative,
            "group": self.group,
            "groups": None
            if self.shared_groups is None
            else len(set(self.shared_groups)),
            "mixed_groups": 0
            if self.groups is None
            else len(set(self.groups[self.y == 0]) & set(self.groups[self.y == 1])),
            "views": [
                {"name": v.name, "kind": v.kind, "features": len(v.features)}
                for v in self.views
            ],
            "digest": self.digest(),
        }


def relative_abundance(values: Array) -> Array:
    """Each row over its own total. An empty row stays empty."""
    totals = values.sum(axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, 1)

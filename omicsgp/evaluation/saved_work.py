"""Finished folds, kept so that an interrupted run can resume."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from omicsgp.arrays import Array
from omicsgp.decisions import Decision
from omicsgp.evaluation.tasks import FitResult, FoldId, FoldResult
from omicsgp.files import write_text
from omicsgp.pipeline.models import FitKey


def _arrays(lists: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(values) for name, values in lists.items()}


def _decoded(saved: dict[str, Any]) -> FitResult:
    decisions = {
        rule: Decision(
            np.array(found["probability"]), found["threshold"], found["note"]
        )
        for rule, found in saved["decisions"].items()
    }
    return FitResult(
        decisions,
        _arrays(saved["columns"]),
        saved["diagnostics"],
        _arrays(saved["arrays"]),
        saved["error"],
    )


class SavedTasks:
    """One JSON file per fold.

    Floats survive it exactly, so a resumed run writes the same bytes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, fold: FoldId) -> Path:
        return self.folder / f"{'-'.join(map(str, fold))}.json"

    def load(self, fold: FoldId) -> FoldResult:
        try:
            return {
                FitKey(*key): _decoded(saved)
                for key, saved in json.loads(self._path(fold).read_bytes())
            }
        # A damaged file is work still to do.
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}

    def save(self, fold: FoldId, result: FoldResult) -> None:
        content = [(key, asdict(fit)) for key, fit in result.items()]
        write_text(
            self._path(fold), json.dumps(content, default=lambda array: array.tolist())
        )

"""Which kind of outcome a column, a dataset or a manifest has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.outcomes.binary import Binary
from omicsgp.outcomes.classes import Classes, several_classes
from omicsgp.outcomes.continuous import Continuous
from omicsgp.outcomes.labelling import Labelling
from omicsgp.outcomes.outcome import Outcome, Reading


def read_outcome(column: pd.Series, labelling: Labelling, source: str) -> Reading:
    if labelling.continuous:
        return Continuous.read(column, labelling, source)
    if classes := several_classes(column, labelling, source):
        return Classes.read(column, classes)
    return Binary.read(column, labelling, source)


def outcome_in(fields: Mapping[str, Any]) -> Outcome:
    """From a dataset's fields."""
    label, y, strata = fields["label"], fields["y"], fields["strata"]
    if fields["continuous"]:
        return Continuous(
            label, y, tuple(fields["order"]), is_logged=fields["log_outcome"]
        )
    if fields["classes"]:
        return Classes(label, y, tuple(fields["classes"]))
    return Binary(
        label,
        y,
        fields["positive"],
        fields["negative"],
        fields["class_names"],
        one_of=1 if strata is None else len(set(strata)),
        all_classes=strata,
    )


def recorded_outcome(record: Mapping[str, Any]) -> Outcome:
    """From a manifest. That only counts the samples, so `y` is sorted by class.

    For a number, `y` has the quartiles.
    """
    if quartiles := record.get("quartiles"):
        y, order = np.array(quartiles), tuple(record["order"])
        return Continuous(record["label"], y, order, is_logged=record["log_outcome"])
    if sizes := record.get("classes"):
        y = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        return Classes(record["label"], y, tuple(sizes))
    return Binary(
        record["label"],
        (np.arange(record["samples"]) < record["positives"]).astype(int),
        record["positive"],
        record["negative"],
        tuple(record.get("class_names", ())),
        record.get("one_of", 1),
    )

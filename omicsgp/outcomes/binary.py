"""An outcome of two classes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsgp.errors import InputError, counted, listing
from omicsgp.outcomes.labelling import Labelling, named_values
from omicsgp.outcomes.outcome import (
    OTHER_CLASSES,
    Association,
    Outcome,
    Reading,
    Wording,
)
from omicsgp.utils.aggregates import smooth_quantiles
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import has_no_class, is_missing, matcher, tally

_CODE = re.compile(r"[\d.,+-]+|.|yes|no|true|false", re.IGNORECASE)


def name_class(label: str, values: Collection[str]) -> str:
    """Return what sentences call the class with these label values.

    A code such as 1 or yes means nothing without its column.
    """
    name = " or ".join(values)
    is_code = all(_CODE.fullmatch(value) for value in values)
    return f"{label} {name}" if is_code else name


def _quartiles(values: Array) -> tuple[float | None, float | None]:
    """Return the smoothed quartiles, which are no one sample's values, if any."""
    low, high = smooth_quantiles(values[:, None], [0.25, 0.75])[:, 0].tolist()
    return (None, None) if np.isnan(low) else (low, high)


def _classify(
    column: pd.Series, labelling: Labelling, source: str
) -> tuple[list[int | str], list[str]]:
    """Return each row's class or the reason why it has none, and any warnings."""
    key = matcher(column)
    place = f"column {column.name!r} of {source}"
    if all(map(is_missing, column)):
        raise InputError(
            f"The {place} has no values. Fill it in, or name another --label."
        )
    if not labelling.positive:
        known = tally([value for value in column if not is_missing(value)])
        raise InputError(
            f"Name the positive class with --positive. The values in {place}: "
            f"{listing(known)}."
        )
    positive = named_values(labelling.positive, column, "--positive", source)
    others = {key(v): v for v in column if not is_missing(v) and key(v) not in positive}
    negative = {other for other, value in others.items() if not has_no_class(value)}
    warnings = []
    if labelling.negative:
        negative = named_values(labelling.negative, column, "--negative", source)
    elif not negative and len(others) == 1:
        negative = set(others)
        warnings.append(
            f"{listing(others.values())} often means no label, but it is the only "
            f"other value in {place}, so it is the negative class."
        )
    if both := positive & negative:
        raise InputError(
            f"{listing(sorted(both))} cannot be in both --positive and --negative."
        )
    if not negative and others:
        raise InputError(
            f"The other values in {place} all mean no label: "
            f"{listing(others.values())}. Name the negative class with --negative."
        )
    if not negative:
        raise InputError(
            f"--positive names every value in {place}. Leave at least one as the "
            "negative class."
        )

    def class_of(value: str) -> int | str:
        if key(value) in positive or key(value) in negative:
            return int(key(value) in positive)
        if is_missing(value):
            return "no label"
        if has_no_class(value):
            return f"label {value!r} names no class, unless --negative gives it"
        return f"label {value!r} is in neither class"

    return list(map(class_of, column)), warnings


@dataclass(frozen=True, repr=False)
class Binary(Outcome):
    """An outcome of two classes, in which y is 1 for the positive class."""

    # Each class's label values, with their counts.
    positive: dict[str, int] = field(default_factory=dict)
    negative: dict[str, int] = field(default_factory=dict)
    class_names: tuple[str, ...] = ()
    # For one class against the rest: how many there are, and each sample's.
    one_of: int = 1
    all_classes: Array | None = None

    kind = "binary"
    option = "--positive"

    @classmethod
    def read(cls, column: pd.Series, labelling: Labelling, source: str) -> Reading:
        values, warnings = _classify(column, labelling, source)
        return Reading(cls(column.name, np.empty(0, int)), values, warnings)

    def read_like(
        self, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        """Read new samples' labels, among which a class need not occur."""
        if asked.continuous:
            raise InputError("The model has two classes. Give --label, not --outcome.")
        if asked.classes:
            raise InputError("The model has two classes. Leave --classes out.")
        if asked.positive:
            return self.read(column, asked, source)._replace(warnings=[])
        y_of = dict.fromkeys(asked.negative or self.negative, 0)
        y_of |= dict.fromkeys(self.positive, 1)
        key = matcher(column, y_of)
        known = {key(value): y for value, y in y_of.items()}
        warnings = []
        if others := {v for v in column if key(v) not in known and not has_no_class(v)}:
            warnings.append(
                f"The model knows no label {listing(sorted(others))}, so those samples "
                "are in neither class. To include them, give --positive and --negative."
            )
        names = () if asked.negative else self.class_names
        return Reading(
            Binary(column.name, np.empty(0, int), class_names=names),
            [
                known.get(
                    key(value), "in neither class" if value in others else "no label"
                )
                for value in column
            ],
            warnings,
        )

    def observed(self, y: Array, labels: Sequence[str] | None) -> Self:
        def counts(former: dict[str, int], in_class: Array) -> dict[str, int]:
            if labels is not None and len(former) != 1:
                return tally(list(compress(labels, in_class)))
            return {", ".join(former): int(in_class.sum())} if former else {}

        return replace(
            self,
            y=y,
            _recorded=None,
            positive=counts(self.positive, y == 1),
            negative=counts(self.negative, y == 0),
        )

    def take(self, rows: Array, labels: Sequence[str] | None = None) -> Self:
        all_classes = None if self.all_classes is None else self.all_classes[rows]
        taken = super().take(rows, labels if self.positive else None)
        return replace(taken, all_classes=all_classes)

    def absent(self) -> list[str]:
        sides = enumerate(("negative", "positive"))
        return [side for y, side in sides if y not in self.y]

    def joined(self, studies: Sequence[Outcome]) -> tuple[Outcome, list[str]]:
        positive, negative = Counter[str](), Counter[str]()
        for study in studies:
            if not isinstance(study, Binary):
                raise InputError(OTHER_CLASSES)
            positive += Counter(study.positive)
            negative += Counter(study.negative)
        warnings = []
        if both := sorted(positive & negative):
            warnings.append(
                f"{listing(both)} is positive in one study and negative in another. "
                "Check that each study's positive class is the same."
            )
        is_named_alike = all(study.names == self.names for study in studies)
        names = self.names if is_named_alike else ("case", "control")
        y = np.concatenate([study.y for study in studies])
        return Binary(self.label, y, dict(positive), dict(negative), names), warnings

    def labelling(self) -> Labelling:
        return Labelling(self.label, list(self.positive), list(self.negative))

    def renamed(self, names: Sequence[str]) -> Self:
        return replace(self, class_names=tuple(names))

    def identity(self) -> list[Any]:
        return [] if self.all_classes is None else [self.all_classes.tolist()]

    def record(self) -> dict[str, Any]:
        return {
            "positives": int(self._spread.sum()),
            "positive": self.positive,
            "negative": self.negative,
            "class_names": list(self.names),
            "one_of": self.one_of,
        }

    @property
    def strata(self) -> Array:
        return self.y if self.all_classes is None else self.all_classes

    @property
    def whole_y(self) -> Array:
        return self.strata

    @property
    def sides(self) -> dict[str, Array]:
        return {"positive": self.y == 1, "negative": self.y == 0}

    def by_itself(self) -> Self:
        return replace(self, all_classes=None, one_of=1)

    def supports(self, use: str) -> bool:
        return use != "prevalence" or self.one_of == 1

    def shuffled(self, groups: Array | None, studies: Array | None, seed: int) -> Self:
        return super().shuffled(groups, studies, seed).by_itself()

    def binary_labels(self) -> list[Array]:
        """Return y, and for one class against the rest a 0/1 label for each class.

        The middle one of three has no trend against the rest, yet a model can find it.
        """
        classes = () if self.all_classes is None else np.unique(self.all_classes)
        return [self.y, *((self.strata == k).astype(int) for k in classes)]

    def association(self, values: Array) -> Association | None:
        if values.dtype == float:
            by_class = (_quartiles(values[rows]) for rows in self.sides.values())
            return Association(quartiles=tuple(by_class))
        shares = pd.Series(self.y).groupby(values).mean()
        if len(shares) > len(values) / 2:  # too few have each value for a share
            return None
        return Association(len(shares), shares=tuple(shares.quantile([0, 1]).tolist()))

    @property
    def tests(self) -> int:
        return self.one_of

    @property
    def names(self) -> tuple[str, ...]:
        """The positive class, and then the negative one."""
        return self.class_names or (
            name_class(self.label, self.positive) if self.positive else "positive",
            name_class(self.label, self.negative) if self.negative else "negative",
        )

    @property
    def sizes(self) -> dict[str, int]:
        positive, negative = self.names
        return {
            positive: int(self._spread.sum()),
            negative: int((1 - self._spread).sum()),
        }

    @property
    def wording(self) -> Wording:
        positives, negatives = self._spread.sum(), (1 - self._spread).sum()
        return Wording(
            task="tell {} from {}".format(*self.names),
            size=f"{positives} positive",
            counts=[
                f"positive: {positives} ({counted(self.positive)})",
                f"negative: {negatives} ({counted(self.negative)})",
            ],
            trained="{configuration}; threshold {threshold:.3f}",
            method="",
            question="{} against {}".format(*self.names),
            metrics={
                "auroc": "AUROC",
                "f1": "F1",
                "accuracy": "acc.",
                "brier": "Brier",
            },
            more_metrics={"recall": "sens.", "specificity": "spec."},
        )

    def calls(self, predictions: pd.DataFrame) -> str:
        return (
            f"{predictions['predicted'].sum()} of {len(predictions)} samples are "
            f"called positive ({listing(self.positive)})."
        )

"""From a metadata column to two classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from omicsgp.errors import InputError, closest_first, listing

# `None` is absent on purpose: it is a common name for the control class.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})


def fold_text(text: str) -> str:
    return " ".join(text.split()).casefold()


def is_missing(text: str) -> bool:
    return fold_text(text) in MISSING


@dataclass(frozen=True)
class Labelling:
    """How the metadata gives each sample its class.

    Parameters
    ----------
    label : str
        The column to predict.
    positive, negative : list of str
        The values of each class. Without `negative`, every other value is negative.
    group : str, optional
        The column of subjects or families, which are kept whole in every split.
    """

    label: str
    positive: Sequence[str]
    negative: Sequence[str] = ()
    group: str | None = None

    def __post_init__(self) -> None:
        for name in ("positive", "negative"):
            values = getattr(self, name)
            object.__setattr__(
                self,
                name,
                tuple(
                    str(values).split(",")
                    if isinstance(values, str | int)
                    else map(str, values)
                ),
            )


def find_column(metadata: pd.DataFrame, name: str, option: str, source: str) -> str:
    """The column of that name, ignoring case and stray spaces unless an exact match
    exists.
    """
    matches = [c for c in metadata.columns if c == name] or [
        c for c in metadata.columns if fold_text(c) == fold_text(name)
    ]
    if len(matches) > 1:
        raise InputError(
            f"{source} has {len(matches)} columns named {name!r} ({option}). Rename "
            "all but one."
        )
    if not matches:
        known = closest_first(name, metadata.columns)
        raise InputError(
            f"{source} has no column {name!r} ({option}). Its columns are {known}."
        )
    return matches[0]


def tally(values: Sequence[str]) -> dict[str, int]:
    """Counts of values that match as labels do, each under its first spelling."""
    spelling = {fold_text(value): value.strip() for value in reversed(values)}
    return dict(Counter(spelling[fold_text(value)] for value in values))


def _named(
    names: Sequence[str], known: dict[str, int], option: str, place: str
) -> set[str]:
    present = {fold_text(value) for value in known}
    if (whole := fold_text(",".join(names))) in present:  # one value with a comma in it
        return {whole}
    for name in names:
        if fold_text(name) not in present:
            raise InputError(
                f"{option} {name!r} is not in {place}. Its values: "
                f"{closest_first(name, known)}."
            )
    return {fold_text(name) for name in names}


def classify(
    column: pd.Series, labelling: Labelling, source: str
) -> tuple[dict[str, int], dict[str, str]]:
    """The class of each sample that has one, and the reason for each that does not."""
    known = tally([value for value in column if not is_missing(value)])
    place = f"column {column.name!r} of {source}"
    if not labelling.positive:
        raise InputError(
            f"Name the positive class with --positive. The values in {place}: "
            f"{listing(known)}."
        )
    positive = _named(labelling.positive, known, "--positive", place)
    negative = {fold_text(value) for value in known} - positive
    if labelling.negative:
        negative = _named(labelling.negative, known, "--negative", place)
    if both := positive & negative:
        raise InputError(
            f"{listing(sorted(both))} cannot be in both --positive and --negative."
        )
    if not negative:
        raise InputError(
            f"--positive names every value in {place}. Leave at least one as the "
            "negative class."
        )
    classes, left_out = {}, {}
    for sample, value in zip(column.index, column, strict=True):
        if is_missing(value):
            left_out[sample] = "no label"
        elif (text := fold_text(value)) in positive or text in negative:
            classes[sample] = int(text in positive)
        else:
            left_out[sample] = f"label {value.strip()!r} is in neither class"
    return classes, left_out

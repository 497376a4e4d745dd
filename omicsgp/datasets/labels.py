"""From the metadata's columns to the samples that are used, and their classes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from omicsgp.datasets.formats.numbers import parse_number
from omicsgp.datasets.vocabulary import NO_LABEL, fold_text, is_missing
from omicsgp.errors import InputError, closest_first, listing

NOT_CHOSEN = "not chosen by --where"
MOST_CLASSES = 20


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
    where : list of str
        Conditions that a sample must all meet, such as "site=A,B" or "visit!=0".
    missing : list of str
        More words for a missing value, in the metadata and in the tables.
    classes : list of str
        Three or more values, each a class, in place of `positive` and `negative`. With
        none of the three, a label with 3 to 20 values has a class for each.
    """

    label: str
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    group: str | None = None
    where: Sequence[str] = ()
    missing: Sequence[str] = ()
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("positive", "negative", "where", "missing", "classes"):
            values = getattr(self, name)
            if isinstance(values, str | int | float):
                values = [values] if name == "where" else str(values).split(",")
            object.__setattr__(self, name, tuple(map(str, values)))

    @property
    def columns(self) -> list[str]:
        """The metadata columns that it names."""
        named = [self.label, self.group, *(_condition(text)[0] for text in self.where)]
        return [name for name in named if name]


def find_column(metadata: pd.DataFrame, name: str, option: str, source: str) -> str:
    """The column of that name, or else of that name in another case or spacing."""
    matches = [column for column in metadata.columns if column == name]
    if not matches:
        matches = [c for c in metadata.columns if fold_text(c) == fold_text(name)]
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


def _as_text(value: str) -> str:
    """A full stop after a word is a slip of the hand."""
    return re.sub(r"(?<=\w)\.$", "", fold_text(value))


def matcher(values: Iterable[str]) -> Callable[[str], str]:
    """What makes two of these values one. In a column of numbers, 1.0 is 1."""
    stated = {
        v for v in values if not is_missing(v) and not NO_LABEL.fullmatch(fold_text(v))
    }
    if any(parse_number(value) is None for value in stated):
        return _as_text

    def as_number(value: str) -> str:
        number = None if is_missing(value) else parse_number(value)
        return fold_text(value) if number is None else repr(number)

    return as_number


def tally(values: Sequence[str]) -> dict[str, int]:
    """Counts of values that match as labels do, each under its first spelling."""
    key = matcher(values)
    spelling = {key(value): value.strip() for value in reversed(values)}
    return dict(Counter(spelling[key(value)] for value in values))


def _named(
    names: Sequence[str], column: pd.Series, option: str, source: str
) -> set[str]:
    """The keys of the values that an option names, all of which must occur."""
    key = matcher(column)
    present = {key(value) for value in column if value}
    whole = ",".join(names)
    if len(names) > 1 and fold_text(whole) in map(fold_text, column):
        return {key(whole)}  # one value with a comma in it
    for name in names:
        if key(name) not in present:
            known = tally([value for value in column if not is_missing(value)])
            raise InputError(
                f"{option} {name!r} is not in column {column.name!r} of {source}. Its "
                f"values: {closest_first(name, known)}."
            )
    return {key(name) for name in names}


def _condition(text: str) -> tuple[str, bool, list[str]]:
    """The column, whether its value must be among the values, and those values."""
    column, equals, values = text.partition("=")
    if not equals or not column.strip("! "):
        raise InputError(f"--where takes COL=A,B or COL!=A, not {text!r}.")
    among = not column.endswith("!")
    return column.removesuffix("!").strip(), among, values.removeprefix("=").split(",")


def chosen(metadata: pd.DataFrame, labelling: Labelling, source: str) -> pd.Series:
    """Whether each row meets every --where."""
    keep = pd.Series(True, metadata.index)
    for name, among, values in map(_condition, labelling.where):
        column = metadata[find_column(metadata, name, "--where", source)]
        wanted = _named(values, column, "--where", source)
        keep &= column.map(matcher(column)).isin(wanted).to_numpy() == among
    if not keep.any():
        raise InputError(f"No sample of {source} meets every --where. Loosen one.")
    return keep


def has_no_class(value: str) -> bool:
    return is_missing(value) or bool(NO_LABEL.fullmatch(fold_text(value)))


def classify(
    column: pd.Series, labelling: Labelling, source: str
) -> tuple[list[int | str], list[str]]:
    """Each row's class or the reason why it has none, and any warnings."""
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
    positive = _named(labelling.positive, column, "--positive", source)
    others = {key(v): v for v in column if not is_missing(v) and key(v) not in positive}
    negative = {own for own, value in others.items() if not has_no_class(value)}
    warnings = []
    if labelling.negative:
        negative = _named(labelling.negative, column, "--negative", source)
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

    def outcome(value: str) -> int | str:
        if key(value) in positive or key(value) in negative:
            return int(key(value) in positive)
        if is_missing(value):
            return "no label"
        if has_no_class(value):
            return f"label {value!r} names no class, unless --negative gives it"
        return f"label {value!r} is in neither class"

    return list(map(outcome, column)), warnings


def _check_not_continuous(counts: dict[str, int], place: str) -> None:
    are_numbers = all(parse_number(value) is not None for value in counts)
    are_many = len(counts) > min(MOST_CLASSES, max(sum(counts.values()) / 3, 5))
    if are_numbers and are_many:
        raise InputError(
            f"The label looks continuous: {place} has {len(counts)} different numbers. "
            "omicsgp classifies, and regression is not offered. Cut it into classes in "
            "a new column."
        )
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"The {place} has {len(counts)} values, and a run takes {MOST_CLASSES} "
            f"classes at most: {listing(counts)}. Choose some with --classes, or name "
            "--positive."
        )


def _chosen_classes(column: pd.Series, labelling: Labelling, source: str) -> list[str]:
    """Each under the column's own first spelling."""
    if labelling.positive or labelling.negative:
        raise InputError(
            "--classes replaces --positive and --negative. Give one or the other."
        )
    key = matcher(column)
    spelling = {key(value): value.strip() for value in reversed(list(column))}
    names: list[str] = []
    rest = [name for name in labelling.classes if name.strip()]
    while rest:  # a value may have commas in it, so the longest run that is one wins
        runs = (",".join(rest[:n]) for n in range(len(rest), 1, -1))
        name = next(
            (run for run in runs if fold_text(run) in map(fold_text, column)), rest[0]
        )
        names.append(spelling[_named([name], column, "--classes", source).pop()])
        rest = rest[1 if name == rest[0] else name.count(",") + 1 :]
    if not 3 <= len(set(names)) == len(names) <= MOST_CLASSES:
        raise InputError(
            f"--classes takes 3 to {MOST_CLASSES} different values, not "
            f"{listing(names)}. For two classes, use --positive and --negative."
        )
    return names


def several_classes(column: pd.Series, labelling: Labelling, source: str) -> list[str]:
    """The names of three or more classes; none where the question has two."""
    if labelling.classes:
        return _chosen_classes(column, labelling, source)
    if labelling.positive or labelling.negative:
        return []
    counts = tally([value for value in column if not has_no_class(value)])
    _check_not_continuous(counts, f"column {column.name!r} of {source}")
    if len(counts) < 3:
        return []
    return sorted(counts, key=lambda name: (parse_number(name) or 0, fold_text(name)))


def classify_among(column: pd.Series, classes: Sequence[str]) -> list[int | str]:
    """Each row's position among the classes, or the reason why it has none."""
    key = matcher([*column, *classes])
    position = {key(name): k for k, name in enumerate(classes)}

    def outcome(value: str) -> int | str:
        if is_missing(value) and key(value) not in position:
            return "no label"
        return position.get(key(value), f"label {value!r} is in no class")

    return list(map(outcome, column))


def possible_labels(metadata: pd.DataFrame) -> dict[str, dict[str, int]]:
    """The columns with a few values that each recur, and the counts of those values."""
    found = {}
    for name, column in metadata.items():
        counts = tally([value for value in column if not is_missing(value)])
        if 2 <= len(counts) <= MOST_CLASSES and sorted(counts.values())[-2] > 1:
            found[name] = counts
    return found

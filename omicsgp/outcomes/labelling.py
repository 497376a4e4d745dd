"""What the user asks to predict, and of which samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from omicsgp.errors import InputError, closest_first
from omicsgp.helpers.cells import fold_text, is_missing, matcher, tally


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
    pair : str, optional
        As `group`, and samples are compared only within one of its values.
    """

    label: str
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    group: str | None = None
    where: Sequence[str] = ()
    missing: Sequence[str] = ()
    classes: Sequence[str] = ()
    pair: str | None = None

    def __post_init__(self) -> None:
        if self.pair and self.group and fold_text(self.pair) != fold_text(self.group):
            raise InputError("--pair keeps its values whole too. Leave --group out.")
        object.__setattr__(self, "group", self.group or self.pair)
        for name in ("positive", "negative", "where", "missing", "classes"):
            values = getattr(self, name)
            if isinstance(values, str | int | float):
                values = [values] if name == "where" else str(values).split(",")
            object.__setattr__(self, name, tuple(map(str, values)))

    @property
    def stated(self) -> Sequence[str]:
        """The label's values that it asks to predict, if it names any."""
        return self.positive or self.classes

    @property
    def columns(self) -> list[str]:
        """The metadata columns that it names."""
        named = [
            self.label,
            self.group,
            *(parse_condition(text)[0] for text in self.where),
        ]
        return [name for name in named if name]


def parse_condition(text: str) -> tuple[str, bool, list[str]]:
    """The column, whether its value must be among the values, and those values."""
    column, equals, values = text.partition("=")
    if not equals or not column.strip("! "):
        raise InputError(f"--where takes COL=A,B or COL!=A, not {text!r}.")
    among = not column.endswith("!")
    return column.removesuffix("!").strip(), among, values.removeprefix("=").split(",")


def named_values(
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

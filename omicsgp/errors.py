"""The errors that end a command, and the wording that its messages share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from types import UnionType
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input or usage. The message gives the place, the cause and the remedy."""


class Failure(RuntimeError):
    """The input was sound, but the work could not be finished."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(str(name)[:120]) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def by_reason(left_out: Mapping[str, str]) -> list[str]:
    """A line for each reason why samples were left out."""
    samples = defaultdict(list)
    for sample, reason in left_out.items():
        samples[reason].append(sample)
    return [
        f"{len(names)} left out, {why}: {listing(names)}"
        for why, names in samples.items()
    ]


def closest_first(wanted: str, names: Iterable[str]) -> str:
    """List what exists, starting with what the user most likely meant."""
    ranked = sorted(
        names,
        key=lambda name: -SequenceMatcher(None, wanted.lower(), name.lower()).ratio(),
    )
    return listing(ranked, 20)


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look a name up, or refuse it with the choices."""
    if name not in table:
        raise InputError(
            f"Unknown {what} {name!r}. Choose from {closest_first(str(name), table)}."
        )
    return table[name]


def counted(values: dict[str, int]) -> str:
    return ", ".join(f"{value!r}: {count}" for value, count in values.items())


def in_words(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, without an exponent where that can be read."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def expect(value: object, kind: type | UnionType, advice: str) -> None:
    """Refuse an argument of another type, with what to call instead."""
    if not isinstance(value, kind):
        raise InputError(f"This does not take a {type(value).__name__}. {advice}.")

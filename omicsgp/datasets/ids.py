"""Match names that another program has respelled."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

from omicsgp.datasets.formats.dialects import SUFFIX
from omicsgp.errors import InputError, listing


def r_name(name: str) -> str:
    """What R's make.names turns the name into."""
    return ("" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X") + re.sub(
        r"[^\w.]", ".", name
    )


@lru_cache(maxsize=100_000)
def _key(name: str) -> str:
    return r_name(SUFFIX.sub("", name)).casefold()


def overlap(names: Collection[str], known: Collection[str]) -> int:
    """How many of the names are known, allowing for respelling."""
    exact = len(set(names).intersection(known))
    if exact == min(len(names), len(known)):
        return exact
    return max(exact, len(set(map(_key, names)).intersection(map(_key, known))))


def _respelled(a: str, b: str) -> bool:
    a, b = SUFFIX.sub("", a), SUFFIX.sub("", b)
    return a.casefold() == b.casefold() or r_name(a) == b or r_name(b) == a


def reconcile(
    names: Sequence[str], known: Sequence[str], source: str, other: str
) -> tuple[list[str], list[str]]:
    """The names in their known spelling, and a warning if any had to change.

    A match must be one-to-one.
    """
    ours, theirs = set(names), set(known)
    if ours <= theirs and len(ours) == len(theirs):
        return list(names), []
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, spellings in enumerate((names, known)):
        for name in spellings:
            alike[_key(name)][side].append(name)
    renamed: dict[str, str] = {}
    for here, there in alike.values():
        pairs = [(a, b) for a in here for b in there if a != b and _respelled(a, b)]
        # Beside an exact match, a name in another case is another name; one that R
        # would merge with it is not.
        pairs = [
            (a, b)
            for a, b in pairs
            if (a not in theirs and b not in ours)
            or ((a not in theirs or b not in ours) and a.lower() != b.lower())
        ]
        if pairs and len(here) + len(there) > 2:
            raise InputError(
                f"{source} has {listing(here)} where {other} has {listing(there)}, and "
                "they do not match one to one. If R rewrote them, export again with "
                "check.names = FALSE; otherwise rename them."
            )
        renamed |= dict(pairs)
    examples = ", ".join(f"{a!r} as {b!r}" for a, b in list(renamed.items())[:3])
    warning = (
        f"{len(renamed)} names in {source} were rewritten, as R does, and are matched "
        f"to {other}: {examples}."
    )
    return [renamed.get(name, name) for name in names], [warning] if renamed else []

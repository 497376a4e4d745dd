"""Names for display and for files."""

import re
from collections import Counter
from collections.abc import Iterable


def short_name(feature: str) -> str:
    """A lineage's last named rank, such as `Blautia` or `Lachnospiraceae (f)`.

    Other names are unchanged.
    """
    ranks = [
        re.fullmatch(r"\s*([a-z])__(.*?)\s*", part)
        for part in re.split(r"[;|]", feature)
    ]
    named = [rank for rank in ranks if rank and rank[2]]
    if not named or not all(ranks):
        return feature
    level, name = named[-1].groups()
    return name if level in "gs" else f"{name} ({level})"


def distinct(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, ignoring case as some file systems do."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        candidate = name
        while seen[candidate.lower()]:
            seen[name.lower()] += 1
            candidate = f"{name}_{seen[name.lower()]}"
        seen[candidate.lower()] += 1
        result.append(candidate)
    return result


def file_name(name: str) -> str:
    """Text reduced to what is safe as part of a path."""
    return re.sub(r"[^A-Za-z0-9_.+-]+", "_", name).strip("._")[:100] or "unnamed"

"""Names that differ from each other, and that are safe for a file."""

import re
from collections import Counter
from collections.abc import Iterable

# Windows has no file of such a name.
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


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
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", name)[:100].strip("._") or "unnamed"
    return _DEVICE.sub(r"\g<0>_", safe)

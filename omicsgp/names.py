"""Names for display and for files."""

import re
from collections import Counter
from collections.abc import Iterable

from omicsgp import lineages

# Windows has no file of such a name.
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
LONG_ID = 30  # as long as a hash or a sequence


def short_name(feature: str, lineage: str = "") -> str:
    """A feature for display: its taxon where it has one, with any ID that is short."""
    if own := lineages.of_name(feature):
        return lineages.taxon(own)
    if not lineage or (taxon := lineages.taxon(lineage)).startswith(feature):
        return feature
    return taxon if len(feature) >= LONG_ID else f"{taxon} [{feature}]"


def marker_name(feature: str, lineage: str, kind: str) -> str:
    """As `short_name`, but a group of features says that it is one."""
    prefixes = {"clade": "all ", "set": "set: ", "neighbourhood": "around "}
    return prefixes.get(kind, "") + short_name(feature, lineage)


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

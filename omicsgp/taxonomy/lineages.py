"""Taxonomic lineages, however a tool spells them.

The standard form names only the ranks that are known: `k__Bacteria;f__Lachnospiraceae`.
"""

import re
from collections.abc import Mapping, Sequence

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LETTERS = "kpcofgst"
GENUS, SPECIES = RANKS.index("genus"), RANKS.index("species")
UNASSIGNED = "Unassigned"
PROBES = 200  # names that are enough to judge a list by

# g__Blautia, SILVA's D_5__Blautia, and g_Blautia or g:Blautia.
_PREFIX = re.compile(r"(sk|[dkpcofgst])__|D_(\d+)__|([dkpcofgs])[_:](?=[A-Z\[])")
# R's make.names turns the separators into points, and SINTAX has commas.
_SEPARATOR = re.compile(r"[;|]|\.+(?=[dkpcofgst]__)|,(?=[kpcofgs]:)")
_ROOTS = ("root", "cellular organisms")
_LATIN = re.compile(r"\[?[A-Z][a-z]{2}")
_TOP = re.compile(
    r"root|cellular organisms|bacteria|archaea|eukaryota|eukarya|fungi|viruses"
    r"|metazoa|viridiplantae|unassigned|unclassified|unknown",
    re.IGNORECASE,
)
_UNNAMED = re.compile(
    r"_*|na|nan|none|other|metagenome|(otu|asv|zotu)_?\d+|.*[_ ]unclassified"
    r"|(unclassified|unassigned|unknown|unidentified|uncultured|ambiguous)([_ ].*)?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"(?<![a-z])(otu|asv|zotu)_?\d+(?=[;|]?$)", re.IGNORECASE)
_CONFIDENCE = re.compile(r"\([\d.]+\)$")
# [Ruminococcus] is not Ruminococcus, and a phage is not the genus of its host.
_BINOMIAL = re.compile(
    r"(?!.*(?:phage|virus)(?![a-z]))"
    r"((?:Candidatus[_ ])?\[?[A-Z][\w-]+?\]?)[_ ][a-z]"
)
_CHEMICAL = re.compile(r"\d:\d")

LONG_ID = 30  # as long as a hash or a sequence


def parts(name: str) -> list[str]:
    return [
        part.replace('"', "").strip(" '")
        for part in _SEPARATOR.split(name.rstrip('; "'))
    ]


def is_lineage(name: str) -> bool:
    """Tell whether a name is a lineage. A lipid such as PC(33:1)|PE(36:1) is none."""
    if _PREFIX.match(name.lstrip('"')):
        return True
    if (";" not in name and "|" not in name) or _CHEMICAL.search(name):
        return False
    found = parts(name)
    if _TOP.fullmatch(_CONFIDENCE.sub("", found[0])):
        return True
    # HUMAnN puts a function before a taxon, and MassBank an instrument after a name.
    return len(found) > 2 and bool(_LATIN.match(found[1]))


def _ranked(name: str) -> list[tuple[int, str]]:
    """Return each part's rank and name. With no prefix, it is one below the last."""
    ranked = []
    rank = -1
    for part in parts(name):
        if prefix := _PREFIX.match(part):
            letter = prefix[1] or prefix[3]
            rank = max(LETTERS.find(letter), 0) if letter else int(prefix[2])
            part = part[prefix.end() :]
        elif part.lower() not in _ROOTS:
            rank += 1
        ranked.append((rank, _CONFIDENCE.sub("", part).strip()))
    return ranked


def depth(name: str) -> int:
    """Return the rank of the last part, named or not."""
    return _ranked(name)[-1][0]


def from_ranks(names: Mapping[int, str]) -> str:
    """Build the standard form from each rank's name. A binomial gives its genus."""
    named = {
        rank: name.replace(";", ",")
        for rank, name in names.items()
        if 0 <= rank < len(RANKS) and not _UNNAMED.fullmatch(name)
    }
    binomial = _BINOMIAL.match(named.get(SPECIES, ""))
    if binomial and GENUS not in names:
        named[GENUS] = binomial[1]
    return ";".join(f"{LETTERS[rank]}__{named[rank]}" for rank in sorted(named))


def standard(lineage: str) -> str:
    """Return the standard form of text that is known to be a lineage."""
    return from_ranks(dict(_ranked(lineage)))


def of_name(name: str) -> str:
    """Return the lineage in a feature's name, or "" if its ranks cannot be told."""
    if not is_lineage(name):
        return ""
    found = parts(name)
    starts_at_top = _TOP.match(found[0]) or len(found) > GENUS
    return standard(name) if starts_at_top or _PREFIX.match(found[0]) else ""


def rank_of(lineage: str) -> int:
    """Return the last named rank of a standard lineage; -1 if it has none."""
    return LETTERS.index(lineage.rpartition(";")[2][0]) if lineage else -1


def cut(lineage: str, rank: int) -> str:
    """Cut a standard lineage at this rank, or at its last named one above."""
    kept = LETTERS[: rank + 1]
    return ";".join(part for part in lineage.split(";") if part and part[0] in kept)


def taxon(lineage: str) -> str:
    """Shorten a standard lineage for display, as `Blautia` or `Lachnospiraceae (f)`."""
    *above, last = lineage.split(";")
    letter, name = last[0], last[3:]
    if letter == "t" and above:  # a strain's code says nothing by itself
        return f"{taxon(';'.join(above))} [{name}]"
    if letter == "s" and name[0].islower() and above and above[-1][0] == "g":
        return f"{above[-1][3:]} {name}"
    return name if letter in "gs" else f"{name} ({letter})"


def mostly_lineages(names: Sequence[str]) -> bool:
    some = names[:: len(names) // PROBES + 1]
    return 2 * sum(map(is_lineage, some)) > len(some)


def short_name(feature: str, lineage: str = "") -> str:
    """Name a feature for display: by its taxon if it has one, with any short ID."""
    if named_lineage := of_name(feature):
        unit = _UNIT.search(feature)
        return taxon(named_lineage) + (f" [{unit[0]}]" if unit else "")
    if not lineage or (name := taxon(lineage)).startswith(feature):
        return feature
    return name if len(feature) >= LONG_ID else f"{name} [{feature}]"


def marker_name(feature: str, lineage: str, kind: str) -> str:
    """Name a marker as `short_name` does, and say if it is a group of features."""
    if kind == "clade":
        rank, name = RANKS[rank_of(feature)], short_name(feature)
        return f"{name.removesuffix(f' ({rank[0]})')} (whole {rank})"
    prefixes = {"set": "set: ", "neighbourhood": "around "}
    return prefixes.get(kind, "") + short_name(feature, lineage)

"""Where a table's lineages come from, and which of its stacked ranks is kept."""

from collections.abc import Mapping, Sequence

from omicsgp.datasets import vendors
from omicsgp.datasets.ids import respelled
from omicsgp.datasets.reading import taxonomy
from omicsgp.datasets.reading.reasons import Reason
from omicsgp.datasets.reading.roles import Roles, take, wildcard
from omicsgp.features import lineages


def _annotated(roles: Roles, lines: Sequence[int]) -> dict[str, list[str]]:
    """The annotations of these lines, by title."""
    return {
        line.title or f"{line.row}": [line.cells[j] for j in lines]
        for line in roles.annotations.all
    }


def keep_one_rank(roles: Roles, asked: str | None) -> str | None:
    """Where ranks are stacked, the one that is kept."""
    lines = roles.features
    names = [roles.names[j] for j in lines]
    rest = vendors.metaphlan_rest(
        dict(zip(lines, names, strict=True)), roles.sheet.format
    )
    roles.mark(Reason.UNPROFILED, rest)
    values = take(roles.values, lines, 1)
    stated = taxonomy.annotated_levels(_annotated(roles, lines))
    levels = taxonomy.stacked_levels(names, values, stated)
    if levels is None:
        return None
    kept = taxonomy.rank_to_keep(levels, values, asked)
    rank = lineages.RANKS[min(kept, len(lineages.RANKS) - 1)]
    others = [j for j, level in zip(lines, levels, strict=True) if level != kept]
    roles.mark(Reason.OTHER_RANK, others)
    return rank


def _look_up(
    roles: Roles, lines: Sequence[int], given: Mapping[str, str]
) -> list[str] | None:
    """The lineages that a taxonomy has for the features, if it knows half of them."""
    names = [roles.names[j] for j in lines]
    for ids in (names, *_annotated(roles, lines).values()) if given else ():
        pairs = respelled(ids, given).pairs
        if 2 * len(pairs) >= len(set(ids)) > len(ids) / 2:
            return [given[pairs[name]] if name in pairs else "" for name in ids]
    return None


def _own_lineages(roles: Roles, lines: Sequence[int]) -> list[str] | None:
    """From an annotation, or from the names."""
    annotated = _annotated(roles, lines)
    if found := taxonomy.annotated_lineages(annotated):
        return found
    names = [roles.names[j] for j in lines]
    found = list(map(lineages.of_name, names))
    if levels := taxonomy.annotated_levels(annotated):
        for k, level in enumerate(levels):
            found[k] = found[k] or lineages.from_ranks({level: names[k]})
    return found if 2 * sum(map(bool, found)) > len(found) else None


def lineages_of(roles: Roles) -> tuple[list[str] | None, bool]:
    """The features' lineages, and whether they are from --taxonomy."""
    lines, evidence = roles.features, roles.evidence
    if given := _look_up(roles, lines, evidence.taxonomy):
        return given, True
    in_table = _own_lineages(roles, lines)
    return in_table or _look_up(roles, lines, evidence.former_taxonomy), False


def drop_by_lineage(roles: Roles, patterns: Sequence[str]) -> None:
    if patterns and roles.features and (found := lineages_of(roles)[0]):
        dropped = wildcard(patterns)
        pairs = zip(roles.features, found, strict=True)
        roles.mark(Reason.DROPPED, [j for j, lineage in pairs if dropped(lineage)])

"""Find the features' lineages, and keep one of several stacked ranks."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from omicsgp.data.ids import respelled
from omicsgp.data.vocabulary import LEVEL, LINEAGE
from omicsgp.errors import InputError
from omicsgp.preprocessing.taxa import sums
from omicsgp.readers import vendors
from omicsgp.readers.formats.sheets import Sheet
from omicsgp.readers.roles import Reason, Roles, take
from omicsgp.taxonomy import lineages
from omicsgp.taxonomy.lineages import RANKS, SPECIES
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import fold_text, wildcard

COMPLETE = 0.99  # the share of the abundance that a complete rank accounts for
_CODES = {"d": 0, "domain": 0, "superkingdom": 0}
_CODES |= {name: rank for rank, name in enumerate(RANKS)}
_CODES |= {letter: rank for rank, letter in enumerate(lineages.LETTERS)}


def _rank_headed(title: str) -> int | None:
    if numbered := re.fullmatch(r"(rank|level|ta)[ _]?([1-8])", fold_text(title)):
        return int(numbered[2]) - 1
    return _CODES.get(fold_text(title)) if len(title) > 1 else None


def annotated_lineages(annotations: Mapping[str, Sequence[str]]) -> list[str] | None:
    """Read each feature's lineage, from one annotation or from one for each rank."""
    by_rank = {_rank_headed(title): cells for title, cells in annotations.items()}
    ranks = {rank: cells for rank, cells in by_rank.items() if rank is not None}
    # Chemicals have a kingdom, a class and a species too.
    if {RANKS[rank] for rank in ranks} & {"phylum", "genus"} or len(ranks) > 3:
        bare = [[re.sub(r"^\w+?__", "", c) for c in cells] for cells in ranks.values()]
        rows = zip(*bare, strict=True)
        return [lineages.from_ranks(dict(zip(ranks, row, strict=True))) for row in rows]
    for title, cells in annotations.items():
        if title in LINEAGE and lineages.mostly_lineages(cells):
            return list(map(lineages.standard, cells))
    return None


def annotated_levels(annotations: Mapping[str, Sequence[str]]) -> list[int] | None:
    """Read each feature's rank, as Kraken and Bracken state it; -1 between ranks."""
    for title, cells in annotations.items():
        if title in LEVEL:
            levels = [_CODES.get(cell.lower(), -1) for cell in cells]
            # A chemist's confidence may be graded by letters too.
            if max(levels) >= lineages.GENUS or min(levels) == max(levels) >= 0:
                return levels
    return None


def is_taxonomy(sheet: Sheet) -> bool:
    """Tell whether a sheet has lineages, and no numbers but a confidence or a size."""
    if sheet.is_number[1:, 1:].any(axis=0).sum() > 1 or len(sheet.numbers) < 2:
        return False
    counted = np.flatnonzero(sheet.is_number[1:, 1:].any(axis=0)) + 1
    titles = [fold_text(sheet.row(0)[j]) for j in counted]
    return set(titles) <= {"confidence", "consensus", "size"} and bool(_taxonomy(sheet))


def _taxonomy(sheet: Sheet) -> dict[str, str]:
    columns = [sheet.column(j) for j in range(min(sheet.numbers.shape[1], 30))]
    found = annotated_lineages({cells[0]: cells[1:] for cells in columns})
    top = 1
    if found is None:  # under no heading that says so, or under none at all
        spelled = [cells for cells in columns[1:] if lineages.mostly_lineages(cells)]
        if not spelled:
            return {}
        top = 0 if lineages.is_lineage(spelled[0][0]) else 1
        found = list(map(lineages.standard, spelled[0][top:]))
    taxonomy: dict[str, str] = {}
    # Features may go by any of the columns: an ID, a sequence or a row number.
    for cells in reversed(columns):
        if len(set(cells)) == len(cells) or cells is columns[0]:
            taxonomy |= dict(zip(cells[top:], found, strict=True))
    return taxonomy


def read_taxonomy(sheet: Sheet) -> dict[str, str]:
    """Return each feature's standard lineage."""
    if taxonomy := _taxonomy(sheet):
        return taxonomy
    raise InputError(
        f"{sheet.source} is no taxonomy (read as {sheet.description}). It needs "
        "feature IDs, and a column of lineages or one for each rank."
    )


def _is_stacked(names: Sequence[str], values: Array) -> bool:
    """Tell whether ancestors are listed too, and hold their descendants' abundance.

    In a table that is not stacked, an ancestor holds only what was not classified
    further.
    """
    at = {tuple(lineages.parts(name)): j for j, name in enumerate(names)}
    parents = {}
    direct = 0
    for parts, j in at.items():
        direct += parts[:-1] in at
        for size in range(len(parts) - 1, 0, -1):
            if parts[:size] in at:
                parents[j] = at[parts[:size]]
                break
    nested = sum(len(parts) > 1 for parts in at)
    if not parents or 10 * len(parents) < nested:
        return False
    # MetaPhlAn lists every ancestor, whatever was done to the values since.
    if direct >= max(0.9 * nested, 2) and any("|" in name for name in names):
        return True
    ancestors, codes = np.unique(list(parents.values()), return_inverse=True)
    below = sums(np.nan_to_num(values[:, list(parents)]), codes)
    covered = np.nan_to_num(values[:, ancestors]) >= 0.98 * below
    return bool((below > 0).any() and covered[below > 0].mean() >= 0.9)


def stacked_levels(
    names: Sequence[str], values: Array, stated: list[int] | None
) -> list[int] | None:
    """Return each feature's rank, if the table has the same reads at several ranks."""
    if stated:
        ranks = {level for level in stated if level >= 0}
        return stated if len(ranks) > 1 and min(ranks) <= 1 else None
    if not any(";" in name or "|" in name for name in names):
        return None
    if not _is_stacked(names, values):
        return None
    roots = {lineages.parts(name)[0] for name in names if lineages.is_lineage(name)}
    return [
        lineages.depth(name) if name in roots or lineages.is_lineage(name) else -1
        for name in names
    ]


def rank_to_keep(levels: Sequence[int], values: Array, asked: str | None) -> int:
    """Return the rank asked for, or species, or else the deepest that is complete."""
    present = sorted({level for level in levels if level >= 0})
    if asked and RANKS.index(asked) in present:
        return RANKS.index(asked)
    if SPECIES in present:
        return SPECIES
    totals = {rank: np.nansum(values[:, np.equal(levels, rank)]) for rank in present}
    whole = max(totals.values())
    return max(
        (r for r in present if totals[r] >= COMPLETE * whole), default=present[-1]
    )


def _annotated(roles: Roles, lines: Sequence[int]) -> dict[str, list[str]]:
    """Return the annotations of these lines, by title."""
    return {
        line.title or f"{line.row}": [line.cells[j] for j in lines]
        for line in roles.annotations.all
    }


def keep_one_rank(roles: Roles, asked: str | None) -> str | None:
    """Mark all but one of any stacked ranks as no features, and return that rank."""
    lines = roles.features
    names = [roles.names[j] for j in lines]
    rest = vendors.metaphlan_rest(
        dict(zip(lines, names, strict=True)), roles.sheet.format
    )
    roles.mark(Reason.UNPROFILED, rest)
    values = take(roles.values, lines, 1)
    stated = annotated_levels(_annotated(roles, lines))
    levels = stacked_levels(names, values, stated)
    if levels is None:
        return None
    kept = rank_to_keep(levels, values, asked)
    rank = lineages.RANKS[min(kept, len(lineages.RANKS) - 1)]
    others = [j for j, level in zip(lines, levels, strict=True) if level != kept]
    roles.mark(Reason.OTHER_RANK, others)
    return rank


def _look_up(
    roles: Roles, lines: Sequence[int], given: Mapping[str, str]
) -> list[str] | None:
    """Look up the features' lineages in a taxonomy, if it knows half of them."""
    names = [roles.names[j] for j in lines]
    for ids in (names, *_annotated(roles, lines).values()) if given else ():
        pairs = respelled(ids, given).pairs
        if 2 * len(pairs) >= len(set(ids)) > len(ids) / 2:
            return [given[pairs[name]] if name in pairs else "" for name in ids]
    return None


def _own_lineages(roles: Roles, lines: Sequence[int]) -> list[str] | None:
    """Read the features' lineages from an annotation, or from their names."""
    annotated = _annotated(roles, lines)
    if found := annotated_lineages(annotated):
        return found
    names = [roles.names[j] for j in lines]
    found = list(map(lineages.of_name, names))
    if levels := annotated_levels(annotated):
        for k, level in enumerate(levels):
            found[k] = found[k] or lineages.from_ranks({level: names[k]})
    return found if 2 * sum(map(bool, found)) > len(found) else None


def lineages_of(roles: Roles) -> tuple[list[str] | None, bool]:
    """Return the features' lineages, and whether they are from --taxonomy."""
    lines, evidence = roles.features, roles.evidence
    if given := _look_up(roles, lines, evidence.taxonomy):
        return given, True
    in_table = _own_lineages(roles, lines)
    return in_table or _look_up(roles, lines, evidence.former_taxonomy), False


def has_own_lineages(roles: Roles) -> bool:
    """Tell whether the table itself gives its features' lineages."""
    return bool(_own_lineages(roles, roles.features))


def drop_by_lineage(roles: Roles, patterns: Sequence[str]) -> None:
    if patterns and roles.features and (found := lineages_of(roles)[0]):
        dropped = wildcard(patterns)
        pairs = zip(roles.features, found, strict=True)
        roles.mark(Reason.DROPPED, [j for j, lineage in pairs if dropped(lineage)])

"""Turn a sheet whose samples are found into a table of features of a known kind."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsgp.data.vocabulary import GLANCE, are_functions, are_symbols, kind_of_names
from omicsgp.errors import InputError, listing
from omicsgp.preprocessing.views import FeatureTable
from omicsgp.readers import vendors
from omicsgp.readers.formats.options import ReadOptions
from omicsgp.readers.formats.sheets import TextCells
from omicsgp.readers.lineages import (
    drop_by_lineage,
    has_own_lineages,
    keep_one_rank,
    lineages_of,
)
from omicsgp.readers.molecules import (
    FEW_READS,
    GENES,
    are_gene_counts,
    molecules_of,
    symbols_of,
)
from omicsgp.readers.own_samples import is_like_samples
from omicsgp.readers.quantities import one_block
from omicsgp.readers.roles import Evidence, Reason, Role, Roles, take
from omicsgp.readers.samples import ORIENTATIONS, Samples
from omicsgp.taxonomy.lineages import mostly_lineages
from omicsgp.taxonomy.names import NUMBERED, plain
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import NUMBER, ambiguous_mark, wildcard

OF_COVARIATES = "a table of covariates"
LOGGED_TAXA = "as its taxa are logarithms already, which are used as they are"
OF_GENES = "by its genes and their values"
GUESS = "a guess by its values alone"
PEAK_AREA = 10_000  # no typical count of reads is as large
FEWEST_TAXA, LARGEST_LOG = 8, 40
LOG_SPAN = 5  # a sample's largest value over its median one


def _place(roles: Roles, i: int, j: int) -> str:
    """Describe a cell as the user would find it in the file."""
    samples = roles.samples
    line, row, column = i, samples.ids[samples.rows.searchsorted(i)], roles.names[j]
    if roles.sheet.turned:
        line, row, column = j, column, row
    return (
        f"{roles.sheet.source}, line {roles.sheet.line(line)}, row {row!r}, column "
        f"{column!r}"
    )


def check_widths(roles: Roles) -> None:
    """Refuse a row with too few or too many cells, since its values may have moved."""
    sheet, text = roles.sheet, roles.sheet.cells
    if not isinstance(text, TextCells):
        return
    top, body = roles.naming.row, roles.samples.rows.tolist()
    if sheet.turned:
        top, body = max(roles.top, 0), roles.features
    for i in body:
        if text.filled[i] > text.written[top] or text.written[i] < text.filled[top]:
            raise InputError(
                f"{sheet.source}, line {text.lines[i]}: {text.written[i]} cells, but "
                f"the header on line {text.lines[top]} has {text.written[top]} (read "
                f"as {sheet.description}). Mend the line, or give --separator or "
                "--skip-rows."
            )


def check_headers(roles: Roles) -> None:
    """Refuse a second block that was pasted below the first, under another header."""
    lines = roles.features
    names = [roles.names[j] for j in lines]
    for line in roles.annotations.all:
        cells = [line.cells[j] for j in lines]
        is_later = line.is_text and line.row > roles.samples.rows[0]
        if is_later and cells != names and 2 * len({*cells} & {*names}) > len(names):
            raise InputError(
                f"{roles.sheet.source}, {roles.sheet.row_place(line.row)}, names the "
                "features again, and otherwise. Put all samples under one header."
            )


def check_words(roles: Roles) -> None:
    for j in roles.features:
        if j not in roles.words:
            continue
        i, word = next(iter(roles.words[j].items()))
        remedy = f"Correct it, or give --missing {word[:60]!r} if it means no value"
        if not word.strip("0123456789.,+-"):
            remedy = "Use one decimal mark, and state it with --decimal"
        raise InputError(
            f"{_place(roles, i, j)}: {word[:60]!r} is not a finite number. {remedy}."
        )


def _marked(roles: Roles, text: TextCells, mark: str) -> Iterator[tuple[int, int, str]]:
    """Yield the features' cells that have this mark in a number."""
    lines, places = roles.samples.rows.tolist(), roles.features
    if roles.sheet.turned:
        lines, places = places, lines
    is_typed = roles.sheet.is_typed
    in_a_number = re.compile(rf"\{mark}\d+(e[+-]?\d+)?%?\s*(\t|$)", re.IGNORECASE)
    for line in lines:
        if mark in text.rows[line] and in_a_number.search(text.rows[line]):
            cells = text.row(line)
            for place in places:
                if mark in cells[place] and NUMBER.match(cells[place]):
                    i, j = (place, line) if roles.sheet.turned else (line, place)
                    if is_typed is None or not is_typed[i, j]:
                        yield i, j, cells[place]


def _has_counts(roles: Roles) -> bool:
    """Tell whether a twentieth of the first values are whole numbers, zeros aside."""
    values = roles.values[:GLANCE, roles.features[:GLANCE]]
    values = values[values > 0]
    return bool(20 * (values % 1 == 0).sum() >= len(values))


def decimal_mark(roles: Roles) -> str:
    """Return the table's decimal mark, or refuse where a mark may be for thousands."""
    text = roles.sheet.cells
    if not isinstance(text, TextCells):
        return "point"
    comma = next(_marked(roles, text, ","), None)
    # Semicolons go with decimal commas, so there it is a point that is in doubt. So it
    # is among counts, where only the large ones would have it.
    if comma is None and text.separator != "semicolon" and not _has_counts(roles):
        return "point"
    point = next(_marked(roles, text, "."), None)
    mark, first = (",", comma) if comma else (".", point)
    is_usual = comma is not None and text.separator == "semicolon"
    marked = (cell for _, _, cell in _marked(roles, text, mark))
    if first and not is_usual and ambiguous_mark(marked, mark):
        raise InputError(
            f"{_place(roles, *first[:2])}: {first[2]!r} could have a decimal mark or a "
            "thousands mark. Say which mark is the decimal one with --decimal point or "
            "--decimal comma."
        )
    if comma and point:
        raise InputError(
            f"{_place(roles, *comma[:2])}: {comma[2]!r} has a comma, but {point[2]!r} "
            "has a point. Use one decimal mark, and state it with --decimal."
        )
    return "comma" if comma else "point"


def _looks_like_abundances(values: Array) -> bool:
    """Tell whether values are whole, or sum to one constant or to at most 100."""
    is_known = ~np.isnan(values)
    totals = values.sum(axis=1, where=is_known)
    totals = totals[totals > 0]
    if len(totals) and totals.max() <= 100.5:
        return True
    if len(totals) > 1 and totals.min() >= 0.995 * totals.max():
        return True
    some = values[:GLANCE, :GLANCE]
    if (some == 0).mean() < 0.05 and np.nanmedian(some) > PEAK_AREA:
        return False
    if not (some < FEW_READS).any():  # some taxon is always rare in some sample
        return False
    return bool((np.rint(values) == values).all(where=is_known))


def look_logged(values: Array) -> bool:
    """Tell whether the values of taxa look like logs.

    Abundances span orders of magnitude within a sample, and their logs do not.
    """
    some = values[:GLANCE]
    if np.fmin.reduce(values, axis=None) < 0:
        return True
    if (
        some.shape[1] < FEWEST_TAXA
        or not 2 < np.nanmax(some) < LARGEST_LOG
        or not (some % 1 > 0).any()
    ):
        return False
    totals = np.nansum(some, axis=1)
    if len(totals) > 1 and totals.std() < 0.01 * totals.mean():
        return False
    typical = np.ma.median(np.ma.masked_where(~(some > 0), some), axis=1)
    return bool(np.ma.median(np.nanmax(some, axis=1) / typical) < LOG_SPAN)


def kind_of_table(
    roles: Roles, table: FeatureTable, is_humann: bool
) -> tuple[str, str]:
    """Return `taxa`, `counts` or `other`, and the evidence."""
    named = "taxa" if table.lineages else kind_of_names(table.features)
    is_first = not roles.evidence.is_further
    if roles.is_covariates:
        return "other", OF_COVARIATES
    if named == "taxa" and look_logged(table.values):
        return "other", LOGGED_TAXA
    if np.fmin.reduce(table.values, axis=None) < 0:
        return "other", "it has negative values"
    if is_humann and is_first:
        return "taxa", "by its format"
    if named == "taxa":
        return "taxa", "by its lineages" if table.lineages else "by its names"
    if are_functions(table.features) and not is_humann:
        return "taxa", "as predicted functions, which grow with read depth"
    is_chemical = named or roles.annotations.of_chemicals()
    if not is_chemical and are_gene_counts(table.values, table.features, table.noun):
        return "counts", OF_GENES
    if is_chemical or table.noun:
        return "other", "by its names or annotations"
    if roles.sheet.format in vendors.TAXA_FORMATS and not is_humann:
        return "taxa", "by its format"
    limits = (word for j in roles.features for word in roles.undetected.get(j, ()))
    if (
        not is_first
        or are_symbols(table.features)
        or any(word.startswith("<") for word in limits)
    ):
        return "other", "nothing says that it has taxa"
    if _looks_like_abundances(table.values):
        return "taxa", GUESS
    return "other", GUESS


def _leave_out_strata(roles: Roles) -> bool:
    """Leave out HUMAnN's totals and strata, and tell whether the table is HUMAnN's."""
    names = {j: roles.names[j] for j in roles.features}
    is_stated = roles.sheet.format == "humann"
    unmapped = vendors.humann_totals(names)
    strata = vendors.humann_strata(names, is_stated)
    roles.mark(Reason.UNMAPPED, unmapped)
    roles.mark(Reason.STRATUM, strata)
    return bool(unmapped or strata) or is_stated


def _leave_out_reserved(roles: Roles) -> None:
    """Leave out what the format flags, or keeps for its own use."""
    roles.mark(Reason.FLAGGED, vendors.reserved(roles.names))
    declared = set(roles.sheet.about_samples)
    headings = [roles.names]
    for line in roles.annotations.all:
        if line.cells != roles.names:
            roles.mark(Reason.FLAGGED, vendors.flagged(line.title, line.cells))
            if line.is_text and not roles.sheet.turned:
                headings.append(line.cells)
    for names in headings:
        own = [
            j
            for j, name in enumerate(names)
            if name in declared
            or (not name[-4:].isdigit() and name in vendors.HANDLING)  # no accession
        ]
        roles.mark(Reason.HANDLING, own)


def _leave_out_sum(roles: Roles) -> None:
    lines = roles.features
    values = take(roles.values, lines, 1)
    if len(lines) < 3 or len(values) < 3:
        return
    largest = np.nansum(values[:20], axis=0).argmax()
    for rows in (values[:20], values):  # a few samples nearly always settle it
        totals = np.nan_to_num(rows[:, largest])
        if not totals.any() or not np.allclose(
            2 * totals, np.nansum(rows, axis=1), rtol=1e-3
        ):
            return
    roles.mark(Reason.SUM, [lines[largest]])


def _left_out(roles: Roles, rank: str | None) -> dict[str, list[str]]:
    left_out = defaultdict(list)
    for j, reason in sorted(roles.reasons.items()):
        if reason not in (Reason.IDS, Reason.NOTE):
            name = roles.names[j] or roles.sheet.column_place(j)
            left_out[reason].append(name)
    for line in roles.annotations.all:
        if line.row != roles.naming.row and (line.filled >= 0.5 or line.title):
            left_out[Reason.ANNOTATION].append(
                line.title or roles.sheet.row_place(line.row)
            )
    if roles.samples.siblings:
        left_out[Reason.SIBLING] = list(dict.fromkeys(roles.samples.siblings.values()))
    return {why.sentence.format(rank=rank): names for why, names in left_out.items()}


def _no_features(roles: Roles) -> list[str]:
    """Return the names to leave out of new samples' tables too."""
    return [
        roles.names[j]
        for j, reason in sorted(roles.reasons.items())
        if reason.role in (Role.METADATA, Role.TOTAL, Role.DROPPED)
    ]


def _no_samples(roles: Roles) -> list[str]:
    """Name the lines beside the samples. One not in the metadata may be a sample."""
    samples = roles.samples
    titles = [line.title for line in roles.annotations.all if line.title]
    return titles + [
        name
        for i, name in samples.strangers.items()
        if not is_like_samples(samples.sheet.numbers, i, samples.rows[:GLANCE])
    ]


def _twins(names: Sequence[str], features: Sequence[str]) -> dict[str, list[str]]:
    if names == features:
        return {}
    renamed = defaultdict(list)
    for name, feature in zip(names, features, strict=True):
        renamed[name or "unnamed"].append(feature)
    return {name: new for name, new in renamed.items() if len(new) > 1 and name in new}


def _metadata(roles: Roles) -> pd.DataFrame:
    """Return the table's own metadata, as text.

    Where the sample IDs cross an annotation, its title is no name of theirs.
    """
    titles = {line.title for line in roles.annotations.all}
    lines = [
        j
        for j, reason in sorted(roles.reasons.items())
        if roles.names[j]
        and (
            reason.role is Role.METADATA
            or (reason.role is Role.IDS and roles.names[j] not in titles)
        )
    ]
    names = [roles.names[j].split("  ")[0] for j in lines]
    cells = np.array([roles.cells(j) for j in lines], dtype=object)
    cells = cells.reshape(len(lines), len(roles.samples.ids)).T
    return pd.DataFrame(cells, roles.samples.ids, names, dtype=object)


def _warnings(roles: Roles, table: FeatureTable) -> Iterator[str]:
    counts = Counter(w for j in roles.features for w in roles.undetected.get(j, ()))
    if counts:
        yield (
            f"{counts.total()} cells of {table.source} such as {listing(counts, 3)} "
            "count as missing."
        )
    unknown = (table.lineages or []).count("")
    is_by_former = roles.evidence.former_taxonomy and not mostly_lineages(
        table.features
    )
    if unknown and (table.has_taxonomy or is_by_former):
        yield (
            f"{unknown} features of {table.source} have no lineage, and count as "
            "unassigned at any rank"
            + ("." if table.has_taxonomy else "; --taxonomy gives lineages.")
        )
    first, former = table.features[0], roles.evidence.former_taxonomy
    is_taken_over = table.lineages and former.get(first) == table.lineages[0]
    is_numbered = is_taken_over and NUMBERED.fullmatch(plain(first))
    if is_numbered and not (table.has_taxonomy or has_own_lineages(roles)):
        raise InputError(
            f"{table.source} numbers its taxa, as in {first!r}, and each run of a "
            "pipeline numbers them anew. Give their --taxonomy: that of the training "
            "table, if both come from one run."
        )
    if roles.is_covariates:
        yield (
            f"{table.source} holds metadata, which is used as features since it was "
            f"given as a --table: {listing(table.features)}."
        )


def read_table(
    samples: Samples, options: ReadOptions, evidence: Evidence, name: str
) -> FeatureTable:
    """Read the samples' features. Stacked ranks are cut to one; nothing is scaled."""
    samples = one_block(samples, wildcard(options.drop), options.quantity)
    roles = Roles(samples, options, evidence)
    sheet = roles.sheet
    check_widths(roles)
    _leave_out_reserved(roles)
    is_humann = _leave_out_strata(roles)
    rank = keep_one_rank(roles, options.rank) if roles.features else None
    _leave_out_sum(roles)
    drop_by_lineage(roles, options.drop)
    check_headers(roles)
    check_words(roles)
    lines = roles.features
    if not lines or not roles.numbers[lines].any():
        found = "; ".join(
            f"{why}: {listing(names, 3)}"
            for why, names in _left_out(roles, rank).items()
        )
        raise InputError(
            f"{sheet.source} has no features with numbers (read as "
            f"{sheet.description}; {found}). Check it, or give --keep or --separator."
        )
    described = [sheet.description, samples.description]
    if not sheet.decimal and decimal_mark(roles) == "comma":
        described[0] += ", decimal commas"
    if roles.quantity:
        described.append(f"each compound's {roles.quantity}, which --quantity chooses")
    elif len(roles.annotations.all) > 1 and roles.naming.title:
        described.append(f"names from {roles.naming.title!r}")
    names = [roles.names[j] for j in lines]
    own_lineages, has_taxonomy = lineages_of(roles)
    features = roles.annotations.distinct(names, lines, evidence.features)
    table = FeatureTable(
        name,
        samples.ids,
        features,
        take(roles.values, lines, 1),
        sheet.source,
        noun=molecules_of(roles, features),
        symbols=symbols_of(roles, features),
        lineages=own_lineages,
        has_taxonomy=has_taxonomy,
        metadata=_metadata(roles),
        strangers=list(samples.strangers.values()),
        left_out=_left_out(roles, rank),
        no_features=_no_features(roles),
        kept=[roles.names[j] for j in sorted(roles.kept)],
        rank=rank,
        orientation=ORIENTATIONS[sheet.turned],
        id_line=samples.id_column,
        annotations=_no_samples(roles),
        quantity=samples.quantity,
        block=sheet.quantity or roles.quantity,
        long=sheet.long if options.long else (),
        replicated=samples.replicated,
        twins=_twins(names, features),
    )
    kind, grounds = kind_of_table(roles, table, is_humann)
    is_no_count = bool(sheet.quantity) and not vendors.is_count(sheet.quantity)
    if sheet.kind and (grounds == GUESS or (kind == "counts" and is_no_count)):
        kind, grounds = sheet.kind, "by its format"
    warnings = [*samples.warnings, *_warnings(roles, table)]
    if table.features != names:
        renamed = [
            new for new, old in zip(table.features, names, strict=True) if new != old
        ]
        warnings.append(
            f"{len(renamed)} features of {sheet.source} had an empty or repeated name, "
            f"and are now {listing(renamed, 3)}; --names chooses other names."
        )
    return replace(
        table,
        description="; ".join(described),
        kind=kind,
        kind_grounds=grounds,
        noun={"taxa": "", "counts": GENES}.get(kind, table.noun),
        warnings=warnings,
    )

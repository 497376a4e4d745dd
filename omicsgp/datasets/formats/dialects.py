"""What particular tools add to a plain table of names and numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from omicsgp.datasets.formats.base import RANKS, ReadOptions
from omicsgp.errors import InputError, listing

SUFFIX = re.compile(r"(_profile|_Abundance(-RPKs|-CPM|-RELAB)?|-RPKs)$")
HUMANN_TOTALS = {"UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED"}
ANNOTATIONS = {
    "taxonomy",
    "consensus lineage",
    "consensuslineage",
    "ncbi_tax_id",
    "clade_taxid",
}


@dataclass(frozen=True)
class Layout:
    description: str = ""
    orientation: str | None = None
    id_column: int = 0
    first_value: int = 1
    keep: Callable[[str], bool] = lambda first_cell: True
    suffixed: bool = False  # whether the tool adds SUFFIX to sample names


def _mothur(first_cells: list[str], options: ReadOptions, source: str) -> Layout:
    labels = [label for label in dict.fromkeys(first_cells) if label != "label"]
    chosen = options.mothur_label or (labels[0] if len(labels) == 1 else None)
    if chosen not in labels:
        raise InputError(
            f"{source} has the mothur labels {listing(labels)}. Choose one with "
            "--mothur-label."
        )
    return Layout(
        f"mothur shared, label {chosen}", "rows", 1, 3, lambda label: label == chosen
    )


def _humann(first_cells: list[str], options: ReadOptions, source: str) -> Layout:
    def keep(name: str) -> bool:
        return "|" not in name and name.split(":")[0] not in HUMANN_TOTALS

    dropped = sum(not keep(name) for name in first_cells)
    return Layout(
        f"HUMAnN, {dropped} stratified or unmapped rows left out",
        "columns",
        keep=keep,
        suffixed=True,
    )


class Dialect(NamedTuple):
    # A pattern for the start of the header, in lower case with tabs between cells.
    header: str
    layout: Callable[[list[str], ReadOptions, str], Layout]


DIALECTS = {
    "biom-tsv": Dialect(r"#\s*otu id\t", lambda *_: Layout("BIOM table", "columns")),
    "metaphlan": Dialect(
        r"#?\s*clade_name\t", lambda *_: Layout("MetaPhlAn", "columns", suffixed=True)
    ),
    "mothur": Dialect(r"label\tgroup\tnum", _mothur),
    "humann": Dialect(r"#\s*(pathway|gene family)", _humann),
    "plain": Dialect("", lambda *_: Layout()),
}


def one_rank(
    features: list[str], rank: str | None, profiled: bool, source: str
) -> tuple[list[int], str] | None:
    """Where lineages of all ranks are stacked, as MetaPhlAn's are: one rank's
    positions, and its name.
    """
    names = set(features)
    stacked = any(
        name[1:3] == "__" and name.rpartition("|")[0] in names for name in features
    )
    if not stacked and not (profiled and rank):
        return None
    letters = [name.rpartition("|")[2].partition("__")[0] for name in features]
    present = [name for name, own in RANKS.items() if set(own) & set(letters)]
    if (rank := rank or "species") not in present:
        raise InputError(
            f"{source} has no rows of rank {rank}. Choose --rank from "
            f"{listing(present)}."
        )
    return [j for j, letter in enumerate(letters) if letter in set(RANKS[rank])], rank

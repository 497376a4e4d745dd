"""R's .rds and .RData files: matrices, data frames and phyloseq objects."""

import re
import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.datasets.formats.containers import refusing_damage
from omicsgp.datasets.formats.sheets import Sheet
from omicsgp.errors import InputError, choose, listing

MAGIC = re.compile(rb"RD[XA][23]\n|X\n\0\0\0[\2\3]")


def _named(node: Any) -> dict[str, Any]:
    """One of R's pair lists, which hold an object's attributes or a file's objects."""
    entries = {}
    while node is not None and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        entries[symbol.value.value.decode()], node = node.value
    return entries


class _Objects:
    """rdata flattens a matrix of text and drops its names, so tables are built here."""

    def __init__(self, data: bytes) -> None:
        import rdata  # it brings xarray, which takes a while to load

        self.file = rdata.parser.parse_data(data)
        self.converter = rdata.conversion.SimpleConverter(default_encoding="utf-8")

    def value(self, node: Any) -> Any:
        return self.converter.convert(replace(self.file, object=node))

    def members(self, nodes: dict[str, Any]) -> dict[str, Any]:
        """The objects, with each named list replaced by its own as `list$name`."""
        found = {}
        for key, node in nodes.items():
            attributes = _named(node.attributes)
            if node.info.type.name != "VEC" or set(attributes) != {"names"}:
                found[key] = node
                continue
            names = (
                f"{key}${name}".lstrip("$") for name in self.value(attributes["names"])
            )
            found |= self.members(dict(zip(names, node.value, strict=True)))
        return found

    def table(self, node: Any) -> pd.DataFrame | None:
        attributes = _named(node.attributes)
        if "row.names" in attributes:
            names = self.value(attributes["row.names"])
            columns = [pd.Series(self.value(column)) for column in node.value]
            frame = pd.concat(columns, axis=1, keys=self.value(attributes["names"]))
            # Rows that R merely numbers are stored as NA and their count.
            if np.ma.is_masked(names):
                names = range(1, len(frame) + 1)
            return frame.set_axis(list(names))
        if "dimnames" not in attributes:
            return None
        shape = tuple(self.value(attributes["dim"]))
        cells = self.value(replace(node, attributes=None))
        names = [
            range(1, size + 1) if labels is None else list(labels)
            for labels, size in zip(
                self.value(attributes["dimnames"]), shape, strict=True
            )
        ]
        return pd.DataFrame(cells.reshape(shape, order="F"), *names)

    def phyloseq(self, node: Any, source: str) -> Sheet | None:
        slots = _named(node.attributes)
        counts = self.table(slots["otu_table"]) if "otu_table" in slots else None
        if counts is None:
            return None
        layout = _named(slots["otu_table"].attributes)
        if not self.value(layout["taxa_are_rows"])[0]:
            counts = counts.T
        taxonomy = self.table(slots["tax_table"])
        if taxonomy is not None:
            counts = pd.concat([taxonomy.reindex(counts.index), counts], axis=1)
        sheet = Sheet.of_frame(
            counts.rename_axis("OTU ID"), source, "a phyloseq object"
        )
        metadata = self.table(slots["sam_data"])
        return replace(
            sheet, format="phyloseq", orientation="columns", metadata=metadata
        )

    def sheet(self, node: Any, source: str) -> Sheet | None:
        table = self.table(node)
        if table is None:
            return self.phyloseq(node, source)
        return Sheet.of_frame(table, source, "an R table")


# Parsing is slow, and a file is often opened again for its metadata.
_parsed = lru_cache(maxsize=1)(_Objects)


def read_r(data: bytes, name: str | None, source: str) -> Sheet:
    """The object of this name, or the only table, or the only phyloseq object."""
    with refusing_damage(source, "an R file"), warnings.catch_warnings(action="ignore"):
        objects = _parsed(data)
        top = objects.file.object
        nodes = objects.members(_named(top) if data.startswith(b"RD") else {"": top})
        every = list(nodes)
        if name and len(nodes) > 1:
            nodes = {name: choose(nodes, name, f"object of {source}")}
        found = {key: objects.sheet(node, source) for key, node in nodes.items()}
    sheets = {key: sheet for key, sheet in found.items() if sheet is not None}
    whole = [sheet for sheet in sheets.values() if sheet.format == "phyloseq"]
    candidates = whole or list(sheets.values())
    if not candidates:
        raise InputError(
            f"{source} holds no matrix with names, data frame or phyloseq object. Save "
            "one with saveRDS."
        )
    if len(candidates) > 1:
        raise InputError(
            f"{source} holds the tables {listing(sheets)}. Choose one with --sheet, or "
            "for metadata with --metadata-sheet."
        )
    if name and len(every) > 1:
        return replace(candidates[0], page=name)
    return candidates[0]

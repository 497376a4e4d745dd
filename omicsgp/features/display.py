"""What a feature is called in a table or a figure."""

from omicsgp.features import lineages

LONG_ID = 30  # as long as a hash or a sequence


def short_name(feature: str, lineage: str = "") -> str:
    """A feature for display: its taxon where it has one, with any ID that is short."""
    if named_lineage := lineages.of_name(feature):
        return lineages.taxon(named_lineage)
    if not lineage or (taxon := lineages.taxon(lineage)).startswith(feature):
        return feature
    return taxon if len(feature) >= LONG_ID else f"{taxon} [{feature}]"


def marker_name(feature: str, lineage: str, kind: str) -> str:
    """As `short_name`, but a group of features says that it is one."""
    if kind == "clade":
        rank, name = lineages.RANKS[lineages.rank_of(feature)], short_name(feature)
        return f"{name.removesuffix(f' ({rank[0]})')} (whole {rank})"
    prefixes = {"set": "set: ", "neighbourhood": "around "}
    return prefixes.get(kind, "") + short_name(feature, lineage)

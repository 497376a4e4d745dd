"""Why a row or a column of a table is no feature."""

from enum import Enum, StrEnum


class Role(StrEnum):
    IDS = "sample IDs"
    METADATA = "metadata"
    TOTAL = "total"
    DROPPED = "dropped"
    NOTE = "note"
    STRATUM = "stratum"
    OTHER_RANK = "another rank"
    ANNOTATION = "annotation"


KEEP = " (--keep makes it a feature)"
NAMES = " (--names takes the names from one)"


class Reason(Enum):
    """A role, the words that give the evidence for it, and the option to reverse it."""

    IDS = Role.IDS, ""
    ASKED = Role.METADATA, ", named by an option"
    TEXT = Role.METADATA, ", being text"
    ABOVE = Role.METADATA, ", above the sample IDs", KEEP
    ROW_NUMBERS = Role.METADATA, ", numbering the samples", KEEP
    IN_METADATA = Role.METADATA, ", named like a column of the metadata", KEEP
    BOOKKEPT = Role.METADATA, ", named like bookkeeping", KEEP
    MIRROR = Role.METADATA, ", mirroring the label", KEEP
    NO_TAXON = Role.METADATA, ", being no taxon among taxa", KEEP
    STRAY = Role.METADATA, ", unlike the block of features in name and values", KEEP
    QUANTITY = Role.ANNOTATION, ", being another quantity of a compound"
    UNLISTED = Role.METADATA, ", not in the sheet that lists the features", KEEP
    NAMED_TOTAL = Role.TOTAL, ", by its name", KEEP
    SUM = Role.TOTAL, ", being the sum of the others", KEEP
    UNMAPPED = Role.TOTAL, ", of what HUMAnN did not map", KEEP
    UNPROFILED = Role.TOTAL, ", of what MetaPhlAn did not classify", KEEP
    DROPPED = Role.DROPPED, ", by --drop"
    REMEMBERED = Role.DROPPED, ", as when the model was trained", KEEP
    NOTE = Role.NOTE, ", with no values"
    STRATUM = Role.STRATUM, ", of a feature that is there whole", KEEP
    OTHER_RANK = Role.OTHER_RANK, " than {rank}, which --rank chooses"
    ANNOTATION = Role.ANNOTATION, " of the features", NAMES
    SIBLING = Role.ANNOTATION, ", being a second quantity of a sample", NAMES

    def __init__(self, role: Role, evidence: str, remedy: str = "") -> None:
        self.role = role
        self.sentence = role + evidence  # its key in a view's `left_out`
        self.remedy = remedy


REMEDIES = {reason.sentence: reason.remedy for reason in Reason}
# The reasons that rest on a guess about a line of numbers.
GUESSED = (
    Reason.ABOVE,
    Reason.IN_METADATA,
    Reason.BOOKKEPT,
    Reason.MIRROR,
    Reason.NO_TAXON,
    Reason.STRAY,
    Reason.NAMED_TOTAL,
    Reason.SUM,
)

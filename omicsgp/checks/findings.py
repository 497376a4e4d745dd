"""The results of checks, as fields. `wording.findings` renders them as sentences."""

from dataclasses import dataclass
from enum import StrEnum, auto

from omicsgp.outcomes.outcome import Association
from omicsgp.stats.intervals import Estimate


class Source(StrEnum):
    """The origin of a possible confounder."""

    COLUMN = auto()
    DELAY = auto()  # the time from another column of dates to this one
    ID_PIECE = auto()
    ID_STEM = auto()
    BLANK = auto()  # whether a column is recorded
    CROSSING = auto()  # a column within another, or within the study
    CYCLE = auto()  # the season, weekday or hour of a date, or turns in an order
    SPELLING = auto()
    ROW_ORDER = auto()
    # Of a column that names the samples or their subjects, or else of the sample IDs.
    ID_NUMBER = auto()
    ID_PREFIX = auto()
    # The rest are properties of a sample in one view.
    DEPTH = auto()
    RICHNESS = auto()  # in place of a depth that is unknown
    SMALLEST_COUNT = auto()
    DILUTION = auto()
    MISSING = auto()
    HAVING_VIEW = auto()


class IdPart(StrEnum):
    """The part of the IDs that a `Source.ID_PREFIX` stands for."""

    START = auto()
    MIDDLE = auto()
    END = auto()
    LEADING_DIGITS = auto()
    FORM = auto()  # their case, padding and separators


OF_COLUMNS = (
    Source.COLUMN,
    Source.DELAY,
    Source.BLANK,
    Source.CROSSING,
    Source.CYCLE,
    Source.SPELLING,
)


@dataclass(frozen=True)
class Variable:
    """Something that each sample has a value of, such as a column or a read depth."""

    source: Source
    name: str = ""  # of the column, or of the view where there are several
    other: str = ""  # the column that a delay starts from, or that this is crossed with
    part: str = ""  # an IdPart, once the scores have shown which one matters

    @property
    def columns(self) -> tuple[str, ...]:
        """The metadata columns that it is made from."""
        names = (self.name, self.other) if self.source in OF_COLUMNS else ()
        return tuple(filter(None, names))


class Seen(StrEnum):
    """The kinds of fact. Each comment lists its `names` and its `figures`."""

    ASSOCIATED = (
        auto()
    )  # figures: for read depth, the common one and the samples below it
    STRONGEST = auto()  # figures: how many variables are associated
    IS_THE_OUTCOME = auto()
    NOT_ASSOCIATED = auto()
    UNTESTABLE = auto()
    NOTHING = auto()  # names: the check
    COPIES = auto()  # figures: how many samples are copies
    SPLIT_GROUPS = auto()  # names: the column of groups
    NAMED_SUBJECTS = auto()  # figures: the number of values
    NEIGHBOURS_SHARE = auto()  # figures: the share of samples
    ONE_CLASS_EACH = auto()  # figures: the number of values
    BOOKKEEPING = auto()  # names: the features
    LACKS_COVARIATES = auto()  # names: the covariates; figures: the share of samples
    EACH_EXPLAINS = auto()
    TOGETHER_EXPLAIN = auto()
    NO_CHECKS = auto()


@dataclass(frozen=True)
class Fact:
    """One thing that a check saw."""

    kind: Seen
    variables: tuple[Variable, ...] = ()
    names: tuple[str, ...] = ()
    figures: tuple[float, ...] = ()
    association: Association | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The metadata columns that its variables are made from."""
        names = (name for variable in self.variables for name in variable.columns)
        return tuple(dict.fromkeys(names))

    @property
    def is_leak(self) -> bool:
        """True if it shows samples that a model could recognise from its training."""
        if self.kind is Seen.ONE_CLASS_EACH:  # a column's values may be mere batches
            return not self.columns
        repeats = (Seen.NAMED_SUBJECTS, Seen.NEIGHBOURS_SHARE, Seen.SPLIT_GROUPS)
        return self.kind in (Seen.COPIES, *repeats)


class Remedy(StrEnum):
    """A change to the data or the scores, after which they were judged again."""

    ADJUSTED = auto()
    EQUAL_DEPTH = auto()
    NORMALISED = auto()
    EVEN_GAPS = auto()
    COPIES_TOGETHER = auto()
    SUBJECTS_WHOLE = auto()
    WITHOUT_FEATURE = auto()
    COMPLETE_CASES = auto()
    ALL_AT_ONCE = auto()


class Step(StrEnum):
    """The kinds of advice. Those that name columns or a depth have `names`."""

    RAREFY = auto()
    RAREFY_RAW_COUNTS = auto()
    GIVE_COUNTS = auto()
    DEPTHS_APART = auto()
    ONE_PIPELINE = auto()
    NORMALISE = auto()
    FILL_GAPS = auto()
    COMPLETE_VIEWS = auto()
    FILL_COVARIATES = auto()
    DROP = auto()
    REMOVE_COPIES = auto()
    KEEP_GROUPS = auto()
    GROUP = auto()
    ADD_SUBJECTS = auto()
    FEW_GROUPS = auto()
    FEW_SUBJECTS = auto()
    SPELL_CODES = auto()
    MEASURE_ALIKE = auto()
    COMPARE_ALIKE = auto()
    COMPARE_ALIKE_IN_ALL = auto()
    RECORD_HANDLING = auto()
    STUDY = auto()
    ADJUST = auto()
    NOT_CONFOUNDER = auto()
    MAY_BE_CONSEQUENCE = auto()
    CONFOUNDER = auto()
    REPEAT = auto()
    NOT_THE_OUTCOME = auto()


@dataclass(frozen=True)
class Advice:
    """One thing that the user could do."""

    step: Step
    names: tuple[str, ...] = ()


class Status(StrEnum):
    """The result of a check: "passed", "noted" or "failed".

    A check is noted if it found something, but the signal remains or was never claimed.
    """

    PASSED = auto()
    NOTED = auto()
    FAILED = auto()


class Role(StrEnum):
    """The part that a finding has in the checked score."""

    NONE = auto()
    APPLIED = auto()  # the run's data have its remedy
    COUNTED = auto()  # the tables lack its remedy, so its own estimate counts


@dataclass(frozen=True)
class Sentences:
    """A finding in words: the columns of checks.csv that hold text."""

    detail: str
    condition: str = ""
    advice: str = ""


@dataclass(frozen=True)
class Finding:
    """The result of one check, which is a row of checks.csv.

    Parameters
    ----------
    check : str
        The check's name, such as "depth" or "batch".
    status : Status
    facts : tuple
        What the check saw.
    remedy : str, optional
        What was done to the data or the scores before they were judged again.
    advice : tuple
        What the user could do.
    estimate : (value, low, high), optional
        The score under the remedy, with its 95% interval.
    gain : (value, low, high), optional
        The gain over the covariates, under the remedy.
    role : {"none", "applied", "counted"}
        Whether the run's data have the remedy, or only the checked score has.
    sentences : object, optional
        The finding in words, only in a run that was saved before findings had fields.
    """

    check: str
    status: Status
    facts: tuple[Fact, ...] = ()
    remedy: Remedy | None = None
    advice: tuple[Advice, ...] = ()
    estimate: Estimate | None = None
    gain: Estimate | None = None
    role: Role = Role.NONE
    sentences: Sentences | None = None

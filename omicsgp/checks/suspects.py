"""The results of a search: threats with a remedy, and possible confounders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any

from omicsgp.checks.findings import Advice, Fact, Remedy, Seen, Source, Variable
from omicsgp.data.dataset import Dataset
from omicsgp.outcomes.outcome import Outcome
from omicsgp.utils.arrays import Array

Mend = Callable[[Dataset], Dataset]
# The row in checks.csv of each property of a sample. --not-confounders takes these too.
CHECK_OF = {
    Source.DEPTH: "depth",
    Source.RICHNESS: "depth",
    Source.SMALLEST_COUNT: "filter",
    Source.DILUTION: "dilution",
    Source.MISSING: "missing",
    Source.HAVING_VIEW: "views",
    Source.ROW_ORDER: "rows",
    Source.ID_NUMBER: "ids",
    Source.ID_PREFIX: "ids",
}


def association(outcome: Outcome, variable: Variable, values: Array | None) -> Fact:
    """Return the fact that this variable is associated with the outcome."""
    how = None if values is None else outcome.association(values)
    return Fact(Seen.ASSOCIATED, (variable,), association=how)


@dataclass(frozen=True, eq=False)
class Threat:
    """Something that may inflate the score, and the way to score without it."""

    facts: tuple[Fact, ...]
    remedy: Remedy
    advice: tuple[Advice, ...]
    # The signal must remain under each of these.
    mends: tuple[Mend, ...] = (lambda dataset: dataset,)
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the rerun's settings
    dead_end: tuple[Advice, ...] = ()  # any other advice, where too little is left
    columns: tuple[str, ...] = ()  # of the metadata, by which the remedy groups
    is_lasting: bool = False  # whether a saved model can have the remedy too


def _in_turn(mends: Sequence[Mend], dataset: Dataset) -> Dataset:
    for mend in mends:
        dataset = mend(dataset)
    return dataset


def together(threats: Sequence[Threat]) -> Threat:
    """Join threats, since each can carry the score while another is remedied."""
    # Read depth is levelled first, as it draws on the counts that were given.
    threats = sorted(threats, key=lambda found: found.remedy is not Remedy.EQUAL_DEPTH)
    variants = max((len(threat.mends) for threat in threats), default=1)
    return Threat(
        tuple(fact for threat in threats for fact in threat.facts),
        Remedy.ALL_AT_ONCE,
        tuple(dict.fromkeys(step for threat in threats for step in threat.advice)),
        tuple(
            partial(_in_turn, [t.mends[k % len(t.mends)] for t in threats])
            for k in range(variants)
        ),
        {name: value for threat in threats for name, value in threat.changes.items()},
        columns=tuple(name for threat in threats for name in threat.columns),
    )


class Tier(StrEnum):
    """The kind of a possible confounder. Only OTHER may rightly explain the signal."""

    TECHNICAL = "technical"
    BACKGROUND = "background"
    OTHER = "other"


@dataclass(frozen=True)
class Suspect:
    """A possible confounder: a metadata column, or a property such as read depth."""

    variable: Variable
    tier: Tier
    bases: list[Array]  # one for each way to read it, such as number and category
    values: Array | None  # numbers or categories, to describe it by
    advice: tuple[Advice, ...] = ()  # for a property that has no remedy
    threat: Threat | None = None  # the remedy that decides in place of an adjustment
    recorded: Array | None = None  # the samples that have a value, if some have none
    is_gated: bool = False  # it counts only if the scores follow it within classes
    restates: bool = False  # it determines the outcome, or only one class has it
    is_dismissed: bool = False  # by --not-confounders, or by its gate
    parts: tuple[str, ...] = ()  # for each basis, any part of the IDs that it reads
    reasons: tuple[Fact, ...] = ()  # for taking it as harmless, if those must be said

    @property
    def is_unknown(self) -> bool:
        """True if nothing tells whether it is a confounder or a consequence."""
        is_settled = self.restates or self.is_dismissed or self.threat
        return self.tier is Tier.OTHER and not is_settled

    @property
    def check(self) -> str:
        """A property's row in checks.csv. A column has none of its own."""
        return CHECK_OF.get(self.variable.source, "")

    @property
    def is_cluster(self) -> bool:
        """True for a column like a cage, whose values each hold one class."""
        return bool(self.threat and not self.check)

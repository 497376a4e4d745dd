"""Whether a column's name marks it as technical, as background or as neither.

Data cannot tell a confounder from a consequence of the disease, so names decide.
"""

from omicsgp.datasets.vocabulary import BATCH, PLACES, SUBJECT, TECHNICAL, words
from omicsgp.outcomes.outcome import Outcome
from omicsgp.threats.threat import Tier

# Each kind of background, with the words for it and those for its values.
BACKGROUND = {
    "age": ({"age"}, {"young", "younger", "old", "older", "elderly", "adult", "child"}),
    "sex": ({"sex", "gender"}, {"male", "female", "m", "f", "man", "woman"}),
    "place": (PLACES, set()),
}


def _is_cut_from(outcome: Outcome, kind: str) -> bool:
    """Whether the outcome is itself age, say, as `age_group` or young and old are."""
    names, values = BACKGROUND[kind]
    is_named = bool(words(outcome.label) & names)
    return is_named or all(words(name) & values for name in outcome.names)


def tier_by_name(name: str, outcome: Outcome, is_date: bool = False) -> Tier:
    """A column that shares its telling word with the label is what that is made of."""
    of_name, of_label = words(name), words(outcome.label)
    technical = of_name & TECHNICAL - of_label
    if technical or (is_date and not of_name & of_label):
        return Tier.TECHNICAL
    for kind, (names, _) in BACKGROUND.items():
        if of_name & names:
            return Tier.OTHER if _is_cut_from(outcome, kind) else Tier.BACKGROUND
    if (name in BATCH or name in SUBJECT) and not of_name & of_label:
        return Tier.TECHNICAL
    return Tier.OTHER

"""What a detector hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from omicsgp.datasets.dataset import Dataset


@dataclass(frozen=True)
class Threat:
    """It reads: AUROC is 0.9, but {finding}, and {condition} it is 0.5. {advice}"""

    finding: str
    condition: str
    advice: str
    remedy: Callable[[Dataset], Dataset]  # the data without the threat
    regroups: bool = False  # whether the remedy holds even under --no-groups
    dead_end: str = ""  # the advice where too little is left to score, if another


def together(threats: Sequence[Threat]) -> Threat:
    """Each of two threats can carry the score while the other is remedied."""
    return Threat(
        ", and ".join(threat.finding for threat in threats),
        "with all of that remedied at once",
        " ".join(threat.advice for threat in threats),
        lambda data: reduce(lambda own, threat: threat.remedy(own), threats, data),
        any(threat.regroups for threat in threats),
    )

"""What a detector hands back."""

from collections.abc import Callable
from dataclasses import dataclass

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

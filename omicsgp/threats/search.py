"""Every check, under its name in checks.csv."""

from omicsgp.datasets.dataset import Dataset
from omicsgp.settings import Settings
from omicsgp.threats import bookkeeping, depth
from omicsgp.threats.repeats import Repeats
from omicsgp.threats.threat import Threat

# What a check that passed has found.
ALL_CLEAR = {
    "depth": "read depth does not differ by class",
    "copies": "no sample is a copy of another",
    "subjects": "no undeclared subject repeats",
    "batch": "no batch column follows the label",
    "feature": "no bookkeeping column tells the label",
}


def find_threats(dataset: Dataset, settings: Settings) -> dict[str, Threat | None]:
    """What each check that applies has found."""
    repeats = Repeats(dataset)
    found = {
        "depth": depth.detect(dataset),
        "copies": repeats.copies(),
        "subjects": repeats.subjects(settings.use_groups, settings.study),
        "batch": bookkeeping.batch(dataset, settings.batch),
        "feature": bookkeeping.feature(dataset),
    }
    if not any(view.kind == "taxa" for view in dataset.views):
        del found["depth"]
    if not found["batch"] and not bookkeeping.has_batches(dataset):
        del found["batch"]
    return found

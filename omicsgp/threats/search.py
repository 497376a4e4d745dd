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
    "covariates": "few samples lack a covariate",
}


def find_threats(dataset: Dataset, settings: Settings) -> dict[str, Threat | None]:
    """What each check that applies has found."""
    repeats = Repeats(dataset)
    found: dict[str, Threat | None] = {}
    if any(view.kind == "taxa" for view in dataset.views):
        found["depth"] = depth.detect(dataset)
    found["copies"] = repeats.copies()
    found["subjects"] = repeats.subjects(settings.use_groups, settings.study)
    if bookkeeping.has_batches(dataset):
        found["batch"] = None
    batches = bookkeeping.batches(dataset, settings.batch)
    found.update(zip(("batch", "other batch"), batches, strict=False))
    found["feature"] = bookkeeping.feature(dataset)
    if settings.adjust and dataset.covariates is not None:
        found["covariates"] = bookkeeping.gaps(dataset, dataset.covariates)
    return found

"""A labelled outside cohort as a Dataset, without the samples that a model has seen."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from omicsgp.datasets.choosing import NOT_CHOSEN
from omicsgp.datasets.dataset import Dataset
from omicsgp.deployment.new_metadata import NewMetadata
from omicsgp.deployment.new_samples import NewSamples
from omicsgp.deployment.recognition import CANNOT_RECOGNISE
from omicsgp.errors import InputError
from omicsgp.features.view import View

SEEN = "the model was trained on them, or on their subjects"


def _unusable(
    new: NewSamples, facts: NewMetadata, y: Sequence[float | str]
) -> dict[str, str]:
    reasons, seen = {}, facts.seen(new, y)
    for i, (sample, value) in enumerate(zip(new.samples, y, strict=True)):
        if not facts.chosen[i]:
            reasons[sample] = NOT_CHOSEN
        elif seen[i]:
            reasons[sample] = SEEN
        elif isinstance(value, str):
            reasons[sample] = value
    return reasons


def outside_cohort(
    name: str, new: NewSamples, facts: NewMetadata, adjust: tuple[str, ...]
) -> Dataset:
    outcome, values, _ = facts.outcome()
    reasons = _unusable(new, facts, values)
    used = np.array([sample not in reasons for sample in new.samples])
    samples = list(compress(new.samples, used))
    metadata = facts.frame.reindex(samples, fill_value="")
    y = np.array(list(compress(values, used)))
    outcome = outcome.observed(y, list(metadata[outcome.label]))
    if outcome.absent():
        seen = list(reasons.values()).count(SEEN)
        cause = f" The model was trained on {seen} of the samples." if seen else ""
        raise InputError(
            f"{facts.source} has too few samples that the model has not seen, to "
            "compare their "
            f"{outcome.label!r}.{cause} Give another cohort, or use `omicsgp predict`."
        )
    covariates, schema = None, facts.model.covariates
    if (columns := facts.covariates(adjust)) is not None and schema:
        covariates = View(schema.name, "other", schema.features, columns[used])
    groups = facts.groups()[used] if facts.group else None
    was_paired = facts.model.about["dataset"].get("paired") and not facts.asked.group
    return Dataset(
        name,
        samples,
        views=tuple(view.take(used) for view in new.views),
        groups=groups,
        pairs=groups if facts.asked.pair or was_paired else None,
        column_types=facts.column_types,
        group=facts.group,
        left_out=new.left_out | reasons,
        warnings=(
            *new.warnings,
            *facts.warnings,
            *[CANNOT_RECOGNISE] * facts.model.is_panel,
        ),
        metadata=metadata,
        covariates=covariates,
        **outcome.dataset_fields(),
    )

"""A labelled outside cohort as a Dataset, without the samples that a model has seen."""

from dataclasses import replace

import numpy as np

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset, View
from omicsgp.datasets.labels import NOT_CHOSEN, tally
from omicsgp.deployment.contents import Model
from omicsgp.deployment.new_metadata import NewMetadata
from omicsgp.deployment.new_samples import NewSamples
from omicsgp.errors import InputError

SEEN = "the model was trained on them, or on their subjects"


def _unusable(
    new: NewSamples, facts: NewMetadata, classes: list[int | str], seen: Array
) -> dict[str, str]:
    reasons = {}
    for i, (sample, own) in enumerate(zip(new.samples, classes, strict=True)):
        if not facts.chosen[i]:
            reasons[sample] = NOT_CHOSEN
        elif seen[i]:
            reasons[sample] = SEEN
        elif isinstance(own, str):
            reasons[sample] = own
    return reasons


def outside_cohort(
    name: str,
    model: Model,
    new: NewSamples,
    facts: NewMetadata,
    adjust: tuple[str, ...],
) -> Dataset:
    trained, classes = model.about["dataset"], facts.classes()
    reasons = _unusable(new, facts, classes, facts.seen(new))
    used = np.array([sample not in reasons for sample in new.samples])
    y = np.array([own if isinstance(own, int) else -1 for own in classes])
    if len(set(y[used])) < max(len(model.by_class), 2):
        seen = list(reasons.values()).count(SEEN)
        cause = f" The model was trained on {seen} of the samples." if seen else ""
        raise InputError(
            f"{facts.source} does not give every class a sample that the model has not "
            f"seen.{cause} Give another cohort, or use `omicsgp predict`."
        )
    covariates = None
    if (values := facts.covariates(adjust)) is not None and model.covariates:
        covariates = View(
            model.covariates.name, "other", model.covariates.features, values
        )
    labels = facts.column(facts.label, "--label").reindex(new.samples)
    is_as_trained = not (facts.asked.positive or facts.asked.negative)
    everyone = Dataset(
        name,
        new.samples,
        y,
        tuple(new.views),
        groups=facts.groups() if facts.group else None,
        label=labels.name,
        group=facts.group,
        left_out=new.left_out | reasons,
        warnings=(*new.warnings, *facts.warnings),
        metadata=facts.frame.reindex(new.samples, fill_value=""),
        class_names=tuple(trained.get("class_names", ())) if is_as_trained else (),
        covariates=covariates,
    )
    if model.by_class:
        return replace(everyone.take(used), classes=tuple(trained["classes"]))
    return replace(
        everyone.take(used),
        positive=tally(list(labels[used & (y == 1)])),
        negative=tally(list(labels[used & (y == 0)])),
    )

"""Score new samples, and compare the scores with labels where there are some."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.arrays import single_threaded
from omicsgp.datasets.formats.sheets import Sheet
from omicsgp.datasets.labels import (
    Labelling,
    chosen,
    classify,
    find_column,
    has_no_class,
    matcher,
)
from omicsgp.datasets.reading.metadata import (
    by_sample,
    id_columns,
    metadata_frame,
    without_missing,
)
from omicsgp.datasets.reading.pairing import pair_with
from omicsgp.datasets.reading.sources import open_metadata
from omicsgp.datasets.user_files import MetadataFile
from omicsgp.datasets.vocabulary import fold_text, is_missing
from omicsgp.decisions import cost_threshold, shift_prior
from omicsgp.deployment.model import Model
from omicsgp.deployment.new_samples import NewSamples, NewTable, read_new_samples
from omicsgp.design import VIEW
from omicsgp.errors import InputError, listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Policy:
    """How probabilities become decisions, where that differs from training.

    Parameters
    ----------
    prevalence : float, optional
        The share of positives expected among the new samples.
    cost_fp, cost_fn : float, optional
        The costs of a false positive and of a false negative.
    margin : float
        A probability this close to the threshold is flagged as ambiguous.
    """

    prevalence: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    margin: float = 0.1

    def __post_init__(self) -> None:
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise InputError(
                f"--prevalence is a share between 0 and 1, not {self.prevalence}."
            )
        if not all(
            cost is None or 0 < cost < np.inf for cost in (self.cost_fp, self.cost_fn)
        ):
            raise InputError("--cost-fp and --cost-fn must be positive.")
        if not 0 <= self.margin <= 1:
            raise InputError(
                "--margin is a distance between probabilities, from 0 to 1, not "
                f"{self.margin}."
            )

    def threshold(self, fitted: float) -> float:
        """A fitted threshold belongs to the training prevalence, so a stated prevalence
        or cost replaces it.
        """
        if self.prevalence or self.cost_fp or self.cost_fn:
            return cost_threshold(self.cost_fp or 1, self.cost_fn or 1)
        return fitted


def score_samples(model: Model, new: NewSamples, policy: Policy) -> pd.DataFrame:
    classifier = model.classifier
    with single_threaded():
        design = classifier.preprocessor.apply(new.views)
        prediction = classifier.ensemble.predict(design)
        distance = model.novelty.nearest(design.only([VIEW]).matrix())
    if seen := [new.samples[i] for i in np.flatnonzero(distance < 1e-10)]:
        log.warning(
            "%d samples were in the training data, so their scores flatter: %s.",
            len(seen),
            listing(seen, 3),
        )
    probability = classifier.calibrate(prediction.probability)
    threshold = policy.threshold(model.threshold)
    if policy.prevalence:
        probability = shift_prior(probability, classifier.prior, policy.prevalence)
    return pd.DataFrame(
        {
            "sample": new.samples,
            "probability": probability,
            "threshold": threshold,
            "predicted": (probability > threshold).astype(int),
            "latent_mean": prediction.latent_mean,
            "latent_sd": prediction.latent_sd,
            "ambiguous": (np.abs(probability - threshold) < policy.margin).astype(int),
            "unfamiliar": (distance > model.novelty.limit).astype(int),
        }
    )


def predict(
    model: Model, tables: Sequence[NewTable], policy: Policy | None = None
) -> pd.DataFrame:
    """Score new samples.

    Parameters
    ----------
    model : Model
    tables : list of path, TableFile or DataFrame
        One for each of the model's views, in the order of training.
    policy : Policy, optional
        Another prevalence, or costs.

    Returns
    -------
    DataFrame
        The table that `omicsgp predict` writes, with a row for each sample.
    """
    new = read_new_samples(model, tables)
    for warning in (
        *new.warnings,
        *(f"{sample!r} is left out: {why}." for sample, why in new.left_out.items()),
    ):
        log.warning("%s", warning)
    return score_samples(model, new, policy or Policy())


def _labelled_rows(
    metadata: MetadataFile, label: str, samples: list[str]
) -> pd.DataFrame:
    """The metadata, indexed as these samples are named."""
    sheet = open_metadata(metadata, label)
    frame = metadata_frame(sheet, label, metadata.options.skip_rows is not None)
    columns = id_columns(frame, metadata.id_column, metadata.source)
    named = Sheet.of_frame(pd.DataFrame(index=samples), "the table", "sample IDs")
    pairing = pair_with(named, frame, columns, "rows", lambda name: False)
    if pairing is None:
        raise InputError(
            f"No column of {metadata.source} has the table's sample IDs, such as "
            f"{listing(samples, 3)}. Make the names agree."
        )
    for warning in pairing.match.note("the table", metadata.source):
        log.warning("%s", warning)
    sample_of = {known: sample for sample, known in pairing.match.pairs.items()}
    rows = by_sample(frame, pairing.column, set(sample_of), sheet)
    return rows[rows.index.isin(sample_of)].rename(index=sample_of)


def _trained_classes(
    column: pd.Series, trained: dict[str, Any], negative: Sequence[str]
) -> list[int | str]:
    """Each row's class by the model's own label values, which need not all occur."""
    negative = negative or list(trained["negative"])
    key = matcher([*column, *negative, *trained["positive"]])
    known = dict.fromkeys(map(key, negative), 0) | dict.fromkeys(
        map(key, trained["positive"]), 1
    )
    if others := {v for v in column if key(v) not in known and not has_no_class(v)}:
        log.warning(
            "The model knows no label %s; name the classes with --positive and "
            "--negative.",
            listing(sorted(others)),
        )
    return [known.get(key(value), "no label") for value in column]


def read_truth(
    model: Model, new: NewSamples, metadata: MetadataFile | None, asked: Labelling
) -> pd.DataFrame:
    """Each sample's `y`, if known, its `group`, and whether it is `chosen` by --where.

    The model's own classes apply unless others are named. With no metadata file, they
    are read from the first table.
    """
    trained = model.about["dataset"]
    label = asked.label or trained["label"]
    if metadata:
        frame, source = _labelled_rows(metadata, label, new.samples), metadata.source
    else:
        frame, source = new.tables[0].metadata, new.tables[0].source
    frame = without_missing(frame, asked.missing)
    frame = frame[chosen(frame, asked, source).to_numpy()]
    if frame.index.has_duplicates:
        raise InputError(
            f"{source} has duplicate sample IDs: "
            f"{listing(frame.index[frame.index.duplicated()])}. Keep one row for each."
        )
    is_chosen = [not asked.where or sample in frame.index for sample in new.samples]
    has_label = fold_text(label) in map(fold_text, frame.columns)
    if asked.where and not (has_label or asked.label or asked.positive):
        return pd.DataFrame({"chosen": is_chosen})
    column = frame[find_column(frame, label, "--label", source)]
    if asked.positive:
        outcomes = classify(column, asked, source)[0]
    else:
        outcomes = _trained_classes(column, trained, asked.negative)
    pairs = zip(frame.index, outcomes, strict=True)
    classes = {sample: y for sample, y in pairs if isinstance(y, int)}
    if classes.keys().isdisjoint(new.samples):
        raise InputError(
            f"No sample has a usable label in column {column.name!r} of {source}, "
            f"which has the values {listing(column.unique())}. Give --positive."
        )
    groups = {}
    if asked.group:
        stated = frame[find_column(frame, asked.group, "--group", source)].items()
        groups = {s: fold_text(group) for s, group in stated if not is_missing(group)}
    return pd.DataFrame(
        {
            "y": pd.array([classes.get(sample) for sample in new.samples], "Int64"),
            "chosen": is_chosen,
            "group": [groups.get(sample, sample) for sample in new.samples],
        }
    )

"""Refuse, align or flag a new table that is on another scale than in training."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from omicsgp.errors import InputError, choose, listing
from omicsgp.models.alignment import aligned, positions
from omicsgp.models.model import Model, ViewSchema
from omicsgp.models.new_samples import NewSamples
from omicsgp.models.recognition import seen_by
from omicsgp.preprocessing.scale import Judgement, Measured, Scale
from omicsgp.preprocessing.transforms import ViewScaler
from omicsgp.preprocessing.views import FeatureTable, View
from omicsgp.utils.arrays import Array

CHOICES = ("refuse", "align", "score")
FEWEST_TO_ALIGN = 20
# So many odd samples, and such a share of the table, are no longer a few.
MANY_ODD, ODD_SHARE = 5, 1 / 3


class Mismatch(NamedTuple):
    """Rows of one table that are on another scale together."""

    rows: Array
    cause: str
    is_one_scale: bool = True  # whether one map could bring them all back


def measured(
    view: View, schema: ViewSchema, scaler: ViewScaler, may_be_logs: bool = False
) -> Measured:
    """Return the view with the model's columns, normalised as the model would."""
    is_present = positions(view.features, schema) >= 0
    return Measured(scaler.normalised(aligned(view, schema)), is_present, may_be_logs)


def _are_many(is_odd: Array) -> bool:
    return bool(is_odd.sum() >= max(MANY_ODD, ODD_SHARE * len(is_odd)))


def _mixes_scales(scale: Scale, table: Measured, found: Judgement) -> bool:
    """Tell whether many samples are off the scale, and the others plainly on it."""
    if not _are_many(found.is_odd):
        return False
    if not found.cause:
        return True
    return _are_many(~found.is_odd) and not scale.judge(table.take(~found.is_odd)).cause


def _mismatches(
    scale: Scale | None,
    table: Measured,
    read: FeatureTable,
    samples: Array,
    rows: Array,
) -> Iterator[Mismatch]:
    """Yield the groups of rows that are on another scale.

    A batch that its QCs could not correct is on an unknown one.
    """
    causes = np.array([read.uncorrected.get(sample, "") for sample in samples[rows]])
    for cause in filter(None, dict.fromkeys(causes)):
        yield Mismatch(rows[causes == cause], cause)
    rows = rows[causes == ""]
    if scale is None or not len(rows):
        return
    found = scale.judge(table.take(rows))
    if _mixes_scales(scale, table.take(rows), found):
        cause = (
            f"{found.is_odd.sum()} of its {len(rows)} samples, such as "
            f"{listing(samples[rows[found.is_odd]], 3)}, are far from the training "
            "values, and the others are not"
        )
        yield Mismatch(rows[found.is_odd], cause, is_one_scale=False)
    elif found.cause:
        yield Mismatch(rows, found.cause)


def _mapped(scale: Scale, table: Measured) -> tuple[Array, str]:
    """Return the rows on the training scale, and how they got there.

    One factor is preferred, since it keeps the differences that a cohort really has.
    """
    if shift := scale.judge(table).shift:
        values = scale.shifted(table.values, shift)
        if scale.fits_closely(table._replace(values=values)):
            return values, "one common factor was taken out of its values"
    return scale.by_quantiles(table.values), (
        "each feature was mapped to its training values by rank. That assumes a mix "
        "of outcomes like the one in training"
    )


def _replaced(view: View, schema: ViewSchema, rows: Array, values: Array) -> View:
    """Return the view with these rows of the model's columns in place of its own."""
    position, changed = positions(view.features, schema), view.values.copy()
    changed[np.ix_(rows, position[position >= 0])] = values[:, position >= 0]
    return replace(view, values=changed)


def _why_not_alignable(mismatch: Mismatch, scale: Scale | None) -> str:
    """Return the reason why these rows cannot be aligned, if there is one."""
    if not mismatch.is_one_scale:
        return "It mixes scales, so it cannot be aligned: give each part as a table."
    if scale is None:
        return "This model is too old to align a table: fit it again."
    if len(mismatch.rows) < FEWEST_TO_ALIGN:
        return (
            f"--unfamiliar align needs {FEWEST_TO_ALIGN} samples, and there are "
            f"{len(mismatch.rows)}."
        )
    return ""


def on_the_models_scale(
    model: Model,
    new: NewSamples,
    choice: str,
    chosen: Array | None = None,
    study: str = "",
) -> NewSamples:
    """Judge each table's `chosen` samples, and refuse, align or flag a mismatch.

    A sample that is off the scale by itself is flagged as unfamiliar in any case.
    Messages name the `study` that the chosen samples make up, if there is one.
    """
    choose(dict.fromkeys(CHOICES), choice, "--unfamiliar")
    samples = np.array(new.samples)
    views, as_aligned, notes = list(new.views), list(new.views), []
    is_unfamiliar = new.is_off_scale.copy()
    scalers = model.classifier.preprocessor.scalers
    for k, (schema, read) in enumerate(zip(model.views, new.tables, strict=True)):
        scale, is_measured = schema.scale, views[k].is_measured
        rows = np.flatnonzero(is_measured if chosen is None else is_measured & chosen)
        table = measured(views[k], schema, scalers[k], new.may_be_logs[k])
        for mismatch in _mismatches(scale, table, read, samples, rows):
            finding = (
                f"{read.source}{study and f', in the study {study!r},'} is on another "
                f"scale than the model's training data: {mismatch.cause}."
            )
            obstacle = _why_not_alignable(mismatch, scale)
            if choice == "refuse" or (choice == "align" and obstacle):
                way = obstacle or "--unfamiliar align maps it to the training values."
                raise InputError(
                    f"{finding} Its predictions would be wrong, so give the values as "
                    f"they were in training. {way} --unfamiliar score takes it as it "
                    "is."
                )
            if scale is not None:
                values, how = _mapped(scale, table.take(mismatch.rows))
                as_aligned[k] = _replaced(as_aligned[k], schema, mismatch.rows, values)
            if choice == "align":
                views[k] = as_aligned[k]
                notes.append(f"{finding} To align it, {how}.")
            else:
                is_unfamiliar[mismatch.rows] = True
                notes.append(
                    f"{finding} It is scored as it is, so its probabilities and calls "
                    "cannot be trusted."
                )
        if scale is not None and len(rows):
            table = measured(views[k], schema, scalers[k], new.may_be_logs[k])
            is_unfamiliar[rows] |= scale.judge(table.take(rows)).is_odd
    # The chosen samples are recognised by themselves, as the rest may be training's.
    # Another scale must not hide those that the model was trained on.
    rows = np.ones(len(samples), bool) if chosen is None else chosen
    seen = new.seen.copy()
    if rows.any() and not rows.all():
        seen[rows] = seen_by(model, [v.take(rows) for v in new.views], samples[rows])
    if notes:
        seen[rows] |= seen_by(model, [v.take(rows) for v in as_aligned], samples[rows])
    return replace(
        new,
        views=views,
        seen=seen,
        is_off_scale=is_unfamiliar,
        scale_notes=(*new.scale_notes, *notes),
    )

"""Recognise the samples, or the subjects, that a model was trained on.

Values decide, so that other IDs, rounding, rarefying and a filtered table hide nothing.
Names only corroborate, since many studies have an S1, unless both sides declare them as
their groups.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import pdtrc

from omicsgp.data.vocabulary import SAMPLE_ID, SUBJECT
from omicsgp.errors import listing
from omicsgp.models.alignment import aligned, positions
from omicsgp.models.fingerprints import Fingerprints, are_copies, bare
from omicsgp.models.model import Model
from omicsgp.models.scoring import restored, training_blocks, values_for, views_for
from omicsgp.preprocessing.views import View
from omicsgp.utils.arrays import FEWEST_FEATURES, NEIGHBOURS, Array, nearest

SAME = 1e-5  # a distance that is rounding error
ABUNDANT = 20  # a sample's top taxa, which another draw of reads hardly changes
LEAST_SHARE, TIMES_CHANCE, LEVEL = 0.25, 3, 1e-4

AGREEING = 0.85  # the share of namesakes with their outcome in training
_NUMBERED = re.compile(r"([^\W\d_]*)[\W_]*\d{1,4}")
CANNOT_RECOGNISE = (
    "a panel of an earlier release cannot tell whether it was trained on some of "
    "these, or on their subjects. If it was, its scores flatter."
)

Neighbours = tuple[Array, Array]  # the nearest training rows, and their distances


def checksums(names: Iterable[str]) -> Array:
    return np.array([zlib.crc32(name.encode()) for name in bare(names)])


def _by_abundant_taxa(known: Array, x: Array) -> Neighbours:
    """Find the nearest rows by a sample's top taxa. With too few, none is near."""
    count = min(NEIGHBOURS, len(known))
    rows, distances = np.zeros((len(x), count), int), np.full((len(x), count), np.inf)
    for i, sample in enumerate(x):
        top = np.argsort(-sample, kind="stable")[
            : min(ABUNDANT, np.count_nonzero(sample))
        ]
        if len(top) >= FEWEST_FEATURES:
            offset = sample[top[-1]] / 2
            logs = [
                np.log(np.maximum(v[..., top], 0) + offset)
                for v in (known, sample[None])
            ]
            rows[i], distances[i] = (part[0] for part in nearest(*logs))
    return rows, distances


def _nearest_training_rows(
    model: Model, views: Sequence[View]
) -> Iterator[tuple[View, Array, Array]]:
    """Yield each view that has enough features, with its nearest training rows.

    If no view has, an exact match is sought in all of them together.
    """
    scalers = model.classifier.preprocessor.scalers
    narrow = []
    for view, schema, scaler, block in zip(
        views, model.views, scalers, training_blocks(model), strict=True
    ):
        present = positions(view.features, schema)[scaler.kept] >= 0
        values = aligned(view, schema)
        pair = block[:, present], scaler.apply(values)[:, present]
        if present.sum() < FEWEST_FEATURES:
            narrow.append(pair)
            continue
        known = np.flatnonzero(block.any(axis=1))  # a row that lacked the view is all 0
        found = [nearest(pair[0][known], pair[1])]
        if schema.kind == "taxa":
            abundances = restored(scaler, block)[known], scaler.select(values)
            found.append(_by_abundant_taxa(*(x[:, present] for x in abundances)))
        for rows, distances in found:
            yield (
                view,
                known[rows],
                np.where(view.is_measured[:, None], distances, np.inf),
            )
    if len(narrow) == len(views):
        known, x = map(np.hstack, zip(*narrow, strict=True))
        if len(np.unique(known, axis=0)) == len(known):  # or strangers would match too
            rows, distances = nearest(known, x)
            yield views[0], rows[:, :1], distances[:, :1]


def _namesakes(new_names: Array, known: Array, closest: Array) -> Array:
    """Flag samples with a known name, if far more lie closest to it than by chance."""
    is_known = np.isin(new_names, known)
    hits = int((known[closest] == new_names).sum())
    expected = sum((known == name).mean() for name in new_names[is_known])
    # The Poisson chance of at least as many hits.
    is_clear = hits > 0 and pdtrc(hits - 1, TIMES_CHANCE * expected) < LEVEL
    return is_known & bool(is_clear and hits >= LEAST_SHARE * is_known.sum())


def _are_the_training_samples(panel: Model, views: Sequence[View]) -> bool:
    """Tell whether the samples have the number and the means of a panel's own."""
    steps = zip(
        panel.classifier.preprocessor.scalers, values_for(panel, views), strict=True
    )
    means = np.hstack([scaler.apply(x).mean(axis=0) for scaler, x in steps])
    is_as_many = len(views[0].values) == panel.dataset.samples
    return bool(is_as_many and np.abs(means).max() < SAME)


def _by_fingerprints(
    model: Model,
    prints: Fingerprints,
    views: Sequence[View],
    names: Sequence[list[str]],
) -> Array:
    values, scalers = values_for(model, views), model.classifier.preprocessor.scalers
    pairs = zip(views, model.views, strict=True)
    are_present = [positions(view.features, schema) >= 0 for view, schema in pairs]
    read = np.hstack([x[:, s.kept] for x, s in zip(values, scalers, strict=True)])
    as_read = [
        View(schema.name, schema.kind, schema.features, x)
        for schema, x in zip(model.views, values, strict=True)
    ]
    return prints.seen(as_read, are_present, read, names)


def _by_rows(model: Model, views: Sequence[View], names: Sequence[list[str]]) -> Array:
    seen = np.zeros(len(views[0].values), dtype=bool)
    for view, rows, distances in _nearest_training_rows(model, views):
        seen |= are_copies(distances, distances[:, 0] < SAME, view)
        for new_names, known in product(map(checksums, names), model.names):
            seen |= _namesakes(new_names, known, rows[:, 0])
    return seen


def seen_by(model: Model, views: Sequence[View], *names: Iterable[str]) -> Array:
    """Tell whether the model, or one that it borrowed, knows each sample.

    `names` are the samples' IDs, and their subjects' if there are any.
    """
    listed = [list(some) for some in names]
    if model.fingerprints is not None:
        seen = _by_fingerprints(model, model.fingerprints, views, listed)
    elif model.novelty is not None:
        seen = _by_rows(model, views, listed)
    else:
        seen = np.full(len(views[0].values), _are_the_training_samples(model, views))
    if model.borrowed is not None:
        seen |= seen_by(model.borrowed, views_for(model.borrowed, views), *listed)
    return seen


def _agree(trained: Array, new: Array) -> bool:
    return bool(np.isclose(trained, new, rtol=0.1).mean() >= AGREEING)


def _is_commonplace(name: str) -> bool:
    """Tell whether any study could have a subject of this name, such as P07."""
    match = _NUMBERED.fullmatch(name)
    return bool(match and (len(match[1]) <= 2 or match[1] in SUBJECT | SAMPLE_ID))


def declared_subjects(
    model: Model, subjects: Array, y: Array | None
) -> tuple[Array, Array]:
    """Flag the samples of the model's own groups, and those that only share a name.

    Two studies may both have a subject 7. Namesakes are the same subjects if their
    names are distinctive, or if they have the outcomes `y` that they had in training.
    """
    none = np.zeros(len(subjects), bool)
    names, is_known = checksums(subjects), none
    if model.dataset.group and model.fingerprints is not None:
        is_known = model.fingerprints.overlap(subjects)
    elif model.dataset.group and len(model.names) > 1:
        is_known = np.isin(names, model.names[1])
    if not is_known.any():
        return none, none
    are_same = not any(map(_is_commonplace, bare(subjects[is_known])))
    if y is not None and model.y is not None and not are_same:
        trained = model.y
        if model.by_class:
            trained = np.array([part.y for part in model.by_class]).argmax(axis=0)
        rows = np.flatnonzero(is_known & ~np.isnan(y))
        nearest_outcomes = [
            min(trained[model.names[1] == names[i]], key=lambda had: abs(had - y[i]))
            for i in rows
        ]
        are_same = bool(len(rows)) and _agree(np.array(nearest_outcomes), y[rows])
    return (is_known, none) if are_same else (none, is_known)


def namesakes_warning(subjects: Array) -> str:
    return (
        f"{len(subjects)} samples have a group that the model's training had too, such "
        f"as {listing(dict.fromkeys(subjects), 3)}, but nothing else shows the same "
        "subjects, so they count as others. If they are the same, leave them out with "
        "--where."
    )

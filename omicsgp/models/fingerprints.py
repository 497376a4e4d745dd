"""Recognise training samples and subjects from a model that holds none of them.

A sample leaves a short random projection, and a hash of its row. A name leaves so few
bits that they confirm an overlap of many subjects, and identify none.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import bdtrc

from omicsgp.preprocessing.private import private_scaler
from omicsgp.preprocessing.transforms import Log, ViewScaler
from omicsgp.preprocessing.views import View
from omicsgp.utils.arrays import COPY, Array, Standardizer, has_values, nearest, varies

MOST_FEATURES, FEWEST_NUMBERS = 128, 8
FEATURES_FOR_A_NUMBER = 4  # of a projection, so that no value can be rebuilt
RARE_SHARE = 0.005  # of a taxon, below which another draw of reads changes its log much
DOMINANT = 2  # taxa
FARTHEST = 3  # SDs
BUCKETS_FOR_A_NAME, TAGS = 16, 8
LEVEL, LEAST_SHARE = 1e-4, 0.25
BITS = 14  # of a value, so that rounding error seldom changes the hash of its row


def _hashes(contents: Iterable[bytes], use: bytes) -> Array:
    digests = (blake2b(content, digest_size=4, person=use) for content in contents)
    return np.array([int.from_bytes(digest.digest()) for digest in digests], np.int64)


def bare(names: Iterable[str]) -> list[str]:
    """Return the names in one case, without any study that joining put before them."""
    return [str(name).rpartition(":")[2].casefold() for name in names]


def _tags(names: Iterable[str]) -> Array:
    return (_hashes(map(str.encode, bare(names)), b"tag") % TAGS).astype(np.uint8)


def _row_hashes(x: Array) -> Array:
    fractions, powers = np.frexp(np.nan_to_num(x))
    rounded = np.ldexp(np.rint(np.ldexp(fractions, BITS)), powers - BITS) + 0.0
    return _hashes((row.tobytes() for row in rounded.astype("<f8")), b"row")


def _is_beyond_chance(hits: int, tries: int, chance: float) -> bool:
    return bool(hits and bdtrc(hits - 1, tries, chance) < LEVEL)


def are_copies(distances: Array, is_exact: Array, view: View) -> Array:
    """Tell which samples lie so near to a training sample that they are copies of it.

    Samples that one or two taxa dominate resemble each other, whoever gave them. They
    count only if the table has other copies that were processed anew.
    """
    is_near = distances[:, 0] < COPY * distances[:, -1]
    if view.kind != "taxa":
        return is_near | is_exact
    is_plain = (view.values > RARE_SHARE).sum(axis=1) <= DOMINANT
    has_reworked = (is_near & ~is_exact & ~is_plain).any() or is_plain.all()
    return (is_near & (has_reworked | ~is_plain)) | is_exact


@dataclass(frozen=True)
class Sketch:
    """Random projections of one view's commonest features, in no order."""

    scaler: ViewScaler
    signs: Array  # (features, numbers)
    rows: Array
    tags: Array  # three bits of each row's sample ID, and of its subject's name

    @classmethod
    def fit(cls, view: View, names: Sequence[Sequence[str]]) -> "Sketch | None":
        """Sketch a view, unless it has too few features to hide its values."""
        x = view.values[view.is_measured]
        filled = np.nan_to_num(x)
        common = filled.mean(axis=0) if view.is_shares else (filled != 0).mean(axis=0)
        order = np.argsort(-common, kind="stable")
        kept = np.sort(order[varies(filled)[order]][:MOST_FEATURES])
        if (numbers := len(kept) // FEATURES_FOR_A_NUMBER) < FEWEST_NUMBERS:
            return None
        unit = Standardizer(np.zeros(len(kept)), np.ones(len(kept)))
        scaler = ViewScaler(kept, unit.mean, Log(np.full(len(kept), RARE_SHARE)), unit)
        if not view.is_shares:
            scaler = private_scaler(scaler, view)
        signs = np.random.default_rng(0).choice([-1, 1], (len(kept), numbers))
        rows = cls._projected(scaler, signs, x, np.ones(len(kept), bool))
        rows = rows.astype(np.float16)
        order = np.lexsort(rows.T)
        tags = np.column_stack([_tags(some)[view.is_measured] for some in names])
        return cls(scaler, signs.astype(np.int8), rows[order], tags[order])

    @staticmethod
    def _projected(
        scaler: ViewScaler, signs: Array, x: Array, is_present: Array
    ) -> Array:
        z = scaler.apply(x)
        if scaler.standardizer.mean.any():  # an absent taxon is 0, and so needs nothing
            z = z.clip(-FARTHEST, FARTHEST) * is_present
        return z @ signs

    def neighbours(self, x: Array, is_present: Array) -> tuple[Array, Array] | None:
        """Return each row's nearest sketches and distances, if enough features show."""
        is_present = is_present[self.scaler.kept]
        if is_present.sum() < FEATURES_FOR_A_NUMBER * FEWEST_NUMBERS / 2:
            return None
        projected = self._projected(self.scaler, self.signs, x, is_present)
        rows, distances = nearest(self.rows.astype(float), projected)
        return rows, np.where(has_values(x)[:, None], distances, np.inf)


@dataclass(frozen=True, repr=False)
class Fingerprints:
    """What a model keeps to recognise its training samples. It has no labels.

    Its fields may change between releases.

    Parameters
    ----------
    sketches : tuple
        Short random projections of each view, or None where it has too few features.
    rows : ndarray
        The sorted hashes of the values that the model reads. It is empty where two
        samples have the same, as strangers then would too.
    buckets : int
        The number of values that a name is hashed to.
    filled : ndarray
        The sorted buckets of the sample IDs and the subjects' names.
    """

    sketches: tuple[Any, ...]  # each a Sketch, or None
    rows: Array
    buckets: int
    filled: Array

    @classmethod
    def fit(
        cls, views: Sequence[View], read: Array, names: Sequence[Sequence[str]]
    ) -> "Fingerprints":
        """Take the `views`, the values that are `read`, and the IDs and subjects."""
        every = {name for some in names for name in bare(some)}
        buckets = BUCKETS_FOR_A_NAME * len(every)
        rows = np.unique(_row_hashes(read))
        return cls(
            tuple(Sketch.fit(view, names) for view in views),
            rows if len(rows) >= 0.9 * len(set(names[1])) else rows[:0],
            buckets,
            np.unique(_hashes(map(str.encode, every), b"name") % buckets),
        )

    def overlap(self, names: Iterable[str]) -> Array:
        """Flag the names that training may have had, if far more do than by chance."""
        codes = _hashes(map(str.encode, bare(names)), b"name")
        is_known = np.isin(codes % self.buckets, self.filled)
        counts = len(set(codes[is_known])), len(set(codes))
        return is_known & _is_beyond_chance(*counts, len(self.filled) / self.buckets)

    def seen(
        self,
        views: Sequence[View],
        are_present: Sequence[Array],
        read: Array,
        names: Sequence[Sequence[str]],
    ) -> Array:
        """Tell which samples it knows, or knows the subject of.

        The `views` have the model's features. Names count only if their samples also
        lie nearest to their namesakes, since many studies have an S1.
        """
        is_exact = np.isin(_row_hashes(read), self.rows)
        seen = is_exact.copy()
        for sketch, view, is_present in zip(
            self.sketches, views, are_present, strict=True
        ):
            found = sketch and sketch.neighbours(view.values, is_present)
            if not (sketch and found):
                continue
            rows, distances = found
            seen |= are_copies(distances, is_exact, view)
            # That copies have their own IDs says nothing of the other samples' IDs.
            open_to = ~seen, np.ones(len(seen), bool)
            for some, among in zip(names, open_to, strict=False):
                is_known = np.zeros(len(seen), bool)
                is_known[among] = self.overlap(compress(some, among))
                tries = int(is_known.sum())
                for tags in sketch.tags.T:
                    hits = int((tags[rows[:, 0]] == _tags(some))[is_known].sum())
                    if hits >= LEAST_SHARE * tries and _is_beyond_chance(
                        hits, tries, 1 / TAGS
                    ):
                        seen |= is_known
        return seen

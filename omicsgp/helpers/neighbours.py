"""Each row's nearest rows, and how near a copy is."""

import numpy as np

from omicsgp.helpers.arrays import Array, squared_distances

NEIGHBOURS = 5
COPY = 0.3  # of the distance to the fifth neighbour
FEWEST_FEATURES = 10  # with fewer, strangers come as close as copies
CHUNK = 256


def nearest(known: Array, x: Array, groups: Array | None = None) -> tuple[Array, Array]:
    """For each row of x, its five nearest known rows and their distances, in order.

    With `groups`, x is those rows themselves, and a row's own group is passed over.
    """
    count = min(NEIGHBOURS, len(known))
    rows, distances = [], []
    for start in range(0, len(x), CHUNK):
        d2 = squared_distances(known, x[start : start + CHUNK]).T.copy()
        if groups is not None:
            d2[groups[start : start + CHUNK, None] == groups] = np.inf
        some = np.argpartition(d2, count - 1)[:, :count]
        found = np.take_along_axis(d2, some, axis=1)
        order = np.argsort(found, kind="stable")
        rows.append(np.take_along_axis(some, order, axis=1))
        distances.append(np.sqrt(np.take_along_axis(found, order, axis=1)))
    return np.vstack(rows), np.vstack(distances)

"""The parts of sample IDs, any of which may name a subject."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd

MOST_PIECES = 10
_PIECE = re.compile(r"\d+|[^\W\d_]+")


def pieces_of(text: str) -> list[str]:
    """It is cut at separators and around digits."""
    return _PIECE.findall(text)


def id_pieces(samples: Sequence[str]) -> Iterator[list[str]]:
    """Each run of pieces, as a column.

    Pieces are counted from the start and from the end, as IDs may differ in length.
    """
    pieces = list(map(pieces_of, samples))
    count = min(max(map(len, pieces)), MOST_PIECES)
    cuts = [slice(start, stop) for start, stop in combinations(range(count + 1), 2)]
    cuts += [slice(-cut.stop, -cut.start or None) for cut in cuts]
    cuts += [slice(None, -k) for k in range(1, count)]
    cuts += [slice(k, None) for k in range(1, count)]
    seen = set()
    for cut in cuts:
        column = [" ".join(of_sample[cut]) for of_sample in pieces]
        partition = pd.factorize(pd.Series(column))[0].tobytes()
        if partition not in seen:
            seen.add(partition)
            yield column


def id_stems(samples: Sequence[str]) -> Iterator[list[str]]:
    """Without the last character or two, as where 1071 and 1072 are visits of 107."""
    for length in (1, 2):
        yield [sample[:-length] for sample in samples]

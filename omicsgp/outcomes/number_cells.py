"""Read a column of text as the numbers to predict."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsgp.errors import InputError, listing
from omicsgp.helpers.cells import ambiguous_mark, has_no_class, matcher, parse_number

NO_VALUE = "no value of the outcome"
# What labs type for a missing number, beyond the words for a missing label.
_NO_NUMBER = re.compile(
    r"\.|n\.?[ad]\.?|none|not (measured|recorded|done|determined)", re.IGNORECASE
)
_CODE = re.compile(r"-1|-9|-?(9{2,}(\.9+)?|8{3,}|7{3,})")


def _is_blank(cell: str) -> bool:
    return has_no_class(cell) or bool(_NO_NUMBER.fullmatch(cell.strip()))


def _named_cells(cells: pd.Series) -> str:
    shown = [f"{cell!r} for {sample!r}" for sample, cell in cells.head(3).items()]
    return ", ".join(shown) + (f" and {len(cells) - 3} more" if len(cells) > 3 else "")


def _codes(numbers: pd.Series) -> pd.Series:
    """Which are a code for missing, such as 999 or -9, far from all the others."""
    may_be = numbers.map(lambda number: bool(_CODE.fullmatch(f"{number:.10g}")))
    low, high = numbers[~may_be].min(), numbers[~may_be].max()
    is_far = (numbers > 2 * high - low) | (numbers < 2 * low - high)
    is_lone_negative = (low >= 0) & (numbers < min(low - 2, 0))
    return may_be & (is_far | is_lone_negative)


def _refuse_words(stray: pd.Series, known: pd.Series, place: str) -> InputError:
    words = list(dict.fromkeys(stray.str.strip()))
    remedy = (
        "Write plain numbers, or leave those out with --missing "
        f"{shlex.quote(','.join(words[:5]))}."
    )
    if len(stray) == len(known):
        remedy = (
            "Write plain numbers. For words, list them in rising order with --order, "
            "or use --label."
        )
    return InputError(
        f"The {place} has cells that are no number: {_named_cells(stray)}. {remedy}"
    )


def numbers_in(
    column: pd.Series, place: str, must_be_positive: bool
) -> list[float | str]:
    """Each row's number, or the reason why it has none."""
    is_blank = column.map(_is_blank).to_numpy(bool)
    known = column[~is_blank]
    if doubtful := ambiguous_mark(list(known), ","):
        raise InputError(
            f"In the {place}, the comma of {doubtful!r} could mark decimals or "
            "thousands. Write the numbers without commas."
        )
    # Beside 850.5, the comma of 1,200.5 or of 1,200 groups thousands.
    has_points = known.str.contains(r"\.\d+$").any()
    numbers = known.map(
        lambda cell: parse_number(cell, "point") if has_points else None
    )
    numbers = numbers.astype(float).where(
        numbers.notna(), known.map(parse_number).astype(float).to_numpy()
    )
    if (is_stray := numbers.isna().to_numpy()).any():
        raise _refuse_words(known[is_stray], known, place)
    if len(known) and len(codes := known[_codes(numbers).to_numpy()]):
        raise InputError(
            f"The {place} has {_named_cells(codes)}, far from its other values. If "
            "that is a code for no value, give "
            f"--missing={shlex.quote(codes.iloc[0].strip())}. If it is a true one, "
            "change its last digit."
        )
    if must_be_positive and len(low := known[(numbers <= 0).to_numpy()]):
        raise InputError(
            f"--log-outcome needs numbers above 0, and the {place} has "
            f"{_named_cells(low)}. Leave the option out, or those samples with --where."
        )
    values = np.full(len(column), NO_VALUE, object)
    values[~is_blank] = numbers.tolist()
    return values.tolist()


def positions_in(column: pd.Series, order: Sequence[str]) -> list[float | str]:
    """Each row's place among the ordered words, or the reason why it has none."""
    key = matcher(column, order)
    position = {key(word): float(k) for k, word in enumerate(order)}

    def reason(cell: str) -> str:
        return NO_VALUE if _is_blank(cell) else f"{listing([cell])} is not in --order"

    return [position.get(key(cell), reason(cell)) for cell in column]

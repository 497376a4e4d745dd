"""Cells of text as points in time."""

import re

import numpy as np
import pandas as pd

from omicsgp.helpers.arrays import Array

MOSTLY = 0.8  # of the cells
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2})([ t].*)?"
    rf"|(19|20)\d\d-\d\d|(\d+[-/ .]*)?{_MONTH}[-/ ]*\d[-/ ,:\d]*"
)


def dates_in(cells: list[str]) -> list[Array]:
    """As seconds, with the month first and with the day first if those differ."""
    if np.mean([bool(_DATE.fullmatch(cell)) for cell in cells]) < MOSTLY:
        return []
    readings = []
    for dayfirst in (False, True):
        each = [
            pd.to_datetime(
                [cell],
                "coerce",
                dayfirst and not cell[:4].isdigit(),
                utc=True,
                format="mixed",
            )[0]
            for cell in cells
        ]
        readings.append([np.nan if pd.isna(d) else d.timestamp() for d in each])
    return list(np.unique(readings, axis=0))

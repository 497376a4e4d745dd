"""Take each sample's dilution out of its values."""

import warnings
from dataclasses import dataclass

import numpy as np

from omicsgp.helpers.arrays import Array

NORMALISATIONS = ("none", "total", "pqn")
# Logs that happen to be positive are small, and vary little beside their size.
LARGEST_LOG, LOG_VARIATION = 50, 0.15


def are_logs(x: Array) -> bool:
    if np.nanmin(x) < 0:
        return True
    known = np.ma.masked_invalid(np.where(x > 0, x, np.nan))
    variation = np.ma.median(known.std(axis=0) / known.mean(axis=0))
    return bool(np.nanmax(x) < LARGEST_LOG and variation < LOG_VARIATION)


def _logs(x: Array, is_logged: bool) -> Array:
    """NaN where a value is missing, or zero and so undetected."""
    if is_logged:
        return np.where(x == 0, np.nan, x)
    return np.log(np.where(x > 0, x, np.nan))


def _median(x: Array, axis: int) -> Array:
    with warnings.catch_warnings(action="ignore"):  # a line may have no value
        return np.nanmedian(x, axis=axis)


@dataclass(frozen=True)
class Normaliser:
    """Divides a sample by its total, or by the median of its ratios to a reference.

    The second is probabilistic quotient normalisation. Logs are shifted instead.
    """

    method: str
    reference: Array  # each feature's median log
    is_logged: bool

    @classmethod
    def fit(cls, method: str, x: Array, signed: bool = False) -> "Normaliser":
        is_logged = signed or are_logs(x)
        return cls(method, _median(_logs(x, is_logged), 0), is_logged)

    def log_dilution(self, x: Array) -> Array:
        """How far each sample lies above the reference; NaN if it has no value."""
        logs = _logs(x, self.is_logged)
        if self.method == "pqn":
            return _median(logs - self.reference, 1)
        if self.is_logged:
            return np.ma.masked_invalid(logs - self.reference).mean(1).filled(np.nan)
        totals = np.nansum(np.exp(logs), axis=1) / np.nansum(np.exp(self.reference))
        return _logs(totals, False)

    def apply(self, x: Array) -> Array:
        shift = np.nan_to_num(self.log_dilution(x))[:, None]
        return np.where(x == 0, 0, x - shift) if self.is_logged else x / np.exp(shift)

"""Filters, transforms and scaling, fitted on training rows and applied to one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omicsgp.arrays import Array, Standardizer, varies
from omicsgp.errors import InputError
from omicsgp.transforms import TRANSFORMS, Transform


def _medians(x: Array) -> Array:
    """Each column's median of the values it has; 0 when it has none."""
    ordered, known = np.sort(x, axis=0), (~np.isnan(x)).sum(axis=0)
    columns = np.arange(x.shape[1])
    return np.nan_to_num((ordered[np.maximum(known - 1, 0) // 2, columns] + ordered[known // 2, columns]) / 2)


def _filled(x: Array, fill: Array) -> Array:
    missing = np.isnan(x)
    return np.where(missing, fill, x) if missing.any() else x


@dataclass(frozen=True)
class ViewScaler:
    """One view's preprocessing: select columns, fill missing values, transform, standardise."""

    kept: Array
    fill: Array
    transform: Transform
    standardizer: Standardizer

    @classmethod
    def fit(cls, x: Array, kind: str, transform: str, min_prevalence: float) -> "ViewScaler":
        # Under a transform, a missing value of a non-negative view is one below the detection limit.
        undetected = transform != "none" and not (x < 0).any()
        fill = np.zeros(x.shape[1]) if undetected or not np.isnan(x).any() else _medians(x)
        prevalent = (np.abs(x) > 0).sum(axis=0) >= min_prevalence * len(x) - 1e-9
        x = _filled(x, fill)
        kept = np.flatnonzero(prevalent & varies(x))
        if not len(kept):
            raise InputError("no feature varies among the training samples and passes --min-prevalence")
        x = x.take(kept, axis=1)
        fitted = TRANSFORMS[transform](x, kind)
        return cls(kept, fill[kept] if undetected else _medians(x), fitted, Standardizer.fit(fitted.apply(x)))

    def select(self, x: Array) -> Array:
        """The kept columns on their original scale, with no value missing."""
        return _filled(x.take(self.kept, axis=1), self.fill)

    def apply(self, x: Array) -> Array:
        return self.standardizer.apply(self.transform.apply(self.select(x)))

    def abundance(self, z: Array) -> Array:
        """The abundances of synthetic rows. What is zero but for rounding error is zero."""
        values = self.transform.invert(self.standardizer.invert(z))
        typical = np.abs(self.transform.invert(self.standardizer.mean[None]))
        return np.where(values > 1e-12 * typical, values, 0.0)


@dataclass(frozen=True)
class Preprocessor:
    """Every view's scaler. The result has the views side by side."""

    views: tuple[ViewScaler, ...]

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(len(view.kept) for view in self.views)

    def apply(self, views: Sequence[Array]) -> Array:
        return np.hstack([scaler.apply(x) for scaler, x in zip(self.views, views, strict=True)])

"""Array types, random streams and the scaling that the methods share."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def derive_seed(seed: int, *identity: object) -> int:
    """A seed that depends on the run's seed and on who asks, never on the order of
    work.
    """
    words = [zlib.crc32(str(part).encode()) for part in identity]
    return int(np.random.SeedSequence([seed, *words]).generate_state(1)[0])


def varies(x: Array) -> Array:
    """Which columns differ between rows by more than rounding error."""
    low, high = x.min(axis=0), x.max(axis=0)
    return high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))


@dataclass(frozen=True)
class Standardizer:
    """Zero mean and unit variance per column. A constant column is only centred."""

    mean: Array
    scale: Array

    @classmethod
    def fit(cls, x: Array) -> "Standardizer":
        return cls(x.mean(axis=0), np.where(varies(x), x.std(axis=0), 1.0))

    def apply(self, x: Array) -> Array:
        z = x - self.mean
        z /= self.scale
        return z

    def invert(self, z: Array) -> Array:
        return z * self.scale + self.mean


@dataclass(frozen=True)
class Prediction:
    """P(y = 1) for each row, with the latent function's mean and SD where the model has
    one.
    """

    probability: Array
    latent_mean: Array
    latent_sd: Array

    @classmethod
    def mixture(cls, parts: "list[Prediction]") -> "Prediction":
        """The equal-weight mixture. Its SD includes the spread between the parts."""
        if len(parts) == 1:
            return parts[0]
        means = np.array([part.latent_mean for part in parts])
        within = np.mean([part.latent_sd**2 for part in parts], axis=0)
        probability = np.mean([part.probability for part in parts], axis=0)
        return cls(probability, means.mean(axis=0), np.sqrt(within + means.var(axis=0)))

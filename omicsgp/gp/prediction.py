"""What a fitted model says of some rows, and the mean of several models."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from omicsgp.features.design import Design
from omicsgp.helpers.arrays import Array


@dataclass(frozen=True)
class Prediction:
    """Each row's expected y, with the latent function's mean and SD if there is one."""

    expected: Array
    latent_mean: Array
    latent_sd: Array

    @classmethod
    def plain(cls, expected: Array) -> "Prediction":
        return cls(expected, *np.full((2, len(expected)), np.nan))

    @property
    def probability(self) -> Array:
        """For two classes, the expected y is P(y = 1)."""
        return self.expected

    @classmethod
    def mixture(cls, parts: "list[Prediction]") -> "Prediction":
        """The equal-weight mixture. Its SD includes the spread between the parts."""
        if len(parts) == 1:
            return parts[0]
        means = np.array([part.latent_mean for part in parts])
        within = np.mean([part.latent_sd**2 for part in parts], axis=0)
        probability = np.mean([part.probability for part in parts], axis=0)
        return cls(probability, means.mean(axis=0), np.sqrt(within + means.var(axis=0)))


class Predictor(Protocol):
    def predict(self, x: Array) -> Prediction: ...


@dataclass(frozen=True)
class Ensemble:
    """The mean of one or more predictors, each reading its own blocks of a design."""

    members: tuple[Predictor, ...]
    reads: tuple[tuple[str, ...], ...]  # for each member, the roles of its blocks

    def predict(self, design: Design) -> Prediction:
        parts = [
            member.predict(design.only(roles).matrix())
            for member, roles in zip(self.members, self.reads, strict=True)
        ]
        return Prediction.mixture(parts)

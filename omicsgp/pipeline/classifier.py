"""A trained pipeline: everything between a sample's raw values and its probability."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from omicsgp.arrays import Array, Prediction
from omicsgp.graphs.embedding import Embedding
from omicsgp.pipeline.fitted import Predictor
from omicsgp.preprocessing import Preprocessor
from omicsgp.recalibration import Calibrator


@dataclass(frozen=True)
class Batch:
    """Preprocessed rows, which remember their embeddings so that models can share
    them.
    """

    x: Array
    abundance: Array  # the first view's kept columns, on their original scale
    _embedded: dict[int, tuple[Embedding, Array]] = field(default_factory=dict)

    @classmethod
    def of(cls, preprocessor: Preprocessor, views: Sequence[Array]) -> "Batch":
        return cls(preprocessor.apply(views), preprocessor.views[0].select(views[0]))

    @property
    def first_view(self) -> Array:
        return self.x[:, : self.abundance.shape[1]]

    def remember(self, embedding: Embedding, embedded: Array) -> None:
        self._embedded[id(embedding)] = embedding, embedded

    def design(self, embedding: Embedding | None) -> Array:
        """The views, followed by the embedding if there is one."""
        if embedding is None:
            return self.x
        if id(embedding) not in self._embedded:
            self.remember(embedding, embedding.apply(self.first_view, self.abundance))
        return np.hstack([self.x, self._embedded[id(embedding)][1]])


@dataclass(frozen=True)
class Member:
    predictor: Predictor
    embedding: Embedding | None


@dataclass(frozen=True)
class Classifier:
    preprocessor: Preprocessor
    members: tuple[Member, ...]
    prior: float  # the prevalence that its probabilities carry
    calibrator: Calibrator | None = None

    def uncalibrated(self, batch: Batch) -> Prediction:
        return Prediction.mixture(
            [m.predictor.predict(batch.design(m.embedding)) for m in self.members]
        )

    def calibrate(self, prediction: Prediction) -> Prediction:
        """Only the probability changes; the latent moments stay the model's own."""
        if self.calibrator is None:
            return prediction
        return replace(
            prediction, probability=self.calibrator.apply(prediction.probability)
        )

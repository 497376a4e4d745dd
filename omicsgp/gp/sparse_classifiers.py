"""The sparse GP and the ensemble as scikit-learn classifiers.

Both expect standardised columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omicsgp.arrays import Array, Prediction
from omicsgp.errors import InputError
from omicsgp.gp.classifier import BinaryGP, GPClassifier
from omicsgp.gp.problem import Posterior
from omicsgp.gp.sparse import SparsePosterior


class SparseGPClassifier(BinaryGP):
    """A few linear effects on top of a smooth GP. After `fit`, see
    `inclusion_probability_` and `effect_`.
    """

    def __init__(self, *, views: Sequence[int] | None = None) -> None:
        self.views = views

    def _fit(self, x: Array, y: Array, views: tuple[int, ...]) -> None:
        if sum(views) != x.shape[1]:
            raise InputError(
                f"views={views} must add up to X's {x.shape[1]} columns: this model "
                "takes no graph."
            )
        self.posterior_ = SparsePosterior.fit(x, y, views)
        self.inclusion_probability_, self.effect_ = (
            self.posterior_.inclusion,
            self.posterior_.effect,
        )


@dataclass(frozen=True)
class _Halves:
    hybrid: Posterior
    sparse: SparsePosterior

    def predict(self, x: Array) -> Prediction:
        return Prediction.mixture(
            [
                self.hybrid.predict(x),
                self.sparse.predict(x[:, : self.sparse.rows.shape[1]]),
            ]
        )


class EnsembleGPClassifier(BinaryGP):
    """The mean of `gp_` and `sparse_`.

    The kernel, the inference and a graph embedding affect `gp_` only.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        inference: str = "laplace",
        *,
        views: Sequence[int] | None = None,
        prior: str = "lognormal",
        constant: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kernel = kernel
        self.inference = inference
        self.views = views
        self.prior = prior
        self.constant = constant
        self.random_state = random_state

    def _fit(self, x: Array, y: Array, views: tuple[int, ...]) -> None:
        self.gp_ = GPClassifier(**self.get_params()).fit(x, y)
        self.sparse_ = SparseGPClassifier(views=views).fit(x[:, : sum(views)], y)
        self.posterior_ = _Halves(self.gp_.posterior_, self.sparse_.posterior_)
        self.inclusion_probability_, self.effect_ = (
            self.sparse_.inclusion_probability_,
            self.sparse_.effect_,
        )

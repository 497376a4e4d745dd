"""The sparse GP and the ensemble as scikit-learn classifiers.

Both expect standardised columns.
"""

from collections.abc import Sequence

import numpy as np

from omicsgp.arrays import Array
from omicsgp.design import GRAPH, VIEW, Design
from omicsgp.errors import InputError
from omicsgp.gp.classifier import BinaryGP, GPClassifier
from omicsgp.gp.sparse import SparsePosterior
from omicsgp.prediction import Ensemble
from omicsgp.settings import GPOptions


class SparseGPClassifier(BinaryGP):
    """A few linear effects on top of a smooth GP.

    Parameters
    ----------
    views : sequence of int, optional
        The widths of the blocks of columns, which must add up to all of them.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    inclusion_probability_ : ndarray of shape (features,)
        The belief that each feature has a linear effect of its own.
    effect_ : ndarray of shape (features,)
        The change in log odds, roughly, for one unit of each feature.
    """

    def __init__(self, *, views: Sequence[int] | None = None) -> None:
        self.views = views

    def _fit(self, design: Design, y: Array) -> Ensemble:
        if design.blocks[-1].role != VIEW:
            raise InputError(
                f"views={self.views} must add up to X's {sum(design.widths)} columns: "
                "this model takes no graph."
            )
        self.posterior_ = SparsePosterior.fit(design.matrix(), y, design.widths)
        self.inclusion_probability_ = self.posterior_.inclusion
        self.effect_ = self.posterior_.effect
        return Ensemble((self.posterior_,), ((VIEW,),))


class EnsembleGPClassifier(BinaryGP):
    """The mean of a `GPClassifier` and a `SparseGPClassifier`.

    Parameters
    ----------
    kernel, inference, prior, constant, random_state
        As in `GPClassifier`. They affect that half only.
    views : sequence of int, optional
        The widths of the leading blocks. Any columns after them are a graph embedding,
        which the sparse half does not read.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    gp_ : GPClassifier
    sparse_ : SparseGPClassifier
    inclusion_probability_, effect_ : ndarray
        Those of `sparse_`.
    """

    def __init__(
        self,
        kernel: str = GPOptions.kernel,
        inference: str = GPOptions.inference,
        *,
        views: Sequence[int] | None = None,
        prior: str = GPOptions.prior,
        constant: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kernel = kernel
        self.inference = inference
        self.views = views
        self.prior = prior
        self.constant = constant
        self.random_state = random_state

    def _fit(self, design: Design, y: Array) -> Ensemble:
        views = design.only([VIEW])
        self.gp_ = GPClassifier(**self.get_params()).fit(design.matrix(), y)
        self.sparse_ = SparseGPClassifier(views=views.widths).fit(views.matrix(), y)
        self.inclusion_probability_ = self.sparse_.inclusion_probability_
        self.effect_ = self.sparse_.effect_
        halves = self.gp_.posterior_, self.sparse_.posterior_
        self.posterior_ = Ensemble(halves, ((VIEW, GRAPH), (VIEW,)))
        return self.posterior_

"""The GP models as scikit-learn classifiers."""

import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from omicsgp.arrays import Array, Prediction
from omicsgp.errors import InputError
from omicsgp.gp.hybrid import HybridGP
from omicsgp.gp.problem import GPOptions


class BinaryGP(ClassifierMixin, BaseEstimator):
    """Validation and prediction for two classes.

    A subclass fits `posterior_` in `_fit`.
    """

    views: Sequence[int] | None
    posterior_: Any

    def _fit(self, x: Array, y: Array, views: tuple[int, ...]) -> None:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64, order="C", copy=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            found = (
                "one class"
                if len(self.classes_) == 1
                else f"{len(self.classes_)} classes"
            )
            raise InputError(f"Only binary classification is supported. y has {found}.")
        views = (x.shape[1],) if self.views is None else tuple(map(int, self.views))
        if not views or min(views) < 1 or sum(views) > x.shape[1]:
            raise InputError(
                f"views={views} must be positive widths within X's {x.shape[1]} "
                "columns."
            )
        self._fit(x, codes, views)
        return self

    def _predict(self, X: ArrayLike) -> Prediction:
        check_is_fitted(self)
        return self.posterior_.predict(
            validate_data(self, X, dtype=np.float64, reset=False)
        )

    def predict_proba(self, X: ArrayLike) -> Array:
        probability = self._predict(X).probability
        return np.column_stack([1 - probability, probability])

    def predict(self, X: ArrayLike) -> Array:
        positive = self._predict(X).probability > 0.5
        return self.classes_[positive.astype(int)]

    def latent_mean_and_variance(self, X: ArrayLike) -> tuple[Array, Array]:
        """Posterior moments of the log odds of `classes_[1]`."""
        prediction = self._predict(X)
        return prediction.latent_mean, prediction.latent_sd**2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class GPClassifier(BinaryGP):
    """GP classification with one kernel per block of columns; by default RBF with
    Laplace inference.

    `views` gives the widths of the leading blocks, and any columns after them are a
    graph embedding. `theta` fixes (log σ², log ℓ) for each block. The other parameters
    are those of `omicsgp run`. After `fit`, see `theta_`, `log_evidence_` (the ELBO, if
    variational), `elbo_trace_` and `diagnostics_`.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        inference: str = "laplace",
        *,
        views: Sequence[int] | None = None,
        prior: str = "lognormal",
        constant: float = 0.0,
        theta: Sequence[float] | None = None,
        draws: int = 1000,
        inducing: int | None = None,
        optimize_inducing: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kernel = kernel
        self.inference = inference
        self.views = views
        self.prior = prior
        self.constant = constant
        self.theta = theta
        self.draws = draws
        self.inducing = inducing
        self.optimize_inducing = optimize_inducing
        self.random_state = random_state

    def _fit(self, x: Array, y: Array, views: tuple[int, ...]) -> None:
        options = GPOptions(
            **{option.name: getattr(self, option.name) for option in fields(GPOptions)}
        )
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        theta = None if self.theta is None else np.array(self.theta, dtype=float)
        size = 2 * (len(views) + (sum(views) < x.shape[1]))
        if theta is not None and (
            theta.shape != (size,) or not np.isfinite(theta).all()
        ):
            raise InputError(
                f"theta needs {size} finite values: log σ² and log ℓ for each block."
            )
        fit = HybridGP(views, options, seed).fit(x, y, theta)
        self.posterior_, self.theta_, self.diagnostics_ = (
            fit.posterior,
            fit.theta,
            fit.diagnostics,
        )
        self.log_evidence_, self.elbo_trace_ = fit.diagnostics["evidence"], fit.trace
        if "warning" in fit.diagnostics:
            warnings.warn(fit.diagnostics["warning"], ConvergenceWarning, stacklevel=3)

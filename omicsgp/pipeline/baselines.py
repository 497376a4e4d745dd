"""The scikit-learn baselines, with the settings that reproduce the paper's Tables
2–4.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from omicsgp.arrays import Array, Prediction
from omicsgp.pipeline.fitted import Fitted, Rows
from omicsgp.settings import Settings

Build = Callable[[Rows, Settings], ClassifierMixin]


@dataclass(frozen=True)
class SklearnPredictor:
    estimator: ClassifierMixin
    converged: bool

    @classmethod
    def fit(cls, estimator: ClassifierMixin, rows: Rows) -> "SklearnPredictor":
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            estimator.fit(rows.x, rows.y)
        return cls(
            estimator,
            not any(issubclass(w.category, ConvergenceWarning) for w in caught),
        )

    def predict(self, x: Array) -> Prediction:
        no_latent = np.full(len(x), np.nan)
        return Prediction(self.estimator.predict_proba(x)[:, 1], no_latent, no_latent)


def baseline(build: Build) -> Callable[[Rows, Settings, int], Fitted]:
    """A model from a function that builds its estimator.

    Baselines take the run's seed itself.
    """

    def fit(rows: Rows, settings: Settings, seed: int) -> Fitted:
        def refit(rows: Rows) -> SklearnPredictor:
            return SklearnPredictor.fit(build(rows, settings), rows)

        predictor = refit(rows)
        return Fitted(predictor, refit, {"converged": predictor.converged})

    return fit


@baseline
def naive_bayes(rows: Rows, settings: Settings) -> ClassifierMixin:
    return GaussianNB()


@baseline
def linear_svm(rows: Rows, settings: Settings) -> ClassifierMixin:
    svm = LinearSVC(
        C=0.5,
        tol=1e-3,
        max_iter=50_000,
        dual=True,
        class_weight="balanced",
        random_state=settings.seed,
    )
    minority, every = int(np.bincount(rows.y).min()), np.arange(len(rows.y))
    return CalibratedClassifierCV(
        svm, method="sigmoid", cv=min(3, minority) if minority > 1 else [(every, every)]
    )


@baseline
def logistic(rows: Rows, settings: Settings) -> ClassifierMixin:
    return LogisticRegression(
        solver="saga",
        max_iter=2000,
        class_weight="balanced",
        random_state=settings.seed,
    )


@baseline
def random_forest(rows: Rows, settings: Settings) -> ClassifierMixin:
    if settings.preset == "recommended":
        return RandomForestClassifier(500, random_state=settings.seed)
    return RandomForestClassifier(
        400, class_weight="balanced_subsample", random_state=settings.seed
    )


@baseline
def knn(rows: Rows, settings: Settings) -> ClassifierMixin:
    return KNeighborsClassifier(min(5, len(rows.y)), weights="distance")

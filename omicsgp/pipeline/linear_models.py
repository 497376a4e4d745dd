"""The elastic net and partial least squares, each tuned on inner folds."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import ElasticNet, ElasticNetCV, LogisticRegression
from sklearn.metrics import log_loss

from omicsgp.features.design import VIEW, Design
from omicsgp.gp.prediction import Prediction, Predictor
from omicsgp.helpers.arrays import Array
from omicsgp.pipeline.baselines import SklearnPredictor, fit_estimator
from omicsgp.pipeline.learner import Fit
from omicsgp.settings import Settings
from omicsgp.stats.splits import inner_folds

L1_SHARE = 0.5
PENALTIES = np.geomspace(0.02, 5, 6)  # values of C, for classes
MOST_COMPONENTS = 10
LEAST_SLOPE = 0.5


def elastic_net(design: Design, y: Array, settings: Settings, seed: int) -> Fit:
    """Logistic regression. Along the penalties, each fit starts from the last."""
    build = partial(
        LogisticRegression,
        l1_ratio=L1_SHARE,
        solver="saga",
        tol=3e-3,
        random_state=settings.seed,
    )
    x, loss = design.matrix(), np.zeros(len(PENALTIES))
    folds = inner_folds(y[: design.real], design.groups, seed)
    for train, test, _ in folds:
        model = build(warm_start=True)
        for i, c in enumerate(PENALTIES):
            predictor = SklearnPredictor.fit(model.set_params(C=c), x[train], y[train])
            loss[i] += log_loss(y[test], predictor.predict(x[test]).probability)
    best = float(PENALTIES[loss.argmin()]) if folds else 1.0
    fit = fit_estimator(lambda *rows: build(C=best, max_iter=300), design, y)
    return replace(fit, diagnostics={"C": best} | fit.diagnostics)


@dataclass(frozen=True)
class _InUnits:
    """A predictor of the standardised y, so that no penalty depends on its unit."""

    predictor: Predictor
    mean: float
    sd: float

    def predict(self, x: Array) -> Prediction:
        return Prediction.plain(
            self.mean + self.sd * self.predictor.predict(x).expected
        )


def elastic_net_regression(
    design: Design, y: Array, settings: Settings, seed: int
) -> Fit:
    mean, sd = float(y.mean()), float(y.std()) or 1.0
    alpha = 0.1
    if folds := [fold[:2] for fold in inner_folds(y, design.groups, seed)]:
        search = ElasticNetCV(
            l1_ratio=L1_SHARE, eps=0.01, alphas=30, cv=folds, tol=1e-3
        )
        SklearnPredictor.fit(search, design.matrix(), (y - mean) / sd)
        alpha = float(search.alpha_)

    def refit(design: Design, y: Array) -> Predictor:
        model = ElasticNet(alpha, l1_ratio=L1_SHARE, tol=1e-3)
        return _InUnits(
            SklearnPredictor.fit(model, design.matrix(), (y - mean) / sd), mean, sd
        )

    return Fit(refit(design, y), mean, refit, {"alpha": alpha})


@dataclass(frozen=True)
class Components:
    """Partial least squares, with the slopes after each further component."""

    centre: Array
    mean: float
    slopes: Array  # (features, components)
    importance: Array  # each feature's VIP, likewise

    @classmethod
    def fit(cls, x: Array, y: Array, count: int) -> "Components":
        model = PLSRegression(count, scale=False)
        # A few components may leave nothing to explain.
        with warnings.catch_warnings(action="ignore"):
            model.fit(x, y)
        loadings = model.y_loadings_[0]
        explained = loadings**2 * (model.x_scores_**2).sum(axis=0)
        shares = (model.x_weights_**2 * explained).cumsum(axis=1)
        importance = np.sqrt(
            x.shape[1] * shares / np.maximum(explained.cumsum(), 1e-300)
        )
        slopes = (model.x_rotations_ * loadings).cumsum(axis=1)
        return cls(x.mean(axis=0), float(y.mean()), slopes, importance)

    def by_count(self, x: Array) -> Array:
        return self.mean + (x - self.centre) @ self.slopes


@dataclass(frozen=True)
class _PartialLeastSquares:
    components: Components
    link: tuple[float, float] | None  # to log odds: an intercept and a slope

    def predict(self, x: Array) -> Prediction:
        fitted = self.components.by_count(x)[:, -1]
        if self.link is None:
            return Prediction.plain(fitted)
        intercept, slope = self.link
        return Prediction.plain(expit(intercept + slope * fitted))


def _link(scores: Array, y: Array) -> tuple[float, float]:
    """It always rises, so that noisy inner folds cannot turn the ranking round."""
    model = LogisticRegression(C=10).fit(scores[:, None], y)
    if (slope := model.coef_[0, 0]) >= LEAST_SLOPE:
        return model.intercept_[0], slope
    return logit(y.mean()) - LEAST_SLOPE * y.mean(), LEAST_SLOPE


def pls(design: Design, y: Array, settings: Settings, seed: int) -> Fit:
    """For classes it is PLS-DA, with probabilities from the inner folds' scores."""
    x, real = design.matrix(), y[: design.real]
    folds = inner_folds(real, design.groups, seed)
    most = min(
        MOST_COMPONENTS, x.shape[1], *(max(len(fold.train) - 1, 1) for fold in folds)
    )
    held_out = Components.fit(x, y, 1).by_count(x[: design.real])
    if folds:
        held_out = np.empty((len(real), most))
        for train, test, _ in folds:
            held_out[test] = Components.fit(x[train], y[train], most).by_count(x[test])
    count = 1 + int(((held_out - real[:, None]) ** 2).sum(axis=0).argmin())
    scores = held_out[:, count - 1]
    link = None if settings.continuous else _link(scores, real)

    def refit(design: Design, y: Array) -> _PartialLeastSquares:
        return _PartialLeastSquares(Components.fit(design.matrix(), y, count), link)

    predictor = refit(design, y)
    arrays = {"vip": predictor.components.importance[: design.width(VIEW), -1]}
    return Fit(predictor, float(real.mean()), refit, {"components": count}, arrays)

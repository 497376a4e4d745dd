"""L1 logistic regression, with its penalty chosen by log loss on inner folds of the
real rows.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from omicsgp.pipeline.baselines import SklearnPredictor
from omicsgp.pipeline.fitted import Fitted, Rows
from omicsgp.settings import Settings
from omicsgp.splits import inner_folds

CANDIDATES = np.geomspace(0.01, 10, 10)


def fit(rows: Rows, settings: Settings, seed: int) -> Fitted:
    def train(part: Rows, c: float) -> SklearnPredictor:
        # liblinear penalises the intercept; scaling it up makes that negligible.
        lasso = LogisticRegression(
            C=c,
            l1_ratio=1,
            solver="liblinear",
            intercept_scaling=100,
            max_iter=500,
            random_state=settings.seed,
        )
        return SklearnPredictor.fit(lasso, part)

    loss = np.zeros(len(CANDIDATES))
    folds = inner_folds(rows.y[: rows.real], rows.groups, seed)
    for fitted, scored in folds:
        part, x = (
            Rows(rows.x[fitted], rows.y[fitted], len(fitted), None, rows.views),
            rows.x[scored],
        )
        loss += [
            log_loss(
                rows.y[scored], train(part, c).predict(x).probability, labels=[0, 1]
            )
            for c in CANDIDATES
        ]
    c = float(CANDIDATES[loss.argmin()]) if folds else 1.0
    predictor = train(rows, c)
    return Fitted(
        predictor,
        lambda inner: train(inner, c),
        {"C": c, "converged": predictor.converged},
    )

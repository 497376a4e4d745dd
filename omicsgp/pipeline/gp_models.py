"""The GP models as the pipeline fits them."""

from dataclasses import fields

import numpy as np

from omicsgp.gp.hybrid import HybridGP
from omicsgp.gp.problem import GPFit, GPOptions
from omicsgp.gp.sparse import SparsePosterior
from omicsgp.pipeline.fitted import Fitted, Rows
from omicsgp.settings import Settings


def gp_options(settings: Settings) -> GPOptions:
    return GPOptions(
        **{option.name: getattr(settings, option.name) for option in fields(GPOptions)}
    )


def _hyperparameters(fit: GPFit, views: list[str]) -> dict[str, float]:
    blocks = [*views, "graph"][: len(fit.posterior.kernel.widths)]
    variances, scales = np.exp(fit.theta[: 2 * len(blocks)]).reshape(-1, 2).T
    columns = {
        "variance": variances,
        "lengthscale": scales,
        "share": fit.posterior.kernel.shares(fit.theta),
    }
    return {
        f"{kind}_{block}": float(values[b])
        for kind, values in columns.items()
        for b, block in enumerate(blocks)
    }


def hybrid(rows: Rows, settings: Settings, seed: int) -> Fitted:
    model = HybridGP(tuple(rows.views.values()), gp_options(settings), seed)
    fit = model.fit(rows.x, rows.y)
    return Fitted(
        fit.posterior,
        lambda inner: model.refit(fit, inner.x, inner.y).posterior,
        _hyperparameters(fit, list(rows.views)) | fit.diagnostics,
        {} if fit.trace is None else {"elbo": fit.trace},
    )


def sparse(rows: Rows, settings: Settings, seed: int) -> Fitted:
    def refit(rows: Rows) -> SparsePosterior:
        return SparsePosterior.fit(rows.x, rows.y, tuple(rows.views.values()))

    posterior = refit(rows)
    diagnostics = {
        "expected_features": float(posterior.inclusion.sum()),
        "ep_change": max(component.change for component in posterior.components),
    }
    return Fitted(
        posterior,
        refit,
        diagnostics,
        {"inclusion": posterior.inclusion, "effect": posterior.effect},
    )

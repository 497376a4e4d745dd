import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from toys import toy

from omicsgp import GPClassifier
from omicsgp.gp.mcmc import mixing


@pytest.mark.parametrize(
    ("prior", "densities"),
    [
        ("lognormal", (stats.lognorm(1.5), stats.lognorm(0.75))),
        pytest.param(
            "gamma", (stats.gamma(1), stats.gamma(2, 0, 0.5)), marks=pytest.mark.slow
        ),
    ],
)
def test_mcmc_recovers_the_posterior_on_a_grid(prior, densities):
    (x, y), (new, _) = toy(20, 2), toy(4, 2, seed=1)
    unit = np.sqrt(np.median(pdist(x, "sqeuclidean")))
    grid = np.array(
        [(u, v) for u in np.linspace(-6, 6, 15) for v in np.linspace(-3.5, 3, 15)]
    )
    fits = [
        GaussianProcessClassifier(
            ConstantKernel(s) * RBF(unit * scale), optimizer=None
        ).fit(x, y)
        for s, scale in np.exp(grid)
    ]
    weights = np.exp(
        [fit.log_marginal_likelihood_value_ for fit in fits] + grid.sum(axis=1)
    )
    weights *= densities[0].pdf(np.exp(grid[:, 0])) * densities[1].pdf(
        np.exp(grid[:, 1])
    )
    weights /= weights.sum()
    mean = weights @ grid
    sd = np.sqrt(weights @ (grid - mean) ** 2)
    moments = np.array([fit.latent_mean_and_variance(new) for fit in fits])
    variance = (
        weights @ (moments[:, 1] + moments[:, 0] ** 2) - (weights @ moments[:, 0]) ** 2
    )

    model = GPClassifier(inference="mcmc", prior=prior, draws=1500).fit(x, y)
    assert (np.abs(model.posterior_.theta.mean(axis=0) - mean) < 0.3 * sd).all()
    np.testing.assert_allclose(model.posterior_.theta.std(axis=0), sd, rtol=0.25)
    expected = weights @ [fit.predict_proba(new)[:, 1] for fit in fits]
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], expected, atol=0.03)
    np.testing.assert_allclose(
        model.latent_mean_and_variance(new)[1], variance, rtol=0.35
    )
    assert 0.15 < model.diagnostics_["acceptance"] < 0.35
    assert model.diagnostics_["rhat"] < 1.05


def test_diagnostics_match_an_autoregressive_chain():
    chains = lfilter(
        [1], [1, -0.8], np.random.default_rng(0).standard_normal((2, 20_000))
    )
    size, rhat = mixing(chains)
    assert size == pytest.approx(40_000 * 0.2 / 1.8, rel=0.15)
    assert rhat < 1.01
    assert mixing(chains + np.array([[0], [3]]))[1] > 1.2


def test_short_chains_warn():
    with pytest.warns(UserWarning, match="mixed poorly"):
        GPClassifier(inference="mcmc", draws=20).fit(*toy())

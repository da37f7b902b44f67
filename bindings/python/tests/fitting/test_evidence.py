"""The evidence, and the shares of a posterior's peaks, beside sums over a grid."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import cittert as ct
from cittert import Parameter, arcsec

from .support import observed

pytestmark = pytest.mark.filterwarnings("ignore::cittert.FitWarning")
QUIET = {"seed": 0, "progress": False}


def log_likelihood(data, vis):
    return np.sum(np.log(data.weights / (2 * np.pi)) - data.weights * abs(data.vis - vis) ** 2 / 2)


def assert_evidence(posterior, known):
    assert posterior.converged
    assert abs(posterior.log_evidence - known) < 4 * posterior.log_evidence_error < 0.2


@pytest.mark.parametrize(
    ("limits", "prior"),
    [
        ({"low": -1, "high": 3}, stats.uniform(-1, 4)),
        ({"low": 0.021, "high": 1}, stats.uniform(0.021, 0.979)),
        ({"prior": stats.laplace(0.02, 0.01)}, stats.laplace(0.02, 0.01)),
        ({"prior": stats.norm(0, 0.02), "low": 0.02}, stats.truncnorm(1, np.inf, 0, 0.02)),
    ],
)
def test_one_peak(limits, prior):
    data = observed(ct.Point(0.02), rows=100)
    posterior = ct.fit(ct.Point, data, {"flux": Parameter(0.03, **limits)}, vectorize=True).sample(**QUIET)
    flux, top = np.linspace(max(prior.support()[0], 0), 0.05, 2001), log_likelihood(data, 0.02)
    density = np.exp([log_likelihood(data, one) - top for one in flux]) * prior.pdf(flux)
    assert_evidence(posterior, top + np.log(integrate.trapezoid(density, flux)))
    assert f"ln Z = {posterior.log_evidence:.2f}" in str(posterior)


@pytest.mark.parametrize("limits", [{}, {"low": 0}])
def test_an_unbounded_flat_prior_has_no_evidence(limits):
    posterior = ct.fit(ct.Point, observed(ct.Point(0.02)), {"flux": Parameter(0.03, **limits)}).sample(50, **QUIET)
    assert posterior.log_evidence is posterior.log_evidence_error is None


def companion(flux, apart):
    return ct.Point(0.01) + ct.Point(flux, dra=apart * arcsec)


def companion_on_a_grid(data, apart, most_flux):
    """The log evidence, and the posterior of each separation."""
    flux = (np.arange(200)[:, None] + 0.5) * most_flux / 200
    match = (data.weights * (data.vis - 0.01).conj() * np.exp(2j * np.pi * arcsec * np.outer(apart, data.u))).real
    each = special.logsumexp(flux * match.sum(axis=1) - flux**2 * data.weights.sum() / 2, axis=0)
    return log_likelihood(data, 0.01) + special.logsumexp(each) - np.log(200 * len(apart)), special.softmax(each)


def narrow_baselines(flux, seed):
    """A narrow range of baselines leaves a separation in doubt by whole fringes."""
    random = np.random.default_rng(2)
    u, v = random.uniform(4.8e5, 5.2e5, 300), random.normal(0, 5e4, 300)
    return ct.Visibilities(u, v, np.zeros(300, complex), 1e8 / 300).simulate(companion(flux, 0.6), seed=seed)


@pytest.mark.parametrize(("flux", "seed"), [(9e-4, 0), (6e-4, 1), (4e-4, 2)])
def test_three_peaks(flux, seed):
    data, apart = narrow_baselines(flux, seed), np.linspace(0.05, 1.25, 1201)
    guess = {"apart": Parameter(0.2, low=0.05, high=1.25), "flux": Parameter(5e-4, low=0, high=2e-3)}
    posterior = ct.fit(companion, data, guess).sample(2000, **QUIET)
    known, density = companion_on_a_grid(data, apart, 2e-3)
    assert_evidence(posterior, known)
    for peak in 0.19, 0.6, 1.01:
        share = density[abs(apart - peak) < 0.2].sum()
        assert share > 0.02
        assert np.mean(abs(posterior.samples["apart"] - peak) < 0.2) == pytest.approx(share, abs=0.035)


def test_a_companion_so_faint_that_it_may_be_anywhere():
    data = observed(companion(4e-4, 0.6), rows=200, weight=1e8 / 200, seed=3)
    guess = {"apart": Parameter(0.6, low=0.3, high=20), "flux": Parameter(3e-4, low=0, high=2e-3)}
    posterior = ct.fit(companion, data, guess, vectorize=True).sample(**QUIET)
    apart = np.linspace(0.3, 20, 4000)
    known, density = companion_on_a_grid(data, apart, 2e-3)
    assert_evidence(posterior, known)
    assert 0.2 < density[apart < 1].sum() < 0.8
    assert np.mean(posterior.samples["apart"] < 1) == pytest.approx(density[apart < 1].sum(), abs=0.05)

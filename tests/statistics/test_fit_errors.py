"""The intervals of `fit` and `sample` hold the truth as often as they claim to, and match sums over a grid."""

import numpy as np
import pytest
import workloads
from scipy import stats

import cittert as ct
from cittert import arcsec, deg

SIMULATIONS = 200
TRUTH = {"flux": 0.2, "radius": 0.6, "sigma": 0.08, "inc": 35.0, "pa": 86.0, "dra": 0.03, "ddec": -0.02, "scale": 0.5}


def blank(rows, weight):
    weights = weight * np.random.default_rng(0).uniform(0.5, 1.5, rows)
    return ct.Visibilities(*workloads.alma_uv(rows), np.zeros(rows, complex), weights)


def ring(flux, radius, sigma, inc, pa, dra, ddec, scale):
    geometry = {"inc": inc * deg, "pa": pa * deg, "dra": dra * arcsec, "ddec": ddec * arcsec}
    return ct.Ring(flux, radius * arcsec, sigma * arcsec, **geometry), ct.Calibration(weight_scale=scale[..., None])


@pytest.mark.filterwarnings("ignore:the residuals hold structure")
def test_the_intervals_of_a_ring_hold_the_truth():
    model, calibration = ring(**{name: np.array(value) for name, value in TRUTH.items()})
    rows, by_fit, by_sample, alarms = blank(903, 4e3), [], [], 0
    for seed in range(SIMULATIONS):
        data = rows.simulate(model, calibration=calibration, seed=seed)
        fit = ct.fit(ring, data, {name: 1.05 * value for name, value in TRUTH.items()}, vectorize=True)
        posterior = fit.sample(500, seed=seed, progress=False)
        assert all("the residuals hold structure" in note for note in fit.notes + posterior.notes)
        alarms += fit.doubtful
        by_fit += [abs(fit.values[name] - TRUTH[name]) < fit.errors[name] for name in TRUTH]
        by_sample += [low < TRUTH[name] < high for name, (low, high) in posterior.intervals().items()]
    print(f"held by fit: {np.mean(by_fit):.1%}, by sample: {np.mean(by_sample):.1%}")
    # Noise passes the check of the residuals in up to 0.3% of fits.
    assert alarms <= 0.01 * SIMULATIONS
    assert 0.62 < np.mean(by_fit) < 0.75
    assert 0.62 < np.mean(by_sample) < 0.75


# A source at four times the noise, no larger than the beam, in mJy and arcseconds.
LIMITS = {"flux": (0, 20), "sigma": (0, 1), "dra": (-0.3, 0.3)}


def blob(flux, sigma, dra):
    return ct.Gaussian(flux * 1e-3, sigma * arcsec, dra=dra * arcsec)


def marginals_on_a_grid(data):
    """The edges of each parameter's cells, and the probability below them."""
    edges = {name: np.linspace(*LIMITS[name], cells + 1) for name, cells in zip(LIMITS, (300, 400, 200), strict=True)}
    flux, sigma, dra = ((edge[1:] + edge[:-1]) / 2 for edge in edges.values())
    shapes = 1e-3 * np.exp(-2 * (np.pi * arcsec * np.outer(sigma, data.baseline)) ** 2)
    turned = (data.weights * data.vis * np.exp(-2j * np.pi * arcsec * np.outer(dra, data.u))).real
    flux = flux[:, None, None]
    density = np.exp(flux * (shapes @ turned.T) - flux**2 * (shapes**2 @ data.weights)[:, None] / 2)
    sums = density.sum(axis=(1, 2)), density.sum(axis=(0, 2)), density.sum(axis=(0, 1))
    return {name: (edges[name], np.append(0, np.cumsum(p) / p.sum())) for name, p in zip(LIMITS, sums, strict=True)}


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("seed", range(8))
def test_a_faint_and_barely_resolved_source(seed):
    data = blank(903, 1.1e3).simulate(blob(5, 0.04, 0), seed=seed)
    starts = {"flux": 3, "sigma": 0.05, "dra": 0}
    parameters = {name: ct.Parameter(starts[name], low=low, high=high) for name, (low, high) in LIMITS.items()}
    posterior = ct.fit(blob, data, parameters, vectorize=True).sample(4000, seed=seed, progress=False)
    assert posterior.converged
    for name, (edges, below) in marginals_on_a_grid(data).items():
        found = np.searchsorted(np.sort(posterior.samples[name]), edges) / posterior.log_probability.size
        print(f"{name}: off by {abs(found - below).max():.3f}, skewness {stats.skew(posterior.samples[name]):.2f}")
        # Kolmogorov's test at 0.1%.
        assert abs(found - below).max() < 1.95 / np.sqrt(posterior.effective[name])
    # The test means something only if the posterior is not Gaussian.
    assert max(stats.kstest(stats.zscore(one), "norm").statistic for one in posterior.samples.values()) > 0.05

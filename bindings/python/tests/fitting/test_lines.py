"""Fits of lines: a disc's pixels are refined, and a cube's coarse planes are doubted."""

import numpy as np
import pytest
from lines import REST, baselines, disc_of, fine_visibilities, hertz, in_channels
from references import LIGHT

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WIDTH = 300.0
VELOCITIES, EDGES = WIDTH * np.arange(-7.0, 8.0), np.arange(-4500.0, 4501.0, 20.0)
U, V = baselines(np.random.default_rng(1), 4e5, 60)


def observed(fine, sigma):
    """Smoothed channels of the spectra on each baseline."""
    vis = in_channels(fine, EDGES, VELOCITIES, WIDTH, 1).T
    u, v = (length[:, None] + 0 * VELOCITIES for length in (U, V))
    labels = {"time": np.arange(len(U))[:, None], "antenna1": 0, "antenna2": 1, "channel": np.arange(15)}
    window = {"channel_width": WIDTH * REST / LIGHT, "spectral_response": ct.Hanning()}
    data = ct.Visibilities(u, v, vis, sigma**-2, hertz(VELOCITIES), **labels, **window)
    return data.simulate(data.vis, seed=0)


def ring(flux, radius, speed, sigma):
    """It is narrower than the pixels that its last radius calls for."""
    radii = np.append(np.linspace(0, 1, 300), 3.0)
    area = (2 * np.pi) ** 1.5 * radius * 0.016 * arcsec**2
    intensity = 1e3 * flux * np.exp(-0.5 * ((radii - radius) / 0.016) ** 2) / area
    return {"radius": radii * arcsec, "intensity": intensity, "velocity": speed, "sigma": sigma, "inc": 0.7, "pa": 1.0}


def test_a_fit_refines_a_disc_until_its_values_settle():
    truth = {"flux": 1.0, "radius": 0.5, "speed": 1500.0, "sigma": 140.0}
    fields = {name: value[:-1] if np.ndim(value) else value for name, value in ring(**truth).items()}
    data = observed(fine_visibilities(fields, U, V, EDGES, 160), 2e-3)
    fit = ct.fit(lambda **p: disc_of(ring(**p)), data, {name: 1.03 * value for name, value in truth.items()})
    assert fit.model.oversampling > 1 and "oversampling was multiplied" in repr(fit)
    assert all(abs(fit.values[name] - truth[name]) < 3 * fit.errors[name] for name in truth)


def test_planes_that_are_too_coarse_for_the_line_are_doubted():
    def spectrum(velocities, peak, centre, sigma):
        return peak * np.exp(-0.5 * ((velocities - centre) / sigma) ** 2)

    def fit_on(planes):
        frequency = hertz(planes)
        return ct.fit(lambda **p: ct.Cube(spectrum(planes, **p)[:, None, None], 0.1 * arcsec, frequency), data, start)

    data = observed(spectrum(EDGES[1:] - 10.0, 1.0, 70.0, 110.0)[:, None] + 0 * U, 0.02)
    start = {"peak": 0.8, "centre": 0.0, "sigma": 200.0}
    with pytest.warns(ct.FitWarning) as caught:
        assert fit_on(VELOCITIES).doubtful
    assert any("230 kHz apart, which is too coarse" in str(warning.message) for warning in caught)
    fit = fit_on(np.arange(-3000.0, 3000.0, 90.0))
    assert fit.values["sigma"] == pytest.approx(110, abs=3 * fit.errors["sigma"])

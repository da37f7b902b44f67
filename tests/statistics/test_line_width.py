"""A line fitted through Hanning-smoothed channels has an unbiased width and errors that hold the truth.

The channels are made here as a correlator makes them: the unsmoothed sky and white noise are convolved together.
"""

import numpy as np
import pytest
from scipy.ndimage import convolve1d

import cittert as ct
from cittert import arcsec, deg

SIMULATIONS = 500
LIGHT, REST_FREQUENCY = 299_792.458, 230.538e9
PIXELS, PIXEL_SIZE, SPECTRA, NOISE, FLAGGED = 24, 0.2 * arcsec, 150, 0.006, 0.05
# In km/s. The first and the last only leak into their neighbours.
VELOCITIES = 0.3 * np.arange(-12, 13)
TRUTH = {"mass": 0.4, "inc": 40.0, "peak": 3.0, "system": 0.1, "width": 0.25}


def frequencies(velocities):
    return REST_FREQUENCY * (1 - velocities / LIGHT)


def disc(mass, inc, peak, system, width):
    minor, major = (offsets / arcsec for offsets in ct.pixel_coordinates(PIXELS, PIXEL_SIZE))
    radius = np.sqrt(major**2 + (minor / np.cos(inc * deg)) ** 2 + 0.1**2)
    along_sight = system + 29.78 * np.sqrt(mass / (140 * radius)) * np.sin(inc * deg) * major / radius
    line = np.exp(-0.5 * ((VELOCITIES[:, None, None] - along_sight) / width) ** 2)
    return ct.Cube(1e9 * peak * np.exp(-(radius**2)) * line * PIXEL_SIZE**2, PIXEL_SIZE, frequencies(VELOCITIES))


def observations():
    rng = np.random.default_rng(0)
    frequency = frequencies(VELOCITIES)[:, None]
    u, v = rng.normal(0, 1e5, (2, 1, SPECTRA)) * frequency / REST_FREQUENCY
    sky = ct.sample(disc(**TRUTH), u, v, frequency=frequency)
    channel = np.arange(len(VELOCITIES))[:, None]
    for _ in range(SIMULATIONS):
        raw = sky + NOISE * (rng.normal(size=sky.shape) + 1j * rng.normal(size=sky.shape))
        is_live = (rng.random(sky.shape) > FLAGGED) & (channel > 0) & (channel < channel.max())
        labels = {"time": np.arange(SPECTRA), "antenna1": 0, "antenna2": 1, "channel": channel}
        smoothed = convolve1d(raw, [0.25, 0.5, 0.25], axis=0)
        yield ct.Visibilities(u, v, smoothed, is_live / (0.375 * NOISE**2), frequency, **labels)


def fitted(response):
    """The values, their errors and the reduced χ² of each simulation."""
    start = {name: 1.05 * value for name, value in TRUTH.items()}
    fits = [ct.fit(disc, data, start, spectral_response=response) for data in observations()]
    # Noise passes the check of the residuals in up to 0.3% of fits.
    assert response is None or sum(fit.doubtful for fit in fits) <= 0.01 * SIMULATIONS
    values = np.array([[fit.values[name] for name in TRUTH] for fit in fits])
    errors = np.array([[fit.errors[name] for name in TRUTH] for fit in fits])
    reduced = np.mean([fit.chi2 / fit.dof for fit in fits])
    print(f"\nwith the response {response}, the mean reduced χ² is {reduced:.4f}")
    for name, each, error in zip(TRUTH, values.T, errors.T, strict=True):
        mean = f"{each.mean():.4f} ± {each.std() / np.sqrt(len(fits)):.4f} for a true {TRUTH[name]}"
        print(f"{name}: {mean}, with a scatter of {each.std(ddof=1):.4f} and errors of {error.mean():.4f}")
    return values, errors, reduced


@pytest.mark.filterwarnings("error", "ignore:the residuals hold structure")
def test_with_the_response_the_width_is_unbiased_and_the_errors_are_calibrated():
    values, errors, reduced = fitted(ct.Hanning())
    pulls = (values - list(TRUTH.values())) / errors
    print(f"1 σ holds the truth in {np.mean(abs(pulls) < 1):.1%}")
    assert np.abs(pulls.mean(axis=0)).max() < 3 / np.sqrt(SIMULATIONS)
    assert np.abs(pulls.std(axis=0, ddof=1) - 1).max() < 3 / np.sqrt(2 * SIMULATIONS)
    assert 0.63 < np.mean(abs(pulls) < 1) < 0.73
    assert reduced == pytest.approx(1, abs=0.005)


def test_without_it_the_line_is_too_wide_and_chi2_does_not_tell():
    values, errors, reduced = fitted(None)
    width, error = values[:, -1], errors[:, -1]
    assert width.mean() - TRUTH["width"] > 5 * error.mean()
    assert (values.std(axis=0) > 1.1 * errors.mean(axis=0)).all()
    assert reduced == pytest.approx(1, abs=0.03)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("binning", [2, 4, 8])
def test_a_binned_response_holds_roughly_for_a_line_that_changes_within_a_channel(binning):
    """With no noise. The sky is taken at every raw channel, and the model only at the middle of each bin."""

    def line(peak, width):
        return ct.Cube(peak * np.exp(-0.5 * (VELOCITIES[:, None, None] / width) ** 2), PIXEL_SIZE, channels)

    channels, step = frequencies(VELOCITIES), VELOCITIES[1] - VELOCITIES[0]
    raw = (VELOCITIES[:, None] + step * (np.arange(binning) - (binning - 1) / 2) / binning).ravel()
    smoothed = convolve1d(np.exp(-0.5 * (raw / TRUTH["width"]) ** 2), [0.25, 0.5, 0.25])
    vis, zeros = smoothed.reshape(-1, binning).mean(axis=1), np.zeros(len(channels))
    plan = ct.Plan(zeros, zeros, vis, 1e4, frequency=channels, spectral_response=ct.Hanning(binning))
    width = ct.fit(line, plan, {"peak": 1, "width": 0.3}).values["width"]
    print(f"\nbinned by {binning}, the width is {width:.4f} for a true {TRUTH['width']}")
    assert width == pytest.approx(TRUTH["width"], rel=0.04)

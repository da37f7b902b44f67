"""Fits of a continuum to smoothed channels, whose errors allow for the noise that they share."""

import numpy as np
import pytest
from command.support import fitted

import cittert as ct
from cittert import arcsec
from cittert._command.main import main

from .smoothed import SPACING, correlation, spectra

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CHANNELS, FLUX = 64, 0.1


def continuum(binning=1):
    """A point at the phase centre, under equal weights."""
    noise = spectra(channels=CHANNELS, baselines=60, times=1, binning=binning)
    return noise.replace(vis=FLUX + noise.vis * np.sqrt(noise.weights / 100), weights=100.0)


def true_error(data, binning=1):
    """That of the mean of all rows, from the correlator's matrix."""
    return np.sqrt(60 * correlation(CHANNELS, binning).sum() / 100) / len(data)


def fit_flux(data, **options):
    return ct.fit(lambda flux: ct.Point(flux), data, {"flux": 0.05}, **options)


@pytest.mark.parametrize("binning", [1, 2, 4])
@pytest.mark.parametrize(
    "prepare",
    [
        lambda data: data,
        lambda data: data.plan(),
        lambda data: data.average(channels=16),
        lambda data: ct.Plan.from_pieces([data], field_radius=arcsec),
    ],
    ids=["data", "plan", "averaged", "pieces"],
)
def test_every_way_to_a_fit_has_the_true_error(prepare, binning):
    data = continuum(binning)
    fit = fit_flux(prepare(data))
    assert fit.notes == ()
    assert fit.errors["flux"] == pytest.approx(true_error(data, binning), rel=0.025)


@pytest.mark.parametrize("binning", [1, 2])
def test_the_effective_width_of_an_unknown_response_gives_the_true_error_too(binning):
    known = continuum(binning)
    effective_width = correlation(CHANNELS, binning)[CHANNELS // 2].sum() * SPACING
    data = known._of(known._data.with_windows(width=SPACING, effective_width=effective_width, binning=None))
    assert fit_flux(data).errors["flux"] == pytest.approx(true_error(data, binning), rel=0.025)
    averaged = fit_flux(data.average(channels=16))
    assert averaged.notes == ()
    assert averaged.errors["flux"] == pytest.approx(true_error(data, binning), rel=0.025)
    assert data.bin(1).error == pytest.approx(true_error(data, binning))
    assert fit_flux(data.simulate(ct.Point(FLUX), seed=0)).notes == ()


def test_a_profile_has_nothing_to_warn_of():
    noise = spectra(channels=16, baselines=1500, times=1)
    disc = ct.Gaussian(0.1, 0.3 * arcsec)
    data = noise.replace(vis=noise.vis + noise.plan().sample(disc))
    profile = ct.fit_profile(data, 1.5 * arcsec, inc=0, dra=0, ddec=0)
    assert profile.notes == ()
    assert profile.flux == pytest.approx(0.1, abs=3 * profile.flux_error)


def test_closures_count_smoothed_channels_for_what_they_hold():
    """Sixteen hold the information of 6.3 independent ones."""
    first, second = (ends[:, None] for ends in np.triu_indices(8, 1))
    places = np.random.default_rng(0).normal(0, 2e5, (2, 8))
    u, v = places[:, first] - places[:, second] + np.zeros(16)
    labels = {"time": 0, "antenna1": first, "antenna2": second, "channel": np.arange(16)}
    errors = []
    for response in ct.Hanning(), None:
        blank = ct.Visibilities(u, v, 0 * u, 1e4, spectral_response=response, **labels)
        closures = blank.simulate(ct.Gaussian(1.0, 0.05 * arcsec), seed=0).closures()
        fit = ct.fit(lambda sigma: ct.Gaussian(1.0, sigma * arcsec), closures, {"sigma": 0.04})
        assert (fit.weight_scale, fit.notes) == (1, ())
        errors.append(fit.errors["sigma"])
    assert errors[0] / errors[1] == pytest.approx(np.sqrt((16 + 2 * 15 * 2 / 3 + 2 * 14 / 6) / 16), rel=0.05)


def test_the_command_gives_the_true_error(tmp_path):
    data = continuum()
    data.write(tmp_path / "sky.npz")

    for options in "", "--average-channels 16":
        result = fitted(tmp_path / "sky.npz", f"--model point {options}", tmp_path)
        assert result["notes"] == []
        assert result["parameters"]["flux"]["error"] == pytest.approx(true_error(data), rel=0.025)


def test_the_command_cannot_average_a_bare_table(tmp_path, capsys):
    ct.Visibilities([1e5], [1e5], [1.0], 1.0).write(tmp_path / "bare.npz")
    words = ["fit", str(tmp_path / "bare.npz"), "--average-channels", "2", "--no-figures", "--output", str(tmp_path)]
    assert main(words) == 1
    assert "--average-channels needs each row's time" in capsys.readouterr().err

"""The noise of averages, bins, images, simulations and fits of smoothed channels, against the dense covariance."""

import numpy as np
import pytest
from command.support import fitted

import cittert as ct
from cittert import arcsec
from cittert._command.main import main

from .smoothed import SPACING, correlation, covariance, live, spectra
from .test_command_info import facts

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CHANNELS, FLUX = 64, 0.1


def shuffled(data):
    return data.select(np.random.default_rng(0).permutation(len(data)))


def error_of_mean(data, binning=1):
    return np.sqrt(data.weights @ covariance(data, binning) @ data.weights) / data.weights.sum()


@pytest.mark.parametrize("binning", [1, 2, 4])
def test_the_weights_of_averages(binning):
    data = live(shuffled(spectra(binning=binning, flagged=0.25)))
    averaged = data.average(time=60, channels=5)
    assert averaged.spectral_response == ct.Hanning(5 * binning)
    for antenna, channel, weight in zip(averaged.antenna2, averaged.channel, averaged.weights, strict=True):
        members = data.select((data.antenna2 == antenna) & (data.channel // 5 == channel))
        assert weight == pytest.approx(error_of_mean(members, binning) ** -2)
    # The channels of a spectrum keep one time, though their flags differ.
    assert len({*zip(averaged.antenna2, averaged.time, strict=True)}) == 6


def test_averaged_noise_is_that_of_the_new_binning():
    data = spectra(baselines=4000, times=1)
    averaged = data.replace(vis=data.vis * np.sqrt(data.weights), weights=1.0).average(channels=2)
    scaled = (averaged.vis * np.sqrt(averaged.weights)).reshape(-1, 6)
    np.testing.assert_allclose((scaled.conj().T @ scaled).real / 8000, correlation(6, 2), atol=0.05)


def test_the_errors_of_bins():
    data = live(shuffled(spectra(flagged=0.2)))
    # Both inner edges cut through a spectrum.
    edges = np.quantile(data.baseline, [0.1, 0.4, 0.75, 1]) + 1e-3
    rings = [data.select(baseline=edges[k : k + 2]) for k in range(3)]
    assert data.bin(edges).error == pytest.approx([error_of_mean(ring) for ring in rings])


def test_the_noise_of_an_image_of_windows_that_differ():
    parts = [live(spectra(binning=binning, flagged=0.2, seed=binning)) for binning in (1, 2)]
    variance = sum(part.weights @ covariance(part, n) @ part.weights for n, part in enumerate(parts, start=1))
    data = shuffled(parts[0].join(parts[1]))
    image, independent = data.image(), data.image(spectral_response=None)
    assert image.noise == pytest.approx(np.sqrt(variance) / data.weights.sum())
    assert independent.noise == pytest.approx(data.weights.sum() ** -0.5)
    np.testing.assert_allclose(image.pixels, independent.pixels, atol=1e-9 * image.noise)
    assert facts(data)["Noise"] == f"{1e3 * image.noise:.3g} mJy for a point source, by the weights and the smoothing"


@pytest.mark.parametrize("robust", [None, 0])
def test_pixels_scatter_by_that_noise_and_a_search_agrees(robust):
    data = spectra(baselines=1500, times=1, spectral_response=None)
    image = data.image(robust=robust, spectral_response=ct.Hanning())
    assert image.pixels.std() == pytest.approx(image.noise, rel=0.06)
    data = data.replace(vis=data.vis + 20 * image.noise, spectral_response=ct.Hanning())
    image = data.image(robust=robust, field_of_view=10 * arcsec)
    found = image.search()
    (source,) = found.sources
    assert found.noise_factor == 1
    assert source.flux_error == pytest.approx(image.noise, rel=0.01)


def test_smoothed_rows_with_no_labels_warn():
    data = spectra().replace(time=None)
    with pytest.warns(UserWarning, match=r"taken as independent.*no time column"):
        assert data.image().noise == pytest.approx(data.weights.sum() ** -0.5)


@pytest.mark.parametrize("binning", [1, 2, 4])
def test_simulated_noise(binning):
    rows = spectra(channels=8, baselines=6000, times=1, spectral_response=None)
    kept = [0, 1, 2, 4, 7]
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(rows.channel, kept)))
    data = rows.select(order).simulate(np.zeros(len(order)), spectral_response=ct.Hanning(binning), seed=1)
    assert data.spectral_response == ct.Hanning(binning)
    # Two spectra side by side, which must share nothing.
    scaled = (data.vis * np.sqrt(data.weights))[np.argsort(order)].reshape(-1, 2 * len(kept))
    expected = np.kron(np.eye(2), correlation(8, binning)[np.ix_(kept, kept)])
    np.testing.assert_allclose(scaled.conj().T @ scaled / (2 * len(scaled)), expected, atol=0.06)


def test_a_simulation_with_no_response_is_white_and_says_so():
    data = spectra().simulate(ct.Point(1.0), seed=1, spectral_response=None)
    assert data.spectral_response is None
    assert np.array_equal(data.vis, spectra(spectral_response=None).simulate(ct.Point(1.0), seed=1).vis)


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

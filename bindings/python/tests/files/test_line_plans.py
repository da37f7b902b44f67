"""Plans and fits of smoothed channels, from flat rows."""

import numpy as np
import pytest
from references import hanning_smoothed

import cittert as ct

from .smoothed import correlation, covariance, cube, live, spectra
from .support import noise, public_data

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def smoothed_by_hand(model, data, binning=1):
    smoothed = ct.Cube(hanning_smoothed(model.pixels, binning), model.pixel_size, model.frequency)
    return ct.sample(smoothed, data.u, data.v, frequency=data.frequency, tolerance=1e-10)


@pytest.mark.parametrize("binning", [1, 2, 4])
def test_flags_windows_datasets_and_unequal_spectra_in_any_order(binning, device):
    first = spectra(channels=14, binning=binning, flagged=0.2)
    # Its two windows have the same times, antennas and channel numbers.
    first = first.replace(spw=first.channel // 8, channel=first.channel % 8)
    data = first.join(spectra(channels=5, baselines=3, binning=binning, seed=1))
    data = data.select(np.random.default_rng(0).permutation(len(data)))
    # Flagged rows may have any labels.
    data = data.replace(channel=data.channel * (data.weights > 0))
    model, rows = cube(data), live(data)
    expected = smoothed_by_hand(model, rows, binning)
    residuals = rows.vis - expected
    chi2 = np.real(residuals.conj() @ np.linalg.solve(covariance(rows, binning), residuals))
    for response in ct.Hanning(binning), "auto":
        plan = data.plan(spectral_response=response, tolerance=1e-10, device=device)
        assert plan.spectral_response == ct.Hanning(binning)
        assert plan.chi2(model) == pytest.approx(chi2, rel=1e-7)
        np.testing.assert_allclose(plan.sample(model)[data.weights > 0], expected, atol=1e-8)


def test_the_callers_own_spectra_and_channels():
    data, model = spectra(), ct.Point(0.1)
    expected = data.plan(spectral_response="auto").chi2(model)
    own = {"spectrum": np.arange(len(data)) // 12, "channel": data.channel}
    for name, lacking in ("spectrum", "time"), ("channel", "channel"):
        plan = data.replace(**{lacking: None}).plan(spectral_response="auto", **{name: own[name]})
        assert plan.chi2(model) == pytest.approx(expected)
    assert data.plan(spectral_response="auto", spectrum=None, channel=None).chi2(model) == expected


def test_a_simulation_follows_the_callers_own_spectra():
    data, options = spectra(), {"spectral_response": ct.Hanning(), "seed": 0}
    own = {"spectrum": np.arange(len(data)) // 12, "channel": data.channel}
    bare = ct.Visibilities(data.u, data.v, data.vis, data.weights, data.frequency)
    expected = data.simulate(cube(data), **options).vis
    np.testing.assert_allclose(bare.simulate(cube(data), **options, **own).vis, expected)


def test_a_fit_is_generalised_least_squares():
    data = spectra(channels=20, baselines=200, times=1)
    fit = ct.fit(lambda flux: ct.Point(flux), data, {"flux": 1e-3}, spectral_response=ct.Hanning())
    roots = np.sqrt(data.weights).reshape(-1, 20)
    through = roots @ np.linalg.inv(correlation(20, 1))
    information = np.sum(through * roots)
    best = np.sum(through * roots * data.vis.real.reshape(-1, 20)) / information
    assert fit.errors["flux"] == pytest.approx(information**-0.5, rel=1e-4)
    assert fit.values["flux"] == pytest.approx(best, abs=0.01 * information**-0.5)
    posterior = fit.sample(100, seed=0, progress=False)
    assert posterior.samples["flux"].std() == pytest.approx(information**-0.5, rel=0.25)


def test_a_simulated_cube_is_smoothed_and_fits_its_own_covariance():
    rows = spectra(baselines=400, flagged=0.1, spectral_response=None)
    model, options = 100 * cube(rows), {"spectral_response": ct.Hanning()}
    data = rows.simulate(model, seed=2, **options)
    assert data.plan(**options).chi2(model) == pytest.approx(2 * len(live(rows)), rel=0.04)
    assert data.weight_scale(smoothed_by_hand(model, data)) == pytest.approx(1, rel=0.05)
    assert data.weight_scale(model, **options) == pytest.approx(1, rel=0.05)
    image = data.image(model, calibration=ct.Calibration(), **options)
    assert image.pixels.std() == pytest.approx(image.noise, rel=0.1)


def test_a_smoothed_model_goes_into_a_real_set(tmp_path):
    pytest.importorskip("casacore")
    data = ct.read(public_data("alma.ms.tar.gz"))
    model = ct.Cube(np.eye(11)[5].reshape(11, 1, 1), 1e-8, np.unique(data.frequency))
    data.write_ms(tmp_path / "model.ms", model, spectral_response="auto")
    written = ct.read(tmp_path / "model.ms")
    assert written.windows == data.windows
    np.testing.assert_allclose(written.vis, np.pad([0.25, 0.5, 0.25], 4)[written.channel], atol=1e-5)


def test_a_response_that_contradicts_the_data_warns():
    with pytest.warns(UserWarning, match=r"is Hanning\(binning=2\), but .* binned by 4"):
        assert spectra(binning=4).plan(spectral_response=ct.Hanning(2)).spectral_response == ct.Hanning(2)
    with pytest.warns(UserWarning) as caught:
        spectra(binning=2).plan(spectral_response=ct.Hanning())
    stated, seen = (str(warning.message) for warning in caught)
    assert "binned by 2" in stated and "alternates from channel to channel" in seen
    independent = spectra().replace(spectral_response=None)
    with pytest.warns(UserWarning, match="not smoothed"):
        independent.plan(spectral_response=ct.Hanning())
    assert independent.plan(spectral_response="auto").spectral_response is None


@pytest.mark.filterwarnings("error")
def test_spectra_that_an_average_has_broken_up_warn():
    averaged = spectra().average(time=60)
    averaged.plan(spectral_response="auto")
    with pytest.warns(UserWarning, match="no two channels have the same time"):
        averaged.replace(time=averaged.time + 0.1 * averaged.channel).plan(spectral_response="auto")


@pytest.mark.parametrize(
    ("data", "response", "message"),
    [
        (noise(5), ct.Hanning(), "no time or antenna1 or antenna2 or channel column"),
        (spectra().replace(channel=None), "auto", r"no channel column.*replace\(channel=...\)"),
        (spectra().replace(time=0), "auto", "rows 0 and 72 are the same channel"),
        (spectra(), "hanning", 'must be "auto", None or a cittert.Hanning'),
    ],
)
def test_bad_input(data, response, message):
    with pytest.raises(ValueError, match=message):
        data.plan(spectral_response=response)

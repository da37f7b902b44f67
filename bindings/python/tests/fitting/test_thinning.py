"""A fit thins long spectra to a few rows. It must give what a plan of all the rows gives."""

import numpy as np
import pytest
import standard_observation
from command.support import fitted
from gains.support import blob

import cittert as ct
from cittert import arcsec

pytest.importorskip("casacore.tables")

TRUTH = {"flux": 0.05, "sigma": 0.1, "dra": 0.3}
GUESS = {"flux": 0.04, "sigma": 0.11, "dra": 0.29}


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    """2,709 smoothed spectra of 128 channels."""
    return ct.read(standard_observation.write(tmp_path_factory.mktemp("thinning") / "disc.ms", 3))


def ragged(data):
    """With scattered flags, some very short spectra, and weights that differ from channel to channel."""
    random = np.random.default_rng(0)
    is_kept = (random.random(len(data)) > 0.1) & ((data.antenna1 > 3) | (data.channel < data.antenna2 % 5))
    data = data.select(is_kept)
    return data.replace(weights=data.weights * random.uniform(0.5, 1.5, len(data)) * (random.random(len(data)) > 0.01))


def is_thinned(fit):
    return fit._peaks[0].likelihood.measurements.parts[None]._planner.thinned is not None


def assert_same_fit(function, data, guess, device="cpu"):
    fit = ct.fit(function, data, guess, device=device)
    plan = data.plan(gains=fit.gains and fit.gains.priors)
    expected = ct.fit(function, plan, fit.values, starts=1, check_errors=False)
    assert is_thinned(fit) and not fit.doubtful, fit
    for name, error in expected.errors.items():
        assert abs(fit.values[name] - expected.values[name]) < 0.1 * error
        assert fit.errors[name] == pytest.approx(error, rel=0.01)
    assert fit.dof == expected.dof and "smoothed channels" in fit.effects
    np.testing.assert_allclose(fit.weight_scale, expected.weight_scale, rtol=1e-4)
    assert abs(fit.chi2 - expected.chi2) * np.max(fit.weight_scale) < 0.5
    assert abs(fit.log_likelihood - expected.log_likelihood) < 0.5
    return fit


@pytest.mark.parametrize("change", [lambda data: data, ragged], ids=["whole", "ragged"])
@pytest.mark.parametrize("dra", [0.3, 8.0])
def test_the_fit_is_that_of_all_the_rows(blank, change, dra, device):
    data = change(blank).simulate(blob(**TRUTH | {"dra": dra}), seed=1)
    fit = assert_same_fit(blob, data, GUESS | {"dra": dra - 0.01}, device)
    assert abs(fit.values["flux"] - 0.05) < 3.5 * fit.errors["flux"]
    assert fit.plan.shape == (len(data),) and abs(fit.plan.chi2(fit.model) - fit.chi2) < 0.5


def test_weights_that_are_far_too_low_hide_no_effect(blank):
    data = blank.simulate(blob(0.5, 0.1, 8.0), seed=1)
    fit = assert_same_fit(blob, data.replace(weights=1e-8 * data.weights), GUESS | {"flux": 0.45, "dra": 7.99})
    assert abs(fit.values["flux"] - 0.5) < 3.5 * fit.errors["flux"]


def test_data_with_no_noise_keep_their_weights(blank):
    fit = ct.fit(blob, blank.replace(vis=blank.plan().sample(blob(**TRUTH))), GUESS)
    assert is_thinned(fit) and fit.weight_scale == 1
    assert fit.values == pytest.approx(TRUTH, rel=1e-4)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_datasets_with_their_own_scales(blank, is_fitted):
    data = blank.replace(dataset=blank.antenna2 % 2).simulate(blob(**TRUTH), seed=2)
    data = data.replace(weights=data.weights * (1 + data.dataset))

    def sky(gain, scale=1.0, **shape):
        return blob(**shape), ct.Calibration(gain=[1, gain], **{"weight_scale": [1, scale]} if is_fitted else {})

    fit = assert_same_fit(sky, data, GUESS | {"gain": 1.0} | ({"scale": 0.6} if is_fitted else {}))
    assert (fit.values["scale"] if is_fitted else fit.weight_scale[1]) == pytest.approx(0.5, rel=0.02)


def test_a_spectral_index_is_measured_across_the_band(blank):
    def sky(index, **shape):
        return ct.Gaussian(shape["flux"], shape["sigma"] * arcsec, spectral_index=index, reference_frequency=230e9)

    data = blank.simulate(sky(3.0, flux=2.0, sigma=0.1), seed=3)
    fit = assert_same_fit(sky, data, {"index": 0.0, "flux": 1.9, "sigma": 0.11})
    assert abs(fit.values["index"] - 3) < 3.5 * fit.errors["index"] < 1


def test_gains_are_found(blank):
    gains = np.exp(0.3j * np.random.default_rng(0).normal(size=43))
    sky = blank.plan().sample(blob(0.2, 0.1, 0.3)) * gains[blank.antenna1] * gains[blank.antenna2].conj()
    fit = assert_same_fit(blob, blank.simulate(sky, seed=4), GUESS | {"flux": 0.15})
    assert fit.gains.priors.phase == pytest.approx(0.3, rel=0.3)


def test_a_second_fit_sees_an_array_that_has_changed(blank):
    vis = blank.simulate(blob(**TRUTH), seed=1).vis.copy()
    data = blank.replace(vis=vis)
    first = ct.fit(blob, data, GUESS).values["flux"]
    vis *= 2
    assert ct.fit(blob, data, GUESS).values["flux"] == pytest.approx(2 * first, rel=1e-3)


def test_a_free_profile(blank):
    found, expected = (ct.fit_profile(data, 1.5 * arcsec) for data in (blank, blank.plan()))
    assert abs(found.flux - expected.flux) < 0.1 * expected.flux_error
    assert found.flux_error == pytest.approx(expected.flux_error, rel=0.02)
    assert abs(found.chi2 - expected.chi2) < 1 and found.reduced_chi2 == pytest.approx(1, abs=0.02)


def test_the_command_finds_a_far_source(blank, tmp_path, monkeypatch, capsys):
    data = blank.simulate(ct.Point(0.01, dra=9 * arcsec, ddec=-4 * arcsec), seed=5)
    monkeypatch.setattr("cittert._command.survey.read_file", lambda *_: data)
    (tmp_path / "far.npz").touch()
    fitted(tmp_path / "far.npz", "--model point --within 11", tmp_path / "out")
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert rows["point"][1] == f"{len(data):,}"
    for name, value in {"flux": 0.01, "dra": 9, "ddec": -4}.items():
        assert abs(float(rows[name][0]) - value) < 3.5 * float(rows[name][2])

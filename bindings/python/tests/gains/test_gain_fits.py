"""Fits that find antenna gains by themselves, or are given them."""

import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

from .support import blob, gaussian, observed, tracks

ROWS, FEW = tracks(), tracks(antennas=16, scans=6, steps=3)
GUESS = {"flux": 0.015, "sigma": 0.18}


def assert_right(fit):
    for name, value in {"flux": 0.01, "sigma": 0.2}.items():
        assert abs(fit.values[name] - value) < 3 * fit.errors[name], fit
    assert not fit.doubtful


def test_phase_errors_do_not_lower_the_flux(device, precision):
    data = observed(ROWS, snr=333)
    fit = ct.fit(blob, data, GUESS, device=device, precision=precision)
    assert_right(fit)
    assert fit.values["flux"] == pytest.approx(0.01, abs=2.5e-4)
    assert fit.gains.priors.interval == "scan" and fit.gains.priors.amplitude < 0.05
    assert fit.gains.priors.phase == pytest.approx(20 * deg, rel=0.1)
    assert "Gains are marginalised for 40 antennas in 12 intervals, with an rms of 1" in str(fit)
    assert (fit.weight_scale, "antenna gains" in fit.effects) == (1.0, True)


def test_they_can_be_left_out():
    fit = ct.fit(blob, observed(ROWS, snr=200), GUESS, gains=None)
    assert fit.gains is None and fit.values["flux"] < 0.01 - 5 * fit.errors["flux"]


@pytest.mark.parametrize("seconds, interval", [(1e9, np.inf), (400, "scan"), (1, 0.0)])
def test_the_intervals_follow_the_errors(seconds, interval):
    fit = ct.fit(blob, observed(FEW, snr=1000, amplitude=0.05, seconds=seconds), GUESS)
    assert_right(fit)
    assert fit.gains.priors.interval == interval
    assert fit.gains.priors.amplitude == pytest.approx(0.05, rel=0.4)


@pytest.mark.parametrize("factor", [1e-4, 0.4, 50])
def test_weights_that_are_off_are_scaled_beside_the_gains(factor):
    data = observed(FEW, snr=1000)
    plain, fit = ct.fit(blob, data, GUESS), ct.fit(blob, data.replace(weights=factor * data.weights), GUESS)
    assert fit.weight_scale == pytest.approx(1 / factor, rel=0.05)
    assert fit.errors["flux"] == pytest.approx(plain.errors["flux"], rel=0.05)
    assert fit.values["flux"] == pytest.approx(plain.values["flux"], abs=0.1 * plain.errors["flux"])


@pytest.mark.parametrize("dra", [0.1, 0.4, 3.0])
def test_a_companion_that_the_model_lacks_is_no_gain_error(dra):
    sky = gaussian(ROWS["u"], ROWS["v"]) + gaussian(ROWS["u"], ROWS["v"], 0.001, 0.0, dra)
    with pytest.warns(ct.FitWarning, match="residuals hold structure"):
        assert ct.fit(blob, observed(ROWS, sky, snr=1000, phase=0), GUESS, starts=1).gains is None


def test_a_companion_shows_through_the_gains():
    sky = gaussian(ROWS["u"], ROWS["v"]) + gaussian(ROWS["u"], ROWS["v"], 2e-4, 0.0, 1.5)
    with pytest.warns(ct.FitWarning, match="residuals hold structure, of .* at 1.[45]"):
        assert ct.fit(blob, observed(ROWS, sky, snr=1000), GUESS, starts=1).gains


def test_samples_agree_with_the_fit():
    fit = ct.fit(blob, observed(FEW, amplitude=0.05), GUESS, vectorize=True)
    for name, samples in fit.sample(500, seed=0, progress=False).samples.items():
        assert samples.mean() == pytest.approx(fit.values[name], abs=0.2 * fit.errors[name])
        assert samples.std() == pytest.approx(fit.errors[name], rel=0.12)


@pytest.mark.parametrize(
    "gains, lost, words",
    [
        (ct.Gains(np.inf), ("dra",), "do not see the position"),
        (ct.Gains(0.3, np.inf), ("flux",), "do not see the total flux"),
        (ct.Gains(np.inf, np.inf), ("flux", "dra"), "neither the total flux nor the position"),
    ],
)
def test_what_free_gains_hide_is_called_degenerate(gains, lost, words):
    with pytest.warns(ct.FitWarning, match=f"degenerate in {' and '.join(lost)}:.*{words}"):
        fit = ct.fit(blob, observed(FEW, snr=1000), GUESS | {"dra": 0.0}, gains=gains)
    assert (fit.degenerate, fit.converged) == (lost, True)
    assert abs(fit.values["sigma"] - 0.2) < 3 * fit.errors["sigma"] < 0.02
    free = 6 * (15 * (gains.phase == np.inf) + 16 * (gains.amplitude == np.inf))
    assert fit.dof == 2 * len(FEW["u"]) - free - 3 + len(lost)


def test_a_fitted_scale_of_the_weights_allows_for_the_gains():
    """The gains use up a quarter of the numbers."""
    data = observed(tracks(antennas=5, scans=200, steps=1), snr=3000)
    gains, guess = ct.Gains(np.inf, interval=0), GUESS | {"scale": 2}
    fit = ct.fit(lambda scale, **p: (blob(**p), ct.Calibration(weight_scale=scale)), data, guess, gains=gains)
    assert abs(fit.values["scale"] - 1) < 3 * fit.errors["scale"] < 0.1


def test_a_free_profile():
    data = observed(ROWS, snr=1000)
    fit = ct.fit_profile(data, arcsec, inc=0)
    assert abs(fit.flux - 0.01) < 3 * fit.flux_error < 3e-4
    assert (fit.gains.priors.interval, fit.notes) == ("scan", ())
    assert "Gains are marginalised" in str(fit)
    with pytest.raises(ValueError, match="hide the position of a profile; give dra and ddec"):
        ct.fit_profile(data, arcsec, gains=ct.Gains(np.inf))


def test_a_joint_fit_and_its_files(tmp_path):
    data = {"poor": observed(FEW, snr=1000), "good": observed(FEW, snr=1000, phase=0, seed=2)}
    fit = ct.fit(blob, data, GUESS)
    assert_right(fit)
    fit.save(tmp_path / "fit.npz")
    for other in ct.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert other.to_dict() == fit.to_dict()
        assert (other.gains["good"], other.gains["poor"].priors) == (None, fit.gains["poor"].priors)
    with pytest.warns(ct.FitWarning, match="in poor, the residuals hold structure"):
        assert ct.compare({"with": fit, "without": ct.fit(blob, data, GUESS, gains=None)}).best == "with"


def test_wrong_calls():
    data = observed(FEW)
    with pytest.raises(TypeError, match='must be "auto", None or Gains'):
        ct.fit(blob, data, GUESS, gains=True)
    with pytest.raises(TypeError, match="gains cannot be given with a Plan"):
        ct.fit(blob, data.plan(), GUESS, gains=ct.Gains())
    with pytest.raises(ValueError, match="no antenna1 column"):
        ct.fit(blob, data.replace(antenna1=None), GUESS, gains=ct.Gains())

"""`fit` and `sample` on closure quantities."""

import numpy as np
import pytest
from fitting.support import assert_agrees, scipy_minimum
from gains.support import blob, gaussian, tracks

import cittert as ct

from .arrays import UAS, binary, every_loop, observe, with_gains

TRUTH = {"ratio": 0.4, "east": 30.0, "north": -18.0, "size": 8.0}
GUESS = {"ratio": 0.25, "east": 25.0, "north": -12.0, "size": 5.0}
DATA = observe(binary())


def by_scipy(data):
    """The best values and their errors, from closed forms and every triangle and quadrangle. There are no gains."""
    whiteners = {}
    for time in np.unique(data.time):
        rows = data.select(data.time == time)
        sigmas = 1 / (abs(rows.vis) * np.sqrt(rows.weights))
        whiteners[time] = [np.linalg.pinv(matrix * sigmas, 1e-10) @ matrix for matrix in every_loop(rows)]

    def residuals(point):
        ratio, east, north, size = point
        gaussian = np.exp(-2 * (np.pi * size * UAS * data.baseline) ** 2)
        logs = np.log(data.vis / (gaussian + ratio * np.exp(2j * np.pi * UAS * (data.u * east + data.v * north))))
        whitened = []
        for time, (of_phases, of_amplitudes) in whiteners.items():
            whitened += [of_phases @ logs[data.time == time].imag, of_amplitudes @ logs[data.time == time].real]
        return np.concatenate(whitened)

    return scipy_minimum(residuals, TRUTH)


@pytest.mark.parametrize("vectorize", [False, True])
def test_values_and_errors_are_those_of_an_independent_fit(device, precision, vectorize):
    closures = with_gains(DATA).closures(min_snr=0, device=device, precision=precision, tolerance=1e-5)
    fit = ct.fit(binary, closures, GUESS, vectorize=vectorize)
    assert_agrees(fit, by_scipy(DATA), sigmas=0.05, share=0.01)
    assert (fit.converged, fit.notes, fit.dof, fit.plan) == (True, (), len(closures) - 4, closures.plan)
    assert fit.chi2 == pytest.approx(closures.chi2(fit.model))
    assert fit.log_likelihood == pytest.approx(closures.log_likelihood(fit.model))


def test_errors_match_the_scatter_of_simulations():
    each = (with_gains(DATA.simulate(binary(), seed=seed)).closures() for seed in range(60))
    fits = [ct.fit(binary, closures, TRUTH, starts=1) for closures in each]
    pulls = np.array([[(fit.values[name] - TRUTH[name]) / fit.errors[name] for name in TRUTH] for fit in fits])
    assert abs(pulls.mean(axis=0)).max() < 0.4
    np.testing.assert_allclose(pulls.std(axis=0), 1, atol=0.25)


def test_samples_agree_with_the_fit():
    fit = ct.fit(binary, with_gains(DATA).closures(), GUESS, vectorize=True)
    posterior = fit.sample(600, seed=0, progress=False)
    for name, samples in posterior.samples.items():
        assert samples.mean() == pytest.approx(fit.values[name], abs=0.2 * fit.errors[name])
        assert samples.std() == pytest.approx(fit.errors[name], rel=0.12)


def weak_gaussian(snr, seed):
    """Of σ = 0.1 arcsec, on 20 antennas. No visibility is above `snr`."""
    rows = tracks(antennas=20, scans=60, steps=1, extent=250)
    noise = np.random.default_rng(seed).normal(size=2 * len(rows["u"])).view(complex) / snr
    return ct.Visibilities(vis=gaussian(rows["u"], rows["v"], 1.0, 0.1) + noise, weights=snr**2, **rows)


@pytest.mark.parametrize("snr, only", [(3, None), (6, None), (20, None), (20, "amplitudes")])
def test_weak_visibilities_do_not_bias_a_size(snr, only):
    fit = ct.fit(lambda sigma: blob(1.0, sigma), weak_gaussian(snr, 1).closures(only=only), {"sigma": 0.08}, starts=1)
    assert abs(fit.values["sigma"] - 0.1) < 3 * fit.errors["sigma"] < 0.005


def ragged_scans():
    """Each baseline is averaged over a part of the scan of its own, so the loops do not quite close."""
    times = np.add.outer(np.arange(8) * 1800.0, np.arange(10) * 30).ravel()
    return observe(binary(), times=times, noise=0.03, kept=0.7).closures(time="scan")


@pytest.mark.parametrize("make", [DATA.closures, lambda: DATA.closures(precision="single"), ragged_scans])
@pytest.mark.parametrize(
    "extra",
    [{"flux": 0.7}, {"dra": 0.0}, {"dra": 3.0}, {"flux": ct.Parameter(1, low=0, high=1.0001), "dra": 0.0}],
    ids=["flux", "position at 0", "position", "both"],
)
def test_total_flux_and_position_are_called_degenerate_and_do_no_harm(make, extra):
    closures = make()
    plain = ct.fit(binary, closures, GUESS)
    with pytest.warns(ct.FitWarning, match=f"degenerate in {' and '.join(extra)}:.*neither the total flux nor the pos"):
        fit = ct.fit(binary, closures, GUESS | extra)
    assert (fit.degenerate, fit.converged, fit.dof) == (tuple(extra), True, plain.dof)
    assert_agrees(fit, {name: (plain.values[name], plain.errors[name]) for name in TRUTH}, sigmas=0.1, share=0.02)


@pytest.mark.parametrize("make", [DATA.closures, ragged_scans])
def test_so_are_they_when_every_component_has_its_own(make):
    def pair(flux, other_flux, dra, other_dra, north, size):
        return binary(other_flux / flux, other_dra - dra, north, size, flux, dra)

    start = {"flux": 1, "other_flux": 0.3, "dra": 0, "other_dra": 25, "north": -15, "size": 6}
    with pytest.warns(ct.FitWarning, match="hold one component's flux and position"):
        fit = ct.fit(pair, make(), start)
    plain = ct.fit(binary, make(), GUESS)
    assert fit.degenerate == ("flux", "other_flux", "dra", "other_dra")
    assert_agrees(fit, {name: (plain.values[name], plain.errors[name]) for name in ("north", "size")}, 0.1, 0.02)


def test_a_poor_chi2_points_to_the_systematic_error():
    errors = np.random.default_rng(5).normal(0, 0.05, 2 * len(DATA)).view(complex)
    corrupted = DATA.replace(vis=DATA.vis * np.exp(errors))
    with pytest.warns(ct.FitWarning, match="larger systematic="):
        ct.fit(binary, corrupted.closures(), TRUTH)
    assert ct.fit(binary, corrupted.closures(systematic=0.05), TRUTH).reduced_chi2 == pytest.approx(1, abs=0.25)


def test_a_model_as_faint_as_its_own_error_is_doubted():
    def resolved(size):
        return ct.Gaussian(1.0, size * UAS) + ct.Point(1e-5)

    data = observe(resolved(100), noise=1e-7)
    with pytest.warns(ct.FitWarning) as caught:
        ct.fit(resolved, data.closures(), {"size": 100})
    assert any("lower tolerance" in str(warning.message) for warning in caught)
    assert ct.fit(resolved, data.closures(tolerance=1e-10), {"size": 100}).notes == ()


def test_wrong_calls():
    closures = DATA.closures()
    with pytest.raises(TypeError, match=r"tolerance cannot be given with Closures; give options to data.closures\(\)"):
        ct.fit(binary, closures, GUESS, tolerance=1e-8)


def test_a_joint_fit_takes_from_visibilities_what_closures_lack():
    closures, few = with_gains(DATA).closures(), DATA.select(baseline=(None, np.quantile(DATA.baseline, 0.05)))
    guess = GUESS | {"scale": 0.8}
    fit = ct.fit(lambda scale, **p: scale * binary(**p), {"closures": closures, "calibrated": few}, guess)
    alone = ct.fit(binary, closures, GUESS)
    assert abs(fit.values["scale"] - 1) < 3 * fit.errors["scale"] < 0.1
    assert all(fit.errors[name] <= 1.01 * alone.errors[name] for name in TRUTH)
    assert fit.chi2 == pytest.approx(closures.chi2(fit.model["closures"]) + few.plan().chi2(fit.model["calibrated"]))
    assert (fit.dof, fit.doubtful) == (len(closures) + 2 * len(few) - len(guess), False)

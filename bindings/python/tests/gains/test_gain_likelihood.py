"""A plan with gains, against dense algebra and differences."""

import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

from .support import blob, dense_terms, gaussian, observed, tracks, turned_round

ROWS = tracks(antennas=9, scans=4, steps=3)
DATA = observed(ROWS, gaussian(ROWS["u"], ROWS["v"], dra=0.05), amplitude=0.1, snr=60)
GAINS = ct.Gains(20 * deg, 0.1)


@pytest.fixture(params=["one", "two"])
def devices(request, device):
    """Two devices add up the samples on the host."""
    return device if request.param == "one" else [device, device]


def normalisation(weights):
    return np.sum(np.log(weights[weights > 0] / (2 * np.pi)))


@pytest.mark.parametrize("seed", range(12))
def test_chi2_and_likelihood_are_those_of_dense_algebra(devices, precision, seed):
    """Antennas come and go, intervals fall apart, rows come in any order and either way round, and some repeat."""
    random = np.random.default_rng(seed)
    rows = tracks(antennas=random.integers(3, 14), scans=random.integers(1, 5), steps=random.integers(2, 5))
    phase, amplitude = random.choice([0, 5, 20, 40]) * deg, random.choice([0, 0.05, 0.2])
    data = observed(rows, phase=phase, amplitude=amplitude, snr=10 ** random.uniform(1.7, 3.3), seed=seed)
    is_kept = random.random(len(data)) < random.choice([0.3, 1.0])
    if seed % 3 == 0:
        is_kept &= data.antenna1 % 2 == data.antenna2 % 2
    is_turned, order = random.random(len(data)) < 0.5, random.permutation(len(data))
    data = turned_round(data, is_turned).replace(weights=data.weights * is_kept * random.uniform(0.5, 2, len(data)))
    data, scan = data.select(order), rows["time"][order] // 400

    fluxes, gains = np.array([0.01, 0.0093, 0.011]), ct.Gains(phase, amplitude)
    tolerance, rtol = (1e-10, 1e-8) if precision == "double" else (1e-5, 1e-4)
    plan = data.replace(scan=scan).plan(gains=gains, device=devices, precision=precision, tolerance=tolerance)
    terms = [dense_terms(gaussian(data.u, data.v, flux), data, scan, phase, amplitude) for flux in fluxes]
    chi2, determinant = np.transpose(terms)
    np.testing.assert_allclose(plan.chi2(blob(fluxes, 0.2)), chi2, rtol=rtol)
    expected = normalisation(data.weights) - (chi2 + determinant) / 2
    np.testing.assert_allclose(plan.log_likelihood(blob(fluxes, 0.2)), expected, rtol=0, atol=rtol * chi2.max())


@pytest.mark.parametrize("limit", [None, 4e6, 1e6])
def test_long_cells_in_several_channels_are_added_up_in_any_memory(device, limit):
    """A GPU holds the rows and takes them whole, holds them and takes them in pieces, or streams them."""
    rows, fluxes = tracks(antennas=12, scans=2, steps=150), np.linspace(0.009, 0.011, 19)
    rows["time"] = 400.0 * (scan := np.arange(len(rows["u"])) * 2 // len(rows["u"]))
    data = observed(rows).replace(scan=scan, frequency=230e9 + 1e9 * (np.arange(len(scan)) % 7))
    model = ct.Gaussian(fluxes, 0.2 * arcsec, spectral_index=2.0, reference_frequency=230e9)
    chi2 = data.plan(gains=GAINS, device=device, memory_limit=limit, tolerance=1e-10, smearing=None).chi2(model)
    for walker in 0, 18:
        predicted = gaussian(data.u, data.v, fluxes[walker]) * (data.frequency / 230e9) ** 2
        assert chi2[walker] == pytest.approx(dense_terms(predicted, data, scan, 20 * deg, 0.1)[0], rel=1e-8)


def test_each_antenna_may_have_its_own_priors():
    named = DATA.replace(antenna_names=list("ABCDEFGHI"))
    gains = ct.Gains({"B": 0.0, 4: 0.6, None: 0.3}, {"A": 0.2, "C": 0.05})
    phase, amplitude = np.array([0.3, 0, 0.3, 0.3, 0.6, 0.3, 0.3, 0.3, 0.3]), np.array([0.2, 0, 0.05, *[0] * 6])
    expected = dense_terms(gaussian(DATA.u, DATA.v), DATA, DATA.time // 400, phase, amplitude)[0]
    assert named.plan(gains=gains, tolerance=1e-10).chi2(blob(0.01, 0.2)) == pytest.approx(expected, rel=1e-8)


def test_names_follow_their_antennas_through_a_join():
    """The second execution numbers the same antennas the other way round."""
    first = DATA.replace(antenna_names=list("ABCDEFGHI"))
    second = DATA.replace(antenna1=8 - DATA.antenna1, antenna2=8 - DATA.antenna2, antenna_names=list("IHGFEDCBA"))
    gains = ct.Gains({"A": 0.5, "B": 0.1}, {"C": 0.2})
    alone, both = (data.plan(gains=gains).chi2(blob(0.01, 0.2)) for data in (first, first.join(second)))
    assert both == pytest.approx(2 * alone, rel=1e-10)


@pytest.mark.parametrize("interval, seconds", [(np.inf, 1e9), ("scan", 400), (0, 1), (800, 800)])
def test_the_lengths_of_an_interval(interval, seconds):
    start = -15 if interval == 800 else 0
    expected = dense_terms(gaussian(DATA.u, DATA.v), DATA, (DATA.time - start) // seconds, 0.3, 0)[0]
    plan = DATA.plan(gains=ct.Gains(0.3, interval=interval), tolerance=1e-10)
    assert plan.chi2(blob(0.01, 0.2)) == pytest.approx(expected, rel=1e-8)


def test_a_bare_plan_and_data_with_no_times():
    columns = {"antenna1": 10 * DATA.antenna1, "antenna2": 10 * DATA.antenna2, "gains": GAINS}
    bare = ct.Plan(DATA.u, DATA.v, DATA.vis, DATA.weights, interval=DATA.time // 400, **columns)
    assert bare.chi2(blob(0.01, 0.2)) == pytest.approx(DATA.plan(gains=GAINS).chi2(blob(0.01, 0.2)), rel=1e-12)
    assert sorted({*bare.solve_gains(blob(0.01, 0.2)).antenna}) == list(range(0, 90, 10))
    whole = ct.Plan(DATA.u, DATA.v, DATA.vis, DATA.weights, **columns).chi2(blob(0.01, 0.2))
    assert DATA.replace(time=None).plan(gains=GAINS).chi2(blob(0.01, 0.2)) == pytest.approx(whole, rel=1e-12)


def test_free_gains_hide_any_gains_and_are_the_limit_of_wide_priors():
    free, random = ct.Gains(np.inf, np.inf), np.random.default_rng(0)
    gains = np.exp(random.normal(size=(4, 9)) + 2j * np.pi * random.random((4, 9)))
    scan = (DATA.time // 400).astype(int)
    factors = gains[scan, DATA.antenna1] * gains[scan, DATA.antenna2].conj()
    plan = DATA.plan(gains=free)
    other = DATA.replace(vis=DATA.vis * factors, weights=DATA.weights / abs(factors) ** 2).plan(gains=free)
    assert other.chi2(blob(7.0, 0.2)) == pytest.approx(plan.chi2(blob(0.01, 0.2)), rel=1e-9)
    wide = dense_terms(gaussian(DATA.u, DATA.v), DATA, scan, 1e3, 1e3)[0]
    assert plan.chi2(blob(0.01, 0.2)) == pytest.approx(wide, abs=1e-3)


def test_datasets_have_their_own_gains_calibrations_and_scales():
    data, calibration = DATA.join(DATA), ct.Calibration(gain=[1, 1.1], dra=[0, 0.02 * arcsec], weight_scale=[0.5, 2])
    predicted = np.concatenate([gaussian(DATA.u, DATA.v), gaussian(DATA.u, DATA.v, 0.011, dra=0.02)])
    scaled = data.replace(weights=data.weights * np.array([0.5, 2])[data.dataset])
    terms = dense_terms(predicted, scaled, data.time // 400 + 10 * data.dataset, 20 * deg, 0.1)
    found = data.plan(gains=GAINS, tolerance=1e-10).log_likelihood(blob(0.01, 0.2), calibration)
    assert found == pytest.approx(normalisation(scaled.weights) - terms.sum() / 2, abs=1e-5)


def plans(devices):
    options = {"device": devices, "tolerance": 1e-10}
    strong = observed(ROWS, snr=1000)
    yield DATA.plan(gains=GAINS, **options)
    yield DATA.plan(gains=ct.Gains(np.inf, {3: np.inf, None: 0.1}), **options)
    yield from (strong.closures(only=only, **options).plan for only in (None, "phases", "amplitudes"))


def pair(flux, sigma, dra):
    return blob(flux, sigma, dra) + ct.Point(0.003, dra=0.3 * arcsec)


POINT, STEPS = np.array([0.009, 0.21, 0.04]), np.array([1e-7, 2e-6, 2e-6])


def slopes(function):
    moved = [function(*(POINT + sign * np.diag(STEPS)).T) for sign in (1, -1)]
    return (moved[0] - moved[1]) / (2 * STEPS)


def slopes_of_likelihood(plan):
    return slopes(lambda *point: plan.log_likelihood(pair(*point)))


@pytest.mark.parametrize("marginal", [False, True])
def test_gradients_are_the_slopes_of_chi2_and_of_the_likelihood(devices, marginal):
    for plan in plans(devices):

        def value(*point, scale=0.7, plan=plan):
            model, scaled = pair(*point), ct.Calibration(weight_scale=scale)
            constant = plan.log_likelihood(0 * model, scaled) + plan.chi2(0 * model, scaled) / 2
            return 2 * (constant - plan.log_likelihood(model, scaled)) if marginal else plan.chi2(model, scaled)

        calibration = ct.Calibration(weight_scale=0.7)
        chi2, (found, _), by_calibration = plan.gradient(pair(*POINT), calibration, marginal=marginal)
        assert chi2 == pytest.approx(value(*POINT), rel=1e-9)
        np.testing.assert_allclose([found.flux, found.sigma * arcsec, found.dra * arcsec], slopes(value), rtol=2e-4)
        by_scale = (value(*POINT, scale=0.7001) - value(*POINT, scale=0.6999)) / 2e-4
        assert by_calibration.weight_scale == pytest.approx(by_scale, rel=1e-5)


def test_the_vector_of_the_normal_equations_is_the_slope_of_the_likelihood(devices):
    for plan in plans(devices):
        moved = pair(*(POINT + np.diag(STEPS) / 10).T)
        vector = plan.normal_equations(moved, pair(*POINT), differences=True)[1] / (STEPS / 10)
        np.testing.assert_allclose(vector, slopes_of_likelihood(plan), rtol=2e-4)


def test_the_matrix_is_the_schur_complement(devices, precision):
    tolerance, rtol = (1e-10, 1e-7) if precision == "double" else (1e-5, 1e-3)
    plan = DATA.plan(gains=GAINS, device=devices, precision=precision, tolerance=tolerance)
    model, sigmas, calibration = blob(0.01, 0.2), np.array([0.1, 0.2, 0.4]), ct.Calibration(weight_scale=2.0)
    gains = plan.solve_gains(model, calibration).gain.reshape(4, 9)
    scan, each = (DATA.time // 400).astype(int), np.eye(36)
    factors = gains[scan, DATA.antenna1] * gains[scan, DATA.antenna2].conj()
    one, other = each[9 * scan + DATA.antenna1], each[9 * scan + DATA.antenna2]
    design = gaussian(DATA.u, DATA.v)[:, None] * np.hstack([0.1 * (one + other), 20j * deg * (one - other)])
    basis = gaussian(DATA.u[:, None], DATA.v[:, None], 1e-3, sigmas, 0.1)
    jacobian = factors[:, None] * np.hstack([basis, design])
    whole = np.real(jacobian.conj().T * 2 * DATA.weights @ jacobian) + np.diag([0] * 3 + [1] * 72)
    matrix = plan.normal_equations(blob(1e-3, sigmas, 0.1), model, calibration)[0]
    np.testing.assert_allclose(matrix, np.linalg.inv(np.linalg.inv(whole)[:3, :3]), rtol=rtol)


def test_threads_batches_and_memory_limits_change_no_bit():
    rows = tracks(antennas=20, scans=5, steps=9)
    data, batch = observed(rows), blob(np.linspace(0.009, 0.011, 19), 0.2)
    expected = data.plan(gains=GAINS, threads=1).log_likelihood(batch)
    assert data.plan(gains=GAINS, threads=3).log_likelihood(batch).tolist() == expected.tolist()
    assert data.plan(gains=GAINS, memory_limit=1e6).log_likelihood(batch).tolist() == expected.tolist()
    assert data.plan(gains=GAINS).log_likelihood(blob(0.011, 0.2)) == expected[-1]


def test_jax_sees_the_determinant():
    jax = pytest.importorskip("jax")
    import cittert.jax

    plan = DATA.plan(gains=GAINS, tolerance=1e-10)
    function = jax.value_and_grad(lambda flux: cittert.jax.log_likelihood(plan, pair(flux, *POINT[1:])))
    with jax.enable_x64():
        value, slope = function(POINT[0])
    assert value == pytest.approx(plan.log_likelihood(pair(*POINT)), rel=1e-12)
    assert slope == pytest.approx(slopes_of_likelihood(plan)[0], rel=1e-4)


def test_a_plan_pickles_with_its_gains():
    flagged = DATA.replace(weights=DATA.weights * (DATA.antenna1 != 2), antenna_names=list("ABCDEFGHI"))
    plan = flagged.plan(gains=ct.Gains({"A": 0.0, None: 0.3}), field_radius=3 * arcsec)
    state = plan.__getstate__() | {"identity": b"another"}
    (other := object.__new__(ct.Plan)).__setstate__(pickle.loads(pickle.dumps(state)))
    assert other.chi2(blob(0.01, 0.2)) == plan.chi2(blob(0.01, 0.2))
    assert other.solve_gains(blob(0.01, 0.2)).to_dict() == plan.solve_gains(blob(0.01, 0.2)).to_dict()
    assert (other.gains, other.effects) == (plan.gains, ["antenna gains"])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: DATA.replace(antenna1=None).plan(gains=GAINS), "no antenna1 column to fit gains with"),
        (lambda: ct.Plan(DATA.u, DATA.v, DATA.vis, 1.0, gains=GAINS), "need each row's antenna1 and antenna2"),
        (lambda: ct.Plan(DATA.u, DATA.v, DATA.vis, 1.0, antenna1=0, antenna2=1), "but no gains are set"),
        (lambda: DATA.replace(time=None).plan(gains=ct.Gains(interval=60)), "no time column"),
        (lambda: DATA.plan(gains=ct.Gains({"DV01": 0.1})), "'DV01', which the data lack; they have no names"),
        (lambda: DATA.plan(gains=ct.Gains({12: 0.1})), "antenna 12, which the data lack; they have 0, 1"),
        (lambda: DATA.plan(gains=0.3), "gains must be Gains"),
        (lambda: DATA.plan().solve_gains(blob(0.01, 0.2)), "no gains to solve"),
        (lambda: DATA.plan(gains=GAINS).solve_gains(blob([0.01, 0.02], 0.2)), "one model at a time"),
        (lambda: DATA.plan(gains=GAINS).chi2(blob(1e200, 0.2)), "overflows"),
        (lambda: DATA.residuals(blob(0.01, 0.2), gains=GAINS), r"fit.gains.apply\(data\)"),
        (lambda: ct.Plan.from_pieces([DATA], field_radius=arcsec, gains=GAINS), "gains need the rows"),
        (lambda: ct.Gains(20), "in degrees, multiply it by cittert.deg"),
        (lambda: ct.Gains(amplitude=5), "in percent"),
        (lambda: ct.Gains(np.nan), "must be the σ of a prior"),
        (lambda: ct.Gains(interval="int"), '"scan" or a number of seconds'),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

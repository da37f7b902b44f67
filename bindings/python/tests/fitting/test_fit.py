"""`fit` beside SciPy on a closed form, and beside linear algebra."""

import numpy as np
import pytest
from scipy import stats

import cittert as ct
from cittert import arcsec, deg

from .support import GUESS, TRUTH, assert_agrees, exact_ring, observed, ring, scipy_fit

pytestmark = pytest.mark.filterwarnings("error")
DATA = observed()
KNOWN = scipy_fit(DATA, exact_ring, TRUTH)


@pytest.mark.parametrize("vectorize", [False, True])
def test_values_and_errors(vectorize, device, precision):
    fit = ct.fit(ring, DATA, GUESS, vectorize=vectorize, device=device, precision=precision)
    assert_agrees(fit, KNOWN, *{"double": (0.01, 0.002), "single": (0.03, 0.005)}[precision])
    assert (fit.converged, fit.notes, fit.dof, fit.free) == (True, (), 1995, tuple(GUESS))
    chi2 = np.sum(DATA.weights * abs(DATA.vis - exact_ring(DATA, **fit.values)) ** 2)
    assert fit.chi2 == pytest.approx(chi2, abs=0.05)
    assert fit.log_likelihood == pytest.approx(-chi2 / 2 + np.log(DATA.weights / (2 * np.pi)).sum(), abs=0.05)
    assert fit.plan.chi2(fit.model) == fit.chi2
    assert fit.calibration is None


@pytest.mark.parametrize("units", [(1e10, 1e-7, 1, 1e5, 1e-9), (1e-12, 1e9, 1e-8, 1e-3, 1e8)])
def test_no_scales_are_needed(units):
    units = dict(zip(TRUTH, units, strict=True))
    guess = {name: GUESS[name] * units[name] for name in units}
    fit = ct.fit(lambda **p: ring(**{name: p[name] / units[name] for name in p}), DATA, guess)
    assert_agrees(fit, {name: np.multiply(KNOWN[name], units[name]) for name in units})


@pytest.mark.parametrize("start", [{"flux": 0}, {"flux": 1e-9}, {"flux": 1e4}, {"inc": 0}, {"inc": 0, "pa": 0}])
def test_starts_that_hide_other_parameters(start):
    fit = ct.fit(ring, DATA, GUESS | start)
    assert abs(fit.values["inc"]) < 90
    assert fit.chi2 == pytest.approx(DATA.plan().chi2(ring(*np.array(list(KNOWN.values()))[:, 0])), abs=0.01)
    assert fit.errors == pytest.approx({name: error for name, (_, error) in KNOWN.items()}, rel=0.002)


def test_a_linear_model_has_the_exact_covariance():
    east = np.array([0, 0.1, 0.25]) * arcsec
    data = observed(ct.Points(east, 0 * east, [0.1, 0.2, 0.05]))
    fringes = np.exp(2j * np.pi * np.outer(data.u, east))
    covariance = np.linalg.inv((fringes.conj().T * data.weights @ fringes).real)
    fit = ct.fit(lambda a, b, c: ct.Points(east, 0 * east, [a, b, c]), data, dict.fromkeys("abc", 0))
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-5)
    best = covariance @ (fringes.conj().T @ (data.weights * data.vis)).real
    np.testing.assert_allclose(list(fit.values.values()), best, atol=1e-6)


def test_an_image_whose_array_is_reused():
    east, north = ct.pixel_coordinates(32, 0.04 * arcsec)
    pixels = np.empty((32, 32))

    def blob(peak, sigma):
        np.exp(-(east**2 + north**2) / (2 * (sigma * arcsec) ** 2), out=pixels)
        return ct.Image(np.multiply(pixels, peak, out=pixels), 0.04 * arcsec)

    def exact(data, peak, sigma):
        return 2 * np.pi * peak * (sigma / 0.04) ** 2 * np.exp(-2 * (np.pi * data.baseline * sigma * arcsec) ** 2)

    data = observed(blob(0.005, 0.1))
    fit = ct.fit(blob, data, {"peak": 0.001, "sigma": 0.2})
    assert_agrees(fit, scipy_fit(data, exact, {"peak": 0.005, "sigma": 0.1}))


@pytest.mark.parametrize("vectorize", [False, True])
def test_fixed_values(vectorize):
    fit = ct.fit(ring, DATA, GUESS | {"inc": ct.Parameter(33, fixed=True)}, vectorize=vectorize)
    start = {name: value for name, value in TRUTH.items() if name != "inc"}
    assert_agrees(fit, scipy_fit(DATA, lambda data, **p: exact_ring(data, inc=33, **p), start))
    assert (fit.values["inc"], fit.errors["inc"], fit.covariance.shape) == (33, 0, (4, 4))


def test_a_gaussian_prior_is_one_more_measurement():
    fit = ct.fit(ring, DATA, GUESS | {"inc": ct.Parameter(25, prior=stats.norm(30, 0.8))})
    assert_agrees(fit, scipy_fit(DATA, exact_ring, TRUTH, lambda inc, **_: [(inc - 30) / 0.8]))


def test_a_prior_settles_what_the_data_cannot():
    guess = GUESS | {"gain": ct.Parameter(0.9, prior=stats.norm(1, 0.1))}
    fit = ct.fit(lambda gain, **p: (ring(**p), ct.Calibration(gain=gain)), DATA, guess)
    flux, error = KNOWN["flux"]
    assert_agrees(fit, KNOWN | {"gain": (1, 0.1), "flux": (flux, np.hypot(error, 0.1 * flux))}, share=0.005)


def test_bounds_that_are_not_met_change_nothing():
    bounds = {"flux": ct.Parameter(0, low=0), "inc": ct.Parameter(25, low=0, high=90)}
    assert_agrees(ct.fit(ring, DATA, GUESS | bounds | {"pa": ct.Parameter(70, prior=stats.uniform(0, 180))}), KNOWN)


def test_a_value_on_a_bound():
    def bounded(inc, **others):
        assert 0 <= inc <= 30
        return ring(inc=inc, **others)

    with pytest.warns(ct.FitWarning, match="inc ended on a bound"):
        fit = ct.fit(bounded, DATA, GUESS | {"inc": ct.Parameter(25, low=0, high=30)})
    assert (fit.on_bound, fit.values["inc"], fit.converged) == (("inc",), 30, True)
    start = {name: value for name, value in TRUTH.items() if name != "inc"}
    for name, (value, error) in scipy_fit(DATA, lambda data, **p: exact_ring(data, inc=30, **p), start).items():
        assert fit.values[name] == pytest.approx(value, abs=0.02 * error)


@pytest.mark.parametrize("vectorize", [False, True])
def test_calibration_terms(vectorize, device):
    dataset = np.arange(1000) % 2
    truth = ct.Calibration(gain=[1, 1.2], dra=[0, 0.02 * arcsec], weight_scale=[2, 0.3])
    data = observed(dataset=dataset).simulate(ring(**TRUTH), calibration=truth, seed=1)

    def calibrated(gain, shift, first, second, **others):
        pairs = {"gain": (1 + 0 * gain, gain), "dra": (0 * shift, shift * arcsec), "weight_scale": (first, second)}
        return ring(**others), ct.Calibration(**{name: np.stack(pair, axis=-1) for name, pair in pairs.items()})

    def exact(data, gain, shift, **others):
        return exact_ring(data, **others) * np.where(dataset, gain * np.exp(2j * np.pi * data.u * shift * arcsec), 1)

    guess = GUESS | {"gain": 1, "shift": 0, "first": 1, "second": 1}
    fit = ct.fit(calibrated, data, guess, vectorize=vectorize, device=device)
    scales = fit.calibration.weight_scale
    known = scipy_fit(data.replace(weights=data.weights * scales[dataset]), exact, TRUTH | {"gain": 1.2, "shift": 0.02})
    squares = data.weights * abs(data.vis - exact(data, **{name: known[name][0] for name in known})) ** 2
    first, second = 1000 / np.bincount(dataset, squares)
    assert_agrees(fit, known | {"first": (first, first / 500**0.5), "second": (second, second / 500**0.5)})


@pytest.mark.parametrize("vectorize", [False, True])
@pytest.mark.parametrize("options", [{}, {"field_radius": 2 * arcsec}])
def test_a_gain_for_each_of_many_datasets(vectorize, options, device):
    dataset, gains = np.arange(1000) // 20, np.append(1, np.random.default_rng(0).normal(1, 0.1, 49))
    data = observed(dataset=dataset, weight=1e5).simulate(ring(**TRUTH), calibration=ct.Calibration(gain=gains), seed=1)
    names = {f"gain{k}": 1.0 for k in range(50)}

    def calibrated(**p):
        return ring(**{name: p[name] for name in TRUTH}), ct.Calibration(gain=np.stack([p[k] for k in names], axis=-1))

    def exact(data, **p):
        return np.array([p.get(k, 1) for k in names])[dataset] * exact_ring(data, **{name: p[name] for name in TRUTH})

    settings = {"vectorize": vectorize, "device": device, **options}
    fit = ct.fit(calibrated, data, GUESS | names | {"gain0": ct.Parameter(1, fixed=True)}, **settings)
    assert_agrees(fit, scipy_fit(data, exact, TRUTH | {name: 1.0 for name in fit.free[5:]}))
    with pytest.warns(ct.FitWarning, match="degenerate in flux, gain0, gain1,"):
        degenerate = ct.fit(calibrated, data, GUESS | names, **settings)
    assert degenerate.errors["inc"] == pytest.approx(fit.errors["inc"], rel=1e-3)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_weights_that_are_far_off_are_fitted(scale):
    data = DATA.replace(weights=DATA.weights / scale)
    fit = ct.fit(lambda scale, **p: (ring(**p), ct.Calibration(weight_scale=scale)), data, GUESS | {"scale": 1})
    assert fit.values["scale"] == pytest.approx(scale, rel=0.1)
    assert_agrees(fit, KNOWN, share=0.05)


@pytest.mark.parametrize(("scale", "cause"), [(4, "weights are too large"), (1e-8, "weights are too small")])
def test_trusted_weights_that_are_off_are_noted(scale, cause):
    with pytest.warns(ct.FitWarning, match=cause) as caught:
        fit = ct.fit(ring, DATA.replace(weights=scale * DATA.weights), GUESS, trust_weights=True, check_errors=False)
    assert fit.notes == (str(caught[0].message),)
    assert caught[0].filename == __file__
    for name, (value, error) in KNOWN.items():
        assert fit.values[name] == pytest.approx(value, abs=0.02 * error)
        assert fit.errors[name] == pytest.approx(error / scale**0.5, rel=0.002)


def test_data_with_no_noise():
    fit = ct.fit(ring, DATA.replace(vis=exact_ring(DATA, **TRUTH)), GUESS)
    assert (fit.converged, fit.weight_scale) == (True, 1)
    assert "no noise" in str(fit)
    assert fit.errors == pytest.approx({name: error for name, (_, error) in KNOWN.items()}, rel=0.1)
    assert fit.values == pytest.approx(TRUTH, rel=1e-5)


def test_too_few_iterations():
    with pytest.warns(ct.FitWarning) as caught:
        fit = ct.fit(ring, DATA, GUESS, max_iterations=2)
    assert "has not converged in 2 iterations" in str(caught[0].message)
    assert not fit.converged
    assert "NOT converged" in str(fit)


def test_degenerate_parameters_spoil_no_others(precision):
    def redundant(flux, factor, unused, **others):
        return ring(flux * factor, **others)

    with pytest.warns(ct.FitWarning, match="degenerate in flux, factor and unused"):
        fit = ct.fit(redundant, DATA, GUESS | {"factor": 3, "unused": 1}, precision=precision)
    assert_agrees(fit, {name: KNOWN[name] for name in ("radius", "inc", "pa", "dra")}, 0.03, 0.005)
    assert (fit.errors["factor"], fit.dof, fit.converged) == (np.inf, 1995, True)
    assert fit.values["flux"] * fit.values["factor"] == pytest.approx(KNOWN["flux"][0], rel=1e-3)


def test_invalid_models_on_the_way_are_rejected():
    tried = []

    def fragile(flux, **others):
        tried.append(flux)
        return ring(np.sqrt(flux - 1), **others)

    fit = ct.fit(fragile, DATA, GUESS | {"flux": 1.5})
    assert min(tried) < 1
    flux, error = KNOWN["flux"]
    assert_agrees(fit, KNOWN | {"flux": (1 + flux**2, 2 * flux * error)})


def test_a_fit_that_ends_where_the_model_turns_invalid():
    with pytest.warns(ct.FitWarning, match=r"inc ended where the model turns invalid \(.*inc"):
        fit = ct.fit(lambda inc, **others: ring(inc=inc if abs(inc) < 30 else np.nan, **others), DATA, GUESS)
    assert fit.values["inc"] == pytest.approx(30, abs=1e-4)
    assert fit.on_bound == ("inc",)


@pytest.mark.parametrize("error", [ValueError, MemoryError, ZeroDivisionError])
@pytest.mark.parametrize("calls", [0, 3, 30])
@pytest.mark.parametrize("vectorize", [False, True])
def test_the_users_exceptions_are_passed_on(error, calls, vectorize):
    counter, mine = iter(range(1000)), error("mine")

    def failing(**values):
        if next(counter) == calls:
            raise mine
        return ring(**values)

    with pytest.raises(error) as caught:
        ct.fit(failing, DATA, GUESS, vectorize=vectorize)
    assert caught.value is mine


def test_the_table():
    fit = ct.fit(ring, DATA, GUESS | {"dra": ct.Parameter(0.03, fixed=True)})
    heading, *rows = str(fit).splitlines()
    assert f"χ² = {fit.chi2:.1f} for 1996 degrees of freedom" in heading
    assert rows.pop().split() == ["dra", "0.03", "fixed"]
    for name, value, _, error in map(str.split, rows):
        assert float(value) == pytest.approx(fit.values[name], abs=0.05 * fit.errors[name])
        assert float(error) == pytest.approx(fit.errors[name], rel=0.05)


def growing(flux, radius):
    radii = np.arange(0, radius, 0.01) * arcsec
    return ct.Profile(radii, np.full(len(radii), flux * 1e10))


def lopsided(flux, mode):
    return ct.Ring(flux, 0.6 * arcsec, 0.05 * arcsec, mode=mode)


def changed(**parameters):
    return {"parameters": GUESS | parameters}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"function": ring(**TRUTH)}, TypeError, "takes a function"),
        ({"function": lambda **_: 1.0}, TypeError, "must return a model"),
        ({"function": lambda **p: ring(**p | {"flux": [1, 2]})}, ValueError, "must return one model"),
        ({"function": lambda **_: ring(**TRUTH), "vectorize": True}, ValueError, "must return a batch"),
        ({"function": growing, "parameters": {"flux": 1, "radius": 0.5}}, ValueError, "radius changes the form"),
        ({"function": lopsided, "parameters": {"flux": 1, "mode": 1}}, ValueError, "mode cannot be fitted"),
        ({"data": "disc.ms"}, TypeError, "cittert.read opens files"),
        ({"data": DATA.plan(), "tolerance": 1e-8}, TypeError, "tolerance cannot be given with a Plan"),
        ({"data": DATA.replace(weights=0)}, ValueError, "no row has a positive weight"),
        ({"data": ct.Plan(DATA.u, DATA.v)}, ValueError, "vis"),
        ({"parameters": [0.1, 0.5]}, TypeError, "must be a dictionary"),
        ({"parameters": {"flux": ct.Parameter(1, fixed=True)}}, ValueError, "no parameter is free"),
        ({"parameters": {"flux": 1}}, TypeError, "missing 4 required"),
        (changed(flux=np.nan), ValueError, "start of flux is nan"),
        (changed(flux=(0, 1)), TypeError, "start of flux must be one real number"),
        (changed(flux=ct.Parameter(2, high=1)), ValueError, "flux, 2, is outside"),
        (changed(flux=ct.Parameter(1, low=1, high=1)), ValueError, "fixed=True"),
        (changed(flux=ct.Parameter(1, low=np.nan)), ValueError, "bounds of flux"),
        (changed(flux=ct.Parameter(1, prior=(0, 1))), TypeError, "frozen SciPy distribution"),
        (changed(flux=ct.Parameter(1, prior=stats.norm(0, -1))), ValueError, "invalid arguments"),
        (changed(radius=-1), ValueError, "at the start cannot be computed.*radius"),
        ({"max_iterations": 0}, ValueError, "max_iterations"),
        ({"keep_channels": True}, TypeError, "from_pieces alone"),
        ({"tolerence": 1e-8}, TypeError, "tolerence"),
        ({"device": "abacus"}, ValueError, "abacus"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        ct.fit(**{"function": ring, "data": DATA, "parameters": GUESS} | arguments)


def test_the_cores_warnings_come_once():
    data = DATA.replace(w=np.full(1000, 1e6))
    with pytest.warns(UserWarning) as caught:
        ct.fit(lambda flux: ct.Point(flux) + ct.Disk(1e-9, 0.05 * deg), data, {"flux": 1}, w=True)
    assert len([one for one in caught if one.category is not ct.FitWarning]) == 1

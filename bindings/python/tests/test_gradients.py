"""What `Plan.gradient` returns, whose values test_observations.py checks, and `Plan.pull_back` against direct sums."""

from dataclasses import replace

import numpy as np
import pytest
from direct_sums import calibrated
from mosaics import CALIBRATION, SOURCES, Observation
from skies import FREQUENCY, IMAGE, MODELS, PROFILE, VIS, WEIGHTS, U, V, exact, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec

COTANGENT = np.random.default_rng(1).normal(size=(*U.shape, 2)) @ [1, 1j]
GEOMETRY = {"pa", "dra", "ddec"}
FIELDS = {
    "image": GEOMETRY | {"pixels"},
    "cube": GEOMETRY | {"pixels"},
    "profile": GEOMETRY | {"intensity", "inc"},
    "point": GEOMETRY | {"flux", "inc"},
    "gaussian": GEOMETRY | {"flux", "sigma", "inc"},
    "disk": GEOMETRY | {"flux", "radius", "inc"},
    "ring": GEOMETRY | {"flux", "radius", "sigma", "inc", "spectral_index"},
    "points": GEOMETRY | {"flux", "east", "north"},
}


@pytest.mark.parametrize("name", FIELDS)
def test_each_derivative_has_the_name_and_shape_of_its_field(name, device):
    chi2, gradient = make_plan(device=device, tolerance=1e-11).gradient(MODELS[name])
    assert chi2 == pytest.approx(exact_chi2(MODELS[name]), rel=1e-9)
    shapes = {field: np.shape(getattr(MODELS[name], field)) for field in FIELDS[name]}
    assert {field: np.shape(derivative) for field, derivative in vars(gradient).items()} == shapes
    assert type(gradient.dra) is float


def test_a_sum_gives_a_tuple():
    assert type(make_plan().gradient(MODELS["sum"])[1]) is tuple


def test_a_derivative_has_the_precision_of_its_array():
    plan = make_plan()
    single = plan.gradient(replace(IMAGE, pixels=IMAGE.pixels.astype(np.float32)))[1].pixels
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, plan.gradient(IMAGE)[1].pixels, atol=1e-5 * np.abs(single).max())


def test_a_missing_derivative_is_an_error_that_lists_the_others():
    with pytest.raises(AttributeError, match=r"no derivative with respect to radius.*intensity"):
        _ = make_plan().gradient(PROFILE)[1].radius


def assert_slopes(derivatives, model, function):
    """Each derivative predicts the change of `function` when its field moves a little, at random."""
    rng = np.random.default_rng(2)
    for name, derivative in vars(derivatives).items():
        value = getattr(model, name)
        step = 1e-6 * (np.abs(value).max() or arcsec) * rng.uniform(-1, 1, np.shape(value))
        higher, lower = (function(replace(model, **{name: value + sign * step})) for sign in (1, -1))
        bound = 1e-5 * np.sum(abs(derivative * step)) + 1e-13
        assert np.sum(derivative * step) == pytest.approx((higher - lower) / 2, abs=bound), name


@pytest.mark.parametrize("name", [name for name in MODELS if name != "sum"])
@pytest.mark.parametrize("flagged", [0, 0.3, 1], ids=["live", "some flagged", "all flagged"])
def test_every_derivative_on_a_plan_without_data(name, flagged, device):
    """Rows of weight 0 are sampled, so they count too."""
    weights = 1.0 * (np.random.default_rng(3).random(U.shape) >= flagged)
    plan = ct.Plan(U, V, weights=weights, frequency=FREQUENCY, device=device, tolerance=1e-11)
    derivatives = plan.pull_back(MODELS[name], COTANGENT)
    assert vars(derivatives).keys() == vars(make_plan().gradient(MODELS[name])[1]).keys()
    assert_slopes(derivatives, MODELS[name], lambda model: np.vdot(COTANGENT, exact(model)).real)


@pytest.mark.parametrize("name", ["profile", "ring", "image", "many points"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_mosaic_with_an_exact_beam_and_a_calibration(name, device):
    seen = Observation.random(60, deepest=1e4, exact_beam=True)
    seen.weights[5::7] = 0
    plan, model, cotangent = seen.plan(device=device, tolerance=1e-11), SOURCES[name], seen.vis

    def projection(sky, calibration):
        return np.vdot(cotangent, calibrated(seen, calibration)[0] * sky).real

    of_model, of_calibration = plan.pull_back(model, cotangent, CALIBRATION)
    sky = seen.exact(model)
    assert_slopes(of_model, model, lambda moved: projection(seen.exact(moved), CALIBRATION))
    assert_slopes(of_calibration, CALIBRATION, lambda moved: projection(sky, moved))
    assert not of_calibration.weight_scale.any()


def test_the_cotangent_of_chi2_gives_the_gradient_of_a_batch_of_sums(device, precision):
    plan, model = make_plan(device=device, precision=precision), replace(PROFILE, inc=np.array([0.2, 0.7, 1])) + IMAGE
    cotangent = (2 * WEIGHTS * (plan.sample(model) - VIS)).astype(plan.sample(PROFILE).dtype)
    for pulled, gradient in zip(plan.pull_back(model, cotangent), plan.gradient(model)[1], strict=True):
        for name, expected in vars(gradient).items():
            np.testing.assert_allclose(getattr(pulled, name), expected, atol=10 * plan.tolerance * abs(expected).max())


def test_rows_that_cannot_be_sampled_and_masked_ones_are_left_out(device):
    plan = ct.Plan([1e5, np.nan, 1e12, 2e5], np.zeros(4), weights=[1, 0, 0, 1], device=device)
    assert plan.pull_back(ct.Point(1.0), np.ma.masked_equal([2, np.nan, 5, 9], 9)).flux == 2


def with_far_flagged_rows(**options):
    """A plan whose last 50 rows are flagged and six times as long as the others, and a cotangent for it."""
    rng, is_live = np.random.default_rng(0), np.arange(200) < 150
    u, v = rng.uniform(-1e5, 1e5, (2, 200)) * np.where(is_live, 1, 6)
    return ct.Plan(u, v, weights=1.0 * is_live, **options), rng.normal(size=(200, 2)) @ [1, 1j]


def test_a_memory_limit_leaves_out_just_the_rows_that_have_no_sample(device):
    image, outcomes = ct.Image(np.random.default_rng(1).random((256, 256)), 0.05 * arcsec), set()
    for limit in np.geomspace(3e5, 3e7, 40).round():
        plan, cotangent = with_far_flagged_rows(device=device, memory_limit=limit)
        try:
            samples, derivatives = plan.sample(image), plan.pull_back(image, cotangent)
        except MemoryError:
            outcomes.add("refused")
            continue
        outcomes.add("some rows" if np.isnan(samples).any() else "all rows")
        # The samples are linear in the pixels.
        expected = np.nansum((cotangent.conj() * samples).real)
        assert np.sum(derivatives.pixels * image.pixels) == pytest.approx(expected, abs=1e-4 * image.pixels.sum())
    assert {"refused", "all rows"} <= outcomes


@pytest.mark.parametrize("flux", [1.0, [1.0, 2.0]], ids=["one", "batch"])
def test_a_nan_at_a_far_flagged_row_is_named(flux, device):
    plan, cotangent = with_far_flagged_rows(device=device)
    farthest = np.abs(plan.sample(ct.Gaussian(1.0, 0.1 * arcsec))).argmin()
    spoilt = np.multiply.outer(flux, cotangent)
    spoilt[..., farthest] = np.nan
    with pytest.raises(ValueError, match=rf"cotangent\[{farthest}\] is NaN"):
        plan.pull_back(ct.Point(flux), spoilt)


def test_bad_input_is_named_and_spoils_nothing(device):
    plan, spoilt = make_plan(device=device), np.stack([COTANGENT, COTANGENT])
    spoilt[1, 2, 7] = np.inf
    with pytest.raises(ValueError, match=r"walker 1: cotangent\[2, 7\] is inf"):
        plan.pull_back(ct.Point([1.0, 2.0]), spoilt)
    with pytest.raises(ValueError, match=r"cotangent has shape \(3, 50\), but the samples have shape \(2, 3, 50\)"):
        plan.pull_back(ct.Point([1.0, 2.0]), COTANGENT)
    with pytest.raises(TypeError, match="cotangent must hold numbers"):
        plan.pull_back(ct.Point(1.0), None)
    with pytest.raises(ValueError, match="pull_back needs the rows"):
        pieces = [ct.Visibilities(U.ravel(), V.ravel(), VIS.ravel(), WEIGHTS.ravel())]
        ct.Plan.from_pieces(pieces, field_radius=arcsec).pull_back(ct.Point(1.0), COTANGENT.ravel())
    assert plan.pull_back(ct.Point(1.0), COTANGENT).flux == pytest.approx(COTANGENT.real.sum())

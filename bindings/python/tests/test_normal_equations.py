"""The normal equations against products of direct sums."""

from dataclasses import replace

import numpy as np
import pytest
import references
from compressible import RADIUS, Rows, on_the_edge
from direct_sums import calibrated
from mosaics import CALIBRATION, SOURCES, Observation, flux_of
from skies import MODELS, VIS, WEIGHTS, exact, flux, make_plan

import cittert as ct
from cittert import arcsec


def assert_matches(got, basis, residuals, weights, error):
    """For visibilities that are each within `error` of the exact ones."""
    flat = np.reshape(basis, (len(basis), -1))
    weighted = flat.conj() * np.ravel(weights)
    matrix, vector = (weighted @ flat.T).real, (weighted @ np.ravel(residuals)).real
    of_basis, of_residuals = np.abs(basis).max(axis=0), np.abs(residuals)
    np.testing.assert_allclose(got[0], matrix, rtol=0, atol=error * np.sum(weights * (2 * of_basis + error)))
    np.testing.assert_allclose(got[1], vector, rtol=0, atol=error * np.sum(weights * (of_basis + of_residuals + error)))
    np.testing.assert_array_equal(got[0], got[0].T)


def variants(model, count=3):
    return [(1 - 0.1 * k) * model.shift(dra=0.05 * k * arcsec) for k in range(count)]


@pytest.mark.parametrize("name", MODELS)
def test_each_kind_is_a_basis_beside_a_model_of_another_form(name, device, precision):
    plan, walkers, model = make_plan(device=device, precision=precision), variants(MODELS[name]), MODELS["sum"]
    got = plan.normal_equations(ct.stack(walkers), model)
    error = plan.tolerance * max(flux(model), flux(walkers[0]))
    assert_matches(got, [exact(walker) for walker in walkers], VIS - exact(model), WEIGHTS, error)


@pytest.mark.parametrize(("size", "rows"), [(1, 1), (2, 63), (3, 64), (4, 193), (5, 1025), (13, 5000), (700, 130)])
def test_any_number_of_walkers_and_rows(size, rows, device):
    rng = np.random.default_rng(size)
    seen, east = Rows.random(rng, rows), rng.uniform(-1, 1, size) * arcsec
    seen.vis = rng.normal(size=(rows, 2)) @ [1, 1j]
    got = seen.plan(field_radius=None, device=device).normal_equations(ct.Point(1.0, dra=east))
    basis = [references.exact_points(place, 0.0, 1.0, seen.u, seen.v) for place in east]
    assert_matches(got, basis, seen.vis, seen.weights, 1e-12)


@pytest.mark.parametrize("name", ["ring", "profile", "image", "cube", "many points"])
@pytest.mark.parametrize("exact_beam", [False, True])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_mosaics_with_w_and_a_calibration(name, exact_beam, device):
    seen, model = Observation.random(150, exact_beam=exact_beam), SOURCES["point"] + SOURCES["gaussian"]
    walkers, (factors, weights) = variants(SOURCES[name], 2), calibrated(seen, CALIBRATION)
    got = seen.plan(device=device).normal_equations(ct.stack(walkers), model, CALIBRATION)
    basis = [factors * seen.exact(one) for one in walkers]
    error = 1.1e-6 * max(flux_of(model), flux_of(walkers[0]))
    assert_matches(got, basis, seen.vis - factors * seen.exact(model), weights, error)


@pytest.mark.parametrize("calibration", [None, CALIBRATION])
def test_a_basis_may_have_its_own_calibrations_but_not_its_own_weights(calibration, device):
    seen, model = Observation.random(), SOURCES["point"]
    moved = [replace(CALIBRATION, gain=np.array([1, 2, 3.0]), weight_scale=7.0), replace(CALIBRATION, dra=arcsec)]
    plan = seen.plan(device=device)
    got = plan.normal_equations(model, model, calibration, basis_calibration=ct.stack(moved), differences=True)
    sky, (factors, weights) = seen.exact(model), calibrated(seen, calibration)
    basis = [(calibrated(seen, one)[0] - factors) * sky for one in moved]
    assert_matches(got, basis, seen.vis - factors * sky, weights, 1e-11)


def test_differences_give_the_gradient_and_a_gauss_newton_step(device):
    plan, ring = make_plan(device=device, tolerance=1e-10), MODELS["ring"]
    steps = {"flux": 1e-7, "radius": 1e-7 * arcsec, "inc": 1e-7, "dra": 1e-7 * arcsec}
    moved = ct.stack(replace(ring, **{name: getattr(ring, name) + step}) for name, step in steps.items())
    vector, gradient = plan.normal_equations(moved, ring, differences=True)[1], plan.gradient(ring)[1]
    np.testing.assert_allclose(-2 * vector, [getattr(gradient, name) * steps[name] for name in steps], rtol=1e-4)


@pytest.mark.parametrize("form", ["rows", "pieces"])
@pytest.mark.parametrize("name", ["point", "corner pixel", "disk", "thin profile"])
def test_nodes_give_the_equations_of_the_rows(name, form, device):
    rng = np.random.default_rng(3)
    count, calibration = 80_000, ct.Calibration(gain=np.array([1, 0.8]), weight_scale=np.array([0.5, 2]))
    columns = {"frequency": rng.choice(np.linspace(229e9, 231e9, 30), count), "dataset": rng.integers(0, 2, count)}
    model = ct.Ring(1.0, RADIUS, 0.0)
    seen = Rows.random(rng, count, fringes=1.5, **columns).observing(rng, model, 1e3)
    plan = seen.plan(device=device)
    if form == "pieces":
        plan = ct.Plan.from_pieces(seen.pieces(3), field_radius=RADIUS, device=device)
    # The walkers alone would go to different nodes from the model.
    walkers = [replace(on_the_edge(rng)[name], spectral_index=index, reference_frequency=230e9) for index in (0.0, 3.0)]
    got = plan.normal_equations(ct.stack(walkers), model, calibration)
    basis = [seen.exact(walker, calibration) for walker in walkers]
    weights = seen.weights * calibration.weight_scale[seen.dataset]
    assert_matches(got, basis, seen.vis - seen.exact(model, calibration), weights, 1e-10)
    assert plan.stats().uncompressed_models == 0


def test_one_walker_outside_the_field_sends_all_to_the_rows(device):
    rng = np.random.default_rng(4)
    seen = Rows.random(rng, 20_000).observing(rng, ct.Point(1.0), 100)
    plan, east = seen.plan(device=device), np.array([0.5, 3]) * RADIUS
    with pytest.warns(UserWarning, match="outside field_radius"):
        got = plan.normal_equations(ct.Point(1.0, dra=east))
    assert_matches(got, [seen.exact(ct.Point(1.0, dra=place)) for place in east], seen.vis, seen.weights, 1e-11)
    assert plan.stats().uncompressed_models == 2
    with pytest.raises(ValueError, match="basis: walker 1: this plan was made from pieces"):
        ct.Plan.from_pieces(seen.pieces(2), field_radius=RADIUS).normal_equations(ct.Point(1.0, dra=east))


@pytest.mark.parametrize("name", ["image", "cube"])
def test_a_basis_whose_tables_do_not_fit_together_goes_through_in_parts(name):
    shape, rng = (*MODELS[name].pixels.shape[:-2], 64, 64), np.random.default_rng(5)
    walkers = [replace(MODELS[name], pixels=rng.random(shape) / 4000) for _ in range(11)]
    plan = make_plan(memory_limit=2.5e6)
    got = plan.normal_equations(ct.stack(walkers), walkers[0])
    assert_matches(got, [exact(walker) for walker in walkers], VIS - exact(walkers[0]), WEIGHTS, 0.6e-6)
    assert plan.stats().host_memory < 2.6e6
    with pytest.raises(MemoryError, match="memory_limit"):
        make_plan(memory_limit=1e5).normal_equations(ct.stack(walkers))


def test_threads_change_no_bit():
    rng = np.random.default_rng(6)
    seen, basis = Rows.random(rng, 30_000).observing(rng, ct.Point(1.0), 10), ct.Disk(1.0, rng.random(200) * arcsec)
    one, three = (seen.plan(field_radius=None, threads=threads).normal_equations(basis) for threads in (1, 3))
    assert one[0].tobytes() == three[0].tobytes() and one[1].tobytes() == three[1].tobytes()


def test_nothing_to_sum():
    assert [part.shape for part in make_plan().normal_equations(ct.Point(np.ones(0)))] == [(0, 0), (0,)]
    matrix, vector = ct.Plan([1.0], [1.0], [1.0], 0.0).normal_equations(ct.Point([1.0, 2.0]))
    assert matrix.shape == (2, 2) and not matrix.any() and not vector.any()


SPOILT = ct.Profile([0, arcsec], [[1e10, 0], [np.nan, 0]])


@pytest.mark.parametrize(
    ("basis", "model", "cause"),
    [
        (ct.Disk(1.0, [arcsec, -arcsec]), None, "basis: walker 1: radius"),
        (ct.Point(1.0), ct.Disk(1.0, -arcsec), "model: radius"),
        (ct.Point(1.0), ct.Point([1.0, 2.0]), "model is a batch of 2"),
        (SPOILT, None, r"basis: walker 1: intensity\[0\] is NaN"),
        (ct.Point(1.0), ct.Profile([0, arcsec], [np.inf, 0]), r"model: intensity\[0\] is inf"),
        (ct.Point(1e200), None, "overflows"),
    ],
)
def test_bad_input_is_named_and_spoils_nothing(basis, model, cause, device):
    plan = make_plan(device=device)
    with pytest.raises(ValueError, match=cause):
        plan.normal_equations(basis, model)
    assert plan.normal_equations(ct.Point(1.0))[0] == pytest.approx(WEIGHTS.sum())


def test_it_needs_data_and_models():
    with pytest.raises(ValueError, match="only samples"):
        ct.Plan([1.0], [1.0]).normal_equations(ct.Point(1.0))
    with pytest.raises(TypeError, match="list"):
        make_plan().normal_equations([ct.Point(1.0)])

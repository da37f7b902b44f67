"""w, mosaics, exact beams and calibration against their exact definitions."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import references
from direct_sums import calibrated
from mosaics import BANDS, BEAMS, CALIBRATION, LONGEST, ROUND, SOURCES, Observation, flux_of, in_main_lobes, power

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("ignore::cittert.BeamWarning", "ignore:the sky's curvature")

ACCURACIES = [("double", 10.0**-decade) for decade in range(1, 13)] + [("single", 10.0**-d) for d in range(1, 6)]
MOSAIC = Observation.random()
EXACT = replace(MOSAIC, exact_beam=True)
NO_BEAM = replace(MOSAIC, beam=None, pointing=None)
EVERYTHING = sum(SOURCES.values())


def assert_promise(observation, model, device, farthest=20 * arcsec):
    exact, flux = observation.exact(model), flux_of(model)
    for precision, tolerance in ACCURACIES:
        samples = observation.plan(device=device, precision=precision, tolerance=tolerance).sample(model)
        allowed = tolerance + 2e-15 * 2 * np.pi * LONGEST * farthest
        assert np.abs(samples - exact).max() <= allowed * flux, (precision, tolerance)


@pytest.mark.parametrize("name", SOURCES)
def test_w_keeps_the_promise_far_from_the_centre(name, device):
    model, observation = replace(SOURCES[name], dra=0.012, ddec=-0.005), replace(NO_BEAM, w=MOSAIC.w / 3)
    assert np.abs(observation.exact(model) - replace(observation, w=None).exact(model)).max() > 0.1
    assert_promise(observation, model, device, farthest=0.013)


@pytest.mark.parametrize("w", [None, MOSAIC.w], ids=["flat", "w"])
@pytest.mark.parametrize("name", SOURCES)
def test_a_mosaic_keeps_the_promise(name, w, device):
    assert_promise(replace(MOSAIC, w=w), SOURCES[name], device)


@pytest.mark.parametrize("deepest", [3e6, 1e9])
def test_a_raster_of_points_is_exact_on_a_curved_sky(deepest, device):
    observation = Observation.random(3000, deepest, beam=BEAMS[1:2], pointing=None)
    assert_promise(observation, SOURCES["many points"], device)


EDGES = {
    "a thin ring": ct.Ring(1.0, 9 * arcsec, 0.0, dra=2 * arcsec),
    "edge on": ct.Disk(1.0, 6 * arcsec, inc=np.pi / 2, pa=0.4),
    "unresolved": ct.Disk(1.0, 0.01 * arcsec, dra=8 * arcsec),
    "of no size": ct.Gaussian(1.0, 0.0, dra=8 * arcsec),
}


@pytest.mark.parametrize("name", [*ROUND, *EDGES])
def test_an_exact_beam_keeps_the_promise(name, device):
    assert_promise(EXACT, (SOURCES | EDGES)[name], device)


@pytest.mark.parametrize("stretch", [8, 25])
def test_an_exact_beam_keeps_the_promise_over_hundreds_of_fringes(stretch, device):
    few = Observation.random(60, exact_beam=True, beam=BEAMS[1:2], pointing=None, frequency=np.full(60, BANDS[1]))
    long = replace(few, u=stretch * few.u, v=stretch * few.v)
    assert_promise(long, EDGES["a thin ring"], device, farthest=stretch * 11 * arcsec)


def test_a_pixel_that_a_faint_pointing_sees_best_keeps_the_promise(device):
    corner = np.zeros((60, 60))
    corner[0, -1] = 1.0
    assert_promise(MOSAIC, ct.Image(corner, 0.45 / LONGEST, pa=np.pi / 4, dra=10 * arcsec), device, 40 * arcsec)


def test_blockage_gives_almas_beam():
    """ALMA's half-power width is 1.13 λ / 12 m."""
    half_width = 1.13 * references.LIGHT / 230e9 / 12 / 2
    seen = ct.sample(ct.Point(1.0, dra=half_width), [0.0], [0.0], frequency=230e9, beam=BEAMS[0])
    assert seen[0] == pytest.approx(0.5, abs=0.015)


def test_w_centre_undoes_a_shift():
    shift, point = np.array([0.004, -0.003]), ct.Point(1.0, dra=0.005, ddec=-0.001)
    shifted = NO_BEAM.exact(point) * np.exp(-2j * np.pi * (MOSAIC.u * shift[0] + MOSAIC.v * shift[1]))
    samples = NO_BEAM.plan(w_centre=-shift).sample(replace(point, dra=0.001, ddec=0.002))
    np.testing.assert_allclose(samples, shifted, atol=1e-9)


@pytest.mark.parametrize("observation", [NO_BEAM, MOSAIC, EXACT], ids=["no beam", "mosaic", "exact beam"])
def test_calibration_and_likelihood(observation, device):
    exact = observation.exact(EVERYTHING)
    for precision, tolerance in ("double", 1e-11), ("single", 1e-5):
        plan = observation.plan(device=device, precision=precision, tolerance=tolerance)
        for calibration in CALIBRATION, ct.Calibration(gain=0.9, ddec=[1e-6], weight_scale=3), ct.Calibration():
            expected = observation.log_likelihood(exact, calibration)
            assert plan.log_likelihood(EVERYTHING, calibration) == pytest.approx(expected, rel=5 * tolerance)
            chi2 = observation.chi2(exact, calibration)
            assert plan.chi2(EVERYTHING, calibration) == pytest.approx(chi2, rel=5 * tolerance)
        assert plan.log_likelihood(EVERYTHING) == pytest.approx(expected, rel=5 * tolerance)
        seen = calibrated(observation, CALIBRATION)[0] * exact
        assert np.abs(plan.sample(EVERYTHING, CALIBRATION) - seen).max() <= 1.1 * tolerance * flux_of(EVERYTHING)


def test_the_likelihood_takes_weights_of_any_size(device):
    weights = 10.0 ** np.append(np.linspace(-310, 300, 40), np.full(40, 17.9))
    plan = ct.Plan(np.arange(80.0), np.zeros(80), np.zeros(80, complex), weights, device=device)
    expected = np.sum(np.log(weights) - np.log(2 * np.pi))
    assert plan.log_likelihood(ct.Point(0.0)) == pytest.approx(expected, rel=1e-13)
    least = plan.log_likelihood(ct.Point(0.0), ct.Calibration(weight_scale=5e-324))
    assert least == pytest.approx(expected + 80 * np.log(5e-324), rel=1e-12)


def assert_derivatives(gradient, owner, chi2_of):
    """Along a random direction in each field, against the five-point difference of `chi2_of(changed owner)`."""
    rng = np.random.default_rng(0)
    for name, derivative in vars(gradient).items():
        value = np.asarray(getattr(owner, name))
        is_angle = name in ("dra", "ddec", "radius", "sigma", "east", "north")
        unit = {"intensity": 1e8}.get(name, arcsec if is_angle else 1.0)
        step = 1e-4 * unit * rng.uniform(0.2, 1, value.shape)
        changes = [chi2_of(replace(owner, **{name: value + count * step})) for count in (-2, -1, 1, 2)]
        expected = np.dot(changes, [1, -8, 8, -1]) / 12
        assert np.sum(derivative * step) == pytest.approx(expected, rel=1e-6, abs=2e-10), name


# With so deep a w, the tilt of a facet and the curvature across a raster are a large part of a derivative.
DEEP = Observation.random(150, 1e9)
GRADIENT_CASES = {
    **{name: (DEEP, name) for name in SOURCES},
    **{f"{name}, exact beam": (replace(DEEP, exact_beam=True), name) for name in ROUND},
}


@pytest.mark.parametrize(("observation", "name"), GRADIENT_CASES.values(), ids=GRADIENT_CASES)
def test_gradients_match_differences_of_the_definitions(observation, name, device):
    source, other = SOURCES[name], ct.Point(0.2, dra=-arcsec)
    plan = observation.plan(device=device, tolerance=1e-12)
    chi2, (_, gradient), of_calibration = plan.gradient(other + source, CALIBRATION)
    rest, own = observation.exact(other), observation.exact(source)
    assert chi2 == pytest.approx(observation.chi2(rest + own, CALIBRATION), rel=1e-10)
    assert_derivatives(gradient, source, lambda part: observation.chi2(rest + observation.exact(part), CALIBRATION))
    assert_derivatives(of_calibration, CALIBRATION, lambda calibration: observation.chi2(rest + own, calibration))


@pytest.mark.parametrize("beam", [None, BEAMS[1:3]], ids=["no beam", "mosaic"])
def test_a_raster_on_a_curved_sky_has_the_derivatives_of_the_direct_sum(beam, device):
    rows = 40_000
    columns = {"frequency": np.full(rows, BANDS[0]), "pointing": beam and np.arange(rows) % 2}
    plan = Observation.random(rows, 5e8, beam=beam, **columns).plan(device=device, tolerance=1e-8)
    cloud = SOURCES["many points"]
    chi2, gradient = plan.gradient(cloud)
    # So few points are always summed directly.
    fours = zip(*(np.reshape(values, (-1, 4)) for values in (cloud.east, cloud.north, cloud.flux)), strict=True)
    direct, parts = plan.gradient(ct.Sum([replace(cloud, east=e, north=n, flux=f) for e, n, f in fours]))
    assert 1e-15 < abs(chi2 / direct - 1) < 1e-8
    for name in "pa", "dra", "ddec":
        assert getattr(gradient, name) == pytest.approx(sum(getattr(part, name) for part in parts), rel=1e-6)
    expected = np.concatenate([part.flux for part in parts])
    np.testing.assert_allclose(gradient.flux, expected, atol=1e-7 * np.abs(expected).max())


def test_the_derivative_by_one_number_is_that_for_all_datasets(device, precision):
    plan, calibration = MOSAIC.plan(device=device, precision=precision), ct.Calibration(gain=1.1, dra=1e-6)
    shared = plan.gradient(EVERYTHING, calibration)[2]
    each = ct.Calibration(gain=[1.1] * 3, dra=[1e-6] * 3, ddec=[0] * 3, weight_scale=[1] * 3)
    for name, derivative in vars(MOSAIC.plan(tolerance=1e-9).gradient(EVERYTHING, each)[2]).items():
        assert getattr(shared, name) == pytest.approx(derivative.sum(), abs=1e-3 * abs(derivative).sum())


@pytest.mark.parametrize("observation", [MOSAIC, EXACT], ids=["mosaic", "exact beam"])
@pytest.mark.parametrize("limits", ["none", "memory", "two devices"])
def test_a_batch_equals_its_walkers(observation, limits, device):
    options = {"none": {}, "memory": {"memory_limit": 4e6}, "two devices": {"device": [device, "cpu"]}}[limits]
    plan, alone = observation.plan(**{"device": device, **options}), observation.plan()
    dra, gain = np.array([-4, 0, 6]) * arcsec, np.array([[1, 1.1, 0.9], [0.7, 1, 1], [1, 1, 1.3]])
    names = "ring", "profile", "image", "few points"

    def both(index):
        model = sum(replace(SOURCES[name], dra=dra[index]) for name in names)
        return model, replace(CALIBRATION, gain=gain[index], weight_scale=gain[index, :1])

    each = [both(walker) for walker in range(3)]
    for call in "chi2", "log_likelihood", "sample":
        expected = [getattr(alone, call)(*one) for one in each]
        np.testing.assert_allclose(getattr(plan, call)(*both(slice(None))), expected, rtol=1e-11, atol=1e-11)
        np.testing.assert_allclose(getattr(plan, call)(*each[1]), expected[1], rtol=1e-11, atol=1e-11)
    _, gradients, of_calibration = plan.gradient(*both(slice(None)))
    for walker, one in enumerate(each):
        _, parts, calibration = alone.gradient(*one)
        for ours, expected in zip([*gradients, of_calibration], [*parts, calibration], strict=True):
            for name, value in vars(expected).items():
                np.testing.assert_allclose(getattr(ours, name)[walker], value, atol=1e-9 * np.abs(value).max())


def test_threads_change_no_bit():
    observation = Observation.random(20_000, exact_beam=True)
    results = [observation.plan(threads=threads).gradient(SOURCES["ring"], CALIBRATION) for threads in (1, 2, 3)]
    assert len({(chi2, ring.radius, tuple(calibration.gain)) for chi2, ring, calibration in results}) == 1


def test_flagged_rows_are_sampled_where_their_columns_make_sense(device):
    flagged = copy.deepcopy(EXACT)
    flagged.weights[10:20] = 0
    flagged.w[10], flagged.w[11], flagged.pointing[12], flagged.dataset[13] = np.nan, 1e14, 99, 2**31
    plan, model = flagged.plan(device=device, tolerance=1e-9), SOURCES["disk"] + SOURCES["image"]
    expected = EXACT.plan(tolerance=1e-9).sample(model, CALIBRATION)
    expected[10:14] = np.nan
    np.testing.assert_allclose(plan.sample(model, CALIBRATION), expected, atol=1e-8)
    live = {name: np.delete(value, range(10, 20)) for name, value in vars(EXACT).items() if np.size(value) > 99}
    likelihood = replace(EXACT, **live).log_likelihood(np.delete(EXACT.exact(model), range(10, 20)), CALIBRATION)
    assert plan.log_likelihood(model, CALIBRATION) == pytest.approx(likelihood, rel=1e-8)


def test_a_mosaics_dirty_image_is_its_beam_weighted_sum(device):
    centre, pixel = {"dra": 6 * arcsec, "ddec": -4 * arcsec}, 0.4 / LONGEST
    plan = MOSAIC.plan(device=device, tolerance=1e-10)
    image = plan.dirty_image((9, 12), pixel, SOURCES["point"], CALIBRATION, origin="lower", **centre)

    east, north = (axis.ravel() for axis in ct.pixel_coordinates((9, 12), pixel, origin="lower"))
    residuals = MOSAIC.vis - plan.sample(SOURCES["point"], CALIBRATION)
    weights = MOSAIC.weights * CALIBRATION.weight_scale[MOSAIC.dataset]
    expected, lobes = [], in_main_lobes(MOSAIC, east + centre["dra"], north + centre["ddec"])
    for pixels, inside in zip(np.eye(east.size), lobes.T, strict=True):
        unit = inside * MOSAIC.exact(ct.Image(pixels.reshape(9, 12), pixel, origin="lower", **centre))
        unit *= replace(NO_BEAM, w=None).plan().sample(ct.Point(1.0), CALIBRATION)
        expected.append(np.sum(weights * unit.conj() * residuals).real / np.sum(weights * abs(unit) ** 2))
    np.testing.assert_allclose(image.ravel(), expected, atol=1e-8)


def test_a_dirty_image_does_not_depend_on_how_often_a_pointing_is_listed():
    def image(times):
        labels = {"beam": [ct.GaussianBeam(20 * arcsec)] * times, "pointing": np.arange(MOSAIC.u.size) % times}
        return replace(MOSAIC, **labels).plan(tolerance=1e-10).dirty_image(101, 0.4 / LONGEST, dra=10 * arcsec)

    np.testing.assert_allclose(image(2), image(5), atol=1e-7)


def test_a_point_in_a_mosaic_peaks_at_its_flux_and_the_edge_fades(device):
    point = ct.Point(0.7, dra=17 * arcsec, ddec=-9 * arcsec)
    observation = replace(MOSAIC, vis=MOSAIC.exact(point))
    assert max(power(beam, point.dra, point.ddec, BANDS[1]) for beam in BEAMS) < 0.9
    image = observation.plan(device=device).dirty_image(401, 0.4 / LONGEST, dra=point.dra, ddec=point.ddec)
    # Each pointing's part of the image is flat about its own middle.
    assert image[200, 200] == pytest.approx(0.7, rel=2e-4)
    assert np.abs(image).max() < 1 and np.abs(image[-1]).max() < 0.05

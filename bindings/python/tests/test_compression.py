"""A plan with a field keeps its promise against exact χ², and treats a model outside it rightly."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from compressible import COVERAGES, FREQUENCY, RADIUS, Rows, on_the_edge, uniform
from skies import MODELS, make_plan

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("error", "ignore::cittert.BeamWarning")

CENTRE = (3 * arcsec, -7 * arcsec)
CALIBRATION = ct.Calibration(
    gain=np.array([1.0, 1.2]), dra=np.array([0.0, 0.06]) * arcsec, ddec=-0.08 * arcsec, weight_scale=np.array([3, 0.4])
)


def assert_compressed_within_promise(rows, plan, model, calibration=None):
    assert rows.share_of_promise(plan, model, calibration) < 1
    assert plan.nodes < len(rows.u) / 3
    assert plan.stats().uncompressed_models == 0


@pytest.mark.parametrize("coverage", COVERAGES)
@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-9])
def test_models_on_the_edge(coverage, tolerance, device):
    rng = np.random.default_rng(len(coverage))
    for centre, fringes in [((0.0, 0.0), 3.0), (CENTRE, 0.1)]:
        coverage_of = Rows.random(rng, 12_000, coverage, fringes)
        for model in on_the_edge(rng, centre, tolerance=tolerance).values():
            # With no noise, nothing hides an error.
            rows = coverage_of.observing(rng, model, 1e9)
            plan = rows.plan(tolerance=tolerance, field_centre=centre, device=device)
            assert_compressed_within_promise(rows, plan, model)


@pytest.mark.parametrize("count", [1, 2, 30, 1000, 30_000, 1_000_000])
@pytest.mark.parametrize("signal_to_noise", [1, 1e5])
def test_any_number_of_rows(count, signal_to_noise, device):
    rng = np.random.default_rng(count)
    models = on_the_edge(rng, side=128)
    rows = Rows.random(rng, count, "concentrated", 30).observing(rng, models["opposite points"], signal_to_noise)
    plan = rows.plan(device=device)
    assert (plan.nodes < count) == (count > 1e5)
    for name in "opposite points", "corner pixel", "ring":
        assert rows.share_of_promise(plan, models[name]) < 1


def test_uneven_weights_and_flagged_rows(device):
    rng = np.random.default_rng(1)
    rows, models = Rows.random(rng, 40_000, "concentrated"), on_the_edge(rng)
    rows.weights = 10 ** rng.uniform(-12, 6, len(rows.u))
    rows.weights[np.hypot(rows.u, rows.v).argmax()] = 1e9
    rows = rows.observing(rng, models["opposite points"], 1e5)
    flagged = rng.random(len(rows.u)) < 0.3
    rows.weights[flagged], rows.vis[flagged], rows.u[flagged] = 0, np.nan, 1e3 * rows.u[flagged]
    plan = rows.plan(device=device)
    for name in "opposite points", "corner pixel", "ring":
        assert_compressed_within_promise(rows, plan, models[name])


def test_single_precision_keeps_the_promise(device):
    rng = np.random.default_rng(2)
    for model in on_the_edge(rng, tolerance=1e-5).values():
        rows = Rows.random(rng, 12_000, "one baseline").observing(rng, model, 1e5)
        assert_compressed_within_promise(rows, rows.plan(precision="single", tolerance=1e-5, device=device), model)


def observation(rng, count=150_000, **columns):
    """Two datasets on 60 channels, with a w long enough to matter in this small field."""
    w, frequency = rng.uniform(-1, 1, count) * 2e7, rng.choice(np.linspace(0.995, 1.005, 60) * FREQUENCY, count)
    usual = {"w": w, "frequency": frequency, "dataset": rng.integers(0, 2, count)}
    return Rows.random(rng, count, fringes=1.0, **usual | columns)


@pytest.mark.parametrize("name", ["opposite points", "corner pixel", "disk", "points"])
def test_w_and_a_calibration(name, device):
    rng = np.random.default_rng(3)
    model = on_the_edge(rng, CENTRE, 0.9 * RADIUS)[name]
    rows = observation(rng, 60_000, frequency=None).observing(rng, model, 1e7, CALIBRATION)
    plan = rows.plan(field_centre=CENTRE, device=device)
    for calibration in CALIBRATION, None:
        assert_compressed_within_promise(rows, plan, model, calibration)
    uncompressed = rows.plan(field_radius=None, tolerance=1e-12)
    assert plan.log_likelihood(model, CALIBRATION) == pytest.approx(uncompressed.log_likelihood(model, CALIBRATION))


@pytest.mark.parametrize("index", [-10, 2.5, 10])
@pytest.mark.parametrize("band", [(229, 231), (215, 250)])
def test_spectral_indices(index, band, device):
    rng = np.random.default_rng(4)
    spectrum = {"spectral_index": index, "reference_frequency": FREQUENCY}
    model = sum(replace(point, **spectrum) for point in on_the_edge(rng)["opposite points"].components)
    frequency = rng.choice(np.linspace(*band, 500) * 1e9, 50_000)
    rows = Rows.random(rng, 50_000, fringes=1.0, frequency=frequency).observing(rng, model, 1e7)
    plan = rows.plan(device=device)
    held = plan.stats()
    assert_compressed_within_promise(rows, plan, model)
    assert plan.stats().host_memory + plan.stats().device_memory > held.host_memory + held.device_memory


@pytest.mark.parametrize("name", ["opposite points", "corner pixel", "points"])
def test_a_mosaic_of_beams_that_scale(name, device):
    rng = np.random.default_rng(5)
    beams = [ct.AiryBeam(200.0, 0.5 * arcsec, blockage=20.0), ct.GaussianBeam(1.5 * arcsec, FREQUENCY, ddec=-arcsec)]
    model = on_the_edge(rng)[name]
    rows = observation(rng, w=rng.uniform(-1e4, 1e4, 150_000), beam=beams, pointing=rng.integers(0, 2, 150_000))
    rows = rows.observing(rng, model, 1e7)
    assert_compressed_within_promise(rows, rows.plan(device=device), model)


def test_a_cube(device):
    rng = np.random.default_rng(6)
    planes, pixels = FREQUENCY + 1e6 * np.arange(9), np.zeros((9, 16, 16))
    pixels[np.arange(9), np.arange(9), 0] = 1
    model = ct.Cube(pixels, RADIUS / 8 / np.sqrt(2), planes, pa=0.3)
    rows = Rows.random(rng, 60_000, fringes=1.0, frequency=rng.choice(planes, 60_000)).observing(rng, model, 1e7)
    assert_compressed_within_promise(rows, rows.plan(device=device), model)


def everything(rng, scale=1.0):
    """One of each kind, inside 0.9 of the field. `scale` may be an array, for a batch."""
    place = {"pa": 0.7, "dra": 0.1 * arcsec * scale, "ddec": -0.05 * arcsec}
    radius, cloud = np.linspace(0, 0.7, 30) * arcsec, 0.6 * arcsec * uniform(rng, 400)
    return (
        ct.Profile(radius, rng.random(30) * 1e10, inc=0.6, spectral_index=2.0, reference_frequency=FREQUENCY, **place)
        + ct.Image(rng.random((9, 12)) / 100, 0.08 * arcsec, **place)
        + ct.Ring(0.3, 0.4 * arcsec, 0.04 * arcsec, inc=0.9, **place)
        + ct.Points(cloud.real, cloud.imag, rng.random(400) / 400, **place)
        + ct.Point(0.2, **place)
    )


@pytest.mark.parametrize("exact_beam", [False, True])
def test_gradients_are_those_on_the_rows(exact_beam, device):
    rng = np.random.default_rng(7)
    rows = observation(rng, w=rng.uniform(-1e5, 1e5, 150_000), beam=[ct.AiryBeam(50.0, 2 * arcsec)])
    rows, model = rows.observing(rng, ct.Point(1.0), 100), everything(rng)
    plan = rows.plan(exact_beam=exact_beam, device=device)
    chi2, parts, of_calibration = plan.gradient(model, CALIBRATION)
    expected = rows.plan(exact_beam=exact_beam, field_radius=None, tolerance=1e-11).gradient(model, CALIBRATION)
    assert chi2 == pytest.approx(expected[0], rel=1e-10)
    assert plan.stats().uncompressed_models == 0
    for ours, theirs in zip([*parts, of_calibration], [*expected[1], expected[2]], strict=True):
        for name, value in vars(theirs).items():
            scale = np.abs(value).max() + (chi2 if name == "pa" else 0)
            np.testing.assert_allclose(getattr(ours, name), value, rtol=0, atol=1e-7 * scale, err_msg=name)


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(8)
    return observation(rng, 40_000, w=None).observing(rng, ct.Point(1.0), 100)


def test_a_model_outside_is_computed_on_the_rows_and_warns_once(small, device):
    plan, plain = small.plan(device=device), small.plan(device=device, field_radius=None)
    outside = ct.Point(1.0, dra=1.001 * RADIUS)
    with pytest.warns(UserWarning, match="outside field_radius") as caught:
        assert plan.chi2(outside) == plain.chi2(outside)
        assert plan.log_likelihood(outside) == plain.log_likelihood(outside)
        assert plan.gradient(outside) == plain.gradient(outside)
        steep = ct.Point(1.0, spectral_index=-11.0, reference_frequency=FREQUENCY)
        assert plan.chi2(steep) == plain.chi2(steep)
        moved = ct.Point(1.0, ddec=-0.95 * RADIUS), CALIBRATION
        assert plan.chi2(*moved) == plain.chi2(*moved)
    assert (len(caught), caught[0].filename) == (1, __file__)
    np.testing.assert_array_equal(plan.sample(outside), plain.sample(outside))
    np.testing.assert_array_equal(plan.sample(ct.Point(1.0, dra=1e-7)), plain.sample(ct.Point(1.0, dra=1e-7)))
    assert plan.stats().uncompressed_models == 5


def test_each_walker_gets_what_it_would_alone(small, device):
    scales = np.array([1.0, 9.0, 0.5, -1.0, 12.0])
    plan, batch = small.plan(device=[device, device]), everything(np.random.default_rng(0), scales)
    assert plan.devices == [device, device]
    with pytest.warns(UserWarning, match="outside"):
        chi2, parts, of_calibration = plan.gradient(batch, CALIBRATION)
    assert plan.stats().uncompressed_models == 2
    np.testing.assert_allclose(plan.chi2(batch, CALIBRATION), chi2, rtol=1e-12)
    for walker, scale in enumerate(scales):
        alone = plan.gradient(everything(np.random.default_rng(0), scale), CALIBRATION)
        assert chi2[walker] == alone[0]
        for ours, theirs in zip([*parts, of_calibration], [*alone[1], alone[2]], strict=True):
            for name, value in vars(theirs).items():
                np.testing.assert_allclose(getattr(ours, name)[walker], value, atol=1e-10 * np.abs(value).max())
    with pytest.raises(ValueError, match="walker 2: intensity"):
        plan.chi2(ct.Profile([0, 1e-6], [[1, 1], [1, 1], [1, np.nan]], dra=[0, 1e-4, 0]))


def test_threads_earlier_calls_and_pickling_change_no_bit(small, precision):
    model = everything(np.random.default_rng(0))
    plans = [small.plan(threads=threads, precision=precision) for threads in (1, 2, 3)]
    plans[1].chi2(ct.Point(1.0), CALIBRATION)
    plans.append(pickle.loads(pickle.dumps(plans[0])))
    assert len({(plan.nodes, plan.chi2(model), plan.chi2(ct.Point(1.0), CALIBRATION)) for plan in plans}) == 1
    assert (plans[-1].field_radius, plans[-1].field_centre) == (RADIUS, (0.0, 0.0))


def test_rows_that_would_not_shrink_stay_as_they_are():
    plan, plain = make_plan(field_radius=5 * arcsec), make_plan()
    assert plan.nodes == plain.nodes == np.prod(plan.shape)
    assert all(plan.chi2(model) == plain.chi2(model) for model in MODELS.values())


def test_a_model_whose_nodes_would_save_nothing_is_counted(small):
    plan = replace(small, dataset=np.arange(len(small.u)) % 400).plan()
    plan.chi2(ct.Point(1.0))
    assert plan.stats().uncompressed_models == 0
    plan.chi2(ct.Point([1.0, 2.0]), ct.Calibration(gain=np.linspace(1, 2, 400)))
    assert plan.stats().uncompressed_models == 2


@pytest.mark.parametrize("limit", [10_000, 200_000])
def test_compressing_past_the_memory_limit_leaves_the_rows(small, limit):
    with pytest.warns(UserWarning, match="on the rows.* memory_limit"):
        plan = small.plan(memory_limit=limit)
    assert plan.chi2(ct.Point(1.0)) == small.plan(field_radius=None).chi2(ct.Point(1.0))
    assert (plan.nodes, plan.stats().uncompressed_models) == (len(small.u), 1)
    assert small.plan(memory_limit=1e7).chi2(ct.Point(1.0)) == small.plan().chi2(ct.Point(1.0))


def test_weights_too_large_to_compress(small):
    with pytest.raises(ValueError, match="weights add up"):
        replace(small, vis=1e-3 * small.vis, weights=1e303).plan()


def test_the_limits_of_a_model_are_those_of_the_rows(small):
    plan, coarsest = small.plan(), 0.5 / np.hypot(small.u, small.v).max()
    assert_compressed_within_promise(small, plan, ct.Image(np.eye(2) / 2, coarsest))
    with pytest.raises(ValueError, match="too coarse"):
        plan.chi2(ct.Image(np.eye(2), 1.001 * coarsest))


def test_a_perfect_fit_is_not_negative():
    rng = np.random.default_rng(9)
    for model in on_the_edge(rng).values():
        assert Rows.random(rng, 12_000).observing(rng, model, 1e15).plan().chi2(model) >= 0


@pytest.mark.parametrize("name", on_the_edge(np.random.default_rng(0)))
def test_the_enclosing_radius_is_the_least_that_holds_a_model(name, small):
    model = on_the_edge(np.random.default_rng(0), CENTRE)[name]
    assert ct.enclosing_radius(model, field_centre=CENTRE) == pytest.approx(RADIUS, rel=1e-9)
    assert ct.enclosing_radius(model, CALIBRATION, field_centre=CENTRE) == pytest.approx(1.1 * RADIUS, rel=1e-9)
    with pytest.warns(UserWarning, match="outside"):
        small.plan(field_radius=0.999 * RADIUS, field_centre=CENTRE).chi2(model)


def test_an_inclined_ring_reaches_as_far_as_its_ellipse():
    ring = ct.Ring(1.0, 4 * arcsec, 0.0, inc=np.pi / 2, dra=3 * arcsec)
    assert ct.enclosing_radius(ring) == pytest.approx(5 * arcsec, rel=1e-9)
    assert ct.enclosing_radius(replace(ring, pa=[0, np.pi / 2])) == pytest.approx(7 * arcsec, rel=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field_radius": 0}, "field_radius is 0.* add room"),
        ({"field_radius": -1e-5}, "must be positive"),
        ({"field_radius": np.nan}, "field_radius is NaN"),
        ({"field_radius": 1.5}, "is it in arcsec"),
        ({"field_centre": (2, 0)}, "field_centre .* is it in arcsec"),
        ({"field_centre": (np.nan, 0)}, "field_centre is"),
        ({"field_centre": 1e-6}, "must be .dra, ddec."),
        ({"field_centre": (1e-6, 0), "field_radius": None}, "field_radius is not"),
    ],
)
def test_bad_fields(small, options, message):
    with pytest.raises(ValueError, match=message):
        small.plan(**options)


@pytest.mark.parametrize(
    ("options", "message"), [({"tolerance": 1e-10}, "not compressed"), ({"field_radius": 0.5}, "if it is in arcsec")]
)
def test_a_field_that_cannot_help_says_so(small, options, message):
    with pytest.warns(UserWarning, match=message):
        plan = small.plan(**options)
    assert plan.nodes == len(small.u)
    assert small.share_of_promise(plan, ct.Point(1.0, dra=RADIUS)) < 1


def test_fields_take_units(small):
    units = pytest.importorskip("astropy.units")
    plan = small.plan(field_radius=1 * units.arcsec, field_centre=(3 * units.arcsec, -7000 * units.mas))
    np.testing.assert_allclose([plan.field_radius, *plan.field_centre], [RADIUS, *CENTRE])

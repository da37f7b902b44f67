"""Galaxies, modes, heights and blurs against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from direct_sums import exact
from skies import INTENSITY, RADIUS, SHAPED, TILT
from workloads import rotate

import cittert as ct
from cittert import arcsec, deg

_rng = np.random.default_rng(15)
LONGEST = 1e6
BEAM = 1 / LONGEST
_length, _angle = np.r_[0, np.geomspace(1e-5, 0.1, 8), _rng.uniform(0.1, 1, 14), 1] * LONGEST, _rng.uniform(0, 7, 24)
U, V = _length * np.sin(_angle), _length * np.cos(_angle)
VIS, WEIGHTS = _rng.normal(0, 0.1, 24) + 1j * _rng.normal(0, 0.1, 24), _rng.uniform(50, 150, 24)
INCLINATIONS = np.array([0, 30, 60, 80, 89.9, 90]) * deg


def flux(part):
    """That of the promise, which is the flux with no mode."""
    plain = replace(part, mode=0) if hasattr(part, "mode") else part
    return abs(exact(plain, np.zeros(1), np.zeros(1))[0])


def plans(device):
    """Those of few rows, and of so many that tables pay, at each accuracy."""
    accuracies = [("double", 1e-3), ("double", 1e-6), ("double", 1e-8), ("single", 1e-4)]
    return [
        ct.Plan(np.tile(U, copies), np.tile(V, copies), device=device, precision=precision, tolerance=tolerance)
        for precision, tolerance in accuracies
        for copies in (1, 400)
    ]


def assert_promise(plans, model):
    expected, total = exact(model, U, V), flux(model)
    for plan in plans:
        error = np.abs(plan.sample(model).reshape(-1, len(U)) - expected).max()
        assert error <= plan.tolerance * total + 1e-16, (model, plan)


@pytest.mark.parametrize("index", [0.4, 0.5, 0.62, 1.0, 1.5, 2.3, 3.1, 4.0, 5.2, 6.0])
def test_a_sersic_of_every_size(index, device):
    each = plans(device)
    for size, inc in zip(np.geomspace(1e-3, 100, 6), INCLINATIONS[::-1], strict=True):
        assert_promise(each, ct.Sersic(2.0, size * BEAM, index, inc=inc, pa=0.7, dra=BEAM))


@pytest.mark.parametrize("nu", [-0.85, -0.6, -0.2, 0.0, 0.5, 1.0, 2.2, 4.0])
def test_a_spergel_of_every_size(nu, device):
    each = plans(device)
    for size in np.geomspace(1e-3, 100, 6):
        for inc in INCLINATIONS:
            assert_promise(each, ct.Spergel(2.0, size * BEAM, nu, inc=inc, pa=0.7, ddec=BEAM))


@pytest.mark.parametrize("mode", range(9))
def test_modes_and_heights(mode, device):
    each, rng = plans(device), np.random.default_rng(mode)
    aspects, inclinations = rng.permutation([0, 0, 0.01, 0.1, 0.3, 0.3]), rng.permutation(INCLINATIONS)
    for size, aspect, inc in zip(np.geomspace(1e-3, 100, 6), aspects, inclinations, strict=True):
        shaping = {"mode": mode, "mode_angle": rng.uniform(-3, 3), "aspect": aspect, "inc": inc, "pa": 2.0}
        assert_promise(each, ct.Ring(2.0, size * BEAM, 0.01 * size * BEAM, **shaping))
        radius = np.linspace(0, size * BEAM, 20 + int(2 * size))
        intensity = rng.uniform(0, 1, len(radius)) / radius[-1] ** 2
        assert_promise(each, ct.Profile(radius, intensity, optically_thin=True, **shaping))


@pytest.mark.parametrize("name", SHAPED)
def test_each_alone_and_in_a_batch(name, device):
    model = SHAPED[name]
    assert_promise(plans(device), model)
    plan = ct.Plan(U, V, VIS, WEIGHTS, device=device, tolerance=1e-10)
    changes = {"index": 2.9, "nu": 1.3, "mode": 4, "aspect": 0.05, "blur_sigma": 0.02 * arcsec, "inc": 0.2}
    other = replace(model, **{field: value for field, value in changes.items() if hasattr(model, field)})
    expected = [np.sum(WEIGHTS * np.abs(VIS - exact(walker, U, V)) ** 2) for walker in (model, other)]
    np.testing.assert_allclose(plan.chi2(ct.stack([model, other])), expected, rtol=1e-7)


@pytest.mark.parametrize("name", SHAPED)
def test_derivatives_match_differences(name, device, precision):
    model, rng = SHAPED[name], np.random.default_rng(0)
    tolerance, allowed = (1e-10, 1e-5) if precision == "double" else (1e-5, 5e-3)
    plan = ct.Plan(U, V, VIS, WEIGHTS, device=device, precision=precision, tolerance=tolerance)
    _, gradient = plan.gradient(model)
    optional = {"index", "nu", "mode_angle", "aspect", "blur_sigma"}
    assert {field for field in optional if getattr(model, field, 0)} == optional & set(vars(gradient))
    for field, derivative in vars(gradient).items():
        value = getattr(model, field)
        step = 1e-4 * np.max(np.abs(value) + (field == "inc")) * rng.uniform(0.5, 1, np.shape(value))
        above, below = (exact(replace(model, **{field: value + move}), U, V) for move in (step, -step))
        difference = np.sum(WEIGHTS * (np.abs(VIS - above) ** 2 - np.abs(VIS - below) ** 2)) / 2
        assert np.sum(derivative * step) == pytest.approx(difference, rel=allowed, abs=1e-4 * allowed), field


@pytest.mark.parametrize("mode", [1, 2, 3])
def test_the_mode_angle_runs_from_the_discs_north_to_its_east(mode):
    pixel, angle, radius = 0.01 * arcsec, 25 * deg, np.linspace(0, 1.2, 600) * arcsec
    row, column = np.indices((301, 301))
    own_east, own_north = rotate((150 - column) * pixel, (150 - row) * pixel, TILT["pa"])
    own_east = own_east / np.cos(TILT["inc"])

    def brightness(radius):
        return 1e10 * np.exp(-0.5 * ((radius / arcsec - 0.6) / 0.1) ** 2)

    lopsided = np.cos(mode * (np.arctan2(own_east, own_north) - angle))
    pixels = brightness(np.hypot(own_east, own_north)) * lopsided * pixel**2
    profile = ct.Profile(radius, brightness(radius), mode=mode, mode_angle=angle, inc=TILT["inc"], pa=TILT["pa"])
    plan = ct.Plan(U, V)
    expected = plan.sample(ct.Image(pixels, pixel))
    assert np.abs(expected).max() > 0.1 * flux(profile)
    np.testing.assert_allclose(plan.sample(profile), expected, rtol=0, atol=1e-4 * flux(profile))


def test_a_height_is_that_of_a_cloud_of_points():
    azimuth = np.linspace(0, 2 * np.pi, 200, endpoint=False)[:, None]
    heights, shares = np.polynomial.hermite_e.hermegauss(30)
    radius, inc = 0.5 * arcsec, 70 * deg
    east = radius * (np.sin(azimuth) * np.cos(inc) + 0.1 * heights * np.sin(inc))
    north, fluxes = np.broadcast_arrays(radius * np.cos(azimuth), shares / shares.sum() / 200)
    plan = ct.Plan(U, V, tolerance=1e-9)
    cloud = ct.Points(east.ravel(), north.ravel(), fluxes.ravel(), pa=1.0)
    ring = ct.Ring(1.0, radius, 0.0, aspect=0.1, inc=inc, pa=1.0)
    np.testing.assert_allclose(plan.sample(ring), plan.sample(cloud), rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", SHAPED)
def test_compressed_as_on_the_rows(name, device):
    model, rng = SHAPED[name], np.random.default_rng(1)
    radius = 1.01 * ct.enclosing_radius(model)
    u, v = rng.uniform(-1, 1, (2, 60_000)) * 4 / radius
    vis = ct.sample(model, u, v) + rng.normal(0, 0.1, len(u))
    rows, nodes = (ct.Plan(u, v, vis, np.full(len(u), 100.0), device=device, field_radius=r) for r in (None, radius))
    (expected, slopes), (found, gradient) = rows.gradient(0.9 * model), nodes.gradient(0.9 * model)
    assert nodes.nodes < len(u) / 3
    assert nodes.stats().uncompressed_models == 0
    assert found == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(getattr(gradient, model._linear), getattr(slopes, model._linear), rtol=1e-2)


@pytest.mark.parametrize("name", ["spergel", "thick ring", "all at once"])
def test_an_exact_beam_attenuates_each_part_where_it_lies(name, device):
    model, beam = replace(SHAPED[name], blur_sigma=None), ct.GaussianBeam(3 * arcsec, dra=0.5 * arcsec)
    image = model.to_image(400, 0.2 * BEAM)
    expected = ct.Plan(U, V, beam=beam).sample(image)
    found = ct.Plan(U, V, beam=beam, exact_beam=True, device=device).sample(model)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * flux(model))
    assert np.abs(found - ct.Plan(U, V).sample(model)).max() > 1e-3 * flux(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ct.Sersic(1.0, BEAM, 0.39), "index.*0.4 to 6"),
        (ct.Sersic(1.0, BEAM, [2.0, 6.1]), "index.*0.4 to 6"),
        (ct.Sersic(1.0, BEAM, np.nan), "index"),
        (ct.Sersic(1.0, -BEAM, 1.0), "radius"),
        (ct.Spergel(1.0, BEAM, -0.9), "nu.*-0.85 to 4"),
        (ct.Ring(1.0, BEAM, 0.0, mode=9), "mode.*0 to 8"),
        (ct.Ring(1.0, BEAM, 0.0, mode=1.5), "mode.*whole"),
        (ct.Profile(RADIUS, INTENSITY, mode=-1), "mode.*0 to 8"),
        (ct.Profile(RADIUS, INTENSITY, aspect=-0.1), "aspect.*0 to 1"),
        (ct.Point(1.0).blur(-BEAM), "blur_sigma"),
        (ct.Point(1.0).blur(BEAM).blur(-BEAM), "blur_sigma"),
    ],
)
def test_a_value_out_of_range_is_refused_with_the_range(model, message):
    with pytest.raises(ValueError, match=message):
        ct.Plan(U, V).sample(model)


@pytest.mark.parametrize("galaxy", [ct.Sersic(2.0, 0.0, 6.0), ct.Spergel(2.0, 0.0, -0.85)])
def test_a_galaxy_of_no_size_is_a_point(galaxy, device):
    plan = ct.Plan(U, V, VIS, WEIGHTS, device=device)
    np.testing.assert_allclose(plan.sample(galaxy), 2.0, rtol=1e-6)
    assert np.isfinite(list(vars(plan.gradient(galaxy)[1]).values())).all()

"""Rotating discs, against their definitions on much finer pixels and channels."""

import pickle
from dataclasses import replace
from functools import cache

import drawn
import numpy as np
import pytest
from lines import REST, baselines, disc_of, fine_visibilities, hertz, in_channels
from references import LIGHT, airy

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOUND, LONGEST, WIDTH, VELOCITIES = 3e-3, 5e5, 400.0, 4100 + 400.0 * (np.arange(20) - 9.5)
EDGES = np.arange(-1500.0, 9701.0, 50.0)
FLARED = drawn.standard_disc(**drawn.DISC)
U, V = baselines(np.random.default_rng(0), LONGEST, 24)


def random_fields(kind, seed):
    rng = np.random.default_rng([seed, len(kind)])
    turned = {"pa": rng.uniform(0, 360), "systemic": 4100 + rng.uniform(-300, 300)}
    if kind == "flared":
        shape = {"mass": rng.uniform(0.3, 1.5), "edge": rng.uniform(120, 400), "height": rng.uniform(0.05, 0.25)}
        line = {"width": rng.uniform(260, 450), "log_tau": rng.uniform(-1, 3), "inc": [35, -60, 130, 5][seed]}
        return drawn.standard_disc(**drawn.DISC | turned | shape | line)
    radius = np.linspace([0, 0.3, 0, 0][seed], 2.5, 80)
    return {
        "radius": radius * arcsec,
        "intensity": 1e13 * np.exp(-radius / rng.uniform(0.25, 2)),
        "velocity": rng.uniform(1500, 3000) * 2 / np.pi * np.arctan(radius / rng.uniform(0.1, 0.5)),
        "sigma": rng.uniform(120, 500),
        "inc": np.radians([55, -70, 140, 0][seed]),
        "pa": np.radians(turned["pa"]),
        "systemic_velocity": turned["systemic"],
    }


@cache
def fine(kind, seed):
    """On short baselines, for which the disc's size sets its pixels, and then on long ones, which set them."""
    return fine_visibilities(random_fields(kind, seed), np.append(U, 3.5 * U), np.append(V, 3.5 * V), EDGES, 280)


def plan_at(velocities=VELOCITIES, binning=0, vis=None, u=U, v=V, **options):
    u, v = (np.broadcast_to(length, (len(velocities), len(length))) for length in (u, v))
    response = ct.Hanning(binning) if binning else None
    options = {"smearing": ct.Smearing(WIDTH * REST / LIGHT), "spectral_response": response} | options
    return ct.Plan(u, v, vis, None if vis is None else 1e4, frequency=hertz(velocities)[:, None], **options)


def error(found, expected):
    return abs(found - expected).max() / abs(expected).max()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["thin", "flared"])
def test_a_disc_holds_its_bound(kind, seed, device):
    model = disc_of(random_fields(kind, seed))
    for binning, precision in (0, "double"), (1, "double"), (1, "single"), (2, "double"), (8, "single"):
        expected = in_channels(fine(kind, seed), EDGES, VELOCITIES, WIDTH, binning)
        for scale, own in zip((1, 3.5), np.split(expected, 2, axis=1), strict=True):
            plan = plan_at(binning=binning, u=scale * U, v=scale * V, device=device, precision=precision)
            assert error(plan.sample(model), own) < BOUND


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["flared", "rotating"])
def test_a_disc_turns_moves_and_mirrors_as_the_sky_does(kind, seed):
    disc, rng = disc_of(random_fields(kind, seed)), np.random.default_rng(seed)
    angle, (east, north) = rng.uniform(0, 6), rng.uniform(-3, 3, 2) * arcsec
    samples, turned = plan_at(binning=1).sample(disc), (U + 1j * V) * np.exp(-1j * angle)
    moved = replace(disc, pa=(disc.pa + angle) % (2 * np.pi), dra=disc.dra * np.cos(angle) + disc.ddec * np.sin(angle))
    moved = replace(moved, ddec=disc.ddec * np.cos(angle) - disc.dra * np.sin(angle))
    assert error(plan_at(binning=1, u=turned.real, v=turned.imag).sample(moved), samples) < 1e-5
    fringe = np.exp(2j * np.pi * (U * east + V * north))
    assert error(plan_at(binning=1).sample(3 * disc.shift(east, north)), 3 * fringe * samples) < 1e-5
    # Turning the other way swaps the channels about the systemic velocity.
    mirrored = plan_at(2 * disc.systemic_velocity - VELOCITIES, 1).sample(replace(disc, velocity=-disc.velocity))
    assert error(mirrored, samples) < BOUND


def test_whitening_magnifies_no_error_of_the_response():
    """It magnifies what alternates from channel to channel by hundreds, and the response's far tails do alternate."""
    model, velocities, edges = disc_of(FLARED), drawn.DISC_VELOCITIES + 37, np.arange(-7020.0, 15200.0, 40.0)
    fine = plan_at(edges[1:] - 20, u=4 * U, v=4 * V, smearing=None).sample(model)
    # Steps of 40 m/s are means, which a sharper kernel turns back into samples.
    seen = in_channels(fine - np.pad(np.diff(fine, 2, axis=0), [(1, 1), (0, 0)]) / 24, edges, velocities, 160.0, 1)
    plan = plan_at(velocities, 1, seen, u=4 * U, v=4 * V, smearing=None)
    assert plan.chi2(model) < 3e-4**2 * plan.chi2(0 * model)


@pytest.mark.parametrize("binning", [0, 1, 2])
def test_channels_that_drift_hold_it_too(binning, device):
    velocities = (VELOCITIES + np.linspace(0, 0.7 * WIDTH, 30)[:, None]).ravel()
    found = plan_at(velocities, binning, device=device).sample(disc_of(random_fields("thin", 0)))
    assert error(found, in_channels(fine("thin", 0)[:, : len(U)], EDGES, velocities, WIDTH, binning)) < BOUND


@pytest.mark.parametrize("kind", ["thin", "flared"])
def test_a_disc_and_a_continuum_in_a_mosaic(kind, device):
    fields, place = random_fields(kind, 1), np.array([3.0, -2.0]) * arcsec
    beams = [ct.AiryBeam(25.0, dra=east * arcsec) for east in (0, 7)]
    sky = (disc_of(fields) + ct.Point(0.3)).shift(*place)
    pointing = np.repeat([0, 1], len(U))
    plan = plan_at(binning=1, u=np.tile(U, 2), v=np.tile(V, 2), beam=beams, pointing=pointing, device=device)
    for beam, found in zip(beams, np.split(plan.sample(sky), 2, axis=1), strict=True):

        def weight(east, north, beam=beam):
            return airy(np.hypot(east + place[0] - beam.dra, north + place[1]), REST, 25.0)

        line = in_channels(fine_visibilities(fields, U, V, EDGES, 200, weight), EDGES, VELOCITIES, WIDTH, 1)
        assert error(found * np.exp(-2j * np.pi * (U * place[0] + V * place[1])) - 0.3 * weight(0, 0), line) < BOUND


def test_oversampling_refines_what_the_pixels_miss():
    radius = np.linspace(0, 2.5, 1000)
    ring = {"radius": radius * arcsec, "intensity": 1e13 * np.exp(-0.5 * ((radius - 0.6) / 0.012) ** 2)}
    fields, plan = random_fields("thin", 0) | ring | {"velocity": 2000.0}, plan_at()
    inner = fields | {name: values[:300] for name, values in ring.items()}
    expected = in_channels(fine_visibilities(inner, U, V, EDGES, 200), EDGES, VELOCITIES, WIDTH, 0)
    assert error(plan.sample(disc_of(fields, oversampling=3)), expected) < BOUND
    assert error(plan.sample(disc_of(fields)), expected) > BOUND


def test_an_edge_on_thin_disc_keeps_its_flux():
    fields = random_fields("thin", 0)
    face_on, edge_on = (plan_at().sample(disc_of(fields | {"inc": inc}))[:, 0].sum() for inc in (0.0, np.pi / 2))
    assert edge_on == pytest.approx(face_on, rel=1e-4)


def test_batches_and_normal_equations(device):
    masses = 1.0, 1.1, 1.3
    walkers = [disc_of(drawn.standard_disc(**drawn.DISC | {"mass": mass}) | {"sigma": 200 * mass}) for mass in masses]
    each = np.array([plan_at().sample(one) for one in walkers])
    for binning in 0, 1:
        plan = plan_at(binning=binning, vis=each[1], device=device)
        chi2 = plan.chi2(ct.stack(walkers))
        np.testing.assert_array_equal(chi2, [plan.chi2(one) for one in walkers])
        matrix, vector = plan.normal_equations(ct.stack(walkers[1:]), walkers[0], differences=True)
        np.testing.assert_allclose(chi2[0] - 2 * vector + matrix.diagonal(), chi2[1:], atol=1e-8 * chi2.max())
    scaled = plan_at(device=device).sample(walkers[0] * [1.0, 2.0])
    np.testing.assert_allclose(scaled, [each[0], 2 * each[0]], atol=1e-4)
    assert pickle.loads(pickle.dumps(plan)).chi2(pickle.loads(pickle.dumps(walkers[0]))) == chi2[0]
    assert plan_at(binning=1, vis=each[1], device=device, threads=3).chi2(walkers[0]) == chi2[0]


@pytest.mark.parametrize("name", ["mass", "inc", "height", "width", "systemic", "edge"])
def test_the_likelihood_is_smooth(name):
    """Where the samples or the image change in number, the visibilities must not jump."""
    values, plan = drawn.DISC[name] * (1 + np.linspace(0, 0.01, 21)), plan_at(binning=1)
    samples = np.array([plan.sample(disc_of(drawn.standard_disc(**drawn.DISC | {name: value}))) for value in values])
    assert abs(np.diff(samples, 3, axis=0)).max() < 1e-5 * abs(samples).max()


def test_the_other_components_of_a_sum_have_their_derivatives():
    plan, disc = plan_at(binning=1, vis=np.zeros((len(VELOCITIES), len(U)), complex)), disc_of(FLARED)
    _, (_, of_point) = plan.gradient(disc + ct.Point(0.1))
    assert of_point.flux == pytest.approx((plan.chi2(disc + ct.Point(0.2)) - plan.chi2(disc)) / 0.2)


@pytest.mark.parametrize("kind", ["thin", "flared"])
def test_a_disc_as_a_cube(kind):
    fields, pixel, velocities = random_fields(kind, 0), 0.05 * arcsec, np.array([3000.0, 4100.0, 4700.0])
    cube = disc_of(fields, dra=arcsec).to_cube(50, pixel, hertz(velocities))
    east, north = drawn.grid(50, pixel)
    if kind == "flared":
        expected = drawn.flared_disc(east, north, velocities, **fields)
    else:
        expected = drawn.thin_disc(east, north, np.add.outer(velocities, [-0.1, 0.1]).ravel(), **fields)[::2]
    inside = (np.hypot(east, north) < arcsec) & (np.hypot(east, north) > 2 * pixel)
    np.testing.assert_allclose((cube.pixels / pixel**2)[:, inside], expected[:, inside], atol=1e-4 * expected.max())
    assert (cube.dra, cube.frame) == (arcsec, "LSRK")


def test_quantities_are_converted():
    units = pytest.importorskip("astropy.units")
    fields, speed = random_fields("thin", 0), units.km / units.s
    intensity = fields["intensity"] / 1e3 * units.Jy * speed / units.sr
    given = {"sigma": fields["sigma"] / 1e3 * speed, "intensity": intensity}
    batch = ct.stack([disc_of(fields | given)] * 2)
    for model in disc_of(fields | given), 1.0 * disc_of(fields | given), batch:
        assert error(plan_at().sample(model), plan_at().sample(disc_of(fields))) < 1e-12


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radius": FLARED["radius"][::-1]}, r"radius must increase, but radius\[1\]"),
        ({"sigma": 0.0}, r"sigma\[0\] is 0, but must be positive"),
        ({"sigma": 0.2}, "is it in km/s"),
        ({"sigma": [1.0, 2.0]}, "sigma has length 2, but radius has length 200"),
        ({"tau": -1.0}, r"tau\[0\] is -1, but must not be negative"),
        ({"back_intensity": np.where(np.arange(200) == 7, np.nan, 1)}, r"back_intensity\[7\] is NaN"),
        ({"velocity": 1e9}, "faster than light"),
        ({"inc": 1.4}, "too steep for this inclination"),
        ({"inc": np.pi / 2, "height": arcsec}, "too steep|would need an image"),
        ({"systemic_velocity": 1e5}, "outside every channel.*rest_frequency"),
        ({"rest_frequency": 230.538}, "1 MHz"),
        ({"oversampling": 0.5}, "from 1 to 64"),
        ({"blur_sigma": arcsec}, "has no blur_sigma"),
        ({"radius": FLARED["radius"] / arcsec}, "was arcsec passed as radians"),
    ],
)
def test_bad_fields(changes, message):
    with pytest.raises(ValueError, match=message):
        plan_at().sample(replace(disc_of(FLARED), **changes))


def test_data_must_say_what_their_channels_are():
    model = disc_of(FLARED)
    with pytest.raises(ValueError, match="a disc needs a plan with a frequency"):
        ct.sample(model, U, V)
    with pytest.raises(ValueError, match="give their channel_width"):
        ct.sample(model, U, V, frequency=hertz(4100))
    assert error(plan_at(smearing=None).sample(model), plan_at().sample(model)) < 1e-6
    with pytest.raises(ValueError, match="needs a frequency"):
        model.to_image(8, arcsec)

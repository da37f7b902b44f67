"""The beam across components, and smearing, against direct sums."""

import dataclasses
import pickle

import numpy as np
import pytest
from clouds import KINDS, observe, source
from references import LIGHT

import cittert as ct
from cittert import arcsec

# A beam, its frequency, and the shortest baseline in metres.
TELESCOPES = {
    "ALMA": (ct.AiryBeam(10.7, blockage=0.75), 230e9, 12.0),
    "ALMA and ACA": (ct.AiryBeam(10.7, blockage=0.75, other_dish=(6.25, 0.75)), 345e9, 10.0),
    "VLA": (ct.AiryBeam(25.2), 6e9, 27.0),
    "Gaussian": (ct.GaussianBeam(1 * ct.deg, 1.4e9), 1.3e9, 20.0),
}


def width_of(beam, frequency):
    return beam.fwhm if isinstance(beam, ct.GaussianBeam) else LIGHT / frequency / beam.diameter


def baselines(rng, shortest, longest, count):
    lengths, angles = np.geomspace(shortest, longest, count), rng.uniform(0, 2 * np.pi, count)
    return lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles), rng.uniform(-0.7, 0.7, count)])


def beam_error(kind, seed, size=None, **options):
    """The largest, as a part of the flux, in two pointings at two frequencies."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    beam, frequency, shortest = list(TELESCOPES.values())[seed % len(TELESCOPES)]
    width, frequencies = width_of(beam, frequency), frequency * np.array([0.97, 1.05])
    size = width * (size or 10 ** rng.uniform(-2, -0.5))
    metres = baselines(rng, shortest, shortest * (5 if kind in ("Sersic", "Spergel") else 3 * width / size / 2), 10)
    model, cloud = source(kind, size, rng, 1.1 * np.hypot(*metres[-1, :2]) * frequency / LIGHT + 1 / width)
    place = width * rng.uniform(-0.3, 0.3, 2)
    steps = width * np.array([[0.003], [rng.uniform(0.2, 1.5)]]) * rng.uniform(-1, 1, (2, 2))
    beams = [dataclasses.replace(beam, dra=east, ddec=north) for east, north in place + steps]
    uvw = np.broadcast_to(metres * frequencies[:, None, None] / LIGHT, (2, 2, *metres.shape))
    # Only a narrow beam's sky is flat across a component.
    uvw = uvw * [1, 1, "Points" not in kind and width < 1e-3 and not options.get("exact_beam")]
    columns = {"w": uvw[..., 2], "frequency": frequencies[:, None], "pointing": np.arange(2)[:, None, None]}
    found = ct.Plan(uvw[..., 0], uvw[..., 1], beam=beams, **columns, **options).sample(model.shift(*place))
    expected = [[observe(cloud, place, uvw[0, k], frequencies[k], one) for k in (0, 1)] for one in beams]
    return np.abs(found - expected).max() / np.abs(cloud[2]).sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_beam_is_applied_across_every_kind(kind, device):
    assert max(beam_error(kind, seed, device=device) for seed in range(4)) < 1e-4


@pytest.mark.parametrize("kind", ["Ring", "Profile", "thick", "blurred Point"])
def test_an_exact_beam_holds_the_tolerance_and_single_precision_its_own(kind, device):
    assert beam_error(kind, 0, 0.05, device=device, exact_beam=True) < 1e-6
    assert beam_error(kind, 1, 0.2, device=device, precision="single") < 2e-4
    assert beam_error(kind, 0, 0.2, device=device, exact_beam=False) > 1e-3


def test_a_source_wider_than_the_beam(device):
    assert beam_error("Disk", 0, 3.0, device=device) < 1e-4


def smeared_case(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind), 1])
    beam, frequency, _ = TELESCOPES["ALMA" if seed % 2 else "VLA"]
    width = width_of(beam, frequency)
    size = width * 10 ** rng.uniform(-2.3, -1.3)
    uvw = baselines(rng, 0.1 / size, (1 if kind in ("Sersic", "Spergel") else 3) / size, 6)
    model, cloud = source(kind, size, rng, 1.2 * np.hypot(*uvw[-1, :2]) + 1 / width)
    place = width * rng.uniform(-0.4, 0.4, 2) * (seed % 3 > 0)
    # Up to about a fringe along each axis.
    band, turn = 10 ** rng.uniform(-1.5, 0, 2) / (np.linalg.norm(uvw[-1]) * (np.hypot(*place) + size))
    declination, centre = rng.uniform(-1.2, 1.2), size * rng.normal(size=2)
    smearing = ct.Smearing(min(band, 0.1) * frequency, min(turn, 0.02) / 7.3e-5, declination, *centre)
    model = dataclasses.replace(model.shift(*place), spectral_index=2.0, reference_frequency=frequency)
    options = {"w": uvw[:, 2], "frequency": frequency, "beam": beam if seed % 4 else None, "smearing": smearing}
    return model, cloud, place, uvw, options


def smearing_error(kind, seed, **more):
    model, cloud, place, uvw, options = smeared_case(kind, seed)
    found = ct.Plan(uvw[:, 0], uvw[:, 1], **options, **more).sample(model)
    telescope = options["frequency"], options["beam"], options["smearing"]
    expected = observe(cloud, place, uvw, *telescope, is_flat=kind != "Points", index=2.0, orders=(6, 6))
    return np.abs(found - expected).max() / np.abs(cloud[2]).sum()


@pytest.mark.filterwarnings("ignore:the sky's curvature")
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_the_mean_over_its_channel_and_integration(kind, device):
    for seed, precision in (1, "double"), (3, "single"), (4, "double"):
        assert smearing_error(kind, seed, device=device, precision=precision) < 1e-3


@pytest.mark.filterwarnings("ignore:the sky's curvature")
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("Disk", "Sphere", "Spergel")])
def test_gradients_batches_and_normal_equations_follow(kind, seed, device):
    model, _, _, uvw, options = smeared_case(kind, seed)
    rng = np.random.default_rng(seed)
    uvw = np.repeat(uvw, 30, axis=0) * rng.uniform(0.8, 1, (180, 3))
    options |= {"w": uvw[:, 2], "frequency": options["frequency"] * rng.choice([1.0, 1.01], 180)}
    vis = rng.normal(size=180) + 1j * rng.normal(size=180)
    plan = ct.Plan(uvw[:, 0], uvw[:, 1], vis, 1.0, device=device, tolerance=1e-9, **options)
    chi2, gradient = plan.gradient(model)
    assert chi2 == pytest.approx(np.sum(np.abs(vis - plan.sample(model)) ** 2), rel=1e-10)
    assert pickle.loads(pickle.dumps(plan)).chi2(model) == plan.chi2(model)
    fringe = 1 / np.abs(uvw).max()
    for name, derivative in vars(gradient).items():
        value = np.asarray(getattr(model, name), float)
        if not value.any() and name not in ("dra", "ddec"):
            continue
        unit = fringe if name in ("dra", "ddec", "east", "north") else np.abs(value).max()
        step = 1e-5 * rng.uniform(0.5, 1, value.shape) * unit
        both = ct.stack([dataclasses.replace(model, **{name: value + sign * step}) for sign in (1, -1)])
        matrix, vector = plan.normal_equations(both, model, differences=True)
        # The beam's waves stay in place in a derivative, and are found anew for a model that has moved.
        slack = (2e-3 if name in ("dra", "ddec", "east", "north", "pa") else 1e-4) * 2 * np.sqrt(matrix[0, 0]) * 5
        assert np.sum(derivative * step) == pytest.approx(-np.diff(plan.chi2(both)).item() / 2, abs=slack), name
        assert np.sum(derivative * step) == pytest.approx(vector[1] - vector[0], abs=slack), name


def test_a_blurred_cube_is_its_planes(device):
    rng, frequencies = np.random.default_rng(0), np.array([230e9, 231e9])
    u, v = rng.normal(0, 2e4, (2, 2, 50))
    planes, options = rng.uniform(size=(2, 6, 6)), {"beam": ct.AiryBeam(10.7, 9 * arcsec), "device": device}
    plan = ct.Plan(u, v, 0 * u + 1j, 1.0, frequency=frequencies[:, None], **options)
    chi2, gradient = plan.gradient(ct.Cube(planes, arcsec, frequencies, blur_sigma=arcsec))
    plans = [ct.Plan(u[k], v[k], 0 * u[k] + 1j, 1.0, frequency=frequencies[k], **options) for k in (0, 1)]
    alone = [plans[k].gradient(ct.Image(planes[k], arcsec, blur_sigma=arcsec)) for k in (0, 1)]
    assert chi2 == pytest.approx(alone[0][0] + alone[1][0], rel=1e-4)
    np.testing.assert_allclose(gradient.pixels, [own.pixels for _, own in alone], rtol=1e-3)
    assert gradient.blur_sigma == pytest.approx(sum(own.blur_sigma for _, own in alone), rel=1e-3)


@pytest.mark.parametrize("in_pieces", [False, True])
def test_smeared_rows_under_a_beam_compress(in_pieces, device):
    rng, place, count = np.random.default_rng(0), np.array([9.0, -5.0]) * arcsec, 60_000
    u, v = rng.normal(0, 2.5e5, (2, count)) * np.where(np.arange(count) < 300, 8, 1)
    model, beam = ct.Ring(1.0, 0.1 * arcsec, 0.01 * arcsec).shift(*place), TELESCOPES["ALMA"][0]
    data = ct.Visibilities(u, v, 0 * u, 100.0, 230e9, channel_width=7e8)
    data = data.replace(vis=data.plan(beam=beam).sample(model))
    field = {"field_radius": 0.2 * arcsec, "field_centre": place, "beam": beam, "device": device}
    plan = ct.Plan.from_pieces([data], **field) if in_pieces else data.plan(**field)
    assert plan.nodes < count / 3
    assert pickle.loads(pickle.dumps(plan)).chi2(model) < 100 * count * 1e-4**2
    assert data.plan(beam=beam, smearing=None).chi2(model) > 100 * count * 1e-3**2
    assert plan.stats().uncompressed_models == 0


def test_a_guessed_beam_refuses_what_lies_beyond_it():
    beam = ct.AiryBeam(20.0, trusted_above=0.9)
    plan, edge = ct.Plan([1e3], [0.0], frequency=3e9, beam=beam), 0.206 * 0.1 / 20
    padded = np.pad(np.ones((2, 2)), 100)
    for near in ct.Point(1.0, dra=0.95 * edge), ct.Gaussian(1.0, 0.3 * edge), ct.Image(padded, edge / 10):
        assert abs(plan.sample(near)) > 0
    for far in (
        ct.Point(1.0, dra=1.05 * edge),
        ct.Gaussian(1.0, edge),
        ct.Image(padded + 1, edge / 10),
        ct.Points([0, 2 * edge], [0, 0], [1, 1]),
    ):
        with pytest.raises(ValueError, match="beam=.*--dish"):
            plan.sample(far)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"smearing": ct.Smearing(-1.0)}, "channel_width is -1"),
        ({"smearing": ct.Smearing(1e6), "frequency": None}, "needs a frequency"),
        ({"smearing": ct.Smearing(0, 6.0)}, "needs the declination"),
        ({"smearing": ct.Smearing(0, 6.0, -30)}, "is it in degrees"),
        ({"smearing": [ct.Smearing(), ct.Smearing(dra=5.0)], "setup": 0}, "setup 1: smearing's centre"),
        ({"smearing": [ct.Smearing()] * 2}, "each row needs its setup"),
        ({"smearing": [ct.Smearing()] * 2, "setup": [0, 2]}, r"setup\[1\] is 2, but there are 2 setups"),
        ({"beam": ct.AiryBeam(12, other_dish=(7, 7))}, "blockage is 7"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        ct.Plan([1.0, 2.0], [0.0, 0.0], **{"frequency": 1e9} | options)

"""Cubes with a grid of planes of their own, and the compression of smoothed channels."""

import pickle
from dataclasses import replace

import drawn
import numpy as np
import pytest
from lines import REST, disc_of, hertz, in_channels
from references import LIGHT, hanning_chi2
from test_gradients import assert_slopes

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WIDTH, PIXEL = 300.0, 0.1 * arcsec
STEP = WIDTH * REST / LIGHT
RNG = np.random.default_rng(0)
CENTRES, FLUXES = RNG.uniform(-600, 600, (3, 4)), RNG.random((3, 4))
EAST, NORTH = (axis.ravel() for axis in ct.pixel_coordinates((3, 4), PIXEL))
EDGES = np.arange(-9000.0, 9001.0, 10.0)


def pixels_at(velocities, sigma):
    """A line in each pixel, on a continuum."""
    return FLUXES * (0.2 + np.exp(-0.5 * ((velocities[:, None, None] - CENTRES) / sigma) ** 2))


def cube(step, sigma, first=-4200.0, **fields):
    velocities = np.arange(first, 4300.0, step)
    return ct.Cube(pixels_at(velocities, sigma), PIXEL, hertz(velocities), **fields)


def execution(binning, offset=0.0, width=WIDTH, channels=12, spectra=5, drift=0.0, seed=0, longest=5e5):
    """Noise alone. Each spectrum is shifted by up to `drift` channels, but its baselines are not."""
    rng = np.random.default_rng([seed, binning])
    observed = hertz(width * (np.arange(channels) - channels // 2 + offset))
    length, angle = longest * np.sqrt(rng.random((spectra, 1))), rng.uniform(0, 2 * np.pi, (spectra, 1))
    u, v = (length * part * observed / REST for part in (np.cos(angle), np.sin(angle)))
    frequency = observed * (1 + np.round(rng.random((spectra, 1)) * drift, 2) * width / LIGHT)
    labels = {"time": np.arange(spectra)[:, None], "antenna1": 0, "antenna2": 1, "channel": np.arange(channels)}
    empty = ct.Visibilities(
        u, v, 0 * u, rng.uniform(50, 150, (spectra, 1)), frequency, channel_width=width * REST / LIGHT,
        spectral_response=ct.Hanning(binning) if binning else None, **labels,
    )  # fmt: skip
    return empty.simulate(ct.Point(0.0), seed=seed)


def exact(data, sigma, binning, width=WIDTH):
    fine = pixels_at((EDGES[1:] + EDGES[:-1]) / 2, sigma).reshape(-1, EAST.size)
    seen = in_channels(fine, EDGES, LIGHT * (1 - data.frequency / REST), width, binning)
    return np.sum(seen * np.exp(2j * np.pi * (np.outer(data.u, EAST) + np.outer(data.v, NORTH))), axis=1)


@pytest.mark.parametrize("binning", [0, 1, 2, 4])
@pytest.mark.parametrize(("step", "sigma"), [(WIDTH / 5, 110.0), (-WIDTH / 2.3, 250.0), (WIDTH, 600.0)])
@pytest.mark.parametrize("drift", [0.0, 0.8])
def test_a_channel_holds_its_response_to_the_spectrum(binning, step, sigma, drift, device):
    data, model = execution(binning, 0.37, drift=drift, spectra=40), cube(abs(step), sigma)
    model = model if step > 0 else replace(model, pixels=model.pixels[::-1], frequency=model.frequency[::-1])
    expected = exact(data, sigma, binning)
    assert abs(data.plan(device=device).sample(model) - expected).max() < 1e-3 * abs(expected).max()


def test_windows_of_unlike_binning_and_width_share_one_cube(device):
    setups = [(1, 0.0, WIDTH), (2, 0.0, WIDTH), (0, 0.4, 2 * WIDTH), (1, 0.37, WIDTH)]
    parts = [execution(binning, offset, width, seed=seed) for seed, (binning, offset, width) in enumerate(setups)]
    model = cube(60.0, 150.0)
    plan = parts[0].join(*parts[1:]).plan(device=device)
    each = [exact(part, 150.0, binning, width) for part, (binning, _, width) in zip(parts, setups, strict=True)]
    expected = np.concatenate(each)
    found = plan.sample(model)
    assert abs(found - expected).max() < 1e-3 * abs(expected).max()
    chi2 = 0.0
    for part, own, (binning, *_) in zip(parts, np.split(found, 4), setups, strict=True):
        residuals, weights = ((column).reshape(-1, 12).T for column in (part.vis - own, part.weights))
        chi2 += hanning_chi2(residuals, weights, binning) if binning else np.sum(weights * abs(residuals) ** 2)
    assert pickle.loads(pickle.dumps(plan)).chi2(model) == pytest.approx(chi2, rel=1e-6)


@pytest.mark.parametrize("drift", [0.0, 0.8])
@pytest.mark.parametrize("options", [{}, {"beam": ct.AiryBeam(300.0, dra=0.2 * arcsec)}, {"memory_limit": 2e5}])
def test_gradients(drift, options, device):
    plan = execution(1, 0.3, channels=5, spectra=30, drift=drift).plan(device=device, tolerance=1e-11, **options)
    model = cube(130.0, 250.0, pa=0.3, dra=0.1 * arcsec)
    assert_slopes(plan.gradient(model)[1], model, plan.chi2)


def test_a_cube_on_a_gpu_stays_there(gpu):
    cupy = pytest.importorskip("cupy")
    plan, model = execution(1, 0.3).plan(device="cuda"), cube(60.0, 150.0)
    chi2, gradient = plan.gradient(model)
    on_gpu, of_pixels = plan.gradient(replace(model, pixels=cupy.asarray(model.pixels)))
    assert on_gpu == pytest.approx(chi2, rel=1e-12)
    np.testing.assert_allclose(
        cupy.asnumpy(cupy.asarray(of_pixels.pixels)), gradient.pixels, atol=1e-9 * abs(gradient.pixels).max()
    )


def test_a_blurred_cube_under_a_beam_and_flagged_channels():
    data, beam = execution(1, 0.3), ct.AiryBeam(100.0, dra=0.5 * arcsec)
    flagged = data.replace(weights=data.weights * (data.channel % 5 != 0))
    flat = replace(cube(60.0, 1e9), blur_sigma=0.2 * arcsec)
    image = ct.Image(flat.pixels[0], PIXEL, blur_sigma=0.2 * arcsec)
    np.testing.assert_allclose(flagged.plan(beam=beam).sample(flat), data.plan(beam=beam).sample(image), atol=1e-3)


def test_bad_cubes():
    plan, model = execution(1, 0.3).plan(), cube(60.0, 150.0)
    with pytest.raises(ValueError, match="no planes about their channel.*across all the channels"):
        plan.chi2(cube(60.0, 150.0, first=0.0))
    model.pixels[70, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"pixels\[70, 1, 2\] is NaN"):
        plan.chi2(model)


FIELD = {"field_radius": 0.4 * arcsec, "field_centre": (0.1 * arcsec, 0.0)}
CALIBRATION = ct.Calibration(gain=[1.0, 1.1], weight_scale=[0.7, 2.0])


def many(binning, **options):
    """Two executions of a bright line, with w, and with flags in a few spectra."""
    parts = [execution(binning, 0.37 * seed, channels=6, spectra=6000, seed=seed, **options) for seed in range(2)]
    data = parts[0].join(parts[1])
    data = data.replace(w=0.3 * data.u, weights=data.weights * (np.random.default_rng(0).random(len(data)) > 0.002))
    return data.simulate(cube(100.0, 200.0), seed=0)


def promise(data, flux):
    return 1e-10 * np.sum(data.weights * (abs(data.vis) ** 2 + flux**2))


@pytest.mark.parametrize("binning", [1, 2])
def test_smoothed_channels_compress_within_the_promise(binning, device):
    data, model = many(binning), cube(100.0, 210.0, dra=0.01 * arcsec)
    rows, nodes = data.plan(device=device, tolerance=1e-11), data.plan(device=device, **FIELD)
    parts = [data.select(dataset=own) for own in (0, 1)]
    pieces = ct.Plan.from_pieces(parts, keep_channels=True, device=device, **FIELD)
    bound, basis = 2 * promise(data, 8.0), ct.stack([model, replace(model, dra=0.02 * arcsec), 0.5 * model])
    _, expected, of_calibration = rows.gradient(model, CALIBRATION)
    likelihood = rows.log_likelihood(model, CALIBRATION)
    for plan in nodes, pieces, pickle.loads(pickle.dumps(pieces)):
        assert plan.chi2(model) == pytest.approx(rows.chi2(model), abs=bound)
        assert plan.log_likelihood(model, CALIBRATION) == pytest.approx(likelihood, abs=bound)
        _, found, of_own = plan.gradient(model, CALIBRATION)
        np.testing.assert_allclose(found.pixels, expected.pixels, atol=1e-6 * abs(expected.pixels).max())
        np.testing.assert_allclose(of_own.weight_scale, of_calibration.weight_scale, atol=bound)
        for own, of_rows in zip(plan.normal_equations(basis, model), rows.normal_equations(basis, model), strict=True):
            np.testing.assert_allclose(own, of_rows, atol=bound)
    assert nodes.stats().uncompressed_models == 0 and pieces.nodes < len(data) / 2
    with pytest.warns(UserWarning, match="outside field_radius"):
        assert nodes.chi2(model.shift(arcsec)) == pytest.approx(rows.chi2(model.shift(arcsec)), rel=1e-6)
    with pytest.raises(ValueError, match="keep_channels"):
        ct.Plan.from_pieces([data], **FIELD).chi2(model)


def test_channels_that_drift_compress_too():
    data, model = many(1, drift=0.3, longest=5e4).replace(w=None), cube(100.0, 200.0)
    rows, nodes = data.plan(), data.plan(**FIELD)
    basis = ct.stack([model, replace(model, frequency=model.frequency + 0.01 * STEP)])
    shifts = [np.linalg.solve(*plan.normal_equations(basis, model))[1] for plan in (rows, nodes)]
    assert nodes.stats().uncompressed_models == 0
    assert shifts[0] == pytest.approx(shifts[1], abs=0.1)


def test_a_disc_compresses():
    fields = drawn.standard_disc(**drawn.DISC | {"systemic": 0.0})
    model = disc_of(fields | {name: 0.1 * fields[name] for name in ("radius", "height")})
    data = many(1).simulate(model, seed=1)
    nodes = data.plan(**FIELD)
    assert nodes.chi2(model) == pytest.approx(data.plan(tolerance=1e-11).chi2(model), abs=promise(data, 0.0))
    assert nodes.stats().uncompressed_models == 0

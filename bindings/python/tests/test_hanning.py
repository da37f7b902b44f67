"""Plans with a spectral response, against dense covariances and direct sums."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
import references
from direct_sums import calibrated, exact
from test_gradients import assert_slopes

import cittert as ct
from cittert import arcsec
from cittert._engine.spectrum_checks import _roughness

PIXEL = 0.05 * arcsec
BEAM = ct.AiryBeam(400.0, dra=0.1 * arcsec)
CALIBRATION = ct.Calibration(
    gain=np.array([1, 0.8]), dra=np.array([0, 0.02 * arcsec]), ddec=np.zeros(2), weight_scale=np.array([0.5, 3])
)


@dataclass
class Line:
    """Smoothed spectra, with channels along the first axis, and a cube for them."""

    u: np.ndarray
    v: np.ndarray
    vis: np.ndarray
    weights: np.ndarray
    frequency: np.ndarray
    dataset: np.ndarray
    binning: int
    cube: ct.Cube
    beam: ct.AiryBeam | None = None

    @classmethod
    def random(cls, channels, spectra, binning=1, flagged=0.15, beam=None):
        rng = np.random.default_rng([channels, spectra, binning])
        frequency = 230e9 - 1e5 * np.arange(channels)
        u, v = rng.uniform(-1e6, 1e6, (2, 1, spectra)) * frequency[:, None] / 230e9
        weights = rng.uniform(50, 150, spectra) * (rng.random(u.shape) >= flagged)
        white = rng.normal(size=(binning * channels + 2, spectra, 2)) @ [1, 1j]
        noise = (white[:-2] + 2 * white[1:-1] + white[2:]).reshape(channels, binning, spectra).mean(axis=1) / 20
        cube = ct.Cube(rng.random((channels, 4, 5)) / 50, PIXEL, frequency, pa=0.4, dra=0.03 * arcsec)
        line = cls(u, v, noise, weights, frequency[:, None], rng.integers(0, 2, spectra), binning, cube, beam)
        return replace(line, vis=np.where(weights > 0, noise + 0.9 * line.exact(cube), np.nan))

    def plan(self, **options):
        columns = {"frequency": self.frequency, "dataset": self.dataset, "beam": self.beam}
        response = ct.Hanning(self.binning)
        return ct.Plan(self.u, self.v, self.vis, self.weights, spectral_response=response, **columns | options)

    def exact(self, cube, calibration=None):
        smoothed = replace(cube, pixels=references.hanning_smoothed(cube.pixels, self.binning))
        sky = exact(smoothed, self.u, self.v, frequency=self.frequency, beams=[self.beam])
        return calibrated(self, calibration)[0] * sky

    def norm(self, residuals, calibration=None):
        return references.hanning_chi2(residuals, calibrated(self, calibration)[1], self.binning)

    def chi2(self, cube, calibration=None):
        return self.norm(self.vis - self.exact(cube, calibration), calibration)


@pytest.mark.parametrize("binning", [1, 2, 4])
@pytest.mark.parametrize(
    ("channels", "spectra", "flagged"),
    [(1, 3, 0), (2, 33, 0.3), (7, 70, 0.6), (64, 40, 0.15), (300, 3, 0.02), (2000, 2, 0.1), (2000, 1, 0)],
)
def test_chi2_and_samples_are_the_references(channels, spectra, flagged, binning, device):
    line = Line.random(channels, spectra, binning, flagged)
    plan = line.plan(device=device)
    assert plan.chi2(line.cube) == pytest.approx(line.chi2(line.cube), rel=2e-6)
    flux = line.cube.pixels.sum(axis=(1, 2)).max()
    assert abs(plan.sample(line.cube) - line.exact(line.cube)).max() < plan.tolerance * flux


def test_single_precision_and_single_pixels(device, precision):
    line = Line.random(200, 40)
    cube = replace(line.cube, pixels=line.cube.pixels.astype(np.float32))
    assert line.plan(device=device, precision=precision).chi2(cube) == pytest.approx(line.chi2(cube), rel=1e-4)


@pytest.mark.parametrize("beam", [None, BEAM])
@pytest.mark.parametrize(("channels", "binning"), [(1, 1), (9, 1), (9, 3)])
def test_gradients(channels, binning, beam, device):
    line = Line.random(channels, 37, binning, beam=beam)
    chi2, of_cube, of_calibration = line.plan(device=device, tolerance=1e-11).gradient(line.cube, CALIBRATION)
    assert chi2 == pytest.approx(line.chi2(line.cube, CALIBRATION), rel=1e-9)
    assert_slopes(of_cube, line.cube, lambda cube: line.chi2(cube, CALIBRATION))
    assert_slopes(of_calibration, CALIBRATION, lambda calibration: line.chi2(line.cube, calibration))


@pytest.mark.parametrize("options", [{}, {"memory_limit": 6e5}, {"devices": 2}], ids=["plain", "cut", "two devices"])
def test_each_walker_of_a_batch_gets_what_it_would_alone(options, device):
    line, options = Line.random(40, 50), dict(options)
    plan = line.plan(device=[device] * options.pop("devices", 1), **options)
    walkers = [replace(line.cube, pixels=line.cube.pixels * k, dra=0.01 * k * arcsec) for k in (0.5, 1, 1.5, 2, 3)]
    calibrations = [replace(CALIBRATION, weight_scale=CALIBRATION.weight_scale * k) for k in range(1, 6)]
    chi2, of_cubes, of_calibrations = plan.gradient(ct.stack(walkers), ct.stack(calibrations))
    for index, (cube, calibration) in enumerate(zip(walkers, calibrations, strict=True)):
        assert chi2[index] == pytest.approx(line.chi2(cube, calibration), rel=1e-5)
        _, alone, of_own = plan.gradient(cube, calibration)
        np.testing.assert_allclose(of_cubes.pixels[index], alone.pixels, atol=1e-9 * abs(alone.pixels).max())
        np.testing.assert_allclose(of_calibrations.weight_scale[index], of_own.weight_scale, rtol=1e-9)


@pytest.mark.parametrize("differences", [False, True])
@pytest.mark.parametrize(("size", "memory_limit"), [(1, None), (3, None), (35, None), (35, 2e5)])
def test_normal_equations(size, memory_limit, differences, device):
    line, rng = Line.random(12, 35), np.random.default_rng(size)
    plan = line.plan(device=device, tolerance=1e-10, memory_limit=memory_limit)
    walkers = [replace(line.cube, pixels=pixels) for pixels in rng.random((size, *line.cube.pixels.shape)) / 50]
    matrix, vector = plan.normal_equations(ct.stack(walkers), line.cube, CALIBRATION, differences=differences)
    sky = line.exact(line.cube, CALIBRATION)
    basis = np.array([line.exact(walker, CALIBRATION) - differences * sky for walker in walkers])
    for multiples in rng.normal(size=(3, size)):
        expected = line.norm(line.vis - sky - np.tensordot(multiples, basis, 1), CALIBRATION)
        got = plan.chi2(line.cube, CALIBRATION) - 2 * multiples @ vector + multiples @ matrix @ multiples
        assert got == pytest.approx(expected, rel=1e-8)


def test_rows_in_any_order_and_windows_of_unequal_length(device):
    long, short = Line.random(30, 20), Line.random(11, 45)
    short.frequency = short.frequency - 1e9
    point, columns = ct.Point(0.1, dra=0.2 * arcsec), []
    for first, line in ((0, long), (1000, short)):
        channel, spectrum = np.indices(line.u.shape)
        given = np.broadcast_arrays(line.u, line.v, line.vis, line.weights, line.frequency, first + spectrum, channel)
        columns.append([column[(line.weights > 0) | (channel % 2 == 0)] for column in given])
    order = np.random.default_rng(0).permutation(sum(len(window[0]) for window in columns))
    *rows, frequency, spectrum, channel = (np.concatenate(parts)[order] for parts in zip(*columns, strict=True))
    labels = {"frequency": frequency, "spectrum": spectrum, "channel": channel + 17}
    plan = ct.Plan(*rows, **labels, spectral_response=ct.Hanning(), device=device)
    each = [line.norm(line.vis - 0.1 * np.exp(2j * np.pi * line.u * point.dra)) for line in (long, short)]
    assert plan.chi2(point) == pytest.approx(sum(each), rel=1e-9)
    assert pickle.loads(pickle.dumps(plan)).chi2(point) == plan.chi2(point)


def test_a_plane_that_no_row_sees_still_leaks_and_an_image_that_shares_its_memory_does_not():
    line = Line.random(5, 9)
    plan = ct.Plan(line.u[2], line.v[2], frequency=line.frequency[2], spectral_response=ct.Hanning())
    image = ct.Image(line.cube.pixels[2], PIXEL, pa=line.cube.pa, dra=line.cube.dra)
    expected = line.exact(line.cube)[2] + ct.sample(image, line.u[2], line.v[2])
    np.testing.assert_allclose(plan.sample(line.cube + image), expected, atol=1e-6)


@pytest.mark.parametrize("direction", [1, -1])
def test_planes_are_not_smoothed_across_the_gap_between_windows(direction, device):
    frequency = 230e9 + direction * (1e6 * np.arange(4)[:, None] + [0, 2e9])
    u, flux = np.zeros((4, 2)), np.array([0, 0, 4, 8, 40, 80, 80, 0.0])
    plan = ct.Plan(u, u, u + 0j, 1.0, frequency=frequency, spectral_response=ct.Hanning(), device=device)
    cube = ct.Cube(flux[:, None, None], PIXEL, frequency.T.ravel())
    np.testing.assert_allclose(plan.sample(cube).T, [[0, 1, 4, 7], [50, 70, 60, 20]], atol=1e-4)
    last_of_first_window = np.outer([0, 0, 0, 1], [1, 0])
    by_planes = plan.pull_back(cube, last_of_first_window).pixels.ravel()
    np.testing.assert_allclose(by_planes, [0, 0, 0.25, 0.75, 0, 0, 0, 0], atol=1e-6)


def test_threads_change_no_bit():
    line = Line.random(20, 700)
    one, three = (line.plan(threads=threads).gradient(line.cube) for threads in (1, 3))
    assert one[0] == three[0] and one[1].pixels.tobytes() == three[1].pixels.tobytes()


def test_nothing_to_sum(device):
    line = Line.random(4, 3, flagged=1)
    chi2, gradient = line.plan(device=device).gradient(line.cube)
    assert chi2 == 0 and not gradient.pixels.any()
    assert Line.random(4, 3).plan(device=device).chi2(ct.Point(np.ones(0))).shape == (0,)


def test_doubts_name_their_remedies():
    line = Line.random(8, 5)
    with pytest.warns(UserWarning, match="channels along the first axis"):
        ct.Plan(line.u.T, line.v.T, line.u.T + 0j, 1.0, frequency=line.frequency.T, spectral_response=ct.Hanning())
    for arranged in np.transpose, np.ravel:
        with pytest.warns(UserWarning, match="u and v jump.*channels along the first axis"):
            ct.Plan(arranged(line.u), arranged(line.v), arranged(line.u) + 0j, 1.0, spectral_response=ct.Hanning())


def test_a_scale_of_weights_whose_square_underflows_is_refused():
    line = Line.random(8, 5)
    scaled = line.plan().chi2(line.cube, ct.Calibration(weight_scale=1e-90))
    assert 1e90 * scaled == pytest.approx(line.chi2(line.cube), rel=1e-5)
    with pytest.raises(ValueError, match="weight_scale is 1e-170, but must be at least 1e-100"):
        line.plan().chi2(line.cube, ct.Calibration(weight_scale=1e-170))


def smoothed_noise(channels, spectra):
    """u, v and visibilities of unit variance."""
    white = np.random.default_rng(channels).normal(size=(channels + 2, spectra, 2)) @ [1, 1j]
    u = np.full((channels, spectra), 1e5)
    return u, u, (white[:-2] + 2 * white[1:-1] + white[2:]) / np.sqrt(6)


@pytest.mark.filterwarnings("error::UserWarning")
def test_weights_that_wander_between_neighbours_spare_a_long_spectrum_and_warn_in_a_short_one():
    def plan(channels, wander):
        weights = 1 + wander * np.random.default_rng(0).normal(size=(channels, 1))
        return ct.Plan(*smoothed_noise(channels, 100), weights, spectral_response=ct.Hanning())

    assert plan(1000, 0.02).chi2(ct.Point(0.0)) == pytest.approx(plan(1000, 0).chi2(ct.Point(0.0)), rel=0.02)
    with pytest.warns(UserWarning, match=r"alternates from channel to channel.*average\(channels=2\)"):
        plan(60, 0.2)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("channels", [2, 3, 10, 200])
def test_smoothed_noise_has_a_roughness_of_one(channels):
    vis = smoothed_noise(channels, 2000)[2].T.ravel()
    assert _roughness(vis, np.arange(1, len(vis)) % channels != 0) == pytest.approx(1, abs=0.1)


def test_bad_input_is_named_and_spoils_nothing(device):
    line = Line.random(8, 5, flagged=0)
    for binning in 0, 1.5, 2**32:
        with pytest.raises(ValueError, match="binning"):
            ct.Hanning(binning)
    with pytest.raises(TypeError, match="must be a Hanning"):
        ct.Plan(line.u, line.v, spectral_response=2)
    with pytest.raises(ValueError, match=r"dataset\[0, 0\] and dataset\[1, 0\] differ"):
        line.plan(dataset=np.arange(8)[:, None])
    with pytest.raises(ValueError, match=r"channel\[0, 0\] and channel\[0, 1\] are both 0"):
        line.plan(spectrum=0, channel=np.arange(8)[:, None])
    with pytest.raises(ValueError, match=r"spectrum\[0, 1\] is 5000000000, but must be below 2³²"):
        line.plan(spectrum=5_000_000_000 * np.arange(5), channel=np.arange(8)[:, None])
    with pytest.raises(ValueError, match="spectrum and channel"):
        line.plan(spectrum=np.arange(5))
    plan, pixels = line.plan(device=device), line.cube.pixels.copy()
    pixels[3, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"pixels\[3, 1, 2\] is NaN"):
        plan.chi2(replace(line.cube, pixels=pixels))
    with pytest.raises(ValueError, match="overflows"):
        plan.chi2(ct.Point(1e200))
    with pytest.raises(ValueError, match=r"the nearest is 0\.0912 km/s to the blue"):
        plan.chi2(replace(line.cube, frequency=line.cube.frequency + 7e4))
    assert plan.chi2(line.cube) == pytest.approx(line.chi2(line.cube), rel=1e-6)

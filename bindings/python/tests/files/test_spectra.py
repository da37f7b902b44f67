"""Spectra, matched filters and dirty cubes, against direct sums over the rows and their covariance."""

import pickle

import drawn
import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec

from .smoothed import REST_FREQUENCY as REST
from .smoothed import SPACING, covariance, live, spectra
from .support import noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STEP = LIGHT * SPACING / REST
PLACE = {"dra": 0.8 * arcsec, "ddec": -0.4 * arcsec}
SIGMA = 0.2 * arcsec


def executions(offset=0.4, **settings):
    second = spectra(seed=1, **settings)
    return spectra(**settings).join(second.replace(frequency=second.frequency + offset * SPACING))


def gaussian(data, sigma=SIGMA):
    phases = 2j * np.pi * (data.u * PLACE["dra"] + data.v * PLACE["ddec"])
    return np.exp(phases - 2 * (np.pi * sigma * data.baseline) ** 2)


def line(frequency, centre=5.3, sigma=1.2):
    return np.exp(-0.5 * (((frequency - REST) / SPACING - centre) / sigma) ** 2)


@pytest.mark.parametrize(("binning", "count"), [(1, 1), (1, 3), (2, 2)])
def test_a_spectrum_merges_executions_as_a_direct_sum_does(binning, count):
    data = executions(binning=binning, flagged=0.1)
    found = data.spectrum(ct.Gaussian(7.0, SIGMA, **PLACE), rest_frequency=REST, width=1.1 * count * STEP)
    rows = live(data)
    shape, noise_of_rows = gaussian(rows), covariance(rows, binning)
    assert len(found.flux) == 12 // count and (np.diff(found.velocity) > 0).all()
    for k in range(12 // count):
        weights = rows.weights * ((11 - rows.channel) // count == k)
        factors = weights * shape.conj() / (weights @ abs(shape) ** 2)
        assert found.flux[k] == pytest.approx((factors @ rows.vis).real, abs=1e-6)
        assert found.error[k] == pytest.approx(np.sqrt((factors @ noise_of_rows @ factors.conj()).real), rel=1e-5)
        mean = np.average(rows.frequency, weights=weights * abs(shape) ** 2)
        assert found.velocity[k] == pytest.approx(LIGHT * (1 - mean / REST), abs=0.01)


@pytest.mark.parametrize("count", [1, 4])
def test_the_errors_of_spectra_and_cubes_are_the_scatter_of_smoothed_noise(count):
    data, width = executions(0.5, channels=600 * count, baselines=5, times=1), count * STEP
    found = data.spectrum(rest_frequency=REST, width=width)
    assert np.std(found.flux / found.error) == pytest.approx(1, abs=0.1)
    data = executions(channels=8 * count, baselines=400, times=1)
    cube = data.image_cube(rest_frequency=REST, width=width, field_of_view=20 * arcsec, pixel_size=0.12 * arcsec)
    assert np.std(cube.pixels / cube.noise_map) == pytest.approx(1, abs=0.04)


def test_fluxes_are_true_under_the_beams_of_a_mosaic(mosaic):
    place = {"dra": 9 * arcsec, "ddec": 5 * arcsec}
    np.testing.assert_allclose(mosaic.spectrum(ct.Point(1.0, **place), frame=None).flux, 1, atol=0.02)
    cube = mosaic.image_cube(field_of_view=0.5 * arcsec, frame=None, **place)
    np.testing.assert_allclose(cube.pixels.max(axis=(1, 2)), 1, atol=0.02)


def test_windows_that_lie_apart_keep_their_own_channels():
    fine = spectra()
    data = fine.join(fine.replace(frequency=232e9 + 64 * SPACING * fine.channel))
    np.testing.assert_allclose(data.spectrum().frequency, np.unique(data.frequency)[::-1], rtol=1e-12)
    with pytest.raises(ValueError, match="lie apart, at 232 to 232.176, 230 to 230.003 GHz"):
        data.image_cube()


def test_a_figure_draws_nothing_between_windows():
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    fine = spectra()
    spectrum = fine.join(fine.replace(frequency=fine.frequency + 2e9)).spectrum()
    x, y = spectrum.plot(ax=ax).lines[-1].get_path().vertices.T
    assert np.isfinite(y).sum() > 24 and not np.isfinite(y[(x > 230.01) & (x < 231.99)]).any()


def test_a_cube_is_a_direct_sum_and_its_file_places_the_line(tmp_path):
    fits, wcs = pytest.importorskip("astropy.io.fits"), pytest.importorskip("astropy.wcs")
    data = executions(baselines=60, frame="LSRK", phase_centre=(1.0, -0.5), stokes="I").replace(weights=100.0)
    data = data.replace(vis=line(data.frequency) * gaussian(data, 0))
    cube = data.image_cube(rest_frequency=REST, field_of_view=3 * arcsec, pixel_size=0.1 * arcsec)
    middle = cube.pixels.shape[1] // 2
    expected = [np.mean(line(data.frequency[data.channel == channel])) for channel in range(11, -1, -1)]
    np.testing.assert_allclose(cube.pixels[:, middle + 4, middle - 8], expected, atol=1e-5)
    assert np.average(cube.velocity, weights=expected) == pytest.approx(-5.3 * STEP, abs=0.01 * STEP)

    pickle.loads(pickle.dumps(cube)).write(tmp_path / "cube.fits")
    with fits.open(tmp_path / "cube.fits") as hdus:
        header, pixels = hdus[0].header, hdus[0].data[0]
        assert (header["RESTFRQ"], header["SPECSYS"]) == (REST, "LSRK")
        np.testing.assert_allclose(hdus["NOISE"].data[0, :, 0, 0], 1 / np.sqrt(240 * 100), rtol=1e-6)
        plane, row, column = np.unravel_index(pixels.argmax(), pixels.shape)
    header.remove("MJD-OBS", ignore_missing=True)
    ra, dec, frequency, _ = wcs.WCS(header, fix=False).wcs_pix2world([[column, row, plane, 0]], 0)[0]
    offsets = (np.radians(ra) - 1) * np.cos(0.5), np.radians(dec) + 0.5
    np.testing.assert_allclose(offsets, [*PLACE.values()], rtol=1e-3)
    assert frequency == pytest.approx(REST + 5.2 * SPACING, abs=1.0)


def test_a_filter_with_a_cube_is_the_generalised_least_squares_fit():
    data = spectra(channels=14, baselines=5, times=1, flagged=0.1)
    planes = REST + SPACING * np.arange(-2, 3)
    cube = ct.Cube(np.array([0.0, 1, 3, 1, 0])[:, None, None], 0.1 * arcsec, planes, **PLACE)
    found, rows = data.matched_filter(cube), live(data)
    np.testing.assert_allclose(found.velocity, -STEP * np.arange(13, -1, -1), atol=1e-3)
    smoothed = np.convolve([1, 3, 1], [0.25, 0.5, 0.25])
    for k in 3, 7, 10:
        template = np.interp(rows.channel, 13 - k + np.arange(-2, 3), smoothed, 0, 0) * gaussian(rows, 0)
        whitened = np.linalg.solve(covariance(rows), template).conj()
        error = (whitened @ template).real ** -0.5
        assert found.error[k] == pytest.approx(5 * STEP * error, rel=1e-5)
        assert found.significance[k] == pytest.approx((whitened @ rows.vis).real * error, abs=1e-4)


def test_a_filter_has_unit_noise():
    data = executions(channels=500, baselines=3, times=1, channel_width=SPACING)
    cube = ct.Cube(np.array([0.0, 1, 1, 0])[:, None, None], 0.1 * arcsec, REST + SPACING * np.arange(4))
    assert np.std(data.matched_filter(cube).significance) == pytest.approx(1, abs=0.13)


def test_a_filter_finds_a_discs_velocity_and_flux(tmp_path):
    fields = drawn.standard_galaxy(2e-3, 0.1, 1.0, 0.05, 0.3, 50, 30, -14.2 * STEP / 1e3)
    data = executions(channels=30, baselines=30, times=1, spectral_response=None).replace(channel_width=SPACING)
    east, north = drawn.grid(48, 0.04 * arcsec)
    vis = np.zeros(len(data), complex)
    for hertz in np.unique(data.frequency):
        rows, edges = data.frequency == hertz, LIGHT * (1 - hertz / REST) + STEP * np.array([-0.5, 0.5])
        sky = drawn.thin_disc(east + 0.02 * arcsec, north + 0.02 * arcsec, edges, **fields)[0] * (0.04 * arcsec) ** 2
        phases = np.outer(data.u[rows], east + 0.02 * arcsec) + np.outer(data.v[rows], north + 0.02 * arcsec)
        vis[rows] = np.exp(2j * np.pi * phases) @ sky.ravel()
    disc = ct.RotatingDisk(**fields | {"systemic_velocity": 0.0}, rest_frequency=REST)
    found = data.replace(vis=vis).matched_filter(5 * disc)
    best = found.significance.argmax()
    assert found.velocity[best] == pytest.approx(fields["systemic_velocity"], abs=0.1 * STEP)
    assert found.flux[best] == pytest.approx(2.0, rel=0.01)
    found.write(tmp_path / "filter.csv")
    table = np.genfromtxt(tmp_path / "filter.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["significance"], found.significance)


def test_a_limit_allows_for_what_a_disc_could_have_absorbed():
    data = spectra(baselines=200, times=1, channel_width=SPACING)
    disc = ct.RotatingDisk([0, arcsec], 1e14, 500.0, 300.0, rest_frequency=REST + 6 * SPACING, inc=0.5)
    data = data.simulate(disc, seed=0)
    fitted, known = (data.image(one).search().upper_limit_map() for one in (disc, data.plan().sample(disc)))
    middle = len(known) // 2
    assert fitted[middle, middle] > 1.05 * known[middle, middle]
    assert np.nanmedian(fitted / known) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: noise(9).spectrum(), "no frequencies"),
        (lambda data: data.replace(weights=0.0).spectrum(), "no row has a positive weight"),
        (lambda data: data.spectrum(width=500.0), "needs rest_frequency"),
        (lambda data: data.spectrum(rest_frequency=230.0), "rest_frequency is 230 Hz"),
        (lambda data: data.image_cube(rest_frequency=REST, width=-1.0), "positive speed"),
        (lambda data: data.spectrum(ct.Point(0.0)), "flux other than 0"),
        (lambda data: data.spectrum(frame="home"), "frame is 'home'"),
        (lambda data: data.matched_filter(ct.Point(1.0)), "use spectrum"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(spectra())

"""Dirty images, their noise and their beams, against direct sums, closed forms and simulations."""

import pickle

import numpy as np
import pytest
from files.support import brightest
from scipy.optimize import curve_fit

import cittert as ct
from cittert import arcsec, deg

from .observed import PLACES, array, at, mosaic, points

DATA = array()


def test_the_image_is_the_direct_sum_of_calibrated_residuals(device):
    data = array(200, dataset=np.arange(200) % 2)
    calibration = ct.Calibration(gain=[1, 2], dra=[0, 0.1 * arcsec], weight_scale=[1, 0.5])
    known, missed = ct.Gaussian(1.0, 0.2 * arcsec), ct.Point(0.3, dra=3.2 * arcsec, ddec=-arcsec)
    weights = np.where(np.arange(200) < 10, 0, data.weights)
    data = data.replace(vis=data.plan().sample(known + missed, calibration), weights=weights)
    grid = {"field_of_view": 1.5 * arcsec, "pixel_size": 0.1 * arcsec, "dra": 3 * arcsec, "ddec": -arcsec}
    image = data.image(known, calibration=calibration, device=device, **grid)

    weights = weights * np.array([1, 2**2 * 0.5])[data.dataset]
    east, north = ct.pixel_coordinates(15, 0.1 * arcsec, dra=-0.2 * arcsec)
    psf = np.cos(2 * np.pi * (east[..., None] * data.u + north[..., None] * data.v)) @ weights / weights.sum()
    np.testing.assert_allclose(image.pixels, 0.3 * psf, atol=1e-5)
    np.testing.assert_allclose(image.psf[:, 2:], psf[:, :-2], atol=1e-5)
    assert image.noise == pytest.approx(weights.sum() ** -0.5)


@pytest.mark.parametrize("pa", [-60, 0, 25, 89])
@pytest.mark.parametrize("minor", [0.4, 0.02])
def test_a_gaussian_coverage_has_its_transform_as_beam(pa, minor):
    along, across = np.meshgrid(*[np.linspace(-5, 5, 41)] * 2)
    per_fwhm = np.sqrt(8 * np.log(2)) / (2 * np.pi * arcsec)
    north_and_east = per_fwhm * (along / 0.6 + 1j * across / minor) * np.exp(1j * pa * deg)
    data = ct.Visibilities(north_and_east.imag, north_and_east.real, 0 * along, np.exp(-(along**2 + across**2) / 2))
    beam = data.image(field_of_view=0.1 * arcsec).beam
    assert (beam.major / arcsec, beam.minor / arcsec, beam.pa / deg) == pytest.approx((0.6, minor, pa), 1e-3, 1e-6)
    assert beam.area == pytest.approx(1.1331 * 0.6 * minor * arcsec**2, rel=1e-3, abs=0)


def test_the_beam_of_a_lobe_with_wide_wings_is_scipys_fit_above_half_power():
    image = array(1500, length=3e4).join(array(500, seed=1, length=4e5).replace(weights=300)).image()
    lobe = image.psf > 0.5
    east, north = (offsets[lobe] / arcsec for offsets in ct.pixel_coordinates(len(lobe), image.pixel_size))

    def gaussian(_, major, minor, pa):
        along, across = east * np.sin(pa) + north * np.cos(pa), east * np.cos(pa) - north * np.sin(pa)
        return 16.0 ** -((along / major) ** 2 + (across / minor) ** 2)

    found = np.array(image.beam) / [arcsec, arcsec, 1]
    assert found == pytest.approx(curve_fit(gaussian, None, image.psf[lobe], 1.2 * found)[0], rel=0.03)


def test_the_default_grid_samples_the_beam_and_briggs_trades_noise_for_sharpness():
    natural, middling, uniform = (DATA.image(robust=robust, field_of_view=3 * arcsec) for robust in (None, 0.5, -2))
    assert natural.noise < middling.noise < uniform.noise
    assert natural.beam.area > middling.beam.area > uniform.beam.area
    assert uniform.beam.minor > 3 * uniform.pixel_size
    assert 30 < len(DATA.image().pixels) * natural.pixel_size / natural.beam.major < 60


@pytest.mark.parametrize("robust", [None, 0])
def test_the_noise_is_that_of_simulations(robust):
    images = [DATA.simulate(DATA.vis, seed=seed).image(robust=robust, field_of_view=8 * arcsec) for seed in range(30)]
    assert np.std([image.pixels for image in images]) == pytest.approx(images[0].noise, rel=0.02)


@pytest.mark.parametrize("robust", [None, 0])
def test_the_noise_of_a_mosaic_is_that_of_simulations_at_every_depth(robust):
    data, options = mosaic(900)
    images = [data.simulate(data.vis, seed=seed).image(robust=robust, **options) for seed in range(100)]
    noise, is_faded = images[0].noise_map, images[0].response < 1
    sigmas = np.array([image.pixels for image in images]) / noise
    depths = np.digitize(noise / images[0].noise, [1.5, 3, 6])
    parts = [is_faded & (images[0].response > 0.01), *(~is_faded & (depths == depth) for depth in range(4))]
    assert [sigmas[:, part].std() for part in parts] == pytest.approx([1] * 5, abs=0.05)
    assert is_faded[[0, -1]].all() and is_faded[:, [0, -1]].all(), "the default holds the whole mosaic"


def test_the_noise_of_a_mosaic_is_that_of_its_beams():
    data, options = mosaic()
    image = data.image(pixel_size=arcsec, **options)
    for east, north in (0, 0), (20, 5), (-10, -22):
        beams = abs(points(data, (1, east, north), pointed_at=PLACES[options["pointing"]]))
        assert at(image, image.noise_map, east, north) == pytest.approx((data.weights @ beams**2) ** -0.5, rel=1e-4)


@pytest.mark.parametrize("east", [5, 25, 33])
@pytest.mark.parametrize("is_mosaic", [False, True])
def test_the_response_is_what_a_point_shows(east, is_mosaic):
    data, options = mosaic(300)
    pointed_at = PLACES[options["pointing"]] if is_mosaic else PLACES[0]
    options = options if is_mosaic else {"beam": options["beam"][0]}
    data = data.replace(vis=points(data, (1, east, 0), pointed_at=pointed_at))
    image = data.image(field_of_view=70 * arcsec, pixel_size=arcsec, **options)
    assert at(image, image.pixels, east, 0) == pytest.approx(at(image, image.response, east, 0), abs=1e-4)


def test_options_of_each_row_may_include_flagged_rows():
    data, options = mosaic(300)
    data = data.simulate(data.vis, seed=0).replace(weights=np.where(np.arange(300) < 7, 0, data.weights))
    image = data.image(**options)
    without = data.select(slice(7, None)).image(beam=options["beam"], pointing=options["pointing"][7:])
    assert np.array_equal(image.pixels, without.pixels)
    assert np.array_equal(pickle.loads(pickle.dumps(image)).pixels, image.pixels)


def test_the_plot_shows_a_source_where_it_is():
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    data = DATA.replace(vis=points(DATA, (2, 11, -4)))
    assert data.image(field_of_view=4 * arcsec, dra=10 * arcsec, ddec=-5 * arcsec).plot(ax=ax) is ax
    assert brightest(ax) == pytest.approx((2, 11, -4), 0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field_of_view": 3.0}, "cittert.arcsec"),
        ({"field_of_view": np.nan}, "field_of_view must be positive"),
        ({"pixel_size": 0.05}, "cittert.arcsec"),
        ({"pixel_size": 0}, "must be positive"),
        ({"dra": 2.0}, "cittert.arcsec"),
        ({"robust": 3}, "between -2 and 2"),
        ({"calibration": ct.Calibration(gain=[[1], [2]])}, "one calibration"),
        ({"calibration": ct.Calibration(gain=0)}, "nothing to image"),
        ({"beam": ct.AiryBeam(12)}, "frequenc"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        DATA.image(**options)


def test_data_that_cannot_be_imaged():
    with pytest.raises(ValueError, match="nothing to image"):
        DATA.replace(weights=0).image()
    one_row = ct.Visibilities([1e5], [2e5], [1], 1).image()
    assert one_row.pixels.max() == pytest.approx(1, abs=1e-5)
    with pytest.raises(ValueError, match="along one line"):
        one_row.search()
    data, options = mosaic(30)
    with pytest.raises(ValueError, match="choose a part"):
        data.replace(u=1000 * data.u).image(**options)
    with pytest.raises(ValueError, match="move it with dra"):
        data.image(dra=100 * arcsec, field_of_view=10 * arcsec, **options)

"""The search for point sources. tests/statistics holds the longer checks of its rates."""

import warnings

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .observed import DISH, PLACES, array, at, mosaic, points

pytestmark = pytest.mark.filterwarnings("error")

DATA = array()
FIELD = {"field_of_view": 8 * arcsec}


def observed(*sources, seed=0, data=DATA):
    return data.simulate(points(data, *sources), seed=seed)


def pulls(source, flux, east, north):
    misses = source.flux - flux, source.dra - east * arcsec, source.ddec - north * arcsec
    return np.divide(misses, [source.flux_error, source.dra_error, source.ddec_error])


def assert_found(found, *sources):
    assert len(found) == len(sources)
    assert np.abs([pulls(one, *source) for one, source in zip(found, sources, strict=True)]).max() < 3.5


@pytest.mark.parametrize("robust", [None, 0])
def test_a_faint_source_is_found_under_the_sidelobes_of_a_bright_one(robust, device):
    sources = (100.0, 0.513, -0.277), (0.05, 0.9, -0.1), (0.015, -2.1, 3.3)
    found = observed(*sources).image(robust=robust, device=device, **FIELD).search(false_alarm=1e-4)
    assert_found(found.sources, *sources)
    assert (found.negative, found.noise_factor, found.beam_corrected) == ((), 1, False)


def test_sidelobes_of_sparse_coverage_are_not_sources():
    sources = (3.0, 1.03, 1.01), (2.5, -2, 0.4), (2.0, 0.3, -3)
    assert_found(observed(*sources, data=array(40)).image(**FIELD).search().sources, *sources)


def test_sidelobes_of_a_source_outside_the_image_are_not_sources():
    with pytest.warns(UserWarning, match="scatter"):
        found = observed((5.0, 6, 1)).image(**FIELD).search()
    assert found.sources == () and found.noise_factor > 10


def test_a_hole_is_listed_apart():
    found = observed((0.02, 1, 1)).image(ct.Point(0.5, dra=-arcsec), **FIELD).search()
    assert_found(found.sources + found.negative, (0.02, 1, 1), (-0.5, -1, 0))
    assert "1 source and 1 negative" in str(found) and "not corrected for the primary beam" in str(found)


@pytest.mark.parametrize("robust", [None, -2])
def test_the_errors_are_the_scatter_of_simulations(robust):
    source, data = (0.05, 0.31, -0.17), array(500)
    images = (
        observed(source, seed=seed, data=data).image(robust=robust, field_of_view=2 * arcsec) for seed in range(80)
    )
    found = np.array([pulls(image.search(false_alarm=1e-4).sources[0], *source) for image in images])
    assert found.std(axis=0) == pytest.approx([1, 1, 1], abs=0.22)
    assert found.mean(axis=0) == pytest.approx([0, 0, 0], abs=0.35)


def test_noise_gives_false_alarms_at_the_stated_rate():
    # Now and then so few rows scatter by 10% less than their weights say.
    warnings.filterwarnings("ignore", "the residuals scatter by")
    data = array(500)
    searches = [
        observed(seed=seed, data=data).image(field_of_view=4 * arcsec).search(false_alarm=0.3) for seed in range(200)
    ]
    assert np.mean([bool(search.sources) for search in searches]) == pytest.approx(0.3, abs=0.09)
    for source in (source for search in searches for source in search.sources):
        assert source.false_alarm <= 0.3 and source.global_significance < source.significance


@pytest.mark.parametrize("factor", [25, 0.04])
def test_wrong_weights_do_not_change_the_significance(factor):
    data = observed((0.01, 1, 2))
    (right,) = data.image(**FIELD).search().sources
    image = data.replace(weights=factor * data.weights).image(**FIELD)
    with pytest.warns(UserWarning, match="the search uses that"):
        found = image.search()
    assert [source.significance for source in found.sources] == pytest.approx([right.significance], rel=0.04)
    with pytest.warns(UserWarning) as caught:
        assert image.search(trust_weights=True, most=1).noise_factor == 1
    assert "limits are off" in str(caught[-1].message)


def test_noise_that_channels_share_is_allowed_for():
    # Four channels hold the same noise, so an image has twice what the weights imply.
    one = observed()
    stretch = 1 + 1e-5 * np.arange(4)[:, None]
    data = ct.Visibilities(stretch * one.u, stretch * one.v, np.tile(one.vis, (4, 1)), one.weights)
    with pytest.warns(UserWarning, match="the search uses that"):
        found = data.image(**FIELD).search()
    assert found.sources == () and found.noise_factor == pytest.approx(2, rel=0.04)


def test_data_with_no_noise_and_too_many_sources():
    sources = (1.0, 1, 2), (0.5, -1, 0), (0.2, 2, -2)
    with pytest.warns(UserWarning, match="no noise to measure"):
        assert_found(DATA.replace(vis=points(DATA, *sources)).image(**FIELD).search().sources, *sources)
    with pytest.warns(UserWarning) as caught:
        assert len(observed(*sources).image(**FIELD).search(most=2).sources) == 2
    assert "stopped at 2 sources" in str(caught[0].message)


@pytest.mark.parametrize("is_mosaic", [False, True])
def test_fluxes_and_limits_are_corrected_for_the_beams(is_mosaic):
    data, options = mosaic()
    pointed_at = PLACES[options["pointing"]] if is_mosaic else PLACES[0]
    options = options if is_mosaic else {"beam": options["beam"][0]}
    sources = (1.0, 2, -3), (0.2, 27, 4)
    image = data.simulate(points(data, *sources, pointed_at=pointed_at), seed=1).image(pixel_size=arcsec, **options)
    found = image.search()
    assert_found(found.sources, *sources)
    assert found.beam_corrected
    limits = found.upper_limit_map()
    assert limits[0, 0] == np.inf
    for place in (12, 0), (20, -14):
        error = (data.weights @ np.abs(points(data, (1, *place), pointed_at=pointed_at)) ** 2) ** -0.5
        limit = found.upper_limit(dra=place[0] * arcsec, ddec=place[1] * arcsec)
        assert 1.5 * error < limit < 6 * error
        assert at(image, limits, *place) == pytest.approx(limit, rel=0.1)


def test_pointings_whose_weights_are_off_by_different_factors_warn():
    data, options = mosaic()
    data = data.simulate(data.vis, seed=0).replace(weights=data.weights * np.array([4, 1, 1])[options["pointing"]])
    with pytest.warns(UserWarning) as caught:
        data.image(**options).search()
    assert 'by="pointing"' in str(caught[-1].message)


def test_limits_with_no_noise_are_those_of_a_half_gaussian():
    image = DATA.image(**FIELD)
    found = image.search(trust_weights=True)
    assert found.upper_limit(dra=arcsec, sigma=1.6449) == pytest.approx(1.96 * image.noise, rel=1e-4)
    np.testing.assert_allclose(found.upper_limit_map(sigma=1.6449), 1.96 * image.noise, rtol=1e-4)


def test_limits_hold_sources_both_found_and_not():
    faint = 0.002
    found = observed((0.1, 1, 1), (faint, -2, 0.5)).image(**FIELD).search()
    (bright,) = found.sources
    at_bright = found.upper_limit(dra=bright.dra, ddec=bright.ddec)
    assert at_bright == pytest.approx(bright.flux + 3 * bright.flux_error, rel=1e-4)
    assert faint < found.upper_limit(dra=-2 * arcsec, ddec=0.5 * arcsec) < found.upper_limit() < 0.009
    assert found.upper_limit_map().max() == pytest.approx(at_bright, rel=0.05)


def test_the_plot_numbers_the_sources():
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    observed((0.1, 1, 2), (0.05, -3, 0)).image(**FIELD).search().plot(ax=ax)
    assert [text.get_text() for text in ax.texts] == ["1", "2"]
    np.testing.assert_allclose([text.xy for text in ax.texts], [(1, 2), (-3, 0)], atol=0.02)
    assert ax.xaxis_inverted() and ax.get_ylim() == pytest.approx((-4, 4), abs=0.1)


def test_bad_input():
    image = observed().image(**FIELD)
    with pytest.raises(ValueError, match="false_alarm is 5"):
        image.search(false_alarm=5)
    with pytest.raises(ValueError, match="most is 0"):
        image.search(most=0)
    with pytest.raises(ValueError, match="smaller pixel_size"):
        one_length = DATA.replace(u=1e5 * DATA.u / DATA.baseline, v=1e5 * DATA.v / DATA.baseline)
        one_length.image(pixel_size=4.9e-6).search()
    with pytest.raises(ValueError, match="outside the image.*cittert.arcsec"):
        image.search().upper_limit(dra=1.0)
    with pytest.raises(ValueError, match="sigma is -1"):
        image.search().upper_limit(sigma=-1)
    with pytest.raises(ValueError, match="outside every pointing's beam"):
        observed().replace(frequency=230e9).image(dra=60 * arcsec, beam=ct.AiryBeam(DISH), **FIELD).search()

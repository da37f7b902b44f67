"""Pickles of profiles, images and searches. The stored files stand for users' own, and must never be made again."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from imaging.observed import mosaic

import cittert as ct

pytestmark = pytest.mark.filterwarnings("error")
FILES = {"profile": "free_profile/profile-format-1.pickle", "image": "imaging/image-format-1.pickle"}
FILES["search"] = "imaging/search-format-1.pickle"


def opened(kind):
    return pickle.loads((Path(__file__).parent / FILES[kind]).read_bytes())


def with_state(value, state):
    made = object.__new__(type(value))
    made.__setstate__(state)
    return made


def test_a_stored_profile_opens():
    profile, figures = opened("profile")
    assert figures.items() <= profile.to_dict().items()
    assert profile.model.inc == figures["geometry"]["inc"]


def test_a_stored_image_opens_and_can_be_searched():
    image, peak, major = opened("image")
    assert (image.pixels.max(), image.beam.major) == (peak, pytest.approx(major, rel=1e-4))
    (source,) = image.search().sources
    assert source.flux == pytest.approx(0.02, abs=3 * source.flux_error)


def test_a_stored_search_opens():
    search, flux, limits = opened("search")
    assert [source.flux for source in search.sources] == [flux]
    assert (search.upper_limit(), search.upper_limit(dra=0.0)) == pytest.approx(limits, rel=1e-4)


@pytest.mark.parametrize("kind", FILES)
def test_no_private_module_is_named(kind):
    names = {name for _, name, _ in pickletools.genops(pickle.dumps(opened(kind)[0])) if isinstance(name, str)}
    assert {name for name in names if name.startswith("cittert")} == {"cittert"}


@pytest.mark.parametrize("kind", FILES)
def test_a_later_format_is_refused(kind):
    value = opened(kind)[0]
    with pytest.raises(ValueError, match="newer release"):
        with_state(value, value.__getstate__() | {"format": 2})


def test_an_image_keeps_its_beams_weighting_and_place():
    data, options = mosaic(300)
    image = data.simulate(data.vis, seed=0).image(robust=0.0, dra=2 * ct.arcsec, **options)
    twin = pickle.loads(pickle.dumps(image))
    assert (repr(twin), twin.dra, twin.beam) == (repr(image), image.dra, image.beam)
    for name in "pixels", "noise_map", "psf", "response":
        np.testing.assert_array_equal(getattr(twin, name), getattr(image, name))
        assert not getattr(twin, name).flags.writeable


def test_an_images_maps_open_without_its_device():
    image = opened("image")[0]
    state = image.__getstate__()
    state["imager"]["options"]["device"] = "cuda:99"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(with_state(image, state))).pixels, image.pixels)

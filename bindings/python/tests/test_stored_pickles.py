"""The stored pickles stand for those that users have kept, and must never be made again."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from closures.arrays import listed_chi2
from imaging.observed import mosaic
from skies import MODELS, PROFILE, make_plan

import cittert as ct

pytestmark = pytest.mark.filterwarnings("error")
RESULTS = {
    "profile": "free_profile/profile-format-1",
    "image": "imaging/image-format-1",
    "search": "imaging/search-format-1",
    "closures": "closures/closures-format-1",
}


def stored(name):
    return pickle.loads((Path(__file__).parent / f"{name}.pickle").read_bytes())


def with_state(value, state):
    made = object.__new__(type(value))
    made.__setstate__(state)
    return made


def test_a_plan_of_format_1_opens():
    plan, model, chi2 = stored("format-1")
    assert (plan.shape, len(model.components)) == ((2, 3), 8)
    assert plan.chi2(model) == pytest.approx(chi2, rel=1e-7)


def test_a_plan_of_format_1_1_opens():
    plan, model, calibration, likelihood = stored("format-1.1")
    assert plan.log_likelihood(model, calibration) == pytest.approx(likelihood, rel=1e-7)
    assert plan.beam[2].blockage == 2.5


def test_plans_of_format_1_2_open():
    plans, model, calibration, expected = stored("format-1.2")
    assert [plan.field_radius for plan in plans] == [ct.arcsec, ct.arcsec]
    assert [plan.log_likelihood(model, calibration) for plan in plans] == pytest.approx(expected, rel=1e-6)


def test_a_plan_of_format_1_3_opens():
    plan, model, chi2 = stored("format-1.3")
    assert plan.chi2(model) == pytest.approx(chi2, rel=1e-6)


def test_a_plan_of_format_1_4_opens():
    plan, cube, chi2 = stored("format-1.4")
    assert plan.spectral_response == ct.Hanning(2)
    assert plan.chi2(cube) == pytest.approx(chi2, rel=1e-6)


def test_a_plan_of_format_1_5_opens_and_knows_its_telescope():
    plan, cube, chi2, image = stored("format-1.5")
    assert plan.chi2(cube) == pytest.approx(chi2, rel=1e-5)
    assert image.noise_map.max() > 2 * image.noise
    assert plan.effects == ["the primary beam", "w", "smearing", "smoothed channels"]


def test_stored_closures_open():
    closures, model, chi2 = stored(RESULTS["closures"])
    assert listed_chi2(closures, model) == pytest.approx(chi2, rel=1e-6)
    assert closures.chi2(model) == pytest.approx(chi2, rel=0.01)


def test_a_stored_profile_opens():
    profile, figures = stored(RESULTS["profile"])
    assert figures.items() <= profile.to_dict().items()
    assert profile.model.inc == figures["geometry"]["inc"]


def test_a_stored_image_opens_and_can_be_searched():
    image, peak, major = stored(RESULTS["image"])
    assert (image.pixels.max(), image.beam.major) == (peak, pytest.approx(major, rel=1e-4))
    (source,) = image.search().sources
    assert source.flux == pytest.approx(0.02, abs=3 * source.flux_error)


def test_a_stored_search_opens():
    search, flux, limits = stored(RESULTS["search"])
    assert [source.flux for source in search.sources] == [flux]
    assert (search.upper_limit(), search.upper_limit(dra=0.0)) == pytest.approx(limits, rel=1e-4)


def test_no_private_module_is_named():
    sent = pickle.dumps([make_plan(beam=ct.AiryBeam(1)), MODELS, *(stored(name)[0] for name in RESULTS.values())])
    assert {name for _, name, _ in pickletools.genops(sent) if str(name).startswith("cittert")} == {"cittert"}


def test_a_later_format_is_refused():
    for value in make_plan(), PROFILE, *(stored(name)[0] for name in RESULTS.values()):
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
    image = stored(RESULTS["image"])[0]
    state = image.__getstate__()
    state["imager"]["options"]["device"] = "cuda:99"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(with_state(image, state))).pixels, image.pixels)

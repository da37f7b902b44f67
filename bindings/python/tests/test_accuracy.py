"""Conventions, and the tolerance promise for every model, through Python."""

import numpy as np
import pytest
import workloads
from skies import MODELS, PIXEL, VIS, WEIGHTS, U, V, assert_within_tolerance, exact, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec, deg

BEAMS = {
    "fixed": ct.GaussianBeam(3 * arcsec, dra=0.5 * arcsec, ddec=-0.2 * arcsec),
    "scaling": ct.GaussianBeam(3 * arcsec, 230e9),
    "airy": ct.AiryBeam(100.0, dra=-0.3 * arcsec),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_model_matches_the_direct_sum(name, device, precision):
    plan, model = make_plan(device=device, precision=precision), MODELS[name]
    samples = plan.sample(model)
    assert samples.dtype == {"single": np.complex64, "double": np.complex128}[precision]
    assert_within_tolerance(samples, model, plan)
    chi2 = plan.chi2(model)
    assert type(chi2) is float
    assert chi2 == pytest.approx(exact_chi2(model), rel=10 * plan.tolerance)


@pytest.mark.parametrize("beam", BEAMS)
def test_beams_attenuate_every_model(beam, device):
    plan = make_plan(device=device, beam=BEAMS[beam], exact_beam=False, tolerance=1e-9)
    for model in MODELS.values():
        assert_within_tolerance(plan.sample(model), model, plan)


def test_the_major_axis_lies_at_the_position_angle_east_of_north():
    edge_on = ct.Gaussian(1.0, 1 * arcsec, inc=90 * deg, pa=30 * deg)
    along, across = ct.sample(edge_on, 1e6 * np.sin([30 * deg, 120 * deg]), 1e6 * np.cos([30 * deg, 120 * deg]))
    assert (along, across) == pytest.approx((0, 1), abs=1e-6)


def test_single_and_double_chi2_differ_by_less_than_one_on_a_million_points(device):
    data = workloads.data(1_000_000)
    intensity, first, step = workloads.profile()
    place = {"pa": workloads.PA, "dra": workloads.DRA, "ddec": workloads.DDEC}
    profile = ct.Profile(first + step * np.arange(intensity.size), intensity, inc=workloads.INC, **place)
    vis = data.re + 1j * data.im + ct.sample(profile, data.u, data.v)
    single, double = (ct.Plan(data.u, data.v, vis, data.w, device=device, precision=p) for p in ("single", "double"))
    assert double.chi2(profile) == pytest.approx(data.w @ (data.re**2 + data.im**2), abs=1)
    for model in profile, ct.Image(workloads.image(512, data.dxy), data.dxy, **place):
        assert abs(single.chi2(model) - double.chi2(model)) < 1


def test_pixel_coordinates_say_where_an_image_puts_its_pixels():
    image = MODELS["lower"]
    east, north = ct.pixel_coordinates((12, 7), PIXEL, origin="lower", pa=image.pa, dra=image.dra, ddec=image.ddec)
    np.testing.assert_allclose(exact(ct.Points(east.ravel(), north.ravel(), image.pixels.ravel())), exact(image))


def test_image_size_covers_the_field_and_the_longest_live_baseline():
    side, pixel_size = ct.image_size(U, V, 5 * arcsec)
    assert side * pixel_size >= 5 * arcsec * (1 - 1e-12)
    assert pixel_size <= 0.5 / np.hypot(U, V).max()
    flagged = np.ma.masked_invalid(np.append(U, np.nan))
    assert ct.image_size(flagged, np.append(V, 1e12), 5 * arcsec) == (side, pixel_size)


@pytest.mark.parametrize("origin", ["upper", "lower"])
def test_a_dirty_image_is_the_weighted_sum_of_fringes(origin, device):
    plan, model = make_plan(device=device, tolerance=1e-10), MODELS["sum"]
    east, north = ct.pixel_coordinates((9, 12), PIXEL, origin=origin)
    fringes = np.exp(-2j * np.pi * (east[..., None] * U.ravel() + north[..., None] * V.ravel()))
    for subtracted, residuals in (None, VIS), (model, VIS - exact(model)):
        expected = (fringes @ (WEIGHTS * residuals).ravel()).real / WEIGHTS.sum()
        np.testing.assert_allclose(plan.dirty_image((9, 12), PIXEL, subtracted, origin=origin), expected, atol=1e-9)

"""Input that is refused, with the cause named."""

import re
from dataclasses import replace

import numpy as np
import pytest
from skies import CHANNELS, FREQUENCY, IMAGE, MODELS, PIXEL, PROFILE, VIS, WEIGHTS, U, V, make_plan, read_only

import cittert as ct
from cittert import arcsec


def spoiled(array, index, value):
    array = np.array(array)
    array[index] = value
    return array


class OtherUnits(np.ndarray):
    units = "arcsec"


BAD_PLANS = [
    ({"v": V[:, :-1]}, ValueError, r"v has shape \(3, 49\), but u has shape \(3, 50\)"),
    ({"vis": VIS[0]}, ValueError, r"vis has shape \(50,\)"),
    ({"weights": WEIGHTS.T}, ValueError, r"weights has shape \(50, 3\)"),
    ({"frequency": CHANNELS}, ValueError, r"give frequency\[:, None\]"),
    ({"u": spoiled(U, (1, 7), np.nan)}, ValueError, r"u\[1, 7\] is NaN"),
    ({"vis": spoiled(VIS, (2, 0), np.inf)}, ValueError, r"vis\[2, 0\] is inf"),
    ({"weights": spoiled(WEIGHTS, (0, 3), -1)}, ValueError, r"weights\[0, 3\] is -1"),
    ({"frequency": spoiled(FREQUENCY, 1, 0)}, ValueError, r"frequency\[1, 0\] is 0"),
    ({"weights": None}, ValueError, "without weights"),
    ({"weights": None, "vis": np.ma.masked_greater(VIS.real, 0)}, ValueError, "without weights"),
    ({"u": [[1, 2], [3]]}, ValueError, "u is ragged"),
    ({"u": U + 0j}, TypeError, "u is complex"),
    ({"v": None}, TypeError, "v must hold numbers"),
    ({"weights": ["1"] * 50}, TypeError, "weights must hold numbers"),
    ({"device": "gpu"}, ValueError, 'device is "gpu"'),
    ({"device": []}, ValueError, "0 devices"),
    ({"precision": "half"}, ValueError, "precision is 'half'"),
    ({"tolerance": 1e-13}, ValueError, "tolerance"),
    ({"tolerance": 1e-6, "precision": "single"}, ValueError, "in single precision"),
    ({"threads": -1}, ValueError, "threads is -1"),
    ({"threads": 1.5}, ValueError, "threads is 1.5"),
    ({"memory_limit": 0}, ValueError, "memory_limit is 0"),
    ({"beam": 20 * arcsec}, TypeError, "beam must be"),
    ({"beam": ct.GaussianBeam(20)}, ValueError, "arcsec"),
    ({"beam": ct.GaussianBeam([1e-4, 2e-4])}, ValueError, "fwhm has shape"),
    ({"beam": ct.AiryBeam(12), "frequency": None}, ValueError, "needs a frequency"),
]

BAD_MODELS = [
    (replace(IMAGE, pixels=spoiled(IMAGE.pixels, (4, 9), np.nan)), ValueError, r"pixels\[4, 9\] is NaN"),
    (replace(IMAGE, pixels=np.ma.masked_equal(np.eye(3)[::-1], 1)), ValueError, r"pixels\[0, 2\] is masked"),
    (replace(IMAGE, pixels=IMAGE.pixels[0]), ValueError, r"pixels has shape \(18,\), but in Image it must be 2-D"),
    (replace(IMAGE, pixels=np.ones((0, 4))), ValueError, "pixels has 0 rows"),
    (replace(IMAGE, pixels=IMAGE.pixels + 0j), TypeError, "pixels is complex"),
    (replace(IMAGE, pixel_size=0), ValueError, "pixel_size is 0"),
    (replace(IMAGE, pixel_size=0.05), ValueError, "arcsec passed as radians"),
    (replace(IMAGE, origin="left"), ValueError, "origin is 'left'"),
    (replace(IMAGE, pa=None), TypeError, "pa must hold numbers, not NoneType"),
    (replace(IMAGE, pa="1"), TypeError, "pa must hold numbers, not str"),
    (replace(IMAGE, dra=np.inf), ValueError, "dra is inf"),
    (replace(IMAGE, dra=np.zeros(()).view(OtherUnits)), ValueError, "dra has units"),
    (replace(IMAGE, spectral_index=2), ValueError, "reference_frequency"),
    (replace(MODELS["cube"], frequency=CHANNELS + 5e9), ValueError, "no plane"),
    (replace(PROFILE, intensity=spoiled(PROFILE.intensity, 5, np.inf)), ValueError, r"intensity\[5\] is inf"),
    (replace(PROFILE, radius=spoiled(PROFILE.radius, 6, 0)), ValueError, r"must increase, but radius\[6\]"),
    (replace(PROFILE, radius=PROFILE.radius[1:]), ValueError, "intensity has length 40, but radius has length 39"),
    (replace(PROFILE, radius=PROFILE.radius / arcsec), ValueError, "arcsec passed as radians"),
    (replace(PROFILE, inc=np.ones((3, 1))), ValueError, r"inc has shape \(3, 1\), but in Profile .* a number, or 1-D"),
    (IMAGE + ct.Gaussian(1, -arcsec), ValueError, "component 1: sigma"),
    (IMAGE.pixels, TypeError, "model must be a component"),
]


@pytest.mark.parametrize(("changes", "error", "message"), BAD_PLANS, ids=[case[2] for case in BAD_PLANS])
def test_bad_plans(changes, error, message):
    with pytest.raises(error, match=message):
        ct.Plan(**{"u": U, "v": V, "vis": VIS, "weights": WEIGHTS, "frequency": FREQUENCY, **changes})


def test_bad_models_leave_the_plan_working(device):
    plan = make_plan(device=device)
    before = plan.chi2(MODELS["sum"])
    for model, error, message in BAD_MODELS:
        for call in plan.chi2, plan.sample, plan.gradient:
            with pytest.raises(error, match=message):
                call(model)
        assert plan.chi2(MODELS["sum"]) == before


def test_a_coarse_pixel_is_refused_with_one_that_would_do():
    plan = make_plan()
    with pytest.raises(ValueError, match="too coarse") as refusal:
        plan.chi2(replace(IMAGE, pixel_size=2.6 * PIXEL))
    enough = float(re.search(r"at most (\S+) radians", str(refusal.value))[1])
    assert enough == pytest.approx(2.5 * PIXEL, rel=1e-5)
    assert np.isfinite(plan.chi2(replace(IMAGE, pixel_size=enough, pa=np.linspace(0, 3, 7)))).all()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros(U.shape), "complex64 or complex128"),
        (np.zeros(U.shape, complex, order="F"), "contiguous"),
        (np.zeros(U.size, complex), r"out has shape \(150,\), but the samples have shape \(3, 50\)"),
        (read_only(VIS), "read-only"),
        (np.ma.zeros(U.shape, complex), "plain"),
        ([], "plain"),
    ],
)
def test_bad_out(out, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make_plan().sample(PROFILE, out=out)


def test_out_may_not_be_the_model():
    out = np.zeros(U.shape, complex)
    with pytest.raises(ValueError, match="shares memory"):
        make_plan().sample(ct.Image(out.view(float), PIXEL), out=out)


@pytest.mark.parametrize("shape", [0, -4, 2.5, (3, 4, 5), 10**6])
def test_bad_image_shapes(shape):
    for call in make_plan().dirty_image, PROFILE.to_image, ct.pixel_coordinates:
        with pytest.raises(ValueError, match="shape|rows"):
            call(shape, PIXEL)


def test_a_gpu_is_never_replaced_by_the_cpu():
    with pytest.raises((RuntimeError, ValueError), match="CUDA|cuda"):
        make_plan(device="cuda:63")
    with pytest.raises(ValueError, match="needs a plan on a GPU"):
        make_plan().sample(PROFILE, on_device=True)

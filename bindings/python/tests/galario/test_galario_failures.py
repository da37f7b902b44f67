"""Input on which galario crashes, hangs or returns garbage."""

import functools
import multiprocessing
import sys
import threading

import galario_formulas
import numpy as np
import pytest
import workloads
from galario_cases import MAIN, draw, inexact
from isolation import run_alone
from test_conversion import DISGUISES

from cittert import galario
from cittert.galario import double, single

CASE = draw(6)
WITH_ROWS = [*MAIN, "interpolate", "apply_phase_vis", "get_image_size"]
CHI2 = ["chi2Image", "chi2Profile", "reduce_chi2"]


def call(name, module=double, **changes):
    return getattr(module, name)(**inexact(name, CASE[name]) | changes)


def planted(name, argument, value, at=5):
    array = CASE[name][argument].copy()
    array[at] = value
    return {argument: array}


def refused(name, cause, **changes):
    with pytest.raises(ValueError, match=cause) as caught:
        call(name, **changes)
    assert isinstance(caught.value, AssertionError)


@pytest.mark.parametrize("name", [*MAIN, "interpolate"])
@pytest.mark.parametrize("axis", "uv")
def test_baselines_past_the_grid(name, axis):
    refused(name, "row 5 lies past the grid", **planted(name, axis, -1.2 / CASE["sweep"]["dxy"]))


def test_the_advised_pixel_size_serves():
    far = planted("sampleImage", "u", 3 / CASE["sweep"]["dxy"])
    with pytest.raises(ValueError) as caught:
        call("sampleImage", **far)
    dxy = float(str(caught.value).split("at most ")[1].split()[0])
    for PA in np.linspace(0, 3, 7):
        assert np.isfinite(call("sampleImage", **far, dxy=dxy, PA=PA)).all()


@pytest.mark.parametrize("name", WITH_ROWS)
@pytest.mark.parametrize("axis", "uv")
def test_wrong_baselines(name, axis):
    for value in np.nan, -np.inf:
        refused(name, rf"{axis}\[5\] is", **planted(name, axis, value))
    refused(name, r"v has shape \(.*but u has shape", **{axis: CASE[name][axis][:-1]})


@pytest.mark.parametrize("name", CHI2)
def test_wrong_observations(name):
    for argument, value in ("vis_obs_re", np.nan), ("vis_obs_im", np.inf), ("vis_obs_w", np.nan), ("vis_obs_w", -1):
        refused(name, rf"{argument}\[5\] is", **planted(name, argument, value))
    refused(name, "vis_obs_w has shape", vis_obs_w=np.ones(3))


@pytest.mark.parametrize("name", ["sampleImage", "chi2Image", "_fft2d", "_fftshift"])
@pytest.mark.parametrize(
    ("shape", "cause"),
    [((4, 6), "Expect a square image"), ((5, 5), "is odd"), ((1, 1), "is less than 2"), ((4,), "2-dimensional")],
)
def test_wrong_shapes(name, shape, cause):
    refused(name, cause, **{"matrix" if name == "_fftshift" else "image": np.ones(shape)})


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", MAIN)
def test_wrong_models(name, exact):
    for dxy in -1e-7, 0, np.nan:
        refused(name, "dxy is", dxy=dxy, exact=exact)
    for angle in {"PA", "dRA", "dDec", "inc", "dR", "Rmin"} & CASE[name].keys():
        refused(name, f"{angle} is NaN", **{angle: np.nan}, exact=exact)
    if "Image" in name:
        refused(name, r"pixels\[5, 7\] is NaN", **planted(name, "image", np.nan, (5, 7)), exact=exact)
        refused(name, "origin is", origin="left", exact=exact)
    else:
        refused(name, r"intensity\[5\] is inf", **planted(name, "intensity", np.inf), exact=exact)
        refused(name, "Rmin is", Rmin=CASE[name]["dxy"], exact=exact)


@pytest.mark.parametrize("name", ["sampleProfile", "chi2Profile", "sweep"])
def test_profiles_that_cannot_be_swept(name):
    refused(name, "inside the central pixel", intensity=np.ones(4))
    refused(name, "needs at least 5", dR=CASE[name]["dxy"] / 9)
    refused(name, "nxy.* is odd", nxy=63)
    refused(name, "nxy.* past the limit", nxy=2**40)


def test_no_rows():
    for name in *MAIN, "reduce_chi2":
        rows = {"u", "v", "vis", "vis_obs_re", "vis_obs_im", "vis_obs_w"} & CASE[name].keys()
        assert np.array_equal(call(name, **dict.fromkeys(rows, [])), 0 if "chi2" in name else [])


@pytest.mark.parametrize("name", CHI2)
def test_masked_and_weightless_rows_are_left_out(name):
    rows = {"u", "v", "vis", "vis_obs_re", "vis_obs_im", "vis_obs_w"} & CASE[name].keys()
    without = {row: np.delete(CASE[name][row], 5) for row in rows}
    expected = pytest.approx(getattr(galario_formulas, name)(**CASE[name] | without), rel=1e-12)
    for row in rows:
        for junk in np.nan, 1e14, 0.5:
            wrong = planted(name, row, junk)
            assert call(name, **{row: np.ma.array(wrong[row], mask=np.arange(len(wrong[row])) == 5)}) == expected
            assert call(name, **wrong | planted(name, "vis_obs_w", 0)) == expected


@pytest.mark.parametrize("name", ["sampleImage", "sampleProfile", "interpolate", "apply_phase_vis"])
def test_masked_baselines_give_masked_samples(name):
    vis = call(name, u=np.ma.masked_invalid(planted(name, "u", np.nan)["u"]))
    assert np.flatnonzero(vis.mask).tolist() == [5] and np.isnan(vis.data[5])
    assert np.array_equal(vis.compressed(), np.delete(call(name), 5))


def test_a_masked_pixel_is_refused():
    refused("sampleImage", "image.* is masked", image=np.ma.masked_greater(CASE["sampleImage"]["image"], 0))


FORMS = {name: DISGUISES[name] for name in ("strided", "fortran", "swapped", "list", "read-only")}
FORMS["narrow"] = lambda array: array.astype(np.complex64 if np.iscomplexobj(array) else np.float32)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("module", [double, single], ids=["double", "single"])
def test_any_layout_and_dtype(form, module):
    for name, arguments in CASE.items():
        changed = {key: form(value) for key, value in arguments.items() if isinstance(value, np.ndarray)}
        np.testing.assert_equal(call(name, module, **changed), call(name, module))


def test_rows_keep_their_shape():
    uv = {axis: CASE["sampleImage"][axis].reshape(7, 100) for axis in "uv"}
    assert np.array_equal(call("sampleImage", **uv), call("sampleImage").reshape(7, 100))


def test_quantities_are_converted():
    units = pytest.importorskip("astropy.units")
    angles = {name: (CASE["chi2Profile"][name] * units.rad).to("arcsec") for name in ("dxy", "Rmin", "dR", "PA", "dRA")}
    assert call("chi2Profile", **angles) == pytest.approx(call("chi2Profile"), rel=1e-12)
    refused("chi2Profile", "u is in m", u=CASE["chi2Profile"]["u"] * units.m)


def pool_after_a_call(start, name):
    module = getattr(galario, name)
    if "cuda" in name:
        assert galario.HAVE_CUDA and module.ngpus() > 0
        module.use_gpu(0)
    double.threads(2)
    expected = call("chi2Image", exact=True)
    others = {key: value for key, value in CASE["chi2Image"].items() if key != "image"}
    with multiprocessing.get_context(start).Pool(2) as pool:
        found = pool.map(functools.partial(module.chi2Image, **others), [CASE["chi2Image"]["image"]] * 4)
    assert found == pytest.approx([expected] * 4, rel=1e-12)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_pool_started_after_a_call(start):
    run_alone(pool_after_a_call, start, "double")


def test_forked_workers_use_the_gpu_that_their_parent_found(gpu):
    run_alone(pool_after_a_call, "fork", "double_cuda")


def test_other_threads_run_during_a_call():
    # With so long a switch interval, this thread runs again only when the other one gives up the GIL itself.
    interval, finished = sys.getswitchinterval(), []

    def work():
        while not seen.is_set() and len(finished) < 200:
            finished.append(double.chi2Profile(intensity, 0.0, 1e-9, 1024, 1e-7, *[ones] * 5, exact=False))

    intensity, ones, seen = np.ones(30_000), np.array([1e6]), threading.Event()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        calls_before = len(finished)
        seen.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert calls_before < 200


def test_single_precision_chi2_of_a_million_rows():
    data, (intensity, Rmin, dR) = workloads.data(10**6), workloads.profile()
    model = (intensity, Rmin, dR, 1024, data.dxy, data.u, data.v)
    geometry = (workloads.DRA, workloads.DDEC, workloads.PA, workloads.INC)
    vis = double.sampleProfile(*model, *geometry, exact=False)
    observed = (data.re + vis.real, data.im + vis.imag, data.w)
    expected = galario_formulas.reduce_chi2(*observed, vis)
    assert abs(single.chi2Profile(*model, *observed, *geometry, exact=False) - expected) < 1
    assert abs(single.reduce_chi2(*observed, vis.astype(np.complex64)) - expected) < 1

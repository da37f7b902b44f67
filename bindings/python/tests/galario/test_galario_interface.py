"""galario's names, signatures, result types and ways of being imported."""

import inspect
import sys
import types

import numpy as np
import pytest
from galario_cases import draw
from isolation import run_alone, run_python

import cittert as ct
from cittert import galario
from cittert.galario import double

MODULES = [galario.single, galario.double, galario.single_cuda, galario.double_cuda]
CONSTANTS = {
    "arcsec": np.pi / 648000,
    "deg": np.pi / 180,
    "cgs_to_Jy": 1e23,
    "pc": 3.0856775815e18,
    "au": 1.495978707e13,
}
OBSERVED = "vis_obs_re, vis_obs_im, vis_obs_w"
IMAGE_OPTIONS = "dRA=0.0, dDec=0.0, PA=0.0, check=False, origin='upper', *, exact=True"
PROFILE_OPTIONS = "dRA=0.0, dDec=0.0, PA=0.0, inc=0.0, check=False, *, exact=True"
SIGNATURES = {
    "sampleImage": f"image, dxy, u, v, {IMAGE_OPTIONS}",
    "chi2Image": f"image, dxy, u, v, {OBSERVED}, {IMAGE_OPTIONS}",
    "sampleProfile": f"intensity, Rmin, dR, nxy, dxy, u, v, {PROFILE_OPTIONS}",
    "chi2Profile": f"intensity, Rmin, dR, nxy, dxy, u, v, {OBSERVED}, {PROFILE_OPTIONS}",
    "get_image_size": "u, v, PB=0, f_min=5.0, f_max=2.5, verbose=False",
    "check_image_size": "u, v, nxy, dxy, duv, PB=0, verbose=False",
    "check_obs": f"{OBSERVED}, vis=None, u=None, v=None",
    "get_coords_meshgrid": "nrow, ncol, dxy=1.0, inc=0.0, Dx=0.0, Dy=0.0, origin='upper'",
    "sweep": "intensity, Rmin, dR, nxy, dxy, inc=0.0",
    "uv_rotate": "PA, dRA, dDec, u, v",
    "interpolate": "r2cFT, duv, u, v, origin='upper'",
    "apply_phase_vis": "dRA, dDec, u, v, vis",
    "reduce_chi2": f"{OBSERVED}, vis",
    "threads": "num=0",
    "ngpus": "",
    "use_gpu": "device_id",
    "set_v_origin": "origin",
    "_fft2d": "image",
    "_fftshift": "matrix",
    "_fftshift_axis0": "matrix",
}
CASE = draw(6)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_names_and_signatures(module):
    public = {name for name in [*SIGNATURES, *CONSTANTS] if not name.startswith("_")}
    assert set(module.__all__) == public == {name for name in dir(module) if not name.startswith("_")}
    for name, expected in SIGNATURES.items():
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        assert str(inspect.Signature([part.replace(annotation=part.empty) for part in parameters])) == f"({expected})"
    for holder in module, galario:
        assert {name: getattr(holder, name) for name in CONSTANTS} == CONSTANTS
        assert not hasattr(holder, "sample")


def test_result_types(precision):
    real, imaginary = ("float32", "complex64") if precision == "single" else ("float64", "complex128")

    def kind(result):
        if isinstance(result, tuple):
            return list(map(kind, result))
        return result.dtype.name if type(result) is np.ndarray else type(result)

    assert {name: kind(getattr(getattr(galario, precision), name)(**CASE[name])) for name in CASE} == {
        **dict.fromkeys(["sampleImage", "sampleProfile", "interpolate", "apply_phase_vis"], imaginary),
        **dict.fromkeys(["_fft2d", "_fftshift"], imaginary),
        **dict.fromkeys(["chi2Image", "chi2Profile", "reduce_chi2"], float),
        "sweep": real,
        "uv_rotate": [float, float, real, real],
        "get_image_size": [int, np.float64],
        "get_coords_meshgrid": [real] * 5,
    }


def test_the_checks(capsys):
    u, v = np.array([30.0, -3000.0]), np.array([40.0, 4000.0])
    nxy, dxy = double.get_image_size(u, v, verbose=True)
    assert (nxy, dxy) == (2048, pytest.approx(0.06 / 2048)) and "2048" in capsys.readouterr().out
    assert double.check_image_size(u, v, nxy, dxy, 1 / (nxy * dxy), PB=0.05) is True
    assert double.check_obs(u, v, u, vis=u + 0j, u=u, v=v) is True
    assert [double.set_v_origin("upper"), double.set_v_origin("lower")] == [1, -1]
    assert double.sampleProfile(np.ones(50), 0, dxy / 20, nxy, dxy, u, v, check=True).shape == (2,)
    for cause, wrong in {
        "largest recoverable": lambda: double.sampleImage(np.ones((4, 4)), dxy, u, v, check=True),
        "longest baseline": lambda: double.chi2Profile(
            np.ones(50), 0, dxy / 9, nxy, 3 * dxy, u, v, u, v, u * u, check=True
        ),
        "primary beam": lambda: double.check_image_size(u, v, nxy, dxy, 1 / (nxy * dxy), PB=0.07),
        "none at": lambda: double.get_image_size([0, 1], [0, 1]),
        "vis has length 1": lambda: double.check_obs(u, v, u, vis=u[:1]),
        "origin": lambda: double.set_v_origin("left"),
        "is odd": lambda: double._fftshift_axis0(np.ones((3, 4), complex)),
    }.items():
        with pytest.raises(AssertionError, match=cause):
            wrong()


def test_fftshift_axis0_works_in_place():
    matrix = np.arange(12).reshape(4, 3) + 0j
    assert double._fftshift_axis0(matrix) is None
    assert matrix[:, 0].tolist() == [6, 9, 0, 3]


def set_threads():
    assert [double.threads(3), double.threads(), double.threads(-1), double.threads(1)] == [3, 3, 3, 1]


def test_threads():
    run_alone(set_threads)


def test_gpus_are_counted():
    count = len(ct.devices()) - 1
    assert (galario.HAVE_CUDA, galario.double_cuda.ngpus(), double.ngpus()) == (count > 0, count, 0)
    assert double.use_gpu(count) is None
    with pytest.raises(ValueError, match=f"device_id is {count}"):
        galario.double_cuda.use_gpu(count)


def test_a_child_counts_the_gpus_where_there_is_a_driver(monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda name: None)
    assert galario._gpus.count.__wrapped__() == len(ct.devices()) - 1


def call_with_no_gpu():
    with pytest.raises(RuntimeError):
        galario.double_cuda.chi2Image(**CASE["chi2Image"])


def test_a_gpu_module_never_falls_back_on_the_cpu():
    run_alone(call_with_no_gpu, CUDA_VISIBLE_DEVICES="-1")


IMPORTS = """
import {0}
import {0}.double as first
import {0}.single_cuda
from {0} import HAVE_CUDA, arcsec, double as second, double_cuda
from {0} import *
from {0}.single import chi2Profile, deg
from {0}.double import *
assert first is second is double is {0}.double is cittert.galario.double
assert sampleImage == first.sampleImage and chi2Image != single.chi2Image
assert {0}.__version__ == "1.2.2" and {0}.HAVE_CUDA is HAVE_CUDA and "HAVE_CUDA" in dir({0})
"""


def test_import_forms():
    installed = "import cittert.galario; cittert.galario.install(); cittert.galario.install()"
    run_python("-W", "error", "-c", IMPORTS.format("cittert.galario") + installed + IMPORTS.format("galario"))


INEXACT = """
import pickle, numpy as np, cittert.galario as ours
ours.install(exact=False); ours.install(exact=False)
{imports}
given = np.eye(8), 1e-6, [1.1e5], [0.7e5]
own, exact = (ours.double.sampleImage(*given, exact=exact) for exact in (False, True))
assert abs(own - exact) > 0.01
assert sampleImage(*given) == own == pickle.loads(pickle.dumps(sampleImage))(*given)
assert sampleImage(*given, exact=True) == exact == ours.double.sampleImage(*given)
for module in single, double, single_cuda, double_cuda:
    for call in module.sampleImage, module.chi2Image, module.sampleProfile, module.chi2Profile:
        assert call.keywords == dict(exact=False)
"""


def test_install_can_give_galarios_own_numbers():
    imports = IMPORTS.format("galario").replace("is cittert.galario.double", "is not ours.double")
    run_python("-W", "error", "-c", INEXACT.format(imports=imports))


def test_install_warns_when_it_comes_too_late(monkeypatch):
    for name in ["galario", *(module.__name__.removeprefix("cittert.") for module in MODULES)]:
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    with pytest.warns(RuntimeWarning, match="imported before"):
        galario.install()
    assert sys.modules["galario.double"] is double

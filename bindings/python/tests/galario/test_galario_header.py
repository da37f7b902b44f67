"""A C++ program written for galario, built against our installed header and against the real library."""

import os
import subprocess
from pathlib import Path

import galario_formulas as formulas
import numpy as np
import pytest
import workloads
from galario_cases import distance

ROOT = Path(__file__).resolve().parents[4]
PREFIX = ROOT / "build" / "prefix"
INEXACT = "-DCITTERT_GALARIO_INEXACT"


def run_program(folder, precision, include, library, name, *flags):
    program, source = folder / name, ROOT / "tests" / "c" / "galario_program.cpp"
    compiler = ["c++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", *flags]
    compiler += ["-DDOUBLE_PRECISION"] if precision == "double" else []
    link = [f"-L{library}", f"-Wl,-rpath,{library}", f"-l{name}"]
    subprocess.run([*compiler, f"-I{include}", source, "-o", program, *link], check=True)
    lines = subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {line.split()[0]: np.array(line.split()[1:], float) for line in lines}


@pytest.fixture
def ours(tmp_path):
    if not PREFIX.is_dir():
        pytest.skip("the C library is not installed: run `make test-c` first")
    assert not (PREFIX / "include" / "galario.h").exists()
    return lambda precision, *flags: run_program(
        tmp_path, precision, PREFIX / "include" / "cittert-galario", PREFIX / "lib", "cittert", *flags
    )


def by_the_formulas(printed):
    dxy, Rmin, dR, inc, PA, dRA, dDec = printed["scalars"]
    image, observed = printed["image"].reshape(32, 32), [printed[name] for name in ("re", "im", "w")]
    placed = (dxy, printed["u"], printed["v"], dRA, dDec, PA)
    swept = formulas.sweep(printed["intensity"], Rmin, dR, 32, dxy, inc)
    of_image, of_profile = formulas.sampleImage(image, *placed), formulas.sampleImage(swept, *placed)
    return {
        "sample_image": formulas.sampleImage(image, *placed, "lower"),
        "chi2_image": formulas.reduce_chi2(*observed, of_image),
        "sample_profile": of_profile,
        "chi2_profile": formulas.reduce_chi2(*observed, of_profile),
        "sweep": swept,
        "fftshift": np.fft.fftshift(image),
        "transform": np.fft.fftshift(np.fft.rfft2(np.fft.fftshift(image)), axes=0),
        "staged": of_image,
        "reduce_chi2": formulas.reduce_chi2(*observed, of_image),
        "refused": 1.0,
        "threads": 3.0,
    }


def check(printed, expected, bound):
    for name, values in expected.items():
        assert distance([printed[name]], [np.ravel(values).view(float)]) < bound, name


def test_against_the_formulas(ours, precision, device):
    printed = ours(precision, INEXACT, *([] if device == "cpu" else ["-DCITTERT_GALARIO_CUDA"]))
    check(printed, by_the_formulas(printed), 1e-10 if precision == "double" else 1e-5)


def test_the_exact_methods_are_the_default(ours):
    printed = ours("double")
    dxy, Rmin, dR, inc, PA, dRA, dDec = printed["scalars"]
    u, v = printed["u"], printed["v"]
    vis = workloads.exact_image(printed["image"].reshape(32, 32), dxy, u, v, PA, dRA, dDec, "lower")
    intensity = printed["intensity"]
    radius = np.append(0, Rmin + dR * np.arange(len(intensity)))
    intensity = np.append(intensity[0] - (intensity[1] - intensity[0]) * Rmin / dR, intensity)
    of_profile = workloads.exact_profile(radius, intensity, u, v, inc, PA, dRA, dDec)
    check(printed, {"sample_image": vis, "sample_profile": of_profile}, 1e-6)
    # The image's pixel size comes from duv alone, and its flux from dxy, so either method sees the same disc.
    halved = workloads.exact_profile(radius / 2, 4 * intensity, u, v, inc, PA, dRA, dDec)
    check(printed, {"twice_duv": halved}, 1e-6)
    # galario's interpolation errs by 7% on so coarse a grid, but not at the first baseline, which is 0.
    assert ours("double", INEXACT)["twice_duv"][0] == pytest.approx(halved[0].real, rel=0.003)


# The real library exports chi2_profile without the const that its own header gives the intensity.
BRIDGE = """
#include <galario_defs.h>
#define REST dreal a, dreal b, dreal c, int n, dreal d, dreal e, dreal f, dreal g, dreal h, int nd, in u, in v, \\
    in re, in im, in w
namespace galario {
using in = const dreal *;
dreal chi2_profile(int nr, dreal *intensity, REST);
dreal chi2_profile(int nr, in intensity, REST) {
    return chi2_profile(nr, const_cast<dreal *>(intensity), a, b, c, n, d, e, f, g, h, nd, u, v, re, im, w);
}
}
"""


def test_against_the_real_library(ours, precision, tmp_path):
    if not os.environ.get("CITTERT_GALARIO_ENV"):
        pytest.skip("CITTERT_GALARIO_ENV does not name a conda environment with galario")
    prefix, name = Path(os.environ["CITTERT_GALARIO_ENV"]), {"double": "galario", "single": "galario_single"}[precision]
    (tmp_path / "bridge.cpp").write_text(BRIDGE)
    theirs = run_program(tmp_path, precision, prefix / "include", prefix / "lib", name, tmp_path / "bridge.cpp")
    check(ours(precision, INEXACT), theirs, 1e-10 if precision == "double" else 1e-5)

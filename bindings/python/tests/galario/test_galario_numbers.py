"""The numbers of cittert.galario, against the formulas in NumPy, the real package and exact sums."""

import os
import pickle
import subprocess
from pathlib import Path

import galario_cases
import galario_formulas
import numpy as np
import pytest
import workloads
from galario_cases import MAIN, answer, distance, draw, in_precision, inexact

from cittert import galario

CASES = [draw(seed) for seed in range(20)]
DOUBLE = 1e-10
# Near a null the phase of the interpolated value is ill-conditioned, so rounding is magnified.
SINGLE = 1e-4
BOUNDS = {"double": DOUBLE, "single": SINGLE}


@pytest.fixture
def module(device, precision):
    return getattr(galario, precision + ("" if device == "cpu" else "_cuda"))


@pytest.mark.parametrize("name", CASES[0])
def test_against_the_formulas(name, module, precision):
    for case in CASES:
        parts = answer(module, name, inexact(name, case[name]), precision)
        assert distance(parts, answer(galario_formulas, name, case[name])) < BOUNDS[precision]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", MAIN)
def test_gpu_modules_agree_with_the_cpu(name, exact, precision, gpu):
    for case in CASES:
        modules = [getattr(galario, precision + suffix) for suffix in ("_cuda", "")]
        on_gpu, on_cpu = (answer(module, name, case[name] | {"exact": exact}, precision) for module in modules)
        assert on_gpu[0].dtype == on_cpu[0].dtype
        assert distance(on_gpu, on_cpu) < (DOUBLE if precision == "double" else 2 * SINGLE)


def test_many_rows(module, precision):
    case = draw(8, rows=100_001)
    for name in "chi2Image", "chi2Profile":
        ours = answer(module, name, inexact(name, case[name]), precision)
        found = distance(ours, answer(galario_formulas, name, case[name]))
        assert found < (DOUBLE if precision == "double" else 1e-6)


@pytest.mark.parametrize("side", [2, 32])
def test_baselines_on_the_axes_and_edges_of_the_grid(module, precision, side):
    image, dxy = CASES[4]["sampleImage"]["image"][:side, :side], 2.0**-22
    u, v = (part.ravel() / dxy for part in np.meshgrid(*[[-0.5, -0.49, -0.25, 0, 0.01, 0.49, 0.5]] * 2))
    for origin in "upper", "lower":
        vis = module.sampleImage(image, dxy, u, v, origin=origin, exact=False)
        assert abs(vis - galario_formulas.sampleImage(image, dxy, u, v, origin=origin)).max() < BOUNDS[precision]


@pytest.mark.parametrize("scale", [0, 1e-25, 1e25])
def test_faint_and_bright_images(module, scale):
    arguments = CASES[4]["sampleImage"]
    vis = module.sampleImage(**arguments | {"image": arguments["image"] * scale}, exact=False).astype(complex)
    assert abs(vis - scale * galario_formulas.sampleImage(**arguments)).max() <= SINGLE * scale


def check_chi2_of(function, arguments, vis):
    observed = [arguments[f"vis_obs_{part}"] for part in ("re", "im", "w")]
    assert function(**arguments) == pytest.approx(galario_formulas.reduce_chi2(*observed, vis), rel=1e-6)


@pytest.mark.parametrize("shape", [(64, 64), (33, 20)])
def test_exact_images(module, precision, shape):
    for case in CASES[6:10]:
        image = np.resize(case["sampleImage"]["image"], shape)
        given = case["sampleImage"] | {"image": image}
        placed = [given[name] for name in ("dxy", "u", "v", "PA", "dRA", "dDec", "origin")]
        vis = module.sampleImage(**given)
        tolerance = 1e-6 if precision == "double" else 1e-4
        assert abs(vis - workloads.exact_image(image, *placed)).max() < tolerance * abs(image).sum()
        check_chi2_of(module.chi2Image, case["chi2Image"] | {"image": image}, vis)


def test_exact_profiles_have_no_hole_and_need_no_grid(module, precision):
    # A cone: too coarse for a sweep, larger than its image, and with baselines past that image's grid.
    given, Rmin, dR = CASES[6]["chi2Profile"], 2e-8, 3e-8
    radius = Rmin + dR * np.arange(30)
    baselines = {name: given[name] * 1e8 * given["dxy"] for name in "uv"}
    given = given | baselines | {"intensity": 1e12 - 1e18 * radius, "Rmin": Rmin, "dR": dR, "nxy": 2, "dxy": 1e-7}
    placed = [given[name] for name in ("u", "v", "inc", "PA", "dRA", "dDec")]
    whole = np.append(0, radius)
    flux = abs(workloads.exact_profile(whole, 1e12 - 1e18 * whole, np.zeros(1), np.zeros(1), given["inc"]))
    vis = module.sampleProfile(**{name: given[name] for name in CASES[6]["sampleProfile"]})
    error = abs(vis - workloads.exact_profile(whole, 1e12 - 1e18 * whole, *placed)).max()
    assert error < (1e-6 if precision == "double" else 1e-4) * flux
    check_chi2_of(module.chi2Profile, given, vis)


def test_a_fitted_ring_has_no_bias():
    from scipy.optimize import least_squares
    from scipy.special import j0

    u, v = np.random.default_rng(0).uniform(-5e5, 5e5, (2, 300))
    step = 0.0005 * galario.arcsec
    radius, grid = step * (0.02 + np.arange(2600)), galario.double.get_image_size(u, v)

    def ring(peak, centre, sigma):
        return 1e10 * peak * np.exp(-0.5 * ((radius / galario.arcsec - centre) / sigma) ** 2)

    def misfit(values):
        return galario.double.sampleProfile(ring(*values), radius[0], step, *grid, u, v).real - truth

    truth = j0(2 * np.pi * np.outer(np.hypot(u, v), radius)) @ (2 * np.pi * radius * step * ring(1, 0.8, 0.05))
    assert least_squares(misfit, [1, 0.8, 0.05], diff_step=1e-5).x == pytest.approx([1, 0.8, 0.05], rel=1e-4)


@pytest.fixture
def ask_galario(tmp_path):
    """Answers a list of (precision, function, arguments) with the real package, or None for an AssertionError."""
    if not os.environ.get("CITTERT_GALARIO_ENV"):
        pytest.skip("CITTERT_GALARIO_ENV does not name a conda environment with galario")

    def ask(questions):
        galario_cases.save(tmp_path / "questions", questions)
        python = Path(os.environ["CITTERT_GALARIO_ENV"]) / "bin" / "python"
        subprocess.run([python, "-I", galario_cases.__file__, tmp_path / "questions", tmp_path / "answers"], check=True)
        return pickle.loads((tmp_path / "answers").read_bytes())

    return ask


@pytest.mark.parametrize("name", CASES[0])
def test_against_the_real_package(name, ask_galario):
    questions = [(precision, name, case[name]) for precision in ("double", "single") for case in CASES]
    theirs = ask_galario(questions)
    ours = [
        answer(getattr(galario, precision), name, inexact(name, arguments), precision)
        for precision, _, arguments in questions
    ]
    assert [[part.dtype for part in parts] for parts in ours] == [[part.dtype for part in parts] for parts in theirs]
    count = len(CASES)
    double, single, their_single = (
        np.max(list(map(distance, answers, theirs[:count]))) for answers in (ours[:count], ours[count:], theirs[count:])
    )
    print(f"{name}: double {double:.1e}, single {single:.1e}, galario's single {their_single:.1e}")
    assert double < DOUBLE
    assert single <= max(their_single, np.finfo(np.float32).eps)


def test_check_image_size_against_the_real_package(ask_galario):
    rng, uv = np.random.default_rng(0), {name: CASES[6]["uv_rotate"][name] for name in "uv"}
    nxy, dxy = galario.double.get_image_size(**uv)

    def question():
        side, size, duv, beam = 2 ** rng.uniform([-4, -1, -18, -4], [2, 1.5, 10, 1])
        sizes = {"nxy": int(nxy * side), "dxy": dxy * size, "duv": duv / (nxy * dxy), "PB": nxy * dxy * beam}
        return in_precision(uv | sizes, "double")

    def passes(arguments):
        try:
            return galario.double.check_image_size(**arguments)
        except AssertionError:
            return False

    questions = [question() for _ in range(200)]
    theirs = [found is not None for found in ask_galario([("double", "check_image_size", one) for one in questions])]
    assert list(map(passes, questions)) == theirs
    assert 20 < sum(theirs) < 180

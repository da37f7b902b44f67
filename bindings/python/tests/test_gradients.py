"""`Plan.gradient` against central differences of the direct sum."""

from dataclasses import replace

import numpy as np
import pytest
from skies import IMAGE, MODELS, PROFILE, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec

GEOMETRY = {"pa", "dra", "ddec"}
FIELDS = {
    "image": GEOMETRY | {"pixels"},
    "cube": GEOMETRY | {"pixels"},
    "profile": GEOMETRY | {"intensity", "inc"},
    "point": GEOMETRY | {"flux", "inc"},
    "gaussian": GEOMETRY | {"flux", "sigma", "inc"},
    "disk": GEOMETRY | {"flux", "radius", "inc"},
    "ring": GEOMETRY | {"flux", "radius", "sigma", "inc", "spectral_index"},
    "points": GEOMETRY | {"flux", "east", "north"},
}


def assert_matches_differences(model, gradients, beam=None):
    rng = np.random.default_rng(0)
    for index, (part, gradient) in enumerate(zip(model.components, gradients, strict=True)):
        others = model.components[:index] + model.components[index + 1 :]
        for name, derivative in vars(gradient).items():
            value = getattr(part, name)
            assert np.shape(derivative) == np.shape(value)
            step = 1e-5 * np.max(np.abs(value) + (name == "inc")) * rng.uniform(0.5, 1, np.shape(value))
            above, below = (ct.Sum([*others, replace(part, **{name: value + move})]) for move in (step, -step))
            difference = (exact_chi2(above, beam) - exact_chi2(below, beam)) / 2
            assert np.sum(derivative * step) == pytest.approx(difference, rel=1e-5, abs=1e-11), name


@pytest.mark.parametrize("name", FIELDS)
def test_every_derivative(name, device):
    chi2, gradient = make_plan(device=device, tolerance=1e-11).gradient(MODELS[name])
    assert chi2 == pytest.approx(exact_chi2(MODELS[name]), rel=1e-9)
    assert set(vars(gradient)) == FIELDS[name]
    assert type(gradient.dra) is float
    assert_matches_differences(MODELS[name], [gradient])


def test_a_sum_under_a_beam_gives_a_tuple(device):
    beam = ct.GaussianBeam(3 * arcsec, 230e9, dra=0.4 * arcsec)
    _, gradients = make_plan(device=device, tolerance=1e-11, beam=beam, exact_beam=False).gradient(MODELS["sum"])
    assert type(gradients) is tuple
    assert_matches_differences(MODELS["sum"], gradients, beam)


def test_a_derivative_has_the_precision_of_its_array():
    plan = make_plan()
    single = plan.gradient(replace(IMAGE, pixels=IMAGE.pixels.astype(np.float32)))[1].pixels
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, plan.gradient(IMAGE)[1].pixels, atol=1e-5 * np.abs(single).max())


def test_a_missing_derivative_is_an_error_that_lists_the_others():
    with pytest.raises(AttributeError, match=r"no derivative with respect to radius.*intensity"):
        _ = make_plan().gradient(PROFILE)[1].radius

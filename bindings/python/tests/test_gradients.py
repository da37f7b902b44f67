"""What `Plan.gradient` returns. test_observations.py checks the values against differences of direct sums."""

from dataclasses import replace

import numpy as np
import pytest
from skies import IMAGE, MODELS, PROFILE, exact_chi2, make_plan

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


@pytest.mark.parametrize("name", FIELDS)
def test_each_derivative_has_the_name_and_shape_of_its_field(name, device):
    chi2, gradient = make_plan(device=device, tolerance=1e-11).gradient(MODELS[name])
    assert chi2 == pytest.approx(exact_chi2(MODELS[name]), rel=1e-9)
    shapes = {field: np.shape(getattr(MODELS[name], field)) for field in FIELDS[name]}
    assert {field: np.shape(derivative) for field, derivative in vars(gradient).items()} == shapes
    assert type(gradient.dra) is float


def test_a_sum_gives_a_tuple():
    assert type(make_plan().gradient(MODELS["sum"])[1]) is tuple


def test_a_derivative_has_the_precision_of_its_array():
    plan = make_plan()
    single = plan.gradient(replace(IMAGE, pixels=IMAGE.pixels.astype(np.float32)))[1].pixels
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, plan.gradient(IMAGE)[1].pixels, atol=1e-5 * np.abs(single).max())


def test_a_missing_derivative_is_an_error_that_lists_the_others():
    with pytest.raises(AttributeError, match=r"no derivative with respect to radius.*intensity"):
        _ = make_plan().gradient(PROFILE)[1].radius

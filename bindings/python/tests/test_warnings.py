"""Slips that can be computed with: they warn, and the numbers stay as they were."""

import warnings

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

U, V = np.array([1e5, -2e5]), np.array([0.0, 3e5])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ct.Disk(1.0, arcsec, inc=35.0), "inc of the Disk .* degrees"),
        (ct.Point(1.0) + ct.Ring(1.0, arcsec, 0.0, inc=[0.5, -60.0]), r"inc of component 1 \(Ring\) .* degrees"),
        (ct.Image(np.ones((2, 2)), 1e-7, pa=86.0), "pa of the Image .* degrees"),
    ],
)
def test_each_call_warns_of_a_slip_in_the_model(model, message):
    plan = ct.Plan(U, V, [1, 1], 1.0, frequency=230e9)
    for call in plan.chi2, plan.sample, plan.gradient, lambda model: plan.dirty_image(4, 1e-7, model):
        with pytest.warns(UserWarning, match=message) as caught:
            call(model)
        assert [warning.filename for warning in caught] == [__file__]


def test_an_angle_that_warns_is_still_taken_as_radians():
    with pytest.warns(UserWarning, match="degrees"):
        samples = ct.sample(ct.Gaussian(1.0, 0.1 * arcsec, inc=35.0), U, V)
    expected = np.exp(-2 * (np.pi * 0.1 * arcsec * np.hypot(U * np.cos(35.0), V)) ** 2)
    np.testing.assert_allclose(samples, expected, atol=1e-6)
    with pytest.warns(UserWarning, match="degrees"):
        ct.Gaussian(1.0, 0.1 * arcsec, inc=35.0).to_image(8, 1e-7)


def test_what_a_fit_may_reach_does_not_warn():
    wandering = ct.Disk(1.0, arcsec, inc=np.array([-10, 185]) * deg, pa=np.array([-365, 400]) * deg)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isfinite(ct.sample(wandering, U, V, frequency=15e6)).all()

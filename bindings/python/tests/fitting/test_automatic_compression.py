"""A fit compresses many rows by itself, and gets what it would from the rows."""

import numpy as np
import pytest
from gains.support import blob

import cittert as ct
from cittert import arcsec
from cittert._fitting.function import Sky
from cittert._fitting.planner import Planner

from .support import GUESS, TRUTH, assert_agrees, exact_blob, exact_ring, observed, ring, scipy_fit

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def data():
    return observed(rows=40_000, weight=100, spread=1e5)


@pytest.fixture(scope="module")
def known(data):
    return scipy_fit(data, exact_ring, TRUTH)


def test_many_rows_are_compressed_unless_a_gpu_is_quicker_without(data, known, device, precision):
    fit = ct.fit(ring, data, GUESS | {"radius": 0.7}, device=device, precision=precision)
    assert fit.plan.nodes < len(data) / 4 if device == "cpu" else fit.plan.field_radius is None
    assert_agrees(fit, known, 0.03, 0.005)


def test_enough_models_pay_for_compressing_on_any_device(data, device):
    planner = Planner(data, {"device": device})
    planner.prepare(Sky(ring(**TRUTH), None), ahead=100_000)
    assert planner.plan.nodes < len(data) / 4


def test_few_rows_are_not():
    assert ct.fit(ring, observed(), GUESS).plan.field_radius is None


def test_the_field_widens_with_the_model(data):
    data = data.simulate(blob(0.2, 0.3), seed=0)
    fit = ct.fit(blob, data, {"flux": 0.1, "sigma": 0.01})
    assert_agrees(fit, scipy_fit(data, exact_blob, {"flux": 0.2, "sigma": 0.3}))
    assert fit.sample(100, seed=0, progress=False).errors == pytest.approx(fit.errors, rel=0.15)
    assert ct.enclosing_radius(fit.model) < fit.plan.field_radius


def test_the_field_follows_a_source_that_is_far_out(data, known):
    fit = ct.fit(lambda **p: ring(**p).shift(ddec=20 * arcsec), data.shift(ddec=-20 * arcsec), GUESS)
    assert fit.plan.nodes < len(data) / 4
    assert_agrees(fit, known)


def test_a_bright_source_gets_a_finer_tolerance(data):
    bright = data.replace(weights=1e6)
    bright = bright.simulate(exact_ring(data, **TRUTH), seed=0)
    fit = ct.fit(ring, bright, GUESS)
    assert_agrees(fit, scipy_fit(bright, exact_ring, TRUTH), 0.05)
    assert fit.chi2 == pytest.approx(np.sum(1e6 * abs(bright.vis - exact_ring(data, **fit.values)) ** 2), abs=0.2)


def test_a_plan_is_used_as_it_is(data, known):
    plan = data.plan(field_radius=0.5 * arcsec)
    with pytest.warns(UserWarning, match="outside field_radius"):
        fit = ct.fit(ring, plan, GUESS)
    assert fit.plan is plan
    assert_agrees(fit, known)


def test_a_plan_from_pieces(data, known):
    fit = ct.fit(ring, ct.Plan.from_pieces([data], field_radius=1.2 * arcsec), GUESS)
    assert_agrees(fit, known)
    assert fit.dof == 2 * len(data) - 5


def test_a_plan_from_pieces_that_is_too_narrow(data):
    with pytest.warns(ct.FitWarning) as caught:
        fit = ct.fit(ring, ct.Plan.from_pieces([data], field_radius=0.95 * arcsec), GUESS)
    assert not fit.converged
    assert "dra ended where the model turns invalid (the model leaves the field" in str(caught[1].message)

"""`cittert.jax.chi2` under JAX's transformations."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from mosaics import CALIBRATION, SOURCES, Observation
from skies import IMAGE, MODELS, PROFILE, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec

jax = pytest.importorskip("jax")
jax.config.update("jax_enable_x64", True)

import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

from cittert.jax import chi2  # noqa: E402


@pytest.fixture
def plan(device):
    """A plan, with JAX's arrays on the same device."""
    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        yield make_plan(device=device, tolerance=1e-12)


def sky(pixels, shape, inc, offset, index):
    """Each argument is of order one."""
    profile = replace(PROFILE, intensity=shape * PROFILE.intensity, inc=inc, dra=offset * arcsec)
    return replace(IMAGE, pixels=pixels / 400, pa=inc) + profile + replace(MODELS["ring"], spectral_index=index)


ARGUMENTS = 400 * IMAGE.pixels, np.ones(40), 0.6, 0.1, 2.0


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_check_grads(plan, wrap):
    function, arguments = wrap(lambda *values: chi2(plan, sky(*map(jnp.asarray, values)))), map(jnp.asarray, ARGUMENTS)
    arguments = tuple(arguments)
    assert float(function(*arguments)) == pytest.approx(exact_chi2(sky(*ARGUMENTS)), rel=1e-9)
    check_grads(function, arguments, order=1, modes=["fwd", "rev"], eps=1e-6)


@pytest.mark.parametrize("experimental", [True, False], ids=["with buffer_callback", "without"])
def test_vmap_is_one_batch(plan, experimental, monkeypatch):
    if not experimental:
        monkeypatch.setitem(sys.modules, "jax.experimental.buffer_callback", None)

    def function(inc, pixels):
        return chi2(plan, replace(PROFILE, inc=inc) + replace(IMAGE, pixels=pixels))

    inc, pixels = np.linspace(0.1, 1, 5), jnp.asarray(IMAGE.pixels)
    mapped = jax.jit(jax.vmap(jax.value_and_grad(function, (0, 1)), (0, None)))
    values, (by_inc, by_pixels) = jax.block_until_ready(mapped(inc, pixels))
    assert (plan.stats().calls, plan.stats().models) == (1, 5)
    expected, (profile, image) = plan.gradient(replace(PROFILE, inc=inc) + IMAGE)
    np.testing.assert_allclose(values, expected, rtol=1e-11)
    np.testing.assert_allclose(by_inc, profile.inc, rtol=1e-9)
    np.testing.assert_allclose(by_pixels, image.pixels, atol=1e-9 * np.abs(image.pixels).max())


def test_nested_vmaps_around_a_batch(plan):
    flux, inc, pa = np.array([0.1, 0.2]), np.array([0.3, 0.6, 0.9]), np.array([0.0, 0.5, 1.0, 1.5])

    def function(inc, pa):
        return chi2(plan, replace(MODELS["disk"], flux=flux, inc=inc, pa=pa))

    grid = jax.vmap(jax.vmap(function, (None, 0)), (0, None))(inc, pa)
    expected = [[plan.chi2(replace(MODELS["disk"], flux=flux, inc=i, pa=p)) for p in pa] for i in inc]
    np.testing.assert_allclose(grid, expected, rtol=1e-11)
    check_grads(lambda inc: function(jnp.asarray(inc), jnp.asarray(pa[:2])), (0.3,), order=1, eps=1e-6)


def test_lists_of_tracers_and_models_without_any(plan):
    gradient = jax.grad(lambda flux: chi2(plan, ct.Points([0, arcsec], [0, 0], [flux, 0.5])))(0.25)
    assert float(gradient) == pytest.approx(plan.gradient(ct.Points([0, arcsec], [0, 0], [0.25, 0.5]))[1].flux[0])
    assert float(jax.jit(lambda: chi2(plan, PROFILE))()) == plan.chi2(PROFILE)


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_a_derivative_that_is_not_provided_is_an_error(wrap):
    plan = make_plan()
    with pytest.raises(NotImplementedError, match=r"Profile\.radius"):
        jax.grad(wrap(lambda scale: chi2(plan, replace(PROFILE, radius=scale * PROFILE.radius))))(1.0)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        jax.hessian(wrap(lambda flux: chi2(plan, ct.Point(flux))))(1.0)
    with pytest.raises(TypeError, match=r"cittert\.jax\.chi2"):
        jax.grad(wrap(lambda flux: plan.chi2(ct.Point(flux))))(1.0)

    def fixed_radius(scale):
        return chi2(plan, replace(PROFILE, radius=jax.lax.stop_gradient(scale * PROFILE.radius), inc=scale))

    assert float(jax.grad(wrap(fixed_radius))(1.0)) == pytest.approx(plan.gradient(replace(PROFILE, inc=1.0))[1].inc)


def test_a_bad_value_under_jit_names_its_cause():
    plan = make_plan()
    with jax.default_device(jax.devices("cpu")[0]), pytest.raises(Exception, match="flux is NaN"):
        jax.jit(lambda flux: chi2(plan, ct.Point(flux)))(np.nan).block_until_ready()


def test_check_grads_of_a_calibration(plan, device):
    seen = Observation.random(60, deepest=1e4, exact_beam=True)
    plan = seen.plan(device=device, tolerance=1e-12)

    def function(flux, gain, offset, weight_scale):
        calibration = ct.Calibration(gain=gain, dra=offset * arcsec, weight_scale=weight_scale)
        return chi2(plan, replace(SOURCES["ring"], flux=flux), calibration)

    arguments = tuple(map(jnp.asarray, (1.0, CALIBRATION.gain, 0.2, CALIBRATION.weight_scale)))
    expected = seen.chi2(seen.exact(SOURCES["ring"]), replace(CALIBRATION, dra=0.2 * arcsec, ddec=0.0))
    assert float(jax.jit(function)(*arguments)) == pytest.approx(expected, rel=1e-9)
    check_grads(jax.jit(function), arguments, order=1, modes=["fwd", "rev"], eps=1e-6)
    gains = jnp.outer(jnp.array([1.0, 0.5, 2.0, 3.0]), arguments[1])
    mapped = jax.vmap(jax.grad(function, 1), (None, 0, None, None))(arguments[0], gains, *arguments[2:])
    np.testing.assert_allclose(mapped[2], jax.grad(function, 1)(arguments[0], gains[2], *arguments[2:]), rtol=1e-9)
    offsets = jnp.array([0.2, 0.3, 0.4])
    mapped = jax.vmap(function, (None, None, 0, None))(*arguments[:2], offsets, arguments[3])
    assert float(mapped[0]) == pytest.approx(expected, rel=1e-9)

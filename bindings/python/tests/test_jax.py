"""`cittert.jax` under JAX's transformations."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from mosaics import CALIBRATION, SOURCES, Observation
from skies import IMAGE, MODELS, PROFILE, VIS, exact, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec

jax = pytest.importorskip("jax")
jax.config.update("jax_enable_x64", True)

import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

from cittert.jax import chi2, log_likelihood, sample  # noqa: E402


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


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_check_grads_of_samples(plan, wrap):
    function = wrap(lambda *values: sample(plan, sky(*map(jnp.asarray, values))))
    arguments = tuple(map(jnp.asarray, ARGUMENTS))
    np.testing.assert_allclose(function(*arguments), exact(sky(*ARGUMENTS)), atol=1e-10)
    check_grads(function, arguments, order=1, modes=["rev"], eps=1e-6)
    batch = (*arguments[:2], jnp.array([0.3, 0.9]), *arguments[3:])
    check_grads(function, batch, order=1, modes=["rev"], eps=1e-6)


@pytest.mark.parametrize("experimental", [True, False], ids=["with buffer_callback", "without"])
def test_samples_under_vmap_and_jacrev(plan, experimental, monkeypatch):
    if not experimental:
        monkeypatch.setitem(sys.modules, "jax.experimental.buffer_callback", None)

    def misfit(inc, pixels):
        return jnp.sum(jnp.abs(sample(plan, replace(PROFILE, inc=inc) + replace(IMAGE, pixels=pixels)) - VIS) ** 2)

    inc, pixels = np.linspace(0.1, 1, 4), jnp.asarray(np.stack([IMAGE.pixels, 2 * IMAGE.pixels]))
    mapped = jax.vmap(jax.vmap(jax.grad(misfit, (0, 1)), (0, None)), (None, 0))
    by_inc, by_pixels = jax.block_until_ready(jax.jit(mapped)(inc, pixels))
    assert (plan.stats().calls, plan.stats().models) == (2, 16)
    model = replace(PROFILE, inc=inc) + 2 * IMAGE
    profile, image = plan.pull_back(model, 2 * (plan.sample(model) - VIS))
    np.testing.assert_allclose(by_inc[1], profile.inc, rtol=1e-9)
    np.testing.assert_allclose(by_pixels[1], image.pixels, atol=1e-9 * np.abs(image.pixels).max())
    # Here only the cotangent has a mapped axis.
    jacobian = jax.jacrev(lambda flux: sample(plan, replace(MODELS["disk"], flux=flux))[0].imag)(0.5)
    np.testing.assert_allclose(jacobian, exact(replace(MODELS["disk"], flux=1.0))[0].imag, atol=1e-10)


def test_samples_refuse_the_derivatives_that_are_not_provided():
    plan = make_plan()
    with pytest.raises(NotImplementedError, match=r"Profile\.radius"):
        jax.grad(lambda scale: sample(plan, replace(PROFILE, radius=scale * PROFILE.radius)).real.sum())(1.0)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        jax.grad(jax.grad(lambda flux: jnp.sum(sample(plan, ct.Point(flux)).real ** 2)))(1.0)


def test_check_grads_of_the_likelihood(plan, device):
    seen = Observation.random(60, deepest=1e4)
    plan, sky = seen.plan(device=device, tolerance=1e-12), seen.exact(SOURCES["point"])

    def function(flux, weight_scale):
        calibration = replace(CALIBRATION, weight_scale=weight_scale)
        return log_likelihood(plan, replace(SOURCES["point"], flux=flux), calibration)

    for scale in 0.7, CALIBRATION.weight_scale:
        expected = seen.log_likelihood(sky, replace(CALIBRATION, weight_scale=scale))
        assert float(jax.jit(function)(0.7, scale)) == pytest.approx(expected, rel=1e-10)
        check_grads(jax.jit(function), (0.7, scale), order=1, eps=1e-6)
    assert float(log_likelihood(plan, SOURCES["point"])) == pytest.approx(plan.log_likelihood(SOURCES["point"]))


def test_under_jit_an_image_and_its_derivatives_stay_on_the_gpu(gpu):
    plan, pixels = make_plan(device=gpu), jax.device_put(np.ones((512, 512)), jax.devices("gpu")[0])

    def misfit(pixels):
        image = replace(IMAGE, pixels=pixels)
        return chi2(plan, image) + jnp.sum(jnp.abs(sample(plan, image)) ** 2)

    lowered = jax.jit(jax.value_and_grad(misfit)).lower(pixels)
    jax.block_until_ready(lowered.compile()(pixels))
    assert "xla_buffer_python_gpu_callback" in lowered.as_text()
    assert plan.stats().bytes_to_device + plan.stats().bytes_from_device < pixels.nbytes / 10


def test_samples_under_jit_refuse_a_frame_as_the_plan_does():
    cube = replace(MODELS["cube"], frame="LSRK")
    data = ct.Visibilities([1e5], [1e5], [1.0], 1.0, cube.frequency[0], frame="TOPO")
    plan = data.plan()
    with pytest.raises(ValueError, match="to LSRK needs their direction"):
        jax.jit(lambda pixels: sample(plan, replace(cube, pixels=pixels)))(cube.pixels).block_until_ready()

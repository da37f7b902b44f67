"""`cittert.torch` under autograd."""

from dataclasses import replace

import numpy as np
import pytest
from gains.support import observed, tracks
from mosaics import CALIBRATION, SOURCES, Observation
from skies import IMAGE, MODELS, PROFILE, exact, exact_chi2, make_plan

import cittert as ct
from cittert import arcsec

torch = pytest.importorskip("torch")

from cittert.torch import chi2, log_likelihood, sample  # noqa: E402


def parameter(value, device="cpu", dtype=torch.float64):
    return torch.tensor(value, dtype=dtype, device=device, requires_grad=True)


@pytest.mark.parametrize("inc", [0.6, [0.3, 0.9]], ids=["one", "batch"])
def test_gradcheck(inc, device):
    plan, intensity = make_plan(device=device, tolerance=1e-12), torch.tensor(PROFILE.intensity, device=device)

    def function(pixels, shape, inc, offset, index):
        profile = replace(PROFILE, intensity=shape * intensity, inc=inc, dra=offset * arcsec)
        return chi2(
            plan, replace(IMAGE, pixels=pixels.T / 10) + profile + replace(MODELS["ring"], spectral_index=index)
        )

    arguments = [parameter(value, device) for value in (400 * IMAGE.pixels[:3, :4], np.ones(40), inc, 0.1, 2.0)]
    assert function(*arguments).device == arguments[0].device
    # A GPU adds up the derivatives of pixels and intensities in no fixed order.
    assert torch.autograd.gradcheck(function, arguments, nondet_tol=0 if device == "cpu" else 1e-8)


def test_single_precision_parameters(device):
    plan, pixels = make_plan(device=device), parameter(IMAGE.pixels, device, torch.float32)
    value = chi2(plan, replace(IMAGE, pixels=pixels))
    (3 * value).backward()
    assert value.dtype == torch.float64
    assert value.item() == pytest.approx(exact_chi2(IMAGE), rel=1e-5)
    expected = 3 * plan.gradient(IMAGE)[1].pixels
    np.testing.assert_allclose(pixels.grad.cpu().numpy(), expected, atol=1e-5 * np.abs(expected).max())


def test_the_likelihood_under_gains():
    plan = observed(tracks(6, 2, 2), snr=30).plan(gains=ct.Gains(0.3, 0.1), tolerance=1e-12)

    def function(flux):
        return log_likelihood(plan, ct.Gaussian(flux / 100, 0.2 * arcsec))

    assert function(parameter(1.1)).item() == pytest.approx(plan.log_likelihood(ct.Gaussian(0.011, 0.2 * arcsec)))
    assert torch.autograd.gradcheck(function, [parameter(1.1)], eps=1e-4)


def test_functional_grad():
    plan = make_plan()
    gradient = torch.func.grad(lambda flux: chi2(plan, ct.Point(flux)))(torch.tensor(0.5))
    assert gradient.item() == pytest.approx(plan.gradient(ct.Point(0.5))[1].flux)


def test_a_derivative_that_is_not_provided_is_an_error():
    plan, flux, radius = make_plan(), parameter(1.0), parameter(PROFILE.radius)
    with pytest.raises(NotImplementedError, match=r"Profile\.radius"):
        chi2(plan, replace(PROFILE, radius=radius))
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.autograd.functional.hessian(lambda flux: chi2(plan, ct.Point(flux)), flux)
    for untracked in (
        lambda: plan.chi2(ct.Point(flux)),
        lambda: chi2(plan, ct.Points([0, 0], [0, 0], [flux, 1.0])),
        lambda: make_plan(beam=ct.AiryBeam(flux)),
    ):
        with pytest.raises(TypeError, match="requires grad"):
            untracked()
    with torch.no_grad():
        assert chi2(plan, replace(PROFILE, radius=radius)).item() == plan.chi2(PROFILE)


def test_gradcheck_of_a_calibration(device):
    seen = Observation.random(60, deepest=1e4, exact_beam=True)
    plan = seen.plan(device=device, tolerance=1e-12)

    def function(flux, gain, offset, weight_scale):
        calibration = ct.Calibration(gain=gain, dra=offset * arcsec, weight_scale=weight_scale)
        return chi2(plan, replace(SOURCES["ring"], flux=flux), calibration)

    arguments = [parameter(value, device) for value in (1.0, CALIBRATION.gain, 0.2, CALIBRATION.weight_scale)]
    expected = seen.chi2(seen.exact(SOURCES["ring"]), replace(CALIBRATION, dra=0.2 * arcsec, ddec=0.0))
    assert function(*arguments).item() == pytest.approx(expected, rel=1e-9)
    assert torch.autograd.gradcheck(function, arguments, nondet_tol=0 if device == "cpu" else 1e-8)


@pytest.mark.parametrize("inc", [0.6, [0.3, 0.9]], ids=["one", "batch"])
def test_gradcheck_of_samples(inc, device):
    plan, intensity = make_plan(device=device, tolerance=1e-12), torch.tensor(PROFILE.intensity, device=device)

    def function(pixels, scale, inc, offset, gain):
        profile = replace(PROFILE, intensity=scale * intensity, inc=inc, dra=offset * arcsec)
        return sample(plan, replace(IMAGE, pixels=pixels.T / 10) + profile, ct.Calibration(gain=gain))[..., ::10].conj()

    arguments = [parameter(value, device) for value in (400 * IMAGE.pixels[:3, :4], 1.0, inc, 0.1, 0.9)]
    assert function(*arguments).device == arguments[0].device
    assert torch.autograd.gradcheck(function, arguments, nondet_tol=0 if device == "cpu" else 1e-8)


def test_samples_of_constant_pixels_from_another_library(gpu):
    plan, pixels = make_plan(device=gpu), pytest.importorskip("cupy").asarray(IMAGE.pixels)
    gain = parameter(1.0, gpu)
    total = sample(plan, replace(IMAGE, pixels=pixels), ct.Calibration(gain=gain)).real.sum()
    pixels *= 0
    total.backward()
    assert gain.grad.item() == pytest.approx(exact(IMAGE).real.sum(), rel=1e-4)


def test_samples_and_the_derivatives_that_they_refuse():
    plan, flux = make_plan(), parameter(0.2)
    np.testing.assert_allclose(
        sample(plan, replace(MODELS["disk"], flux=flux)).detach(), exact(MODELS["disk"]), atol=1e-6
    )
    assert torch.func.grad(lambda flux: sample(plan, ct.Point(flux)).real.mean())(flux).item() == pytest.approx(1)
    with pytest.raises(NotImplementedError, match=r"Profile\.radius"):
        sample(plan, replace(PROFILE, radius=parameter(PROFILE.radius)))
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.autograd.functional.hessian(lambda flux: sample(plan, ct.Point(flux)).abs().square().sum(), flux)


def test_gradcheck_of_the_likelihood(device):
    seen = Observation.random(60, deepest=1e4)
    plan = seen.plan(device=device, tolerance=1e-12)

    def function(flux, weight_scale):
        return log_likelihood(
            plan, replace(SOURCES["point"], flux=flux), replace(CALIBRATION, weight_scale=weight_scale)
        )

    arguments = [parameter(value, device) for value in (0.7, CALIBRATION.weight_scale)]
    expected = seen.log_likelihood(seen.exact(SOURCES["point"]), CALIBRATION)
    assert function(*arguments).item() == pytest.approx(expected, rel=1e-10)
    assert torch.autograd.gradcheck(function, arguments, nondet_tol=0 if device == "cpu" else 1e-8)
    assert log_likelihood(plan, SOURCES["point"]).item() == pytest.approx(plan.log_likelihood(SOURCES["point"]))

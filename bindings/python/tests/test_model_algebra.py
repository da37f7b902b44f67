"""Models made from models: `*`, `shift`, `blur`, `to_image` and `stack`."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from skies import CHANNELS, FREQUENCY, IMAGE, MODELS, PIXEL, PROFILE, SHAPED, VIS, WEIGHTS, U, V, exact, flux, make_plan

import cittert as ct
from cittert import arcsec


@pytest.mark.parametrize("name", MODELS)
def test_scaled_shifted_and_blurred(name, device):
    model, east, north, sigma = MODELS[name], 0.2 * arcsec, -0.1 * arcsec, 0.1 * arcsec
    before = pickle.dumps(model)
    changed = (np.float64(-3) * model).shift(east, north).blur(0.6 * sigma).blur(0.8 * sigma) * 0.5
    factor = -1.5 * np.exp(2j * np.pi * (U * east + V * north) - 2 * (np.pi * sigma * np.hypot(U, V)) ** 2)
    samples = make_plan(device=device).sample(changed)
    np.testing.assert_allclose(samples, factor * exact(model), rtol=0, atol=1.5e-6 * flux(model))
    assert type(changed) is type(model)
    assert pickle.dumps(model) == before


def test_a_number_for_each_walker_makes_a_batch():
    model, plan, units = MODELS["sum"], make_plan(), pytest.importorskip("astropy.units")
    factors, shifts, blurs = np.array([0.5, 2.0]), [0.0, 0.1] * units.arcsec, np.array([0.0, 0.1 * arcsec])
    each = [(k * model).shift(ddec=shift).blur(blur) for k, shift, blur in zip(factors, shifts, blurs, strict=True)]
    batch = (factors * model).shift(ddec=shifts).blur(blurs)
    np.testing.assert_allclose(plan.chi2(batch), [plan.chi2(one) for one in each], rtol=1e-6)
    assert each[1].components[0].ddec == pytest.approx(PROFILE.ddec + 0.1 * arcsec)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: PROFILE * IMAGE, TypeError, "unsupported"),
        (lambda: 1j * PROFILE, TypeError, "factor is complex"),
        (lambda: "2" * PROFILE, TypeError, "factor must hold numbers"),
        (lambda: np.ones((2, 2)) * IMAGE, ValueError, r"factor has shape \(2, 2\)"),
        (lambda: [1, 2, 3] * ct.Point([1, 2]), ValueError, "factor has 3 walkers, but the model has 2"),
        (lambda: PROFILE.shift(ddec=np.ones((2, 2))), ValueError, "ddec has shape"),
        (lambda: ct.stack([]), ValueError, "no models"),
        (lambda: ct.stack([PROFILE, IMAGE]), ValueError, "model 1 is Image.*model 0 is Profile"),
        (lambda: ct.stack([IMAGE, replace(IMAGE, origin="lower")]), ValueError, "lower"),
        (lambda: ct.stack([replace(MODELS["cube"], frame=name) for name in ("LSRK", "TOPO")]), ValueError, "TOPO"),
        (lambda: ct.stack([IMAGE, replace(IMAGE, pixels=np.ones((2, 2)))]), ValueError, r"pixels has shape \(2, 2\)"),
        (lambda: ct.stack([ct.Point(1), ct.Point([1, 2])]), ValueError, "model 1 is a batch already"),
        (lambda: ct.stack([ct.Point(1), ct.Point(1, spectral_index=2)]), ValueError, "model 0 has no spectral_index"),
        (lambda: ct.stack([1.0]), TypeError, "not float"),
        (lambda: ct.Image([[1.0]], 1e25).to_image(8, PIXEL), ValueError, "reaches .* pixels"),
        (lambda: ct.Image([[1.0]], 1e300).to_image(8, PIXEL), ValueError, "pixel_size .* at most"),
        (lambda: MODELS["cube"].to_image(8, PIXEL), ValueError, "needs a frequency"),
        (lambda: MODELS["sum"].to_image(8, PIXEL), ValueError, "needs a frequency"),
    ],
)
def test_mistakes_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("name", MODELS)
def test_a_stack_is_its_models(name):
    plan, models = make_plan(), [MODELS[name], (2 * MODELS[name]).shift(PIXEL).blur(PIXEL), MODELS[name]]
    np.testing.assert_allclose(plan.chi2(ct.stack(iter(models))), [plan.chi2(one) for one in models], rtol=1e-6)
    assert plan.chi2(ct.stack(models[:1])).shape == (1,)


def test_a_stack_shares_what_is_equal():
    assert ct.stack([PROFILE, 2 * copy.deepcopy(PROFILE)]).radius is PROFILE.radius
    assert "aspect" in vars(make_plan().gradient(ct.stack([PROFILE, replace(PROFILE, aspect=0.0)]))[1])


def test_calibrations_stack():
    plan = ct.Plan(U, V, VIS, WEIGHTS, dataset=np.arange(3)[:, None])
    each = [ct.Calibration(gain=[1.0, 0.9, 1.1]), ct.Calibration(dra=[0, PIXEL, 0], weight_scale=2.0)]
    expected = [plan.chi2(PROFILE, calibration=one) for one in each]
    np.testing.assert_allclose(plan.chi2(PROFILE, calibration=ct.stack(each)), expected, rtol=1e-9)


@pytest.mark.parametrize("name", [*MODELS, *SHAPED])
def test_any_model_becomes_an_image(name):
    model = (MODELS | SHAPED)[name]
    plan = ct.Plan(U[1], V[1], frequency=FREQUENCY[1], tolerance=1e-8)
    expected = plan.sample(model)
    for centre in {}, {"dra": -0.2 * arcsec, "ddec": 0.1 * arcsec}:
        image = model.to_image((301, 320), PIXEL, origin="lower", frequency=CHANNELS[1], **centre)
        assert image.pixels.shape == (301, 320)
        np.testing.assert_allclose(plan.sample(image), expected, rtol=0, atol=3e-6)


def test_the_image_of_a_sum_keeps_a_shared_spectrum():
    model = MODELS["ring"] + MODELS["ring"].shift(0.3 * arcsec)
    image = model.to_image(200, PIXEL)
    assert (image.dra, image.ddec) == (0, 0)
    np.testing.assert_allclose(make_plan().sample(image), exact(model), rtol=0, atol=3e-6)


def test_torch_differentiates_through_them():
    torch = pytest.importorskip("torch")
    import cittert.torch

    def chi2(values):
        model = (values[0] * SHAPED["all at once"] + SHAPED["sersic"]).shift(values[1] * arcsec)
        batch = ct.stack([model.blur(values[2] * arcsec), model])
        return cittert.torch.chi2(plan, batch)

    plan = make_plan(tolerance=1e-11)
    assert torch.autograd.gradcheck(chi2, torch.tensor([0.8, 0.1, 0.05], dtype=torch.float64, requires_grad=True))


def test_jax_differentiates_through_them():
    jax = pytest.importorskip("jax")
    import cittert.jax

    def model(values):
        unmoved = values[0] * SHAPED["all at once"] + SHAPED["spergel"]
        return unmoved.shift(values[1] * arcsec).blur(values[2] * arcsec)

    plan, values = make_plan(tolerance=1e-11), np.array([0.8, 0.1, 0.05])
    steps = np.eye(3) * 1e-5
    differences = [(plan.chi2(model(values + step)) - plan.chi2(model(values - step))) / 2e-5 for step in steps]
    slopes = jax.jit(jax.grad(lambda values: cittert.jax.chi2(plan, model(values))))(values)
    np.testing.assert_allclose(slopes, differences, rtol=2e-3)

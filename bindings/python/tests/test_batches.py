"""A batch equals its walkers one by one."""

from dataclasses import fields, replace

import numpy as np
import pytest
from skies import IMAGE, MODELS, PIXEL, PROFILE, U, flux, make_plan

FACTORS = np.array([1.0, 0.9, 0.8])


def numeric_fields(part):
    return [field.name for field in fields(part) if not isinstance(getattr(part, field.name), str | None)]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "sum"])
def test_any_field_can_hold_the_batch(name, device, precision):
    plan, part, fixed = make_plan(device=device, precision=precision), MODELS[name], MODELS["point"]
    rounding = 1e-11 if precision == "double" else 1e-5
    for field in numeric_fields(part):
        # Planes must stay at the frequencies of the data.
        values = np.multiply.outer(FACTORS ** (1e-4 if field == "frequency" else 1), getattr(part, field))
        batch, *walkers = (replace(part, **{field: value}) + fixed for value in [values, *values])
        np.testing.assert_allclose(plan.chi2(batch), [plan.chi2(one) for one in walkers], rtol=rounding, err_msg=field)
        one_by_one = [plan.sample(one) for one in walkers]
        np.testing.assert_allclose(plan.sample(batch), one_by_one, atol=rounding * flux(walkers[0]), err_msg=field)


@pytest.mark.parametrize("walkers", [0, 1])
def test_a_batch_of_none_or_one_keeps_its_axis(walkers, device):
    plan, ring = make_plan(device=device), replace(MODELS["ring"], flux=np.ones(walkers))
    image = replace(IMAGE, pixels=np.ones((walkers, 4, 5)))
    for model in ring, image:
        assert plan.chi2(model).shape == (walkers,)
        assert plan.sample(model).shape == (walkers, *U.shape)
        assert plan.dirty_image(6, PIXEL, model).shape == (walkers, 6, 6)
    assert plan.gradient(image)[1].pixels.shape == (walkers, 4, 5)
    assert ring.to_image(8, PIXEL).pixels.shape == (walkers, 8, 8)


def test_stats_count_calls_and_time_stages_only_while_profiling(device):
    plan, batch = make_plan(device=device), replace(PROFILE, inc=FACTORS)
    plan.chi2(batch)
    stats = plan.stats()
    assert (stats.calls, stats.models, stats.pass_seconds, plan.profiling) == (1, 3, 0, False)
    assert (stats.bytes_to_device > 0) == (stats.device_memory > 0) == (device != "cpu")
    plan.profiling = True
    plan.chi2(batch)
    assert plan.stats().pass_seconds > 0

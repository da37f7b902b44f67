"""Pickles: equal after a round trip, prepared once, and readable in every later release."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from skies import MODELS, PROFILE, make_plan

import cittert as ct
from cittert import arcsec


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def test_plans_and_models_give_the_same_bits(device, precision):
    beam = ct.AiryBeam(1.0, dra=arcsec)
    plan = make_plan(device=device, precision=precision, tolerance=1e-3, threads=2, beam=beam, memory_limit=1e9)
    twin = round_trip(plan)
    assert (repr(twin), twin.threads, twin.beam) == (repr(plan), 2, beam)
    for model in MODELS.values():
        assert twin.chi2(round_trip(model)) == plan.chi2(copy.deepcopy(model))
    np.testing.assert_array_equal(twin.sample(PROFILE), plan.sample(PROFILE))


def test_a_plan_that_only_samples_keeps_its_masked_rows():
    plan = ct.Plan(np.ma.masked_invalid([1e5, np.nan]), [0, 0])
    np.testing.assert_array_equal(round_trip(plan).sample(PROFILE), plan.sample(PROFILE))


def test_results_pickle():
    plan = make_plan()
    gradient = plan.gradient(MODELS["ring"])[1]
    assert (round_trip(gradient), round_trip(plan.stats())) == (gradient, plan.stats())


def test_the_same_plan_is_prepared_once_but_not_kept_for_ever():
    sent = pickle.dumps(make_plan())
    pickle.loads(sent).chi2(PROFILE)
    assert pickle.loads(sent).stats().calls == 1
    assert round_trip(make_plan()).stats().calls == 0
    for _ in range(20):
        round_trip(make_plan())
    assert pickle.loads(sent).stats().calls == 0


def test_a_pickle_names_no_private_module():
    names = [argument for _, argument, _ in pickletools.genops(pickle.dumps((make_plan(beam=ct.AiryBeam(1)), MODELS)))]
    assert {name for name in names if str(name).startswith("cittert")} == {"cittert"}


def test_a_stored_pickle_of_format_1_opens():
    """The file must never be made again: it stands for those that users have kept."""
    plan, model, chi2 = pickle.loads((Path(__file__).parent / "format-1.pickle").read_bytes())
    assert (plan.shape, len(model.components)) == ((2, 3), 8)
    assert plan.chi2(model) == pytest.approx(chi2, rel=1e-7)


def test_a_stored_pickle_of_format_1_3_opens():
    """The file must never be made again."""
    plan, model, chi2 = pickle.loads((Path(__file__).parent / "format-1.3.pickle").read_bytes())
    assert plan.chi2(model) == pytest.approx(chi2, rel=1e-6)


def test_a_stored_pickle_of_format_1_5_opens_and_knows_its_telescope():
    """The file must never be made again."""
    plan, cube, chi2, image = pickle.loads((Path(__file__).parent / "format-1.5.pickle").read_bytes())
    assert plan.chi2(cube) == pytest.approx(chi2, rel=1e-5)
    assert image.noise_map.max() > 2 * image.noise
    assert plan.effects == ["the primary beam", "w", "smearing", "smoothed channels"]


@pytest.mark.parametrize("value", [make_plan, lambda: PROFILE], ids=["plan", "model"])
def test_a_later_format_is_refused(value):
    value = value()
    with pytest.raises(ValueError, match="newer release"):
        object.__new__(type(value)).__setstate__(value.__getstate__() | {"format": 2})

"""Pickles: equal after a round trip, and prepared once."""

import copy
import pickle

import numpy as np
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

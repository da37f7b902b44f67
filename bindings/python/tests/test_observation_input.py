"""Whole observations: what is refused, what warns, and what is pickled."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from mosaics import BEAMS, CALIBRATION, SOURCES, Observation

import cittert as ct
from cittert import arcsec

MOSAIC = Observation.random(20)
POINT = SOURCES["point"]


def at_row_3(column, value):
    return np.where(np.arange(20) == 3, value, column)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"w": at_row_3(MOSAIC.w, np.nan)}, ValueError, r"w\[3\] is NaN"),
        ({"w": MOSAIC.w[1:]}, ValueError, r"w has shape \(19,\)"),
        ({"pointing": at_row_3(0, 7)}, ValueError, r"pointing\[3\] is 7, but there are 7 beams"),
        ({"pointing": at_row_3(0, -1)}, ValueError, r"pointing\[3\] is -1, but must be a whole number"),
        ({"pointing": None}, ValueError, "7 beams, so each row needs its pointing"),
        ({"beam": None}, ValueError, "there are 0 beams"),
        ({"beam": [*BEAMS[:6], 12.0]}, TypeError, "beam must be"),
        ({"beam": [*BEAMS[:6], ct.AiryBeam(7, blockage=7)]}, ValueError, "beam 6: the beam's blockage is 7"),
        ({"dataset": at_row_3(0, 0.5)}, ValueError, r"dataset\[3\] is 0.5"),
        ({"dataset": at_row_3(0, 2**40)}, ValueError, r"dataset\[3\]"),
        ({"dataset": at_row_3(0, 10**6)}, ValueError, r"dataset\[3\] is 1000000"),
        ({"w_centre": (10, 0)}, ValueError, "w_centre .* arcsec"),
        ({"w": True}, TypeError, "Visibilities.plan"),
        ({"w": None, "w_centre": (1e-3, 0)}, ValueError, "the data have no w"),
        ({"w_centre": 0.0}, ValueError, r"w_centre has shape \(\)"),
    ],
)
def test_bad_columns_and_options(changes, error, message):
    with pytest.raises(error, match=message):
        ct.Plan(**vars(MOSAIC) | changes)


@pytest.mark.parametrize(
    ("calibration", "error", "message"),
    [
        (ct.Calibration(gain=[1, 1]), ValueError, "calibration: gain has 2 values, but the plan has 3 dataset"),
        (ct.Calibration(gain=[]), ValueError, "gain has 0 values"),
        (ct.Calibration(ddec=[0, np.nan, 0]), ValueError, r"ddec\[1\] is NaN"),
        (ct.Calibration(dra=20), ValueError, "calibration: dra .* arcsec"),
        (ct.Calibration(weight_scale=[[1], [0]]), ValueError, r"walker 1: calibration: weight_scale\[0\] is 0"),
        (ct.Calibration(gain=np.ones((2, 3)), dra=np.zeros((4, 3))), ValueError, "batch of"),
        (ct.Calibration(gain=np.ones((2, 2, 3))), ValueError, "gain has shape"),
        (ct.Calibration(gain=1j), TypeError, "gain is complex"),
        ({"gain": 1}, TypeError, "must be a Calibration"),
    ],
)
def test_bad_calibrations_leave_the_plan_working(calibration, error, message, device):
    plan = MOSAIC.plan(device=device)
    before = plan.chi2(POINT, CALIBRATION)
    for call in plan.chi2, plan.log_likelihood, plan.sample, plan.gradient:
        with pytest.raises(error, match=message):
            call(POINT, calibration)
    assert plan.chi2(POINT, CALIBRATION) == before


def test_a_calibrations_offset_in_arcsec_warns():
    with pytest.warns(UserWarning, match="calibration's dra or ddec .* arcsec"):
        MOSAIC.plan().chi2(POINT, ct.Calibration(ddec=[0, 0.02, 0]))


def test_the_horizon_and_a_huge_rendering_are_refused():
    plan = ct.Plan([10.0], [20.0], w=[30.0])
    for model in ct.Point(1.0, dra=0.8, ddec=0.7), ct.Points([0.0, 0.9], [0.0, 0.0], [1.0, 1.0], dra=0.2):
        with pytest.raises(ValueError, match="direction cosines"):
            plan.sample(model)
    assert np.isfinite(plan.sample(ct.Points([0.9, 0.0], [0.0, 0.9], [1.0, 1.0]))).all()
    with pytest.raises(ValueError, match="w lengthens"):
        ct.sample(ct.Image(np.ones((4, 4)), 1e-3, dra=0.5), [10.0], [20.0], w=[1e6])
    with pytest.raises(ValueError, match="w lengthens"):
        ct.sample(ct.Profile([0, 1e-2], [1, 1], dra=1 - 1e-7), [10.0], [1.0], w=[1000.0])
    with pytest.raises(MemoryError, match=r"beam across it needs an image \d+ pixels wide.*memory_limit"):
        replace(MOSAIC, exact_beam=True).plan(memory_limit=50e6).chi2(ct.Disk(1.0, 0.01))
    with pytest.raises(ValueError, match="would need an image"):
        replace(MOSAIC, exact_beam=True).plan().chi2(ct.Disk(1.0, 0.06))


@pytest.mark.parametrize(
    ("name", "junk"),
    [("pointing", np.nan), ("pointing", -1), ("pointing", 7), ("dataset", 0.5), ("frequency", 1e20), ("u", 1.4e6)],
)
def test_a_flagged_row_that_no_table_can_reach_is_nan(name, junk):
    sound = replace(MOSAIC, w=None, weights=at_row_3(MOSAIC.weights, 0), exact_beam=True)
    spoiled = replace(sound, **{name: at_row_3(getattr(sound, name), junk)})
    model = ct.Disk(1.0, np.array([20, 21]) * arcsec)
    samples, expected = (
        one.plan(memory_limit=10e6, device=["cpu", "cpu"]).sample(model, CALIBRATION) for one in (spoiled, sound)
    )
    np.testing.assert_allclose(samples, at_row_3(expected, np.nan), atol=1e-12)


def test_a_flagged_w_limits_no_model_and_a_masked_place_is_nan():
    plan = ct.Plan([1e4, 1e4], [0, 0], [0j, 0j], [1, 0], w=[1e2, 9e4])
    assert list(np.isnan(plan.sample(ct.Image([[1.0]], 4e-5, dra=0.5)))) == [False, True]
    masked = replace(MOSAIC, pointing=np.ma.array(MOSAIC.pointing, mask=at_row_3(False, True)))
    assert list(np.flatnonzero(np.isnan(masked.plan().sample(POINT)))) == [3]


@pytest.mark.filterwarnings("error")
def test_curvature_warns_past_a_hundredth_of_a_radian():
    plan = ct.Plan([1e4], [0.0], w=[-2e6])
    radius = np.sqrt(0.01 / (np.pi * 2e6))
    with pytest.warns(UserWarning, match="curvature .* the Disk"):
        plan.sample(ct.Disk(1.0, 1.02 * radius))
    with pytest.warns(UserWarning, match="curvature .* the dirty image"):
        ct.Plan([1e4], [0.0], [1j], 1.0, w=[-2e6]).dirty_image(4, radius)
    plan.sample(ct.Disk(1.0, 0.98 * radius) + ct.Points([0.0, 0.01], [0.0, 0.0], [1.0, 1.0]))


def test_a_plan_and_its_calibration_pickle_to_the_bit(device, precision):
    flagged = replace(MOSAIC, exact_beam=True, weights=at_row_3(MOSAIC.weights, 0))
    plan = flagged.plan(device=device, precision=precision, w_centre=(1e-3, 0))
    twin, calibration = pickle.loads(pickle.dumps((plan, CALIBRATION)))
    assert (twin.beam, twin.datasets) == (BEAMS, 3)
    model = ct.Disk(1.0, arcsec)
    assert twin.log_likelihood(model, calibration) == plan.log_likelihood(model, CALIBRATION)
    np.testing.assert_array_equal(twin.sample(model, calibration), plan.sample(model, CALIBRATION))

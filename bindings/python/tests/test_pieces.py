"""Plans that are made from pieces and keep no rows."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from compressible import FREQUENCY, RADIUS, Rows, on_the_edge

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("error")

SPECTRUM = {"spectral_index": -10.0, "reference_frequency": FREQUENCY}
CALIBRATION = ct.Calibration(gain=np.array([1.0, 1.2]), dra=0.05 * arcsec, weight_scale=np.array([3, 0.4]))
POINTS = ct.Point(0.5, dra=0.9 * RADIUS) + ct.Point(0.5, dra=-0.9 * RADIUS)
STEEP = sum(replace(point, **SPECTRUM) for point in POINTS.components)


@pytest.fixture(scope="module")
def rows():
    rng, count = np.random.default_rng(0), 100_000
    frequency = rng.choice(FREQUENCY + 1e6 * np.arange(16), count)
    rows = Rows.random(rng, count, fringes=1.0, frequency=frequency, dataset=rng.integers(0, 2, count))
    return rows.observing(rng, STEEP, 1e6, CALIBRATION)


def plan_of(pieces, **options):
    return ct.Plan.from_pieces(pieces, **{"field_radius": RADIUS} | options)


def test_it_keeps_the_promise(rows, device, precision):
    plan = plan_of(rows.pieces(7), device=device, precision=precision)
    assert (plan.shape, plan.datasets, plan.precision) == ((len(rows.u),), 2, precision)
    assert plan.nodes < 2000
    for model in on_the_edge(np.random.default_rng(0), tolerance=plan.tolerance).values():
        assert rows.share_of_promise(plan, model) < 1
    for model in POINTS, STEEP:
        assert rows.share_of_promise(plan, model, CALIBRATION) < 1


def test_likelihoods_and_gradients_are_those_on_the_rows(rows, device):
    plan, plain = plan_of(rows.pieces(3), device=device), rows.plan(field_radius=None, tolerance=1e-12)
    ring = ct.Ring([1.0, 0.8], 0.5 * arcsec, 0.02 * arcsec, inc=0.4, pa=1.0, **SPECTRUM)
    ring = ring.shift(0.1 * arcsec, 0.1 * arcsec)
    np.testing.assert_allclose(plan.log_likelihood(ring, CALIBRATION), plain.log_likelihood(ring, CALIBRATION), 1e-9)
    for ours, theirs in zip(plan.gradient(ring, CALIBRATION)[1:], plain.gradient(ring, CALIBRATION)[1:], strict=True):
        for name, value in vars(theirs).items():
            np.testing.assert_allclose(getattr(ours, name), value, atol=1e-7 * np.abs(value).max(), err_msg=name)


def test_later_pieces_may_bring_longer_baselines_other_frequencies_and_a_larger_w():
    rng, count = np.random.default_rng(1), 3_300_000
    progress = np.linspace(0, 1, count)
    frequency = FREQUENCY * (1 + 0.01 * np.round(progress**3, 3))
    rows = Rows.random(rng, count, fringes=2.0, frequency=frequency, w=rng.uniform(-1e7, 1e7, count) * progress**6)
    rows.u, rows.v = rows.u * (0.2 + progress), rows.v * (0.2 + progress)
    rows = rows.observing(rng, STEEP, 1e7)
    plan = plan_of(rows.pieces(9), w=True)
    assert plan.nodes < 10_000
    assert max(rows.share_of_promise(plan, model) for model in (STEEP, POINTS)) < 1


def test_a_mosaic(rows):
    beams = [ct.GaussianBeam(3 * arcsec, dra=arcsec), ct.AiryBeam(50.0, ddec=-arcsec)]
    mosaic = replace(rows, beam=beams, pointing=np.arange(len(rows.u)) // 60_000)
    plan = plan_of(mosaic.pieces(5, np.arange(len(rows.u))[::-1]), beam=beams)
    assert plan.beam == tuple(beams)
    assert mosaic.share_of_promise(plan, STEEP, CALIBRATION) < 1


def test_what_needs_rows_or_channels_is_refused(rows):
    plan = plan_of(rows.pieces(2))
    cube = ct.Cube(np.eye(16).reshape(16, 4, 4), 0.1 * arcsec, np.unique(rows.frequency))
    too_steep = ct.Point(1.0, spectral_index=11.0, reference_frequency=FREQUENCY)
    for call, message in [
        (lambda: plan.chi2(ct.Point(1.0, dra=[0, 1.5 * arcsec])), r"walker 1: .* reaches 1.5 arcsec .* of 1 arcsec"),
        (lambda: plan.gradient(ct.Gaussian(1.0, 0.5 * arcsec)), "past its field_radius"),
        (lambda: plan.sample(POINTS), "sample needs the rows"),
        (lambda: plan.dirty_image(8, 0.1 * arcsec), "dirty image needs the rows"),
        (lambda: plan.chi2(cube), "keep_channels"),
        (lambda: plan.chi2(too_steep), "keep_channels"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    by_channel = plan_of(rows.pieces(2), keep_channels=True)
    assert max(rows.share_of_promise(by_channel, model) for model in (cube, too_steep, POINTS)) < 1
    assert by_channel.nodes < 2000


def test_it_pickles_small_and_whole(rows):
    plan = plan_of(rows.pieces(4), beam=ct.AiryBeam(12.0), threads=1)
    stored = pickle.dumps(plan)
    assert len(stored) < len(pickle.dumps(rows.plan())) / 15
    twin = pickle.loads(stored)
    assert (repr(twin), twin.beam, twin.threads) == (repr(plan), plan.beam, 1)
    assert twin.log_likelihood(STEEP, CALIBRATION) == plan.log_likelihood(STEEP, CALIBRATION)
    assert twin.chi2(POINTS) == plan.chi2(POINTS)


def test_damaged_nodes_are_refused(rows):
    damages = {"dataset": lambda all: all + 9, "u": lambda all: all * np.nan, "v": lambda all: all[1:]}
    for column, damage in damages.items():
        state = plan_of(rows.pieces(1)).__getstate__()
        state["compressed"]["nodes"][column] = damage(state["compressed"]["nodes"][column])
        with pytest.raises(ValueError, match="incomplete|NaN|length"):
            object.__new__(ct.Plan).__setstate__(state)


def test_without_datasets_and_frequencies_there_are_fewer_nodes(rows):
    plan = plan_of(piece.replace(dataset=None, frequency=None) for piece in rows.pieces(2))
    assert len(pickle.dumps(plan)) < len(pickle.dumps(plan_of(rows.pieces(2)))) / 3
    assert rows.share_of_promise(plan, POINTS) < 1
    assert plan.stats().uncompressed_models == 0


def test_compressing_past_the_memory_limit_is_an_error(rows):
    with pytest.raises(MemoryError, match="compressing .* memory_limit"):
        plan_of(rows.pieces(2), memory_limit=10_000)


def test_few_rows_and_flagged_ones(rows):
    first, second = (piece.select(slice(3)) for piece in rows.pieces(2))
    pieces = [first.select(slice(0)), first.replace(weights=0), second]
    assert plan_of(pieces).chi2(STEEP) == pytest.approx(second.plan().chi2(STEEP), rel=1e-9)
    assert plan_of(pieces[:2]).chi2(STEEP) == 0


def test_pieces_that_do_not_belong_together(rows):
    first, second = rows.pieces(2)
    here, there = first.replace(phase_centre=(1.0, 0.5)), second.replace(phase_centre=(1.0, 0.5001))
    for pieces, options, message in [
        ([], {}, "no pieces"),
        ([first, second.replace(frequency=None)], {}, "piece 1: only some of the pieces have a frequency"),
        ([here, there], {}, "piece 1: its phase centre"),
        ([first], {"dataset": first.dataset}, "each piece must bring"),
        ([first], {"tolerance": 1e-11}, "^rounding .* tolerance below 1e-9"),
        ([first], {"field_radius": -1.0}, "^field_radius is"),
        ([first], {"beam": "ALMA"}, "beam is .ALMA., but"),
        ([first], {"field_radius": None}, "needs a field_radius"),
    ]:
        with pytest.raises(ValueError, match=message):
            plan_of(pieces, **options)
    for pieces, options in [(first, {}), ("a.ms", {}), ([first.u], {}), ([first], {"colour": 1})]:
        with pytest.raises(TypeError, match="Visibilities|colour"):
            plan_of(pieces, **options)
    with pytest.warns(UserWarning, match="shifted by different amounts"):
        plan_of([first, second.shift(dra=1e-7)])

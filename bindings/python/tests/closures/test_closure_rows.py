"""Which rows make closure quantities: their order, their times, their strength, and what is refused."""

import pickle

import numpy as np
import pytest
from files.support import public_data
from gains.support import turned_round

import cittert as ct

from .arrays import UAS, binary, dense_chi2, listed_chi2, observe, whatever_gains_miss, with_gains

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
DATA, MODEL = observe(binary()), binary(ratio=0.38)
SCANS = np.add.outer(np.arange(5) * 1800.0, np.arange(12) * 10).ravel()


def assert_same(found, expected, model=MODEL, rel=1e-9):
    assert (len(found.phases), len(found.log_amplitudes)) == (len(expected.phases), len(expected.log_amplitudes))
    assert found.chi2(model) == pytest.approx(expected.chi2(model), rel=rel)


def averaged_with_own_times(data, seconds):
    """As by a program that gives each baseline the mean of its own times."""
    return data.average(time=seconds).replace(time=data.replace(vis=data.time).average(time=seconds).vis.real)


def test_rows_may_come_in_any_order_and_with_either_antenna_first():
    rng = np.random.default_rng(0)
    data = with_gains(DATA).select(rng.permutation(len(DATA)))
    flipped = turned_round(data, rng.random(len(data)) < 0.5)
    flipped = flipped.replace(antenna1=1000 * flipped.antenna1, antenna2=1000 * flipped.antenna2)
    assert_same(flipped.closures(), DATA.closures())


def test_duplicates_are_averaged():
    twice = DATA.select(np.repeat(np.arange(len(DATA)), 2))
    apart = twice.replace(vis=twice.vis + np.tile([0.03, -0.01], len(DATA)))
    assert_same(apart.replace(weights=twice.weights * np.tile([0.25, 0.75], len(DATA))).closures(), DATA.closures())


def test_autocorrelations_and_flagged_rows_are_left_out():
    bad = np.arange(len(DATA)) % 7 == 0
    expected = DATA.select(~bad).closures()
    assert_same(DATA.replace(antenna2=np.where(bad, DATA.antenna1, DATA.antenna2)).closures(), expected)
    assert_same(DATA.replace(vis=np.where(bad, np.nan, DATA.vis), weights=DATA.weights * ~bad).closures(), expected)
    assert_same(DATA.replace(vis=DATA.vis * ~bad).closures(min_snr=0), expected)


@pytest.mark.parametrize("column", ["frequency", "channel", "spw", "field", "dataset"])
def test_each_of_these_has_gains_of_its_own(column):
    parts = [with_gains(observe(binary(), seed=seed), seed) for seed in (0, 2)]
    label = np.repeat([1, 2], len(DATA))
    both = parts[0].join(parts[1]).replace(dataset=None)
    with pytest.raises(ValueError, match="antennas 0 and 1 have several rows at time 0, with different u and v"):
        both.closures()
    closures = both.replace(**{column: 1e11 * label if column == "frequency" else label}).closures()
    assert closures.chi2(MODEL) == pytest.approx(sum(part.closures().chi2(MODEL) for part in parts))


def test_weak_visibilities_and_a_cut_in_baseline_leave_all_that_the_rest_can_give():
    data = observe(binary(), stations=8, noise=0.05).select(baseline=(1.5e9, None))
    strong = data.select(abs(data.vis) * np.sqrt(data.weights) >= 8)
    assert 0.5 < len(strong) / len(data) < 0.9
    chi2, ranks = dense_chi2(strong, MODEL, whatever_gains_miss)
    closures = with_gains(data).closures(min_snr=8)
    assert (len(closures), listed_chi2(closures, MODEL)) == (ranks.sum(), pytest.approx(chi2.sum()))


@pytest.mark.parametrize("kept", [1.0, 0.6])
@pytest.mark.parametrize(("time", "seconds", "moments"), [("scan", 600, 5), (600, 600, 5), (60, 60, 10)])
def test_averages_keep_their_baselines_together(kept, time, seconds, moments):
    data = observe(binary(), times=SCANS, kept=kept)
    closures, averaged = data.closures(time=time), averaged_with_own_times(data, seconds)
    assert len(np.unique(closures.phases.time)) == moments < len(np.unique(averaged.time))
    assert len(closures) == pytest.approx(19 * moments, abs=0 if kept == 1 else 4)
    assert_same(averaged.closures(), closures)
    assert closures.chi2(binary()) < len(closures) + 4 * np.sqrt(2 * len(closures))


def test_times_that_differ_by_rounding_are_one():
    data = observe(binary(), times=SCANS)
    jittered = data.replace(time=data.time + np.random.default_rng(0).normal(0, 1e-3, len(data)))
    for time in None, 60:
        assert_same(jittered.closures(time=time), data.closures(time=time))


def test_integrations_stay_apart_where_most_rows_are_flagged():
    """A baseline's usual step is then several integrations, whose gains differ."""
    times = np.arange(200) * 10 + np.random.default_rng(0).normal(0, 0.01, 200)
    data = observe(binary(), stations=8, times=times, kept=0.15)
    chi2, ranks = dense_chi2(data, MODEL, whatever_gains_miss)
    closures = with_gains(data).closures()
    assert (len(closures), listed_chi2(closures, MODEL)) == (ranks.sum(), pytest.approx(chi2.sum()))


def test_a_station_that_rises_joins_its_own_time():
    data = observe(binary(), times=SCANS)
    data = data.select((data.antenna2 < 5) | (data.time > 60))
    assert_same(averaged_with_own_times(data, 60).closures(), data.closures(time=60))


@pytest.mark.parametrize("kept", [0.5, 0.3])
def test_averaging_first_changes_nothing_however_much_is_flagged(kept):
    data = observe(binary(), stations=8, times=np.arange(240) * 10, kept=kept)
    assert_same(data.average(time=60).closures(), data.closures(time=60))


def test_times_stay_apart_where_no_baseline_is_seen_twice():
    data = observe(binary(), stations=5, times=[0, 600])
    data = data.select((data.antenna2 < 3) == (data.time == 0))
    chi2, ranks = dense_chi2(data, MODEL, whatever_gains_miss)
    closures = with_gains(data).closures()
    assert (len(closures), listed_chi2(closures, MODEL)) == (ranks.sum(), pytest.approx(chi2.sum()))


def test_scans_with_no_pauses_between_them_warn():
    with pytest.warns(UserWarning, match="moves by .* while it is averaged"):
        DATA.replace(weights=1e4).closures(time="scan")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, {"min_snr": -1}, "min_snr is -1"),
        (DATA, {"min_snr": np.nan}, "min_snr is nan"),
        (DATA, {"systematic": 5}, "0.01 for 1%"),
        (DATA, {"systematic": np.nan}, "systematic is nan"),
        (DATA, {"time": 0}, "positive number of seconds"),
        (DATA, {"time": "scans"}, 'or "scan"'),
        (DATA, {"only": "phase"}, 'must be "phases", "amplitudes" or None'),
        (DATA, {"w": DATA.u}, "w= cannot be an array"),
        (DATA, {"tolerance": 1e-20}, "tolerance"),
        (DATA, {"min_snr": 1e6}, "no closure quantities: .* 120 of the 120 visibilities are below min_snr"),
        (DATA.select(antenna=0), {}, "no closure quantities: a phase takes a loop of 3 antennas"),
        (DATA.select(DATA.antenna2 < 3), {"only": "amplitudes"}, "no closure amplitudes"),
        (DATA.replace(antenna1=None), {}, "no antenna1 column to form closure quantities from"),
        (DATA.replace(antenna2=None), {}, "no antenna2 column to form closure quantities from"),
        (DATA.replace(time=None), {}, "no time column to form closure quantities from"),
        (DATA.select(slice(0)), {}, "no row between two antennas"),
        (DATA.replace(weights=0.0), {}, "no row between two antennas"),
        (DATA.replace(u=np.roll(DATA.u, 1)), {}, "do not close"),
        (DATA.replace(u=np.roll(DATA.u, 1)), {"only": "amplitudes"}, "do not close"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        data.closures(**options)


def test_three_antennas_give_phases_alone():
    data = DATA.select(DATA.antenna2 < 3)
    closures = data.closures()
    assert repr(closures) == "<Closures: 8 phases and 0 log amplitudes, from 24 visibilities>"
    assert listed_chi2(closures, MODEL) == pytest.approx(dense_chi2(data, MODEL)[0][0])
    assert closures.residuals(MODEL)[1].shape == (0,)


def test_a_pickle_gives_the_same_bits():
    closures = with_gains(DATA).closures(systematic=0.02, only="phases", tolerance=1e-8)
    chi2, twin = closures.chi2(MODEL), pickle.loads(pickle.dumps(closures))
    assert (twin.chi2(MODEL), repr(twin), twin.plan.tolerance) == (chi2, repr(closures), 1e-8)
    assert b"cittert." not in pickle.dumps(closures), "it names a private module"


@pytest.mark.parametrize(("name", "size"), [("m87.uvfits", 20 * UAS), ("mojave.uvfits", 300 * UAS)])
def test_public_data_are_unmoved_by_gains(name, size):
    pytest.importorskip("astropy")
    data, model = ct.read(public_data(name)), ct.Ring(1.0, size, size / 4) + ct.Point(0.1, dra=size)
    closures = data.closures(min_snr=5)
    assert min(len(closures.phases), len(closures.log_amplitudes)) > 100
    assert_same(with_gains(data).closures(min_snr=5), closures, model, rel=1e-7)

"""The closure χ², against dense references and simulations."""

import numpy as np
import pytest
from gains.support import dense_terms
from scipy import stats

import cittert as ct

from .arrays import UAS, binary, dense_chi2, listed_chi2, observe, whatever_gains_miss, with_gains

NEARBY = binary(ratio=0.38, east=29.0)


@pytest.mark.parametrize("stations", [4, 5, 9])
@pytest.mark.parametrize("systematic", [0.0, 0.03])
def test_the_quantities_hold_all_triangles_and_quadrangles(stations, systematic):
    data = observe(binary(), stations=stations)
    chi2, ranks = dense_chi2(data, NEARBY, systematic=systematic)
    closures = data.closures(min_snr=0, systematic=systematic)
    assert [len(closures.phases), len(closures.log_amplitudes)] == ranks.tolist()
    assert len(closures) == 8 * ((stations - 1) * (stations - 2) + stations * (stations - 3)) // 2
    assert listed_chi2(closures, NEARBY) == pytest.approx(chi2.sum(), rel=1e-7)
    for only, expected in zip(["phases", "amplitudes"], chi2, strict=True):
        one_kind = data.closures(min_snr=0, systematic=systematic, only=only)
        assert listed_chi2(one_kind, NEARBY) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("kept", [0.2, 0.35, 0.7])
def test_stations_and_baselines_come_and_go(kept):
    """Sparse arrays fall apart, and have loops that no triangle or quadrangle spans."""
    data = observe(binary(), stations=9, times=np.arange(60) * 100.0, kept=kept)
    chi2, ranks = dense_chi2(data, NEARBY, whatever_gains_miss)
    closures = with_gains(data).closures(min_snr=0)
    assert [len(closures.phases), len(closures.log_amplitudes)] == ranks.tolist()
    assert listed_chi2(closures, NEARBY) == pytest.approx(chi2.sum(), rel=1e-7)


def two_triangles_and_a_bridge():
    data = observe(binary())
    return data.select(np.isin(10 * data.antenna1 + data.antenna2, [1, 4, 14, 23, 25, 35, 45]))


def test_a_loop_may_cross_a_baseline_twice():
    data = two_triangles_and_a_bridge()
    chi2, ranks = dense_chi2(data, NEARBY, whatever_gains_miss)
    assert len(data.closures()) == ranks.sum() == 8 * 3
    assert listed_chi2(with_gains(data).closures(), NEARBY) == pytest.approx(chi2.sum(), rel=1e-7)


@pytest.mark.parametrize("kept", [0.35, 1.0, "bridged"])
@pytest.mark.parametrize("only", [None, "phases", "amplitudes"])
def test_on_strong_data_chi2_is_that_of_the_quantities(kept, only):
    data = two_triangles_and_a_bridge() if kept == "bridged" else observe(binary(), stations=9, kept=kept)
    data = data.replace(weights=1e6 * data.weights).simulate(binary(), seed=0)
    closures, model = with_gains(data).closures(only=only, tolerance=1e-10), binary(ratio=0.40001)
    assert closures.chi2(model) == pytest.approx(listed_chi2(closures, model), rel=1e-3)


def test_a_systematic_error_adds_to_the_noise():
    data = observe(binary())
    weights = 1 / (1 / data.weights + (0.03 * abs(data.vis)) ** 2)
    expected = dense_terms(ct.sample(NEARBY, data.u, data.v), data.replace(weights=weights), data.time, 1e3, 1e3)[0]
    assert with_gains(data).closures(systematic=0.03).chi2(NEARBY) == pytest.approx(expected, rel=1e-4)


def test_each_value_is_that_of_its_antennas():
    data = with_gains(observe(binary(), stations=7, kept=0.6))
    closures, vis = data.closures(), {}
    for time, first, second, value in zip(data.time, data.antenna1, data.antenna2, data.vis, strict=True):
        vis[time, first, second], vis[time, second, first] = value, value.conjugate()

    def sides(kind):
        for time, loop in zip(kind.time, kind.antennas, strict=True):
            yield np.array([vis[time, a, b] for a, b in zip(loop, np.roll(loop, -1), strict=True)])

    np.testing.assert_allclose(closures.phases.values, [np.angle(side.prod()) for side in sides(closures.phases)])
    ratios = [abs(side[::2].prod() / side[1::2].prod()) for side in sides(closures.log_amplitudes)]
    np.testing.assert_allclose(closures.log_amplitudes.values, np.log(ratios))


@pytest.mark.parametrize("model", [binary(), ct.Ring(1.0, 25 * UAS, 3 * UAS)], ids=["true", "far off"])
@pytest.mark.parametrize("min_snr", [0, 3, 10])
def test_station_gains_change_nothing(model, min_snr):
    data = observe(binary(), stations=8, noise=0.05, kept=0.8)
    plain = data.closures(min_snr=min_snr)
    for seed in range(3):
        corrupted = with_gains(data, seed, scatter=2.0).closures(min_snr=min_snr)
        assert len(corrupted) == len(plain)
        assert corrupted.chi2(model) == pytest.approx(plain.chi2(model), rel=1e-9)


def test_flux_and_position_change_nothing():
    closures = observe(binary()).closures()
    assert closures.chi2(7 * NEARBY.shift(500 * UAS, 90 * UAS)) == pytest.approx(closures.chi2(NEARBY), rel=1e-7)


def assert_follows_chi2(data, model):
    """Each time is a trial of its own."""
    closures = data.closures()
    assert abs(closures.chi2(model) - len(closures)) < 4 * np.sqrt(2 * len(closures))
    trials = [data.select(data.time == time).closures() for time in np.unique(data.time)[:150]]
    assert stats.kstest([stats.chi2.cdf(trial.chi2(model), len(trial)) for trial in trials], "uniform").pvalue > 0.01


def test_its_distribution_under_noise():
    assert_follows_chi2(with_gains(observe(binary(), times=np.arange(600) * 60.0)), binary())


def test_phases_that_straddle_pi():
    """A ring's visibilities are real, so its closure phases are 0 or ±π."""
    ring = ct.Ring(1.0, 25 * UAS, 2 * UAS)
    data = with_gains(observe(ring, times=np.arange(600) * 60.0, noise=0.001))
    values = data.closures().phases.values
    assert min(np.mean(values > 3), np.mean(values < -3)) > 0.1
    assert_follows_chi2(data, ring)


@pytest.mark.parametrize("weak", range(10))
def test_a_weak_baseline_that_is_half_a_turn_off_costs_only_its_own_error(weak):
    """Were it a side of several triangles, some would wrap to +π and some to −π, and their precise difference to 2π."""
    data = observe(ct.Point(1.0), stations=5, times=np.arange(40) * 60.0, noise=0.001)
    is_weak = np.arange(len(data)) % 10 == weak
    data = data.replace(vis=np.where(is_weak, -1, data.vis), weights=np.where(is_weak, 4.0**2, data.weights))
    closures = with_gains(data).closures(only="phases")
    for chi2, apart in (listed_chi2(closures, ct.Point(1.0)), np.pi), (closures.chi2(ct.Point(1.0)), 2):
        assert chi2 == pytest.approx(40 * (4 * apart) ** 2 + len(closures) - 40, rel=0.02)


def test_batches(device, precision):
    data, ratios = observe(binary()), np.linspace(0.3, 0.5, 5)
    closures = data.closures(device=device, precision=precision, tolerance=1e-5)
    assert (closures.plan.precision, closures.plan.tolerance) == (precision, 1e-5)
    expected = [dense_terms(ct.sample(binary(ratio), data.u, data.v), data, data.time, 1e3, 1e3)[0] for ratio in ratios]
    np.testing.assert_allclose(closures.chi2(binary(ratios)), expected, rtol=1e-3)
    assert type(closures.chi2(binary())) is type(closures.log_likelihood(binary())) is float
    for walkers in 0, 1:
        assert closures.chi2(binary(ratios[:walkers])).shape == (walkers,)
    for batch, one in zip(closures.residuals(binary(ratios)), closures.residuals(binary(ratios[3])), strict=True):
        np.testing.assert_allclose(batch[3], one, atol=1e-4)


def test_a_model_that_vanishes_explains_nothing_and_has_no_quantities():
    data = observe(binary())
    assert data.closures().chi2(binary(flux=0.0)) == pytest.approx(data.weights @ abs(data.vis) ** 2)
    with pytest.raises(ValueError, match="visibility is 0"):
        data.closures().residuals(binary(flux=0.0))

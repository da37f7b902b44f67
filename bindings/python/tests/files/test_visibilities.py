"""What is done to visibilities before and after a fit, against closed forms and known noise."""

import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

from .support import assert_same, fringe, noise

DATA = noise(200, frequency=np.repeat([100e9, 230e9], 100))
GEOMETRY = {"inc": 60 * deg, "pa": 30 * deg, "dra": 0.3 * arcsec, "ddec": -0.1 * arcsec}
SIGMA = 0.2 * arcsec


def gaussian(data):
    """1 Jy, with its major axis 30 degrees east of north and its minor axis half as long."""
    major = data.u * np.sin(30 * deg) + data.v * np.cos(30 * deg)
    minor = data.u * np.cos(30 * deg) - data.v * np.sin(30 * deg)
    return np.exp(-2 * (np.pi * SIGMA) ** 2 * (major**2 + minor**2 / 4)) * fringe(data, 0.3 * arcsec, -0.1 * arcsec)


def test_columns_are_flat_and_fixed():
    u = np.arange(6.0).reshape(2, 3)
    data = ct.Visibilities(u, u, u, 2, frequency=[[1e9], [2e9]])
    assert (list(data.u), list(data.weights)) == ([0, 1, 2, 3, 4, 5], [2] * 6)
    assert repr(data) == "<Visibilities: 6 rows, baselines 0 to 0.007071 klambda, 1 to 2 GHz>"
    with pytest.raises(ValueError, match="read-only"):
        data.u *= 2
    with pytest.raises(AttributeError, match=r"replace\(weights="):
        data.weights = 1
    assert u.flags.writeable


def test_masked_rows_get_no_weight():
    data = ct.Visibilities([1, 2], [0, 0], np.ma.masked_invalid([np.nan, 3]), [1, 4])
    assert list(data.weights) == [0, 4]
    assert data.plan().chi2(ct.Point(1.0)) == pytest.approx(16)
    assert list(data.shift(dra=1e-20).bin(1).vis) == [pytest.approx(3)]


def test_quantities_are_converted(tmp_path):
    units = pytest.importorskip("astropy.units")
    data = ct.Visibilities(DATA.u, DATA.v, DATA.vis * 1e3 * units.mJy, DATA.weights / 1e6 / units.mJy**2, 2 * units.GHz)
    assert_same(data.shift(dra=1 * units.arcsec), DATA.shift(dra=arcsec))
    assert len(data.select(frequency=(1 * units.GHz, 3 * units.GHz))) == len(DATA)
    with pytest.raises((TypeError, ValueError), match="u "):
        data.replace(u=DATA.u * units.m)
    (tmp_path / "a.txt").write_text("1 2 3 4 5")
    assert ct.read(tmp_path / "a.txt", units=units.m, wavelength=2 * units.mm).u[0] == pytest.approx(500)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DATA.replace(v=[1.0]), r"v has shape \(1,\), but u has shape \(200,\)"),
        (lambda: DATA.replace(weights=[1, 2]), "weights has shape"),
        (lambda: DATA.replace(weights=2 - np.arange(200)), r"weights\[3\] is negative"),
        (lambda: DATA.replace(vis=np.where(np.arange(200) == 7, np.nan, 0)), r"vis\[7\] is NaN"),
        (lambda: DATA.replace(frequency=0), r"frequency\[0\] is below 1 MHz"),
        (lambda: DATA.shift(dra=0.3), "multiply it by cittert.arcsec"),
        (lambda: DATA.deproject(inc=35, pa=86), "multiply it by cittert.deg"),
        (lambda: DATA.deproject(inc=[0, 1], pa=0), "inc .* must be one number"),
        (lambda: DATA.select(baseline=(2, 1)), "lowest, highest"),
        (lambda: noise(5).select(frequency=(1, 2)), "no frequencies"),
        (lambda: DATA.join(noise(5)), "only some parts have frequencies"),
        (lambda: DATA.bin([3, 2, 1]), "increase"),
        (lambda: DATA.residuals(ct.Point([1.0, 2.0])), "expected one model"),
        (lambda: noise(20).weight_scale(), "too few rows"),
        (lambda: DATA.weight_scale(DATA.vis), "no scatter"),
        (lambda: DATA.write_ms("a.ms", DATA.vis), "read from one Measurement Set"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_select_and_join_undo_each_other():
    low, high = DATA.select(frequency=(None, 100e9)), DATA.select(DATA.frequency > 100e9)
    joined = ct.Visibilities.join(low.select(slice(40)), low.select(np.arange(40, 100)), high)
    assert_same(joined, DATA, rtol=0)
    assert np.array_equal(joined.frequency, DATA.frequency)
    lengths = np.sort(DATA.baseline)
    assert np.array_equal(np.sort(DATA.select(baseline=(lengths[5], lengths[9])).baseline), lengths[5:10])
    assert repr(DATA.select([])) == "<Visibilities: 0 rows>"


def test_shift_centres_a_source():
    point = DATA.replace(vis=fringe(DATA, 2 * arcsec, -3 * arcsec))
    np.testing.assert_allclose(point.shift(dra=2 * arcsec, ddec=-3 * arcsec).vis, 1)
    wide = ct.Visibilities([2.5], [0], [1j], 1)
    np.testing.assert_allclose(wide.shift(dra=0.1).shift(dra=0.4).vis, 1)


def test_deprojection_makes_a_disc_round_and_real():
    face_on = DATA.replace(vis=gaussian(DATA)).deproject(**GEOMETRY)
    np.testing.assert_allclose(face_on.vis, np.exp(-2 * (np.pi * SIGMA * face_on.baseline) ** 2))


def test_residuals_and_plan_agree_with_the_closed_form():
    data, model = DATA.replace(vis=DATA.vis + gaussian(DATA)), ct.Gaussian(1.0, SIGMA, **GEOMETRY)
    np.testing.assert_allclose(data.residuals(model).vis, DATA.vis, atol=1e-6)
    assert data.plan(tolerance=1e-10).chi2(model) == pytest.approx(np.sum(DATA.weights * np.abs(DATA.vis) ** 2))


def test_bins_by_hand():
    data = ct.Visibilities([1, 0, 5, 6, 9, 0.1], [0, 2, 0, 0, 0, 0], [1, 5j, np.nan, 2, 7, 7], [3, 1, 0, 25, 1, 1])
    binned = data.bin([1, 3, 4, 6])
    np.testing.assert_allclose(np.array(binned), [[1.25, 6], [0.75 + 1.25j, 2], [0.5, 0.2], [2, 1]])
    assert data.bin(3).rows.sum() == 5
    assert data.select([]).bin().baseline.size == 0


def test_binned_errors_match_the_scatter():
    binned = noise(50_000).bin(1000)
    assert np.std([binned.vis.real / binned.error, binned.vis.imag / binned.error]) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("channels", [1, 20])
def test_the_scale_of_wrong_weights_is_recovered(channels):
    data = noise(40_000, frequency=1e11 + np.arange(40_000) % channels)
    sky = gaussian(data) * 0.3
    data = data.replace(vis=data.vis + sky, weights=data.weights * 4)
    assert data.weight_scale(sky) == pytest.approx(0.25, rel=0.02)
    assert data.weight_scale() == pytest.approx(0.25, rel=0.04)
    mirrored = data.replace(u=-data.u, v=-data.v, vis=data.vis.conj())
    assert data.join(mirrored).weight_scale() == pytest.approx(0.25, rel=0.04)


@pytest.mark.parametrize("compact_weight", [0.01, 100])
def test_a_compact_observation_counts_by_its_rows_though_it_has_most_of_the_close_pairs(compact_weight):
    def observation(rows, size, weight, scale, seed):
        data = noise(rows, seed)
        vis = data.vis * np.sqrt(data.weights / (weight * scale))
        return ct.Visibilities(size * data.u, size * data.v, vis, weight)

    data = observation(10_000, 0.2, compact_weight, 2.0, seed=1).join(observation(30_000, 1, 1, 0.5, seed=2))
    assert data.weight_scale() == pytest.approx(1 / (0.25 / 2.0 + 0.75 / 0.5), rel=0.08)


def test_pickles_carry_a_format():
    assert_same(pickle.loads(pickle.dumps(DATA)), DATA, rtol=0)
    with pytest.raises(ValueError, match="newer release"):
        ct.Visibilities.__new__(ct.Visibilities).__setstate__({"format": 2})

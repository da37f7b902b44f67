"""Models and rows that lie far out take other methods than the rest, and must still be right."""

from dataclasses import replace

import numpy as np
import pytest
import references
from mosaics import power
from scipy.special import j1
from workloads import rotate

import cittert as ct
from cittert import arcsec

_rng = np.random.default_rng(14)
U, V = _rng.uniform(-1e6, 1e6, (2, 4000))
LONGEST = np.hypot(U, V).max()
VIS = _rng.normal(0, 0.1, (4000, 2)) @ [1, 1j]


def cloud(*far, count=3000):
    """Points within an arcsec, and as many again times `part` around each far place."""
    places = [_rng.uniform(-1, 1, (2, count))]
    places += [np.array([[east], [north]]) + _rng.uniform(-1, 1, (2, int(part * count))) for east, north, part in far]
    east, north = _rng.permutation(np.hstack(places), axis=1) * arcsec
    return ct.Points(east, north, _rng.uniform(-0.2, 1, east.size) / east.size, pa=0.4, dra=2 * arcsec)


CLOUDS = {
    "two outliers": cloud((150, 0, 4e-4), (0, -3000, 4e-4)),
    "three clusters": cloud((200, 90, 1), (200, -400, 0.5), (-700, 0, 0.002)),
}


@pytest.mark.parametrize("name", CLOUDS)
@pytest.mark.parametrize("curved", [False, True], ids=["flat", "w and a beam"])
def test_clusters_of_points(name, curved, device):
    points, w = CLOUDS[name], 0.3 * U if curved else None
    beam = ct.GaussianBeam(900 * arcsec, dra=100 * arcsec) if curved else None
    plan = ct.Plan(U, V, VIS, 1.0, w=w, beam=beam, tolerance=1e-8, device=device, memory_limit=1e8)
    east, north = rotate(points.east, points.north, -points.pa) + np.array([[points.dra], [0]])
    seen = power(beam, east, north, 1.0) if curved else np.ones(east.size)
    exact = references.exact_points(east, north, points.flux * seen, U, V, w if curved else 0.0)
    # A direct sum of them all would be closer.
    assert 1e-13 < np.abs(plan.sample(points) - exact).max() < 1e-8 * np.abs(points.flux).sum()

    gradient, some = plan.gradient(points)[1], np.argsort(np.hypot(east, north))[[0, 1, 3001, -2, -1]]
    for point in some:
        unit = references.exact_points(east[point], north[point], seen[point], U, V, w if curved else 0.0)
        assert gradient.flux[point] == pytest.approx(2 * np.vdot(exact - VIS, unit).real, abs=1e-4)
    step = np.array([1, -1]) * 1e-12
    slope = np.diff(plan.chi2(replace(points, dra=points.dra + step)))[0] / np.diff(step)[0]
    assert gradient.dra == pytest.approx(slope, rel=1e-3)


def test_points_whose_raster_does_not_fit_are_summed_directly(device):
    points = ct.Points(*_rng.uniform(-8, 8, (2, 1500)) * arcsec, np.full(1500, 1 / 1500))
    plans = [ct.Plan(U, V, VIS, 1.0, memory_limit=limit, device=device) for limit in (1e6, None)]
    exact = references.exact_points(points.east, points.north, points.flux, U, V)
    errors = [np.abs(plan.sample(points) - exact).max() for plan in plans]
    assert errors[0] < 1e-13 < errors[1] < 1e-6


def test_scattered_points_repeat_to_the_bit(device):
    points, plan = cloud(count=100_000), ct.Plan(U, V, VIS, 1.0, device=device)
    batch = replace(points, flux=points.flux * np.array([[1.0], [0.0], [1e-200], [1.0]]))
    assert len({plan.chi2(points) for _ in range(4)} | {*plan.chi2(batch)[[0, 3]]}) == 1
    assert plan.chi2(batch)[1:3] == pytest.approx(np.sum(np.abs(VIS) ** 2), rel=1e-12)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-12])
def test_a_batch_of_profiles_of_every_width(tolerance, device):
    plan = ct.Plan(U, V, VIS, 1.0, tolerance=tolerance, device=device)
    outer = np.array([3000, 1, 100, 130, 700, 3000, 200, 490, 520, *np.linspace(900, 910, 11)]) / LONGEST
    discs = ct.Profile(outer[:, None] * [0, 0.3, 1], np.ones(3) / (np.pi * outer[:, None] ** 2))
    x = 2 * np.pi * outer[:, None] * np.hypot(U, V)
    assert np.abs(plan.sample(discs) - 2 * j1(x) / x).max() < tolerance
    # χ² is quadratic in the intensities, so their derivatives give its change along a ray exactly.
    expected = 2 * np.sum(2 * j1(x) / x * (2 * j1(x) / x - VIS.real), axis=1)
    along_ray = np.sum(plan.gradient(discs)[1].intensity * discs.intensity, axis=1)
    np.testing.assert_allclose(along_ray, expected, atol=1e3 * tolerance)


def test_a_far_flagged_row_changes_no_other(device):
    near = np.arange(len(U)) % 3 == 0
    u, v, weights = np.append(U, 9 * LONGEST), np.append(V, 0), np.append(~near, 0)
    with_it, without = ct.Plan(u, v, u * 0, weights, device=device), ct.Plan(U, V, U * 0, ~near, device=device)
    points = cloud()
    samples = with_it.sample(points)
    np.testing.assert_array_equal(samples[:-1], without.sample(points))
    assert samples[-1] == pytest.approx(ct.sample(points, u[-1:], v[-1:])[0], abs=1e-6)

"""A mosaic from CASA's simulator: three pointings of 12 m dishes and two of 7 m, at a declination of -62°."""

import numpy as np
import pytest
from mosaic_sky import ARCSEC, CENTRE, POINT, POINTINGS, RING
from scipy.optimize import least_squares

import cittert as ct

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SCRIPT = "make_mosaic.py"


@pytest.mark.parametrize("name", ["mosaic.ms", "ALMA.uvfits"])
def test_the_sign_of_w(folder, name):
    """Long baselines resolve the ring out, and leave the point's phase."""
    data = ct.read(folder / name, phase_centre=CENTRE).select(baseline=(5e5, None), field="ALMA_0")
    east, north = POINT["dra"], POINT["ddec"]
    flat = data.vis * np.exp(-2j * np.pi * (data.u * east + data.v * north))
    curvature = 2 * np.pi * data.w * (np.sqrt(1 - east**2 - north**2) - 1)
    right, none, wrong = (np.abs(np.angle(flat) - sign * curvature).max() for sign in (1, 0, -1))
    assert right < 1e-3
    assert none > 0.3
    assert wrong > 0.6


def test_pointings_and_executions(folder):
    data = ct.read(folder / "mosaic.ms")
    np.testing.assert_allclose(data.phase_centre, CENTRE, rtol=0, atol=1e-12)
    np.testing.assert_allclose([one[:2] for one in data.pointings], np.vstack([*POINTINGS.values()]), atol=1e-12)
    assert [one.dishes[0] for one in data.pointings] == [12, 12, 12, 7, 7]
    assert np.array_equal(data.dataset, data.field > 2)
    apart = ct.read([folder / "ALMA.ms", folder / "ACA.ms"])
    np.testing.assert_allclose(apart.vis, data.vis, atol=1e-6)


def test_a_fit_finds_the_point_and_the_ring(folder):
    data = ct.read(folder / "mosaic.ms")
    # CASA predicts the middle of each channel and integration, so nothing is smeared.
    plan = data.plan(smearing=None)
    units = np.array([1 if name == "flux" else ARCSEC for name in [*POINT, *RING]])

    truth = np.array([*POINT.values(), *RING.values()])

    def components(x):
        """`x` is 1 at the truth, so that the fit's steps are alike in Jy and in arcsec."""
        point, ring = np.split(truth + (x - 1) * units, [len(POINT)])
        return ct.Point(**dict(zip(POINT, point, strict=True))), ct.Ring(**dict(zip(RING, ring, strict=True)))

    def residuals(x):
        point, ring = components(x)
        return ((data.vis - plan.sample(point + ring)) * np.sqrt(data.weights)).view(float)

    start = np.where(units == 1, 0.8, 1.01)
    point, ring = components(least_squares(residuals, start, diff_step=3e-4, max_nfev=15).x)
    beam = 1 / data.baseline.max()
    for found, true in [(point, POINT), (ring, RING)]:
        assert found.flux == pytest.approx(true["flux"], rel=0.02)
        assert np.hypot(found.dra - true["dra"], found.ddec - true["ddec"]) < beam / 50
    assert ring.radius == pytest.approx(RING["radius"], rel=0.002)

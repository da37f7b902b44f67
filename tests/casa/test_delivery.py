"""Sets as an observatory delivers them: with raw windows, a calibrator, or a star that moves."""

import numpy as np
import pytest
from astropy.io import fits

import cittert as ct

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SCRIPT = "make_delivery.py"


@pytest.mark.parametrize("name", ["delivery.ms", "split.ms", "delivery.uvfits", "imported.ms"])
def test_only_the_targets_calibrated_window_is_read(folder, name):
    np.testing.assert_allclose(ct.read(folder / name).vis, [0.1] * 12, rtol=1e-6)
    np.testing.assert_allclose(ct.read(folder / name, field="quasar").vis, [1] * 12, rtol=1e-6)


@pytest.mark.parametrize("window", [1, 2, 3])
def test_a_raw_window_is_read_when_named(folder, window):
    np.testing.assert_allclose(ct.read(folder / "split.ms", spw=window).vis, 2.5e-5, rtol=1e-6)


def test_a_mosaic_of_a_star_with_a_proper_motion(folder):
    assert fits.getdata(folder / "star.uvfits", "AIPS SU")["PMDEC"] * 3600 * 365.25 == pytest.approx([10.4] * 2)
    original, exported = ct.read(folder / "star.ms"), ct.read(folder / "star.uvfits")
    np.testing.assert_allclose(exported.phase_centre, np.radians([60, -30.0015]), rtol=1e-10)
    np.testing.assert_allclose(exported.vis, original.vis, atol=1e-4)

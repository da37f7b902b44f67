"""Default fits of a point off the pointing, in sets that CASA simulated, rephased, smoothed and split."""

import numpy as np
import pytest
from mosaic_sky import ARCSEC, CENTRE, LONE_POINT

import cittert as ct

# CASA's beam is up to 2% higher than the physical one.
BEAM_ERROR = 0.02
# The part of the first set's independent channels that each holds the information of.
SHARES = {"smoothed.ms": 63 / 64, "split.ms": 48 / 64, "regridded.ms": 48 / 64, "binned.ms": 48 / 64}
SCRIPT = "make_instrument.py"


def fitted(path):
    def sky(flux, dra, ddec):
        return ct.Point(flux, dra=dra * ARCSEC, ddec=ddec * ARCSEC)

    fit = ct.fit(sky, ct.read(path, phase_centre=CENTRE), {"flux": 0.3, "dra": 12.1, "ddec": 8.9})
    assert fit.values["flux"] == pytest.approx(LONE_POINT["flux"], rel=BEAM_ERROR)
    for name in "dra", "ddec":
        assert fit.values[name] == pytest.approx(LONE_POINT[name] / ARCSEC, abs=4 * fit.errors[name])
    return fit


def test_one_field(folder):
    fit, data = fitted(folder / "field.ms"), ct.read(folder / "field.ms")
    no_beam = ct.fit(lambda flux: ct.Point(**LONE_POINT | {"flux": flux}), data, {"flux": 0.3}, beam=None)
    apparent = no_beam.values["flux"]
    assert apparent < 0.87 * fit.values["flux"]
    assert fit.errors["flux"] == pytest.approx(fit.values["flux"] / apparent / np.sqrt(data.weights.sum()), rel=0.02)


@pytest.mark.parametrize("name", ["rephased.ms", "rephased-averaged.ms"])
def test_a_rephased_mosaic_fits_as_it_did(folder, name):
    before, after = fitted(folder / "mosaic.ms"), fitted(folder / name)
    assert after.values["flux"] == pytest.approx(before.values["flux"], abs=0.2 * before.errors["flux"])
    assert after.errors["flux"] == pytest.approx(before.errors["flux"], rel=0.01)


@pytest.mark.parametrize("name", SHARES)
def test_smoothing_adds_no_information(folder, name):
    expected = fitted(folder / "field.ms").errors["flux"] / np.sqrt(SHARES[name])
    assert fitted(folder / name).errors["flux"] == pytest.approx(expected, rel=0.05)

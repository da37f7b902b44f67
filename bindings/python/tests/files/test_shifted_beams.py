"""A primary beam on data whose phase centre has moved away from where the dishes point."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .support import assert_same

pytestmark = pytest.mark.filterwarnings("error")

DATA = ct.Visibilities([1e4, 2e4], [0, -3e4], [1 + 2j, 3 - 4j], [5, 6], 230e9)
SHIFTED = DATA.shift(dra=10 * arcsec, ddec=-2 * arcsec)
BEAM = ct.GaussianBeam(20 * arcsec)
ADVICE = r"shifted by dra=10 \* arcsec, ddec=-2 \* arcsec.*give the beam dra=-10 \* arcsec, ddec=2 \* arcsec"


def stored(name):
    """These files must never be made again: they stand for those that users have kept."""
    return pickle.loads((Path(__file__).parent / name).read_bytes())


def test_the_advice_restores_the_flux_at_the_old_centre():
    source = ct.Point(1.0, dra=-10 * arcsec, ddec=2 * arcsec)
    with pytest.warns(ct.BeamWarning, match=ADVICE) as caught:
        np.testing.assert_allclose(abs(SHIFTED.plan(beam=BEAM).sample(source)), 0.5**1.04, rtol=1e-5)
    dra, ddec = (float(angle) * arcsec for angle in re.findall(r"=(\S+) \*", str(caught[0].message))[2:])
    np.testing.assert_allclose(abs(SHIFTED.plan(beam=ct.GaussianBeam(BEAM.fwhm, dra=dra, ddec=ddec)).sample(source)), 1)


@pytest.mark.parametrize(
    "data",
    [
        DATA.shift(dra=4 * arcsec).shift(dra=6 * arcsec, ddec=-2 * arcsec),
        SHIFTED.select([1]),
        SHIFTED.replace(weights=1, u=[1, 2]),
        SHIFTED.residuals(ct.Point(1.0)),
        SHIFTED.join(SHIFTED),
        pickle.loads(pickle.dumps(DATA.join(SHIFTED))).replace(weights=1).select([2, 3]),
        SHIFTED.join(DATA.select([])),
        copy.deepcopy(SHIFTED),
    ],
)
def test_the_shift_is_remembered(data):
    with pytest.warns(ct.BeamWarning, match=ADVICE):
        data.plan(beam=ct.AiryBeam(12.0))


@pytest.mark.parametrize("method", [SHIFTED.residuals, SHIFTED.weight_scale])
def test_the_warning_points_at_the_caller(method):
    with pytest.warns(ct.BeamWarning, match=ADVICE) as caught:
        method(ct.Point(1.0), beam=BEAM)
    assert [warning.filename for warning in caught] == [__file__]


def test_parts_with_different_shifts():
    with pytest.warns(ct.BeamWarning, match=r"different amounts, up to dra=11 \* arcsec.*a plan for each part"):
        DATA.join(SHIFTED).shift(dra=arcsec).plan(beam=BEAM)


@pytest.mark.parametrize(
    "data", [DATA, DATA.join(SHIFTED).select([0, 1]), DATA.shift(dra=1e-6).shift(dra=2e-6).shift(dra=-3e-6)]
)
def test_data_at_their_own_centre_do_not_warn(data):
    assert data.plan(beam=BEAM).beam == BEAM


def test_stored_pickles_of_the_first_release_open():
    """That release kept a shift only for data from a Measurement Set, as the second of these are."""
    plain, shifted = stored("visibilities-format-1.pickle")
    assert_same(plain, DATA)
    assert_same(shifted, SHIFTED)
    assert plain.plan(beam=BEAM).beam == BEAM
    with pytest.warns(ct.BeamWarning, match=ADVICE):
        shifted.plan(beam=BEAM)


def test_a_stored_pickle_with_shifts_opens():
    joined = stored("visibilities-format-1-shifts.pickle")
    assert_same(joined, DATA.join(SHIFTED))
    with pytest.warns(ct.BeamWarning, match=ADVICE):
        joined.select([2, 3]).plan(beam=BEAM)

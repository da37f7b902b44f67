"""A primary beam on data whose phase centre has moved away from where the dishes point."""

import copy
import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .support import assert_same, stored

pytestmark = pytest.mark.filterwarnings("error")

DATA = ct.Visibilities([1e4, 2e4], [0, -3e4], [1 + 2j, 3 - 4j], [5, 6], 230e9)
SHIFTED = DATA.shift(dra=10 * arcsec, ddec=-2 * arcsec)
BEAM = ct.GaussianBeam(20 * arcsec)


def assert_points_at(data, east, north):
    """Each row's beam is whole at its own place, in arcsec."""
    for row, place in enumerate(np.broadcast_to(np.transpose([east, north]), (len(data), 2)) * arcsec):
        assert abs(data.plan(beam=BEAM).sample(ct.Point(1.0, dra=place[0], ddec=place[1]))[row]) == pytest.approx(1)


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
    assert_points_at(data, -10, 2)


def test_parts_with_different_shifts():
    assert_points_at(DATA.join(SHIFTED).shift(dra=arcsec), [-1, -1, -11, -11], [0, 0, 2, 2])
    assert_points_at(DATA.shift(dra=1e-6).shift(dra=2e-6).shift(dra=-3e-6), 0, 0)


def test_stored_pickles_of_the_first_release_open():
    """That release kept a shift only for data from a Measurement Set, as the second of these are."""
    plain, shifted = stored("visibilities-format-1.pickle")
    assert_same(plain, DATA)
    assert_same(shifted, SHIFTED)
    assert plain.plan(beam=BEAM).beam == BEAM
    assert_points_at(shifted, -10, 2)


def test_a_stored_pickle_with_shifts_opens():
    joined = stored("visibilities-format-1-shifts.pickle")
    assert_same(joined, DATA.join(SHIFTED))
    assert_points_at(joined, [0, 0, -10, -10], [0, 0, 2, 2])

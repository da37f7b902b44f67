"""How the frames of frequencies move against the solar system's barycentre, by CASA's conventions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .extras import require

Floats = NDArray[np.float64]

_SUN_IN_LSRD = 274**0.5 * np.array([-0.0385568, -0.881138, 0.471285])
# The Sun's velocity in each frame, in km/s along the axes of J2000.
_OF_SUN = {
    "BARY": np.zeros(3),
    "LSRK": 20 * np.array([0.0145021, -0.865863, 0.500071]),
    "LSRD": _SUN_IN_LSRD,
    "GALACTO": _SUN_IN_LSRD + 220 * np.array([0.494109, -0.444830, 0.746982]),
    "LGROUP": 308 * np.array([0.593554, -0.177955, 0.784873]),
    "CMB": 369.5 * np.array([-0.971770, 0.202394, -0.121244]),
}
_DAY, _MJD_0 = 86400.0, 2_400_000.5
_TT_LESS_TAI = 32.184  # seconds
_SIDEREAL_RATE = 7.292115e-5  # radians a second
# Seconds. Velocities that are interpolated over this err by 0.03 m/s.
_STEP = 300.0


def approach(frame: str, direction: NDArray[Any], time: Floats, site: NDArray[Any]) -> Floats:
    """The speed of a frame towards each direction, in m/s.

    Args:
        direction: ra + i dec, in radians and J2000.
        time: UTC in seconds from MJD 0. Only GEO and TOPO need it.
        site: x + i y in the ITRF, in metres; z plays no part in the Earth's turning. Only TOPO needs it.
    """
    ra, dec = direction.real, direction.imag
    towards = np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], -1)
    if frame in _OF_SUN:
        return np.asarray(-1e3 * towards @ _OF_SUN[frame])
    before = np.unique(time // _STEP)
    nodes = _STEP * np.union1d(before, before + 1)
    orbit, x_axis, y_axis = (
        np.sum(towards * np.stack([np.interp(time, nodes, part) for part in vector.T], -1), -1)
        for vector in _earth(nodes)
    )
    return np.asarray(orbit if frame == "GEO" else orbit + _SIDEREAL_RATE * (site.real * y_axis - site.imag * x_axis))


def _earth(time: Floats) -> tuple[Floats, Floats, Floats]:
    """Its velocity in m/s, and its x and y axes.

    astropy's ERFA is called directly, since its frames would fetch the IERS's tables. Without those, UT1 is taken for
    UTC, which errs by 0.03 m/s. The bare ufuncs do not warn of dates whose leap seconds are not yet known.
    """
    erfa = require("erfa", "files")
    utc = time / _DAY
    tt = utc + (erfa.ufunc.dat(*erfa.ufunc.jd2cal(_MJD_0, utc)[:4])[0] + _TT_LESS_TAI) / _DAY
    axes = erfa.ufunc.c2t00b(_MJD_0, tt, _MJD_0, utc, 0.0, 0.0)
    return erfa.ufunc.epv00(_MJD_0, tt)[1]["v"] * (erfa.DAU / _DAY), axes[:, 0], axes[:, 1]

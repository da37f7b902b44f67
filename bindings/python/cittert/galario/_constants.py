"""The constants that galario's top level and each of its modules carry."""

from .. import _core

arcsec = _core.ARCSEC
"""One second of arc, in radians."""

deg = _core.DEG
"""One degree, in radians."""

cgs_to_Jy = 1e23
"""Janskys in 1 erg / (s cm² Hz)."""

pc = 3.0856775815e18
"""One parsec, in centimetres."""

au = 1.495978707e13
"""One astronomical unit, in centimetres."""

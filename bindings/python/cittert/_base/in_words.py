"""Quantities as plain text, each in a unit that suits its size."""

from __future__ import annotations

from collections.abc import Mapping

from .._core import ARCSEC
from .plot_style import _unit

ANGLES = {"uas": 1e-6 * ARCSEC, "mas": 1e-3 * ARCSEC, "arcsec": ARCSEC, "arcmin": 60 * ARCSEC, "deg": 3600 * ARCSEC}
FLUXES = {"nJy": 1e-9, "uJy": 1e-6, "mJy": 1e-3, "Jy": 1.0}
FREQUENCIES = {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9}


def in_words(units: Mapping[str, float], *values: float, between: str = " to ", digits: int = 3) -> str:
    """The values in the one unit that suits the largest, as in "1.2 to 35 mJy"."""
    unit, scale = _unit(units, max(map(abs, values)))
    # Going through a float keeps 1230 from being written with an exponent.
    numbers = [f"{float(f'{value / scale:.{digits}g}') + 0:.{digits + 6}g}" for value in values]
    return f"{between.join(numbers)} {unit}"

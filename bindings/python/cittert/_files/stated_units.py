"""The units that UVFITS and Measurement Sets state for their numbers."""

from __future__ import annotations

import numpy as np

from .correlations import plain_name
from .units import HERTZ, JANSKYS, METRES, canonical

_DEGREES = dict.fromkeys(("deg", "degree", "degrees"), 1.0) | dict.fromkeys(("rad", "radian", "radians"), 180 / np.pi)
# By the unit that each table counts in.
_SCALES = {
    "m": METRES,
    "Hz": HERTZ,
    "s": {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0},
    "deg": _DEGREES,
    "rad": {name: size / _DEGREES["rad"] for name, size in _DEGREES.items()},
    # Data with no flux scale are taken as they stand. Some writers give visibilities the unit of their image.
    "Jy": JANSKYS | dict.fromkeys(("uncalib", "uncalibrated", "jy/beam"), 1.0) | {"kjy": 1e3},
}


def scale_to(unit: str, stated: object, where: str) -> float:
    """What turns numbers in the `stated` unit, which is None or blank if it is the usual one, into `unit`."""
    name = plain_name(str(stated or ""))
    if not name:
        return 1.0
    # A capital M could be milli or mega.
    if canonical(name) not in _SCALES[unit] or name.startswith(("MJY", "MJy")):
        raise ValueError(
            f"{where} is {name!r}, which cannot be converted to {unit}; convert the values, and state {unit!r} there"
        )
    return _SCALES[unit][canonical(name)]

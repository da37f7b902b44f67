"""Refuses angles so large that they cannot have been given in radians."""

from typing import Any

import numpy as np

from . import convert

LARGEST_INCLINATION = np.pi
# An offset may be any fraction of a degree, or more on short baselines.
_PLAUSIBLE_OFFSET, _PLAUSIBLE_FRINGES = 0.01, 1000


def largest_offset(longest_baseline: float) -> float:
    return float(max(_PLAUSIBLE_OFFSET, _PLAUSIBLE_FRINGES / longest_baseline))


def checked_angle(name: str, value: Any, largest: float, likely_unit: str) -> float:
    angle = convert.number(name, value)
    if not np.isfinite(angle):
        raise ValueError(f"{name} is NaN or inf")
    if abs(angle) > largest:
        raise ValueError(
            f"{name} is {angle:g} radians; if that is in {likely_unit}, multiply it by cittert.{likely_unit}"
        )
    return angle

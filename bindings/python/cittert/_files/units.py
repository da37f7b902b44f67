"""The units that tables are written in."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import convert
from .._core import field_range
from .._data.columns import SPEED_OF_LIGHT

_LONGEST_WAVELENGTH = 1e3  # metres; anything longer is a frequency, passed by mistake
# In Hz. A number below this is in megahertz or gigahertz.
_LOWEST_FREQUENCY = field_range("Cube", "frequency")[0]
# A bare number above this could as well be in millimetres.
_LONGEST_BARE_WAVELENGTH = 0.1
# Headers round their frequencies. Two values further apart than this fraction are not the same one.
_SAME_FREQUENCY = 0.01

METRES = {"m": 1.0, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "micron": 1e-6}
# Letter case is ignored, so of "milli" and "mega" each table holds the one that is in use.
WAVELENGTHS = {"lambda": 1.0, "klambda": 1e3, "mlambda": 1e6, "glambda": 1e9}
HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9, "thz": 1e12}
JANSKYS = {"jy": 1.0, "mjy": 1e-3, "ujy": 1e-6}
INVERSE_SQUARE_JANSKYS = {form.format(name): scale**-2 for name, scale in JANSKYS.items() for form in ("{}-2", "1/{}2")}
FLUX_SCALES = JANSKYS | INVERSE_SQUARE_JANSKYS
RADIANS = {"rad": 1.0} | dict.fromkeys(("d", "deg", "degree", "degrees", "°"), np.pi / 180)

_SPELLINGS = [
    (r"[\s^*{}$\\]", ""),
    (r"λ|wavelengths?|lambdas|lam$", "lambda"),
    (r"met(re|er)s?", "m"),
    (r"janskys?|janskies", "jy"),
    (r"^kilo-?", "k"),
    (r"^milli-?(?=m|jy)|^mega-?(?=lambda|hz)", "m"),
    (r"^μ|^micro-?(?=m|jy)", "u"),
    (r"⁻", "-"),
    (r"²", "2"),
]


def canonical(unit: str) -> str:
    """The spelling of `unit` that the tables above use."""
    unit = unit.casefold()
    for pattern, replacement in _SPELLINGS:
        unit = re.sub(pattern, replacement, unit)
    return unit


def same_unit(first: str, second: str) -> bool:
    first, second = canonical(first), canonical(second)
    tables = (METRES, INVERSE_SQUARE_JANSKYS, RADIANS)  # those with two spellings of one unit
    return first == second or any(first in scales and scales[first] == scales.get(second) for scales in tables)


def is_baseline_unit(unit: str) -> bool:
    return canonical(unit) in METRES | WAVELENGTHS


def in_hertz(role: str | None, values: ArrayLike, unit: str) -> NDArray[np.float64] | None:
    """A "frequency" or a "wavelength" as a frequency, or None if it is not positive or its unit is in doubt."""
    values, unit = np.asarray(values, np.float64), canonical(unit)
    if not np.all(np.isfinite(values) & (values > 0)):
        return None
    if role == "wavelength" and (unit in METRES or (not unit and np.all(values < _LONGEST_BARE_WAVELENGTH))):
        return np.asarray(SPEED_OF_LIGHT / (values * METRES.get(unit, 1.0)))
    if role == "frequency" and (unit in HERTZ or (not unit and np.all(values >= _LOWEST_FREQUENCY))):
        return np.asarray(values * HERTZ.get(unit, 1.0))
    return None


@dataclass(frozen=True)
class BaselineUnit:
    """A unit of u and v: `scale` metres, or `scale` wavelengths."""

    scale: float
    in_metres: bool

    @classmethod
    def named(cls, name: str) -> BaselineUnit:
        unit = canonical(str(name))
        if unit in METRES:
            return cls(METRES[unit], in_metres=True)
        if unit in WAVELENGTHS:
            return cls(WAVELENGTHS[unit], in_metres=False)
        raise ValueError(f"{name!r} is not a unit of u and v; use m, km, lambda, klambda, Mlambda or Glambda")

    def to_wavelengths(
        self, values: NDArray[np.float64], frequency: NDArray[np.float64] | float | None
    ) -> NDArray[np.float64]:
        if not self.in_metres:
            return values * self.scale
        assert frequency is not None
        # Replacing the frequency later would not mend the baselines.
        if (lowest := np.min(frequency, initial=np.inf)) < _LOWEST_FREQUENCY:
            raise ValueError(
                f"the frequency is {lowest:g} Hz, which is below 1 MHz; check the unit that it is given in"
            )
        return values * (self.scale * frequency / SPEED_OF_LIGHT)


def same_frequency(frequency: ArrayLike, other: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(np.abs(np.subtract(frequency, other)) <= np.multiply(_SAME_FREQUENCY, other))


def wavelength_in_metres(wavelength: float | None) -> float | None:
    """Check the caller's `wavelength=`."""
    if wavelength is None:
        return None
    metres = convert.number("wavelength", wavelength)
    if not 0 < metres < _LONGEST_WAVELENGTH:
        raise ValueError(f"wavelength= must be between 0 and {_LONGEST_WAVELENGTH:g} metres, not {metres:g}")
    return metres

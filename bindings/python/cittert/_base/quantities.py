"""Turns astropy quantities into the library's units. astropy is imported only when one arrives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

# The units of the arguments that are no fields of a component; the core knows those. Any other is a pure number.
_UNITS = {
    **dict.fromkeys(["fwhm", "field_of_view", "w_centre", "field_radius", "field_centre"], "rad"),
    **dict.fromkeys(["diameter", "blockage", "wavelength"], "m"),
    "vis": "Jy",
    "weights": "1 / Jy2",
    "memory_limit": "byte",
    # As cittert.galario names them.
    **dict.fromkeys(["dxy", "dRA", "dDec", "PA", "Rmin", "dR", "Dx", "Dy", "PB"], "rad"),
    **dict.fromkeys(["vis_obs_re", "vis_obs_im"], "Jy"),
    "image": "Jy / pix",
    "vis_obs_w": "1 / Jy2",
}
_BASELINES = ("u", "v", "w")


def _targets(name: str) -> tuple[str, ...]:
    """The units that an argument may be converted to."""
    if name in _BASELINES:
        return "", "1 / rad"
    unit = _core.unit(name) or _UNITS.get(name, "")
    return (unit, "Jy") if unit == "Jy / pix" else (unit,)


def _wanted(name: str) -> str:
    if name in _BASELINES:
        return "wavelengths (divide a length by the wavelength)"
    return _targets(name)[0] or "a pure number"


def unit_of(name: str, value: object) -> Any:
    """The astropy unit of a quantity or table column, or None. Another library's units are refused."""
    unit = getattr(value, "unit", None)
    if unit is None and getattr(value, "units", None) is not None:
        raise ValueError(f"{name} has units that are not astropy's; give its plain values, in {_wanted(name)}")
    return unit


def converted(name: str, values: NDArray[Any], unit: Any) -> NDArray[Any]:
    """`values`, which are in `unit`, in the library's unit for the argument `name`."""
    from astropy import units

    for target in _targets(name):
        equivalencies = units.spectral() if target == "Hz" else []
        if unit == target:
            return values
        if units.Unit(unit, parse_strict="silent").is_equivalent(target, equivalencies):
            # Scaling in single precision would add an error of its own.
            doubles = values.astype(np.result_type(values, np.float64), copy=False)
            return np.asarray(units.Unit(unit).to(target, doubles, equivalencies))
    raise ValueError(f"{name} is in {str(unit) or 'no unit'}, which cannot be converted to {_wanted(name)}")

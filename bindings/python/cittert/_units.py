"""Turns astropy quantities into the library's units. astropy is imported only when one arrives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ANGLES = "pixel_size radius sigma east north inc pa dra ddec fwhm field_of_view"

# The units that each argument may be converted to. Any other argument is a pure number.
_UNITS = {
    **dict.fromkeys(_ANGLES.split(), ("rad",)),
    **dict.fromkeys(["frequency", "reference_frequency"], ("Hz",)),
    **dict.fromkeys(["u", "v"], ("", "1 / rad")),
    **dict.fromkeys(["flux", "vis"], ("Jy",)),
    "pixels": ("Jy / pix", "Jy"),
    "intensity": ("Jy / sr",),
    "weights": ("1 / Jy2",),
    **dict.fromkeys(["diameter", "wavelength"], ("m",)),
    "memory_limit": ("byte",),
    # As cittert.galario names them.
    **dict.fromkeys(["dxy", "dRA", "dDec", "PA", "Rmin", "dR", "Dx", "Dy", "PB"], ("rad",)),
    **dict.fromkeys(["vis_obs_re", "vis_obs_im"], ("Jy",)),
    "image": ("Jy / pix", "Jy"),
    "vis_obs_w": ("1 / Jy2",),
}


def _wanted(name: str) -> str:
    if name in ("u", "v"):
        return "wavelengths (divide a length by the wavelength)"
    return _UNITS.get(name, ("a pure number",))[0]


def unit_of(name: str, value: object) -> Any:
    """The astropy unit of a quantity or table column, or None. Another library's units are refused."""
    unit = getattr(value, "unit", None)
    if unit is None and getattr(value, "units", None) is not None:
        raise ValueError(f"{name} has units that are not astropy's; give its plain values, in {_wanted(name)}")
    return unit


def converted(name: str, values: NDArray[Any], unit: Any) -> NDArray[Any]:
    """`values`, which are in `unit`, in the library's unit for the argument `name`."""
    from astropy import units

    for target in _UNITS.get(name, ("",)):
        equivalencies = units.spectral() if target == "Hz" else []
        if unit == target:
            return values
        if units.Unit(unit, parse_strict="silent").is_equivalent(target, equivalencies):
            # Scaling in single precision would add an error of its own.
            doubles = values.astype(np.result_type(values, np.float64), copy=False)
            return np.asarray(units.Unit(unit).to(target, doubles, equivalencies))
    raise ValueError(f"{name} is in {str(unit) or 'no unit'}, which cannot be converted to {_wanted(name)}")

"""The VELO- axes of AIPS, MIRIAD and GILDAS, whose name does not say how velocity and frequency are related."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LIGHT = 299_792_458.0
# The frequency over the rest frequency, for a velocity over that of light.
_CONVENTIONS: dict[str, Callable[[Any], Any]] = {
    "radio": lambda beta: 1 - beta,
    "optical": lambda beta: 1 / (1 + beta),
    "relativistic": lambda beta: np.sqrt((1 - beta) / (1 + beta)),
}
_SPECSYS = {"LSR": "LSRK", "LSRK": "LSRK", "LSD": "LSRD", "LSRD": "LSRD", "HEL": "BARYCENT", "BAR": "BARYCENT"}
_SPECSYS |= {"OBS": "TOPOCENT", "TOP": "TOPOCENT", "GEO": "GEOCENTR", "GAL": "GALACTOC"}
_OLD_AXIS = re.compile(rf"VELO(?:CITY|-({'|'.join(_SPECSYS)}))?")
_NEGLIGIBLE = 0.01  # of a channel
# AIPS gives ALTRVAL as it was observed, so the Earth's and the Sun's motions may set it apart from the axis.
_LARGEST_FRAME_SPEED = 55e3 / _LIGHT


def old_velocity_axis(header: Any) -> str | None:
    """The CTYPE card of such an axis, if there is one."""
    return next((card for card, kind in header["CTYPE?"].items() if _OLD_AXIS.fullmatch(str(kind))), None)


def as_linear_velocity(header: Any) -> dict[str, str]:
    """The cards that make WCS return such an axis's velocities as they stand."""
    if (card := old_velocity_axis(header)) is None:
        return {}
    frame = header.get("SPECSYS") or _SPECSYS.get(header[card].partition("-")[2])
    return {card: "VRAD"} | ({"SPECSYS": frame} if frame else {})


def old_axis_frequencies(header: Any, spectral: Any, channels: int, convention: str | None) -> NDArray[np.float64]:
    """In Hz. `spectral` is the axis's WCS, made with `as_linear_velocity`, and `convention` is the caller's."""
    if convention not in (None, *_CONVENTIONS):
        raise ValueError(f"velocity_convention is {convention!r}, but must be one of {', '.join(_CONVENTIONS)}")
    pixels = [*range(1, channels + 1), header.get("ALTRPIX", spectral.wcs.crpix[0])]
    beta = spectral.wcs_pix2world(pixels, 1)[0] / _LIGHT
    rest = spectral.wcs.restfrq or (spectral.wcs.restwav and _LIGHT / spectral.wcs.restwav)
    alternative = header.get("ALTRVAL") or 0.0  # the frequency at ALTRPIX
    if not rest and alternative <= 0:
        raise ValueError("the spectral axis is a velocity, and the header has no RESTFRQ")
    # The last of each is the frequency at ALTRPIX.
    readings = {name: (rest or alternative / ratio(beta[-1])) * ratio(beta) for name, ratio in _CONVENTIONS.items()}
    tolerance = _NEGLIGIBLE * abs(spectral.pixel_scale_matrix[0, 0]) / _LIGHT * readings["radio"][0]

    possible = [convention] if convention else list(readings)
    if alternative and not convention:
        misses = {name: abs(frequency[-1] - alternative) for name, frequency in readings.items()}
        if min(misses.values()) > _LARGEST_FRAME_SPEED * abs(alternative):
            raise ValueError(
                f"ALTRVAL, {alternative:g} Hz, contradicts the velocities and RESTFRQ; "
                'to go by the velocities, pass velocity_convention="radio" or "optical"'
            )
        possible = [name for name in readings if misses[name] <= tolerance] or possible
    if (stated := _stated_convention(header)) in possible:
        possible = [stated]
    if np.ptp([readings[name] for name in possible], axis=0).max() > tolerance:
        raise ValueError(
            "the header does not say whether its velocities are radio or optical ones, which differ here; "
            'pass velocity_convention="radio", "optical" or "relativistic"'
        )
    return np.asarray(readings[possible[0]][:-1])


def _stated_convention(header: Any) -> str:
    """Empty if the header states none."""
    if isinstance(velref := header.get("VELREF"), int | float) and velref > 0:
        return "radio" if velref >= 256 else "optical"
    if named := [name for name in _CONVENTIONS if name[:4] == str(header.get("VELDEF"))[:4].lower()]:
        return named[0]
    return "relativistic" if header[old_velocity_axis(header)] == "VELO" else ""  # as in the FITS standard

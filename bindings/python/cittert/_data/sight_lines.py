"""Where each row was observed from and towards, which its Doppler shift depends on.

Both are labels, which are not finite where they are unknown. "site" is x + i y in the ITRF, in metres; without it, the
telescope's name tells. "direction" is ra + i dec in J2000, and is held only by data that have no one phase centre.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.convert import in_unit
from .centres import Centre
from .columns import Columns
from .geometry import offset_of
from .labels import Labels

NAMES = ("site", "direction")
UNKNOWN = complex(np.inf, 0.0)

# x and y in km. An error of 1 km is one of 0.07 m/s.
_ALMA, _VLA, _NOEMA = (2225.1, -5440.3), (-1601.2, -5042.0), (4524.0, 468.0)
_SITES = {
    "ALMA": _ALMA,
    "ACA": _ALMA,
    "ASKAP": (-2556.1, 5097.4),
    "ATCA": (-4750.9, 2792.9),
    "CARMA": (-2397.4, -4482.0),
    "GMRT": (1656.3, 5797.9),
    "MEERKAT": (5109.4, 2006.9),
    "NOEMA": _NOEMA,
    "IRAM_PDB": _NOEMA,
    "PDBI": _NOEMA,
    "SMA": (-5464.5, -2492.9),
    "VLA": _VLA,
    "EVLA": _VLA,
    "JVLA": _VLA,
    "WSRT": (3828.8, 442.4),
}
_EARTH_RADII = (6.34e6, 6.40e6)  # metres
_B1950_TO_J2000 = np.array(
    [[0.9999257, -0.0111821, -0.0048579], [0.0111821, 0.9999375, -0.0000272], [0.0048579, -0.0000271, 0.9999882]]
)


def site_among(positions: ArrayLike) -> complex:
    """The middle of those of these (x, y, z) that are on the Earth. Files often hold zeros or offsets instead."""
    places = np.reshape(np.asarray(positions, np.float64), (-1, 3))
    radius = np.linalg.norm(places, axis=1)
    places = places[(radius > _EARTH_RADII[0]) & (radius < _EARTH_RADII[1])]
    return complex(*np.median(places[:, :2], axis=0)) if len(places) else UNKNOWN


def checked_site(value: Any) -> complex:
    if isinstance(value, str):
        site = _site_named(value)
    else:
        if hasattr(value, "geocentric"):
            value = [part.to_value("m") for part in value.geocentric]
        metres = in_unit("m", value)
        site = site_among(metres) if np.shape(metres) == (3,) else UNKNOWN
    if site == UNKNOWN:
        raise ValueError(
            f"site is {value!r}, but must be an EarthLocation, (x, y, z) in metres from the Earth's centre, or one of "
            + ", ".join(_SITES)
        )
    return site


def label(data: Columns, name: str) -> Labels:
    if name in data.labels:
        return data.labels[name]
    centre, shift, pointings, _ = data.geometry
    if (places := data.labels.get("pointing")) is None:
        return data.for_all(UNKNOWN if name == "site" else _in_j2000(centre))
    if name == "site":
        return places.renamed([_site_named(pointings[place].telescope) for place in places.values])
    if centre is None or not isinstance(shift, complex):
        return data.for_all(UNKNOWN)
    return places.renamed([_in_j2000(centre.at(offset_of(pointings[place]) + shift)) for place in places.values])


def with_labels(data: Columns, *names: str) -> Columns:
    return data.with_labels(**{name: label(data, name) for name in names})


def _site_named(telescope: str) -> complex:
    kilometres = _SITES.get(telescope.strip().upper())
    return UNKNOWN if kilometres is None else 1e3 * complex(*kilometres)


def _in_j2000(centre: Centre | None) -> complex:
    if centre is None or not centre.is_fixed_ra_and_dec:
        return UNKNOWN
    if centre.frame != "B1950":
        return complex(centre.ra, centre.dec)
    x, y, z = _B1950_TO_J2000 @ centre.axes()[2]
    return complex(np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)))

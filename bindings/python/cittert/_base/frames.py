"""The frames that frequencies are measured in, by CASA's names."""

from __future__ import annotations

from typing import Any

# In the order of casacore's numbers for them.
FRAMES = ("REST", "LSRK", "LSRD", "BARY", "GEO", "TOPO", "GALACTO", "LGROUP", "CMB")
# As in CASA, the Sun stands for the barycentre. They differ by 13 m/s.
_OF_SPECSYS = {
    "SOURCE": "REST",
    "BARYCENT": "BARY",
    "HELIOCEN": "BARY",
    "GEOCENTR": "GEO",
    "TOPOCENT": "TOPO",
    "GALACTOC": "GALACTO",
    "LOCALGRP": "LGROUP",
    "CMBDIPOL": "CMB",
}
# AIPS has the first three, and casacore adds the rest.
_OF_VELREF = dict(enumerate(["LSRK", "BARY", "TOPO", "LSRD", "GEO", "REST", "GALACTO"], start=1))
_RADIO_CONVENTION = 256


def frame_named(name: str) -> str | None:
    """From its name in CASA or in FITS, in any letter case."""
    name = name.strip().upper()
    return name if name in FRAMES else _OF_SPECSYS.get(name)


def specsys_of(frame: str) -> str:
    """The name in FITS of one of `FRAMES`."""
    return next((specsys for specsys, name in _OF_SPECSYS.items() if name == frame), frame)


def frame_in_header(specsys: str, velref: Any) -> str | None:
    if specsys or not isinstance(velref, int | float):
        return frame_named(specsys)
    return _OF_VELREF.get(int(velref) % _RADIO_CONVENTION)


def checked_frame(name: Any) -> str | None:
    frame = frame_named(name) if isinstance(name, str) else None
    if frame is None and name is not None:
        raise ValueError(f"frame is {name!r}, but must be None or one of {', '.join(FRAMES)}")
    return frame

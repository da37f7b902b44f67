"""Dirty images as FITS files."""

from __future__ import annotations

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.extras import require
from .._base.frames import specsys_of
from .._base.notices import warn
from .._base.storage import staged
from .._core import VERSION
from .imager import Imager

_FRAMES: dict[str, dict[str, Any]] = {
    "ICRS": {"RADESYS": "ICRS"},
    "J2000": {"RADESYS": "FK5", "EQUINOX": 2000.0},
    "B1950": {"RADESYS": "FK4", "EQUINOX": 1950.0},
    "": {"COMMENT": "The data do not state their frame, which FITS then takes to be ICRS."},
}
_STOKES_CODES = {"I": 1, "Q": 2, "U": 3, "V": 4}
_STOKES_CODES |= {name: -code for code, name in enumerate(["RR", "LL", "RL", "LR", "XX", "YY", "XY", "YX"], start=1)}
_MJD_0, _DAY = datetime(1858, 11, 17), 86400.0
# Times outside the years 1950 to 2200 count from some other start than MJD 0.
_DAYS_OF_OBSERVING = (33282, 124593)


def write_fits(path: Path, imager: Imager, pixels: NDArray[np.float64], psf: NDArray[np.float64]) -> None:
    maps = {"PSF": psf} | ({"RESPONSE": imager.response} if imager.primary.beams else {})
    write_planes(path, imager, pixels, imager.noise, _spectral_axis(imager), {}, maps)


def write_planes(
    path: Path,
    imager: Imager,
    pixels: NDArray[Any],
    noise: NDArray[Any],
    spectral_axis: dict[str, Any],
    spectral_cards: dict[str, Any],
    maps: dict[str, NDArray[Any]] | None = None,
) -> None:
    """One image or a cube, with an extension for the noise and for each of `maps`."""
    fits = require("astropy.io.fits", "files")
    further = [axis for axis in (spectral_axis, _stokes_axis(imager)) if axis]
    coordinates = _sky_axes(imager)
    for number, axis in enumerate(further, start=3):
        coordinates |= {f"{card}{number}": value for card, value in axis.items()}
    coordinates |= _frame_and_date(imager) | spectral_cards
    major, minor, pa = np.degrees(imager.beam)
    per_beam = {"BUNIT": "Jy/beam", "BMAJ": major, "BMIN": minor, "BPA": pa}

    def hdu(kind: Any, values: NDArray[np.float64], cards: dict[str, Any]) -> Any:
        south_first = values[..., ::-1, :].astype(np.float32)
        made = kind(south_first.reshape((1,) * (2 + len(further) - values.ndim) + values.shape))
        made.header.update(coordinates | cards)
        return made

    noise = np.where(np.isfinite(noise), noise, np.nan)
    hdus = [
        hdu(fits.PrimaryHDU, pixels, per_beam | _provenance(imager)),
        hdu(fits.ImageHDU, noise, per_beam | {"EXTNAME": "NOISE"}),
        *(hdu(fits.ImageHDU, values, {"EXTNAME": name}) for name, values in (maps or {}).items()),
    ]
    with staged(path) as draft:
        fits.HDUList(hdus).writeto(draft)


def _sky_axes(imager: Imager) -> dict[str, Any]:
    geometry, grid = imager.data.geometry, imager.grid
    middle = complex(grid.dra, grid.ddec)
    if geometry.centre is None or geometry.phase_centre is None:
        warn(
            "these data have no fixed phase centre in RA and Dec, so the file's axes are offsets from it; "
            "for sky coordinates, image data.replace(phase_centre=(ra, dec))"
        )
        cards: dict[str, Any] = {"CTYPE1": "XOFFSET", "CTYPE2": "YOFFSET", "CRVAL1": 0.0, "CRVAL2": 0.0}
    else:
        # A shift leaves u and v as they were, so the projection still touches the sky at the centre before it.
        middle += complex(geometry.shift)
        ra, dec = np.degrees(geometry.centre.ra) % 360, np.degrees(geometry.centre.dec)
        cards = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": ra, "CRVAL2": dec, "LONPOLE": 180.0}
        cards |= _FRAMES[geometry.centre.frame]
    step, middle_pixel = np.degrees(grid.pixel_size), grid.side // 2 + 1
    cards |= {"CRPIX1": middle_pixel + middle.real / grid.pixel_size, "CDELT1": -step, "CUNIT1": "deg"}
    return cards | {"CRPIX2": middle_pixel - middle.imag / grid.pixel_size, "CDELT2": step, "CUNIT2": "deg"}


def _spectral_axis(imager: Imager) -> dict[str, Any]:
    """One plane at the weighted mean frequency, as wide as the rows' frequencies range."""
    if imager.frequency is None:
        return {}
    frequency = np.broadcast_to(imager.frequency, len(imager.weights))
    mean, width = np.average(frequency, weights=imager.weights), np.ptp(frequency) or 1.0
    return {"CTYPE": "FREQ", "CRVAL": mean, "CRPIX": 1.0, "CDELT": width, "CUNIT": "Hz"}


def _stokes_axis(imager: Imager) -> dict[str, Any]:
    if imager.data.stokes is None:
        return {}
    return {"CTYPE": "STOKES", "CRVAL": float(_STOKES_CODES[imager.data.stokes]), "CRPIX": 1.0, "CDELT": 1.0}


def _frame_and_date(imager: Imager) -> dict[str, Any]:
    data = imager.data
    cards: dict[str, Any] = {}
    frames = {window.frame for window in data.live_windows()}
    if len(frames) == 1 and (frame := frames.pop()):
        cards["SPECSYS"] = specsys_of(frame)
    start = round(float(np.min(data.labels["time"].present())), 3) if "time" in data.labels else 0.0
    if _DAYS_OF_OBSERVING[0] < start / _DAY < _DAYS_OF_OBSERVING[1]:
        cards["DATE-OBS"] = (_MJD_0 + timedelta(seconds=start)).isoformat(timespec="milliseconds")
        cards["MJD-OBS"] = start / _DAY
    return cards


def _provenance(imager: Imager) -> dict[str, Any]:
    cards: dict[str, Any] = {"ORIGIN": f"cittert {VERSION}", "WEIGHTS": "natural"}
    if imager.robust is not None:
        cards |= {"WEIGHTS": "Briggs", "ROBUST": float(imager.robust)}
    cards["PBCOR"] = (bool(imager.primary.beams), "whether corrected for the primary beams")
    for card, field in ("TELESCOP", "telescope"), ("OBJECT", "name"):
        names = {getattr(pointing, field) for pointing in imager.data.pointings_with_rows()}
        if len(names) == 1 and (name := names.pop()) and name.isascii() and name.isprintable():
            cards[card] = name
    return cards

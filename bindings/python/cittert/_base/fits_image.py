"""FITS images and cubes, brought to Jy/pixel with east to the left."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import convert
from .extras import require
from .fits import open_fits
from .fits_units import parsed_unit, respelt
from .fits_velocity import as_linear_velocity, old_axis_frequencies, old_velocity_axis
from .frames import frame_in_header
from .storage import naming_errors, unpacked

_SQUARE = 1e-6  # headers round their pixel sizes
_PROBE = 1e-5  # radians; a step on the sky that is short, yet far above rounding
_NO_TURN = 1e-8  # radians; the error of a direction found with that step


class FitsSky(NamedTuple):
    pixels: NDArray[np.float64]  # (planes, rows, columns) in Jy/pixel, with south in row 0
    pixel_size: float
    frequency: NDArray[np.float64] | None
    rotation: float  # of the columns from north, towards east
    east: float  # of the array's centre from the reference pixel, along the array's own axes
    north: float
    frame: str | None = None  # that of the frequencies

    def placed(self, options: dict[str, Any]) -> dict[str, Any]:
        """The caller's options, changed so that their geometry applies to the reference pixel."""
        pa, dra, ddec = (convert.real(name, options.get(name, 0.0)) for name in ("pa", "dra", "ddec"))
        pa = pa.astype(np.float64) + self.rotation
        return options | {
            "pa": pa,
            "dra": dra + self.east * np.cos(pa) + self.north * np.sin(pa),
            "ddec": ddec - self.east * np.sin(pa) + self.north * np.cos(pa),
        }


def read_sky(
    path: str | os.PathLike[str],
    hdu: int | str | None,
    blank: float | None,
    accept_blur: bool,
    *,
    cube: bool,
    velocity_convention: str | None = None,
) -> FitsSky:
    path = Path(path).expanduser()
    with naming_errors(path), unpacked(path) as plain, open_fits(plain) as hdus:
        image = _find_image(hdus, hdu)
        wcs = _coordinates(image.header)
        sky_axes = _sky_axes(wcs, image.header)
        pixels = _planes(image, wcs, sky_axes)
        if not cube and len(pixels) > 1:
            raise ValueError(f"the file has {len(pixels)} channels; read it with Cube.from_fits")
        frequency = _frequencies(wcs, image.header, len(pixels), velocity_convention) if cube else None
        sky = _oriented(pixels, wcs, sky_axes, frequency)
        factors = _to_jansky_per_pixel(hdus, image.header, wcs, sky.pixel_size, len(pixels))
        if not accept_blur and _is_restored(hdus, image.header):
            raise ValueError(
                f"the image, in {image.header['BUNIT']}, is already blurred by a beam, so as a model it lacks flux "
                "on long baselines; use the deconvolved image in Jy/pixel (CASA's .model), or pass accept_blur=True"
            )
        sky.pixels[...] *= factors[:, None, None]
        missing = np.isnan(sky.pixels)
        if blank is None and missing.any():
            raise ValueError(f"{np.count_nonzero(missing)} pixels are blank (NaN); pass blank=0 to take them as empty")
        sky.pixels[missing] = blank
        specsys = wcs.wcs.specsys or str(image.header.get("SPECSYS", ""))
        return sky._replace(frame=frame_in_header(specsys, image.header.get("VELREF")))


def _find_image(hdus: Any, wanted: int | str | None) -> Any:
    try:
        candidates = hdus if wanted is None else [hdus[wanted]]
    except (KeyError, IndexError):
        raise ValueError(f"there is no HDU {wanted!r}") from None
    for hdu in candidates:
        if hdu.is_image and not hdu.header.get("GROUPS") and len(hdu.shape) >= 2 and all(hdu.shape):
            return hdu
    raise ValueError("there is no image here; visibilities are read with cittert.read")


def _coordinates(header: Any) -> Any:
    wcs = require("astropy.wcs", "files")
    header = header.copy()
    header.update({card: respelt(unit) for card, unit in header["CUNIT*"].items() if isinstance(unit, str)})
    header.update(as_linear_velocity(header))
    for card, kind in header["CTYPE?"].items():
        if sky := re.fullmatch(r"(RA|DEC)-+([A-Z]{3})", str(kind)):  # some programs miscount the hyphens
            header[card] = f"{sky[1]:-<5}{sky[2]}"
    # WCS(header) would warn of every date and old spelling that it puts right.
    parsed = wcs.Wcsprm(header.tostring().encode(), relax=True, warnings=False)
    parsed.fix()
    parsed.set()
    coordinates = wcs.WCS(naxis=parsed.naxis)
    coordinates.wcs = parsed
    coordinates.pixel_shape = [header.get(f"NAXIS{axis + 1}", 1) for axis in range(parsed.naxis)]
    return coordinates


def _sky_axes(wcs: Any, header: Any) -> list[int]:
    """The axes that run east and north, counted from 0 in FITS's order."""
    if wcs.has_celestial and wcs.wcs.lngtyp != "RA":
        raise ValueError(f"the axes are {wcs.wcs.lngtyp} and {wcs.wcs.lattyp}; reproject the image to RA and Dec")
    axes = [int(wcs.wcs.lng), int(wcs.wcs.lat)] if wcs.has_celestial else [0, 1]
    for axis in axes:
        n = axis + 1
        # The standard's defaults, one degree and pixel 0, are never what was meant.
        if not {f"CDELT{n}", f"CD{n}_1", f"CD{n}_2", f"PC{n}_{n}"} & set(header):
            raise ValueError(f"the header has no CDELT{n}, so the pixel size is unknown")
        if f"CRPIX{n}" not in header:
            raise ValueError(f"the header has no CRPIX{n}, so the centre is unknown")
        if not wcs.wcs.cunit[axis].is_equivalent("rad"):
            raise ValueError(f"axis {n} is not an angle: CTYPE{n} is not RA or DEC, and CUNIT{n} is not an angle")
    return axes


def _planes(image: Any, wcs: Any, sky_axes: list[int]) -> NDArray[Any]:
    """Stokes I as (channels, north, east)."""
    data = image.data.T
    data = data.reshape(data.shape + (1,) * (wcs.naxis - data.ndim))
    kept = [axis for axis in (wcs.wcs.spec, *reversed(sky_axes)) if axis >= 0]
    for axis, length in enumerate(data.shape):
        if wcs.wcs.ctype[axis] == "STOKES" and length > 1:
            data = data.take([_stokes_i(wcs, axis, length)], axis)
        elif axis not in kept and length > 1:
            raise ValueError(f"axis {axis + 1} has {length} planes, but CTYPE{axis + 1} is not spectral or STOKES")
    return np.reshape(np.moveaxis(data, kept, range(len(kept))), (-1, data.shape[kept[-2]], data.shape[kept[-1]]))


def _stokes_i(wcs: Any, axis: int, length: int) -> int:
    planes = np.flatnonzero(np.rint(wcs.sub([axis + 1]).wcs_pix2world(np.arange(length), 0)[0]) == 1)
    if planes.size != 1:
        raise ValueError("none of the planes of the STOKES axis is Stokes I")
    return int(planes[0])


def _frequencies(wcs: Any, header: Any, channels: int, convention: str | None) -> NDArray[np.float64]:
    if wcs.wcs.spec < 0:
        raise ValueError("there is no frequency, velocity or wavelength axis; read it with Image.from_fits")
    spectral = wcs.sub([wcs.wcs.spec + 1])
    if old_velocity_axis(header):
        return old_axis_frequencies(header, spectral, channels, convention)
    kind = spectral.wcs.ctype[0]
    if convention is not None:
        raise ValueError(f"velocity_convention= is for a VELO axis, but this one is {kind}; leave it out")
    if not kind.startswith("FREQ"):
        if not kind.startswith(("WAVE", "AWAV", "WAVN", "ENER")) and not (spectral.wcs.restfrq or spectral.wcs.restwav):
            raise ValueError(f"the spectral axis is a velocity ({kind}), and the header has no RESTFRQ")
        spectral.wcs.sptr("FREQ-???")
    return np.asarray(spectral.wcs_pix2world(np.arange(channels), 0)[0])


def _oriented(pixels: NDArray[Any], wcs: Any, sky_axes: list[int], frequency: NDArray[np.float64] | None) -> FitsSky:
    """Flip the pixels until only a rotation is left between them and the sky."""
    radians = np.array([wcs.wcs.cunit[axis].to("rad") for axis in sky_axes])
    # The columns are the steps east and north for one step in x and one in y.
    steps = wcs.pixel_scale_matrix[np.ix_(sky_axes, sky_axes)] * radians[:, None]
    unflipped = steps
    x, y = wcs.wcs.crpix[sky_axes] - 1
    rows, columns = pixels.shape[1:]
    if steps[1, 1] < 0:
        pixels, y, steps = pixels[:, ::-1], rows - 1 - y, steps * [1, -1]
    if np.linalg.det(steps) > 0:
        pixels, x, steps = pixels[:, :, ::-1], columns - 1 - x, steps * [-1, 1]
    width, height = np.hypot(*steps)
    if abs(width - height) > _SQUARE * height or abs(steps[:, 0] @ steps[:, 1]) > _SQUARE * height**2:
        sides = " by ".join(f"{np.degrees(side) * 3600:.7g}" for side in (width, height))
        raise ValueError(f"the pixels are not square ({sides} arcsec, or skewed); regrid the image")
    return FitsSky(
        np.array(pixels, np.float64, order="C"),
        float(height),
        frequency,
        rotation=float(np.arctan2(steps[0, 1], steps[1, 1])) + _turn_of_projection(wcs, sky_axes, unflipped),
        east=float((x - columns // 2) * height),
        north=float((rows // 2 - y) * height),
    )


def _turn_of_projection(wcs: Any, sky_axes: list[int], steps: NDArray[np.float64]) -> float:
    """The angle from north to the projection's y axis, towards east, which LONPOLE and LATPOLE set."""
    if not wcs.has_celestial:
        return 0.0
    ends = np.array([wcs.wcs.crpix] * 2)
    ends[:, sky_axes] += np.outer([-1, 1], np.linalg.solve(steps, [0, _PROBE]))
    ra, dec = np.radians(wcs.wcs_pix2world(ends, 1)[:, sky_axes].T)
    ra0, dec0 = np.radians(wcs.wcs.crval[sky_axes])
    east = np.cos(dec) * np.sin(ra - ra0)
    north = np.sin(dec) * np.cos(dec0) - np.cos(dec) * np.sin(dec0) * np.cos(ra - ra0)
    turn = float(np.arctan2(east[1] - east[0], north[1] - north[0]))
    return turn if abs(turn) > _NO_TURN else 0.0


def _is_restored(hdus: Any, header: Any) -> bool:
    """Images of clean components are in Jy/pixel, and some programs give them a beam's cards all the same."""
    per_pixel = parsed_unit("BUNIT", header["BUNIT"]).is_equivalent("Jy/pix")
    return not per_pixel and ("BEAMS" in hdus or bool(header.get("BMAJ")))


def _to_jansky_per_pixel(hdus: Any, header: Any, wcs: Any, pixel_size: float, channels: int) -> NDArray[np.float64]:
    """The factor for each channel."""
    units = require("astropy.units", "files")
    written = str(header.get("BUNIT", ""))
    unit = parsed_unit("BUNIT", written)
    if unit.is_equivalent(units.Jy / units.pix):
        return np.full(channels, unit.to(units.Jy / units.pix))
    if unit.is_equivalent(units.Jy / units.sr):
        return np.full(channels, unit.to(units.Jy / units.sr) * pixel_size**2)
    if unit.is_equivalent(units.Jy / units.beam):
        return np.asarray(unit.to(units.Jy / units.beam) * pixel_size**2 / _beam_areas(hdus, header, wcs, channels))
    raise ValueError(f"BUNIT is {repr(written) if written else 'missing'}; expected Jy/pixel, Jy/beam or Jy/sr")


def _beam_areas(hdus: Any, header: Any, wcs: Any, channels: int) -> NDArray[np.float64]:
    """In steradians, for each channel."""
    if "BEAMS" in hdus:
        widths = _tabulated_beams(hdus["BEAMS"], wcs)
    else:
        widths = np.outer([header.get("BMAJ", 0.0), header.get("BMIN", 0.0)], np.ones(channels))
    if widths.shape[1] != channels or not (widths > 0).all():
        raise ValueError("BUNIT is per beam, but neither BMAJ and BMIN nor a BEAMS table gives each channel's beam")
    return np.asarray(np.pi / (4 * np.log(2)) * np.radians(widths).prod(axis=0))


def _tabulated_beams(table: Any, wcs: Any) -> NDArray[np.float64]:
    """In degrees, the two widths for each channel of Stokes I, from CASA's table."""
    if missing := {"BMAJ", "BMIN", "CHAN", "POL"} - {name.upper() for name in table.columns.names}:
        raise ValueError(f"the BEAMS table has no column {', '.join(sorted(missing))}")
    plane = 0
    for axis, length in enumerate(wcs.pixel_shape):
        if wcs.wcs.ctype[axis] == "STOKES" and length > 1:
            plane = _stokes_i(wcs, axis, length)
    beams = table.data[table.data["POL"] == plane]
    widths = []
    for name in ("BMAJ", "BMIN"):
        written = table.columns[name].unit or "arcsec"
        unit = parsed_unit(name, written)
        if not unit.is_equivalent("arcsec"):
            raise ValueError(f"{name} in the BEAMS table is in {written!r}, which is not an angle")
        widths.append(beams[name].astype(np.float64) * unit.to("arcsec") / 3600)
    return np.array(widths)[:, np.argsort(beams["CHAN"])]

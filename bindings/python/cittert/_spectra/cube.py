"""`DirtyCube`: what `Visibilities.image_cube` returns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._base import pickling
from .._base.frames import specsys_of
from .._base.in_words import ANGLES, FLUXES, in_words
from .._data.columns import Columns
from .._data.instrument import ObservationOptions
from .._imaging.fits_output import write_planes
from .._imaging.grid import Grid
from .._imaging.image import image_grid
from .._imaging.imager import Imager, imaged_rows, of_rows, primary_beams
from .._imaging.synthesised import SynthesisedBeam
from .bins import Bins, Floats, Indices, binned, checked_rest_frequency, in_hertz, radio_velocity

_MOST_PIXELS = 2**29


def imagers_of(
    data: Columns, options: ObservationOptions, groups: Sequence[Indices], robust: float | None, grid: Grid
) -> Iterator[Imager]:
    """One for each group of the rows that `imaged_rows` gives."""
    for rows in groups:
        yield Imager(data.take(rows), replace(options, columns=of_rows(options.columns, data.size, rows)), robust, grid)


class DirtyCube:
    """A dirty image for each channel, with its noise, as `Visibilities.image_cube` makes it.

    Attributes:
        pixels: In Jy/beam and single precision, as (planes, rows, columns). Each plane is laid out and corrected as a
            `DirtyImage` is. One that has no data is NaN.
        frequency: Each plane's, in Hz and in `frame`, falling in equal steps.
        velocity: The same in m/s, in the radio convention; or None, with no `rest_frequency`.
        noise: For each plane, the σ that the weights and any smoothing imply, at its deepest place.
        beam: That of the deepest plane.
        pixel_size, dra, ddec: As for a `DirtyImage`.
    """

    __module__ = "cittert"

    def __init__(
        self,
        _data: Columns,
        _options: ObservationOptions,
        _bins: Bins,
        _robust: float | None,
        _grid: Grid,
        _rest_frequency: float | None,
    ) -> None:
        self.frequency, self.frame, self.rest_frequency = _bins.frequency, _bins.frame, _rest_frequency
        self.velocity = None if _rest_frequency is None else radio_velocity(self.frequency, _rest_frequency)
        _, self.pixel_size, self.dra, self.ddec = _grid
        self._step, shape = float(_bins.width[0]), (len(self.frequency), _grid.side, _grid.side)
        self.pixels, self.noise = np.full(shape, np.nan, np.float32), np.full(len(self.frequency), np.nan)
        self._noise = np.full(shape if _options.beams else (shape[0], 1, 1), np.nan, np.float32)
        filled = {plane: rows for plane, rows in enumerate(_bins.rows()) if rows.size}
        for plane, imager in zip(filled, imagers_of(_data, _options, [*filled.values()], _robust, _grid), strict=True):
            self.pixels[plane], self.noise[plane] = imager.image(imager.data.vis), imager.least_noise
            self._noise[plane] = imager.noise if _options.beams else imager.least_noise
            if plane == np.nanargmin(self.noise):
                deepest = imager
        self._deepest, self.beam = deepest.stored(), SynthesisedBeam(*deepest.beam)

    @property
    def noise_map(self) -> Any:
        """The same σ as `noise`, at each pixel."""
        return np.broadcast_to(self._noise, self.pixels.shape)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as FITS with sky coordinates, a frequency axis, RESTFRQ, SPECSYS and the beam. The extension NOISE holds
        `noise_map`. A file that exists is replaced."""
        axis = {"CTYPE": "FREQ", "CRVAL": self.frequency[0], "CRPIX": 1.0, "CDELT": -self._step, "CUNIT": "Hz"}
        cards = {"RESTFRQ": self.rest_frequency, "SPECSYS": self.frame and specsys_of(self.frame)}
        cards = {name: value for name, value in cards.items() if value}
        write_planes(Path(path).expanduser(), Imager.restored(self._deepest), self.pixels, self.noise_map, axis, cards)

    def __repr__(self) -> str:
        (planes, side, _), pixel = self.pixels.shape, in_words(ANGLES, self.pixel_size)
        peak, noise = (in_words(FLUXES, float(x)) for x in (np.nanmax(self.pixels), np.nanmedian(self.noise)))
        size = f"{planes} planes of {side} x {side} pixels of {pixel}"
        return f"<DirtyCube: {size}, peak {peak}/beam, noise {noise}/beam>"

    def __getstate__(self) -> dict[str, Any]:
        return pickling.versioned(vars(self) | {"beam": tuple(self.beam)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        vars(self).update(state | {"beam": SynthesisedBeam(*state["beam"])})


def dirty_cube(
    data: Columns,
    rest_frequency: Any,
    width: Any,
    frame: str | None,
    view: tuple[complex, float | None, float | None],
    robust: float | None,
    options: dict[str, Any],
) -> DirtyCube:
    """`view` is the centre, the field of view and the size of a pixel."""
    rest = None if rest_frequency is None else checked_rest_frequency(data.live(), rest_frequency)
    bins = binned(data.live(), frame, in_hertz("width", width, rest))
    if bins.band[-1]:
        spans: list[Floats] = [bins.frequency[bins.band == band] / 1e9 for band in range(bins.band[-1] + 1)]
        raise ValueError(
            "a cube has one run of channels, but these lie apart, at "
            f"{', '.join(f'{span[-1]:.6g} to {span[0]:.6g}' for span in spans)} GHz; "
            "choose with select(spw=...) or select(velocity=...)"
        )
    live, resolved = imaged_rows(data, options)
    if not (live.u.any() or live.v.any()):
        raise ValueError("there is nothing to image: no baseline has a positive weight")
    grid = image_grid(live, *view, primary_beams(live, resolved))
    if len(bins.frequency) * grid.side**2 > _MOST_PIXELS:
        raise ValueError(
            f"{len(bins.frequency)} planes of {grid.side} x {grid.side} pixels are too many; give a larger width or a "
            "smaller field_of_view, or choose channels with select(velocity=...)"
        )
    return DirtyCube(live, resolved, bins, robust, grid, rest)

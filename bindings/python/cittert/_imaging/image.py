"""`DirtyImage`: what `Visibilities.image` returns."""

from __future__ import annotations

import copy
import os
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from .._base import pickling
from .._base.convert import read_only
from .._base.in_words import ANGLES, FLUXES, in_words
from .._base.plot_style import Axes, _axes
from .._data.columns import Columns
from .._engine.models import Model
from .drawing import ONE_PANEL, Colours, draw_image, finish_first_panel
from .fits_output import write_fits
from .grid import Floats, Grid, chosen_grid
from .imager import Imager, imaged_rows
from .primary import FAINTEST, PrimaryBeams
from .search import SourceSearch
from .synthesised import SynthesisedBeam

_MAPS = ("pixels", "noise_map", "psf")


class DirtyImage:
    """A dirty image with its noise and its beam, as `Visibilities.image` makes it.

    Every map is a read-only square of one size, laid out as an `Image`: north is in row 0 and east in column 0.

    Attributes:
        pixels: In Jy/beam. They are corrected for any primary beams, and fade where none reaches 0.2.
        pixel_size: In radians.
        dra, ddec: Where the middle pixel is, in radians to the east and to the north of the phase centre.
        noise: The σ that the weights and any smoothing of the channels imply, in Jy/beam. With beams it is that of the
            deepest place.
        noise_map: The same at each pixel.
    """

    __module__ = "cittert"

    def __init__(self, _imager: Imager, _model: Model | None = None) -> None:
        self._imager, self._model = _imager, _model
        _, self.pixel_size, self.dra, self.ddec = _imager.grid
        self.noise_map = read_only(_imager.noise)
        if _imager.primary.beams and not _imager.is_seen.any():
            raise ValueError(f"no beam reaches {FAINTEST} anywhere in the image; move it with dra= and ddec=")
        self.noise = _imager.least_noise
        self.pixels = read_only(_imager.image(_imager.data.vis))

    @cached_property
    def psf(self) -> Floats:
        """The point-spread function, with its peak of 1 in the middle. A mosaic's is the mean of its pointings'."""
        return read_only(self._imager.psf(len(self.pixels)))

    @property
    def beam(self) -> SynthesisedBeam:
        """The Gaussian fitted to `psf`: its `major` and `minor` FWHM and its `pa` in radians, and its `area`."""
        return self._imager.beam

    @property
    def response(self) -> Floats:
        """What a point of 1 Jy shows at each pixel: 1, until the image fades."""
        return read_only(self._imager.response)

    def search(self, *, false_alarm: float = 0.01, trust_weights: bool = False, most: int = 20) -> SourceSearch:
        """Find point sources, by fitting each to the visibilities and taking it out before looking for the next.

        In the image of what a model leaves, fluxes and limits allow for what that model's fields could have absorbed.

        Args:
            false_alarm: the chance that noise alone gives a source anywhere in the image.
            trust_weights: take the noise from the weights, even if the data's scatter disagrees with them.
            most: how many sources to take out at most.
        """
        return SourceSearch(self._imager, self.pixels, self.psf, false_alarm, bool(trust_weights), most, self._model)

    def plot(self, *, ax: Axes | None = None, stretch: float = 0.6) -> Axes:
        """Draw the image with east to the left, and in its corner where the beam is above half its peak.

        Args:
            stretch: the power of the colour scale: 1 is linear, and less brings out faint emission. An image that is
                about as negative as positive gets a linear scale centred on zero.
        """
        ax = _axes(ax, ONE_PANEL, layout="compressed")
        colours = Colours.of_sky(self.pixels, self.noise, stretch)
        draw_image(ax, self._imager.grid, self.pixels, colours)
        finish_first_panel(ax, self._imager, colours)
        return ax

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as FITS with sky coordinates and the beam. The extensions are NOISE, PSF and, with beams, RESPONSE.

        Data with no known phase centre get axes of offsets, and a warning. A file that exists is replaced.
        """
        write_fits(Path(path).expanduser(), self._imager, self.pixels, self.psf)

    def __repr__(self) -> str:
        side, pixel = len(self.pixels), in_words(ANGLES, self.pixel_size)
        peak, noise = in_words(FLUXES, max(self.pixels.max(), self.pixels.min(), key=abs)), in_words(FLUXES, self.noise)
        return f"<DirtyImage: {side} x {side} pixels of {pixel}, peak {peak}/beam, noise {noise}/beam>"

    def __getstate__(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        imager = vars(self).get("_stored_imager") or self._imager.stored()
        return pickling.versioned(public | {"imager": imager, "model": self._model})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        self._stored_imager, self._model = state.pop("imager"), state.pop("model", None)
        vars(self).update({name: read_only(value) if name in _MAPS else value for name, value in state.items()})

    @cached_property
    def _imager(self) -> Imager:
        """An image from a pickle makes its imager when needed, so that the maps open without the image's device."""
        return Imager.restored(self._stored_imager)


def dirty_image(
    data: Columns,
    centre: complex,
    field_of_view: float | None,
    pixel_size: float | None,
    robust: float | None,
    options: dict[str, Any],
    model: Model | None,
) -> DirtyImage:
    """`model` is what has been taken from the data, if anything."""
    if not np.any(np.hypot(data.u, data.v), where=data.weights > 0):
        raise ValueError("there is nothing to image: no baseline has a positive weight")
    live, resolved = imaged_rows(data, options)
    grid = partial(image_grid, live, centre, field_of_view, pixel_size)
    return DirtyImage(Imager(live, resolved, robust, grid), copy.deepcopy(model))


def image_grid(
    live: Columns, centre: complex, field_of_view: float | None, pixel_size: float | None, primary: PrimaryBeams
) -> Grid:
    seen, trusted = primary.width_seen(live.weights, centre), primary.width_trusted(live.weights, centre)
    is_mosaic = len(primary.widths(live.weights, 0.5)) > 1 if len(primary.beams) > 1 else False
    if trusted > 0:
        chosen = chosen_grid(live, centre, field_of_view, pixel_size, min(seen, trusted), is_mosaic)
        if chosen.width <= trusted + 3 * chosen.pixel_size:
            return chosen
    raise ValueError(
        "the beam of these dishes is only a guess, and the image reaches past where that holds; give the "
        "diameter that they act as, with beam=AiryBeam(metres) or the command's --dish"
    )

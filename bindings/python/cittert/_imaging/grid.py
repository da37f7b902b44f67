"""The pixels of a dirty image, and how they are chosen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.convert import number_in
from .._core import ARCSEC
from .._data.columns import Columns
from .._data.totals import Totals

Floats = NDArray[np.float64]

MOST_PIXELS = 8192
_MOST_BY_DEFAULT = 4096
_BEAMS_ACROSS, _BEAMS_IN_A_FIGURE = 50, 20
_PIXELS_A_BEAM, _PIXELS_A_FRINGE, _FIGURE_PIXELS_A_FRINGE = 6, 5, 4
_TILE_PIXELS = 1025


class Grid(NamedTuple):
    """A square with north in row 0 and east in column 0. Its side is odd, so that it is symmetric about its centre."""

    side: int
    pixel_size: float
    dra: float = 0.0
    ddec: float = 0.0

    @classmethod
    def covering(cls, width: float, pixel_size: float, centre: complex = 0j) -> Grid:
        # Rounding must not add pixels to a width that is a whole number of them.
        return cls(int(np.ceil(width / pixel_size - 1e-6)) | 1, pixel_size, centre.real, centre.imag)

    @property
    def width(self) -> float:
        return self.side * self.pixel_size

    def tiles(self) -> list[Grid]:
        """Squares that cover this one, so that a wide search takes no more memory than a usual one."""
        count = -(-self.side // _TILE_PIXELS)
        side = -(-self.side // count) | 1
        steps = ((np.arange(count) - (count - 1) / 2) * side * self.pixel_size).tolist()
        return [Grid(side, self.pixel_size, self.dra + east, self.ddec + north) for east in steps for north in steps]

    def axes(self) -> tuple[Floats, Floats]:
        """How far each column is to the east of the phase centre, and each row to the north."""
        offsets = (self.side // 2 - np.arange(self.side)) * self.pixel_size
        return self.dra + offsets, self.ddec + offsets

    def offsets(self) -> NDArray[np.complex128]:
        """East + i north, of each pixel."""
        east, north = self.axes()
        return np.asarray(east + 1j * north[:, None])

    def holds(self, offset: complex) -> bool:
        steps = (offset - complex(self.dra, self.ddec)) / self.pixel_size
        return max(abs(round(steps.real)), abs(round(steps.imag))) <= self.side // 2


def _checked_width(field_of_view: float, widest: float, remedy: str) -> float:
    if not 0 < (width := number_in("rad", "field_of_view", field_of_view)) <= widest:
        raise ValueError(
            f"field_of_view must be positive and, for these baselines, at most {widest:.3g} radians "
            f"({widest / ARCSEC:.3g} arcsec), not {width:.3g}; if that is arcseconds, multiply it by cittert.arcsec; "
            f"for a wider field, {remedy}"
        )
    return width


def chosen_grid(
    data: Columns, centre: complex, field_of_view: float | None, pixel_size: float | None, seen: float, is_mosaic: bool
) -> Grid:
    """For live rows, whose primary beams reach across a square of width `seen`."""
    beam = Totals.of(data).beam
    if pixel_size is None:
        pixel_size = min(beam / _PIXELS_A_BEAM, 1 / (_PIXELS_A_FRINGE * float(np.hypot(data.u, data.v).max())))
    elif not 0 < (pixel_size := number_in("rad", "pixel_size", pixel_size)) < 1000 * beam:
        raise ValueError(
            f"pixel_size is {pixel_size:g} radians, but must be positive and the beam is about {beam:.2g} wide; "
            "if that is in arcsec, multiply it by cittert.arcsec"
        )
    widest = _MOST_BY_DEFAULT * pixel_size
    if field_of_view is not None:
        remedy = "give a larger pixel_size or select shorter baselines"
        width = _checked_width(field_of_view, MOST_PIXELS * pixel_size, remedy)
    elif not is_mosaic:
        # Direction cosines end at the horizon, which the corners of a width of 1 are well inside.
        width = min(_BEAMS_ACROSS * beam, seen, widest, 1.0)
    elif (width := seen + pixel_size) > widest:
        raise ValueError(
            f"the whole mosaic is {seen / ARCSEC:.3g} arcsec or {seen / pixel_size:.0f} pixels wide; "
            "choose a part with field_of_view=, dra= and ddec=, or select shorter baselines"
        )
    return Grid.covering(width, pixel_size, centre)


def figure_grid(data: Columns, centre: complex, field_of_view: float | None, fewest: int) -> Grid:
    """For live rows: at least `fewest` pixels a side, and enough for a smooth picture."""
    width = _BEAMS_IN_A_FIGURE * Totals.of(data).beam if field_of_view is None else field_of_view
    per_radian = _FIGURE_PIXELS_A_FRINGE * float(np.hypot(data.u, data.v).max())
    width = _checked_width(width, MOST_PIXELS / per_radian, "select shorter baselines")
    return Grid.covering(width, width / (max(fewest, int(per_radian * width)) | 1), centre)

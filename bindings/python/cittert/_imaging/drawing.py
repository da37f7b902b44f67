"""One panel of a figure of dirty images."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._extras import require
from .._plot_style import _ANGLE_UNITS, _DATA, _FLUX_UNITS, _GUIDE, _ONE_COLUMN, _finish, _unit
from .grid import Grid
from .imager import Imager

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

ONE_PANEL = (_ONE_COLUMN, 4.0)
_DEEPEST_SIDELOBE = 0.8
_CONTOURS = 3 * 2.0 ** np.arange(8)


def angle_unit(grid: Grid) -> tuple[str, float]:
    return _unit(_ANGLE_UNITS, 2 * grid.width)


def is_signed(*images: Floats) -> bool:
    """Whether they are about as negative as positive, as Stokes Q, U and V may be."""
    return bool(np.nanmin(images) < -_DEEPEST_SIDELOBE * np.nanmax(np.abs(images)))


def draw_image(ax: Axes, grid: Grid, image: Floats, limit: float, stretch: float | None, title: str = "") -> None:
    """With colours from 0 to `limit`; or, with no `stretch`, centred on 0."""
    colors = require("matplotlib.colors", "plot")
    unit, scale = _unit(_FLUX_UNITS, 5 * limit)
    is_centred = stretch is None
    norm = colors.CenteredNorm(0, limit / scale) if is_centred else colors.PowerNorm(stretch, 0, limit / scale)
    angle, angle_scale = angle_unit(grid)
    east, north, edge = grid.dra / angle_scale, grid.ddec / angle_scale, grid.width / angle_scale / 2
    extent = (east + edge, east - edge, north - edge, north + edge)
    shown = ax.imshow(image / scale, "RdBu_r" if is_centred else "inferno", norm, origin="upper", extent=extent)
    bar = ax.figure.colorbar(shown, cax=ax.inset_axes((0, 1.03, 1, 0.05)), location="top")
    bar.set_label(f"{unit} beam$^{{-1}}$")
    if not is_centred:
        # A stretch crowds the upper ticks.
        bar.ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    ink = _DATA if is_centred else "white"
    if title:
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5} if is_centred else None
        ax.text(0.06, 0.94, title, color=ink, transform=ax.transAxes, va="top", bbox=backing)
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    ax.set(xlabel=rf"$\Delta$RA ({angle})", xlim=extent[:2], ylim=extent[2:])
    _finish(ax, ink)


def draw_contours(ax: Axes, grid: Grid, sigmas: Floats) -> None:
    east, north = np.array(grid.axes()) / angle_unit(grid)[1]
    ax.contour(east, north, sigmas, np.concatenate([-_CONTOURS[::-1], _CONTOURS]), colors=_DATA, linewidths=0.5)


def finish_first_panel(ax: Axes, imager: Imager, is_centred: bool) -> None:
    """Label the declination, and show in the lower left corner where the beam is above half its peak."""
    angle, angle_scale = angle_unit(imager.grid)
    ax.set_ylabel(rf"$\Delta$Dec ({angle})")
    east, north = np.array(imager.grid.axes()) / angle_scale
    psf = imager.psf(imager.grid.side // 10 * 2 + 1)
    if len(psf) > 1:
        ax.contourf(east[: len(psf)], north[-len(psf) :], psf, [0.5, 2], colors=_GUIDE if is_centred else "white")

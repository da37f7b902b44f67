"""One panel of a figure of dirty images."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.extras import require
from .._base.plot_style import _ANGLE_UNITS, _DATA, _FLUX_UNITS, _GUIDE, _ONE_COLUMN, Axes, _finish, _unit
from .grid import Floats, Grid
from .imager import Imager

ONE_PANEL = (_ONE_COLUMN, 4.0)
_DEEPEST_SIDELOBE = 0.8
_CONTOURS = 3 * 2.0 ** np.arange(8)


def angle_unit(grid: Grid) -> tuple[str, float]:
    return _unit(_ANGLE_UNITS, 2 * grid.width)


class Colours(NamedTuple):
    """From 0 to `limit`; or, with no `stretch`, centred on 0."""

    limit: float
    stretch: float | None

    @classmethod
    def of_sky(cls, images: Any, noise: float, stretch: float) -> Colours:
        """Centred if they are about as negative as positive, as Stokes Q, U and V may be."""
        peak = float(np.nanmax(np.abs(images)))
        return cls(max(peak, noise), None if np.nanmin(images) < -_DEEPEST_SIDELOBE * peak else stretch)

    @classmethod
    def of_residuals(cls, images: Floats, noise: float) -> Colours:
        return cls(max(float(np.nanmax(np.abs(images))), 5 * noise), None)

    @property
    def unit(self) -> tuple[str, float]:
        return _unit(_FLUX_UNITS, 5 * self.limit)

    @property
    def ink(self) -> str:
        return _DATA if self.stretch is None else "white"


def draw_image(ax: Axes, grid: Grid, image: Floats, colours: Colours, title: str = "") -> None:
    """With its own colour bar above it."""
    shown = paint(ax, grid, image, colours)
    label_colour_bar(ax.figure.colorbar(shown, cax=ax.inset_axes((0, 1.03, 1, 0.05)), location="top"), colours)
    if title:
        write_in_corner(ax, title, colours)
    ax.set_xlabel(offset_label("RA", grid))


def paint(ax: Axes, grid: Grid, image: Floats, colours: Colours, ticks: int = 5) -> Any:
    colors = require("matplotlib.colors", "plot")
    scale, is_centred = colours.unit[1], colours.stretch is None
    limit = colours.limit / scale
    norm = colors.CenteredNorm(0, limit) if is_centred else colors.PowerNorm(colours.stretch, 0, limit)
    east, north, edge = np.array([grid.dra, grid.ddec, grid.width / 2]) / angle_unit(grid)[1]
    extent = (east + edge, east - edge, north - edge, north + edge)
    shown = ax.imshow(image / scale, "RdBu_r" if is_centred else "inferno", norm, origin="upper", extent=extent)
    ax.locator_params(nbins=ticks, steps=[1, 2, 5, 10])
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _finish(ax, colours.ink)
    return shown


def label_colour_bar(bar: Any, colours: Colours, **style: Any) -> None:
    bar.set_label(f"{colours.unit[0]} beam$^{{-1}}$", **style)
    if colours.stretch is not None:
        # A stretch crowds the upper ticks.
        along = "x" if bar.orientation == "horizontal" else "y"
        bar.ax.locator_params(axis=along, nbins=4, steps=[1, 2, 5, 10])


def offset_label(axis: str, grid: Grid) -> str:
    return rf"$\Delta${axis} ({angle_unit(grid)[0]})"


def write_in_corner(ax: Axes, text: str, colours: Colours, *, is_low: bool = False, **style: Any) -> None:
    """In the upper left, or else in the lower right."""
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5} if colours.stretch is None else None
    x, y, across, up = (0.94, 0.06, "right", "bottom") if is_low else (0.06, 0.94, "left", "top")
    ax.text(x, y, text, color=colours.ink, transform=ax.transAxes, ha=across, va=up, bbox=backing, **style)


def draw_contours(ax: Axes, grid: Grid, sigmas: Floats) -> None:
    east, north = np.array(grid.axes()) / angle_unit(grid)[1]
    ax.contour(east, north, sigmas, np.concatenate([-_CONTOURS[::-1], _CONTOURS]), colors=_DATA, linewidths=0.5)


def finish_first_panel(ax: Axes, imager: Imager, colours: Colours) -> None:
    ax.set_ylabel(offset_label("Dec", imager.grid))
    draw_beam(ax, imager, colours)


def draw_beam(ax: Axes, imager: Imager, colours: Colours) -> None:
    """Show in the lower left corner where it is above half its peak."""
    east, north = np.array(imager.grid.axes()) / angle_unit(imager.grid)[1]
    psf, ink = imager.psf(imager.grid.side // 10 * 2 + 1), _GUIDE if colours.stretch is None else "white"
    if len(psf) > 1:
        ax.contourf(east[: len(psf)], north[-len(psf) :], psf, [0.5, 2], colors=ink)

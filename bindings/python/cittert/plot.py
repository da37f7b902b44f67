"""The figures of a fit: uv coverage, the deprojected visibility profile, dirty images and channel maps.

Each function draws on the matplotlib axes that it is given, or on a new figure, and returns them. It changes no
global setting, so your own style applies. `model` is a model, or an array of one visibility for each row of `data`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._base import convert
from ._base.plot_style import (
    _BASELINE_UNITS,
    _DATA,
    _FLUX_UNITS,
    _GUIDE,
    _IMAGINARY,
    _MODEL,
    _ONE_COLUMN,
    _TWO_COLUMNS,
    Axes,
    _axes,
    _finish,
    _unit,
)
from ._data.response_options import with_chosen_response
from ._data.statistics import Binned
from ._engine.models import Model
from ._imaging.channel_figure import ChannelMap, draw_channel_maps, new_axes
from ._imaging.corrections import calibrated
from ._imaging.drawing import ONE_PANEL, Colours, draw_contours, draw_image, finish_first_panel
from ._imaging.grid import figure_grid
from ._imaging.imager import Imager, imaged_rows
from ._observation.visibilities import Visibilities
from ._spectra.cube import imagers_of
from ._spectra.panels import chosen_channels

__all__ = ["channel_maps", "dirty_images", "uv_coverage", "visibility_profile"]

_MOST_POINTS = 200_000
_FEWEST_PIXELS, _FEWEST_PIXELS_A_CHANNEL = 300, 200


def uv_coverage(data: Visibilities, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Plot each baseline and its mirror image. Of over 200,000 rows, a fixed random sample of so many is drawn.

    Args:
        style: properties of the points, as in `color="red"`.
    """
    data = _live(data)
    ax = _axes(ax, (_ONE_COLUMN, _ONE_COLUMN))
    if len(data) > _MOST_POINTS:
        data = data.select(np.random.default_rng(0).choice(len(data), _MOST_POINTS, replace=False))
    unit, scale = _unit(_BASELINE_UNITS, data.baseline.max())
    size = float(np.clip(80 / np.sqrt(len(data)), 0.5, 3))
    u, v = np.append(data.u, -data.u) / scale, np.append(data.v, -data.v) / scale
    (points,) = ax.plot(u, v, "o", color=_DATA, markersize=size, markeredgewidth=0, rasterized=True)
    points.set(**style)
    reach = max(np.abs([*ax.get_xlim(), *ax.get_ylim()]))
    ax.set(xlim=(reach, -reach), ylim=(-reach, reach), xlabel=f"$u$ ({unit})", ylabel=f"$v$ ({unit})", aspect="equal")
    _finish(ax)
    return ax


def visibility_profile(
    data: Visibilities,
    model: Model | ArrayLike | None = None,
    *,
    inc: float | None = None,
    pa: float | None = None,
    dra: float | None = None,
    ddec: float | None = None,
    bins: int | ArrayLike = 60,
    axes: Sequence[Axes] | None = None,
    calibration: Any = None,
    **options: Any,
) -> list[Axes]:
    """Plot the real and imaginary parts against deprojected baseline; with a model, its curves and the residuals too.

    The model is sampled at the data's own baselines and binned as they are. Both are first divided by each
    pointing's beam at the centre of the disc.

    Args:
        inc, pa, dra, ddec: the geometry to deproject by. Default: the model's (a sum's first component's), or else 0.
        bins: as in `Visibilities.bin`.
        axes: two, or three with a model: real, imaginary, residuals.
        calibration: a `Calibration` to correct the data by.
        options: as for `Visibilities.plan`.
    """
    given = {"inc": inc, "pa": pa, "dra": dra, "ddec": ddec}
    disc = getattr(model, "components", [model])[0]
    geometry = {name: getattr(disc, name, 0.0) if value is None else value for name, value in given.items()}
    data = _corrected(data, calibration, options)
    sets = [data] if model is None else [data, data.replace(vis=data._sample(model, options))]
    sets = [one._of(with_chosen_response(one._data, options)) for one in sets]
    observed, *modelled = (_live(one.deproject(**geometry, **options)).bin(bins) for one in sets)
    if not observed.rows.size:
        raise ValueError("no baseline falls in the bins, whose edges are in wavelengths")

    heights = [3, 1.2, 1.2][: len(sets) + 1]
    size, count = (_ONE_COLUMN, 0.5 + 0.8 * sum(heights)), len(heights)
    axes = _counted(_axes(axes, size, count, sharex=True, height_ratios=heights), count)
    length_unit, length_scale = _unit(_BASELINE_UNITS, observed.baseline.max())
    flux_unit, flux_scale = _unit(_FLUX_UNITS, np.abs(observed.vis).max())
    x, error = observed.baseline / length_scale, observed.error / flux_scale
    for ax, part, name in zip(axes, (np.real, np.imag), ("Re", "Im"), strict=False):
        y = part(observed.vis) / flux_scale
        ax.errorbar(x, y, error, fmt="o", color=_DATA, markersize=2, elinewidth=0.7, label="Data", zorder=3)
        for curve in modelled:
            ax.plot(x, part(curve.vis) / flux_scale, color=_MODEL, linewidth=1.3, label="Model")
        ax.set_ylabel(f"{name} $V$ ({flux_unit})")
    if modelled:
        axes[0].legend(frameon=False, loc="upper right", fontsize="small", reverse=True)
        _draw_residuals(axes[2], x, observed, modelled[0])
    for ax in axes:
        ax.axhline(0, color=_GUIDE, linewidth=0.6, zorder=0)
        ax.set_xlim(0, 1.02 * x.max())
        _finish(ax)
    axes[-1].set_xlabel(f"{'Deprojected baseline' if geometry['inc'] else 'Baseline'} ({length_unit})")
    axes[0].figure.align_ylabels(axes)
    return axes


def dirty_images(
    data: Visibilities,
    model: Model | ArrayLike | None = None,
    *,
    field_of_view: float | None = None,
    dra: float = 0.0,
    ddec: float = 0.0,
    robust: float | None = None,
    stretch: float = 0.6,
    axes: Axes | Sequence[Axes] | None = None,
    calibration: Any = None,
    **options: Any,
) -> list[Axes]:
    """Show the dirty image of the data; with a model, those of the model and the residuals too. East is to the left.

    The data and the model share a colour scale. The residuals have contours at ±3, 6, 12, ... times the noise that
    the weights and any smoothing imply. The lower left corner shows where the dirty beam is above half its peak.

    Args:
        field_of_view: the width, in radians. Default: about 20 beams.
        dra, ddec: the images' centre, in radians from the phase centre. The axes count from the phase centre.
        robust: Briggs's parameter, from -2 (uniform, the sharpest) to 2. Default: natural weighting.
        stretch: the power of the data's and the model's colour scale: 1 is linear, and less brings out faint emission.
        axes: one, or three with a model: data, model, residuals.
        calibration: a `Calibration` to correct the data by.
        options: as for `Visibilities.plan`.
    """
    centre = complex(convert.number("dra", dra), convert.number("ddec", ddec))
    data = _corrected(data, calibration, options)
    modelled = None if model is None else data._sample(model, options)[data.weights > 0]
    _live(data)
    live, resolved = imaged_rows(data._data, options)
    imager = Imager(live, resolved, robust, figure_grid(live, centre, field_of_view, _FEWEST_PIXELS))
    images = [imager.image(vis) for vis in (imager.data.vis, modelled) if vis is not None]
    size, count = (ONE_PANEL, 1) if model is None else ((_TWO_COLUMNS, 3.2), 3)
    axes = _counted(_axes(axes, size, 1, count, sharex=True, sharey=True), count)

    sky = Colours.of_sky(images, imager.least_noise, stretch)
    for ax, image, title in zip(axes, images, ("Data", "Model"), strict=False):
        draw_image(ax, imager.grid, image, sky, title)
    if model is not None:
        residuals = images[0] - images[1]
        draw_image(axes[2], imager.grid, residuals, Colours.of_residuals(residuals, imager.least_noise), "Residuals")
        draw_contours(axes[2], imager.grid, residuals / imager.noise)
    finish_first_panel(axes[0], imager, sky)
    return axes


def channel_maps(
    data: Visibilities,
    model: Model | ArrayLike | None = None,
    *,
    rest_frequency: float | None = None,
    velocities: ArrayLike | None = None,
    count: int = 7,
    width: float | None = None,
    frame: str | None = "LSRK",
    field_of_view: float | None = None,
    dra: float = 0.0,
    ddec: float = 0.0,
    robust: float | None = None,
    stretch: float = 0.6,
    axes: Any = None,
    calibration: Any = None,
    **options: Any,
) -> NDArray[Any]:
    """Show the dirty images of single channels side by side; with a model, its own and the residuals below them.

    Executions are merged as in `Visibilities.spectrum`.
    All channels share their colour scales. The residuals have contours at ±3, 6, 12, ... times each channel's noise.
    The axes come back as (1, channels), or as (3, channels) with a model.

    Args:
        rest_frequency: in Hz. The channels are then labelled with their radio velocities.
        velocities: in km/s. The channel nearest to each is shown.
        count: without `velocities`, how many channels to show, at equal steps about the middle of the data's.
        width: of a channel, in km/s, rounded to a whole number of the data's.
        frame: as in `Visibilities.spectrum`.
        field_of_view, dra, ddec, robust, stretch, calibration: as in `dirty_images`.
        axes: one for each channel, or three rows of them with a model.
        options: as for `Visibilities.plan`, such as the `spectral_response` that the model was fitted with.
    """
    centre = complex(convert.number("dra", dra), convert.number("ddec", ddec))
    data = _corrected(data, calibration, options)
    channels = chosen_channels(_live(data)._data, count, rest_frequency, velocities, width, frame)
    live, resolved = imaged_rows(data._data, options)
    grid = figure_grid(live, centre, field_of_view, _FEWEST_PIXELS_A_CHANNEL)
    sets = [live.vis] if model is None else [live.vis, data._sample(model, options)[data.weights > 0]]
    imagers = imagers_of(live, resolved, [channel.rows for channel in channels], robust, grid)
    maps = [
        ChannelMap(label, imager, [imager.image(vis[rows]) for vis in sets])
        for (rows, label), imager in zip(channels, imagers, strict=True)
    ]
    shape = (1 if model is None else 3, len(maps))
    panels = new_axes(*shape) if axes is None else np.reshape(np.array(_counted(axes, shape[0] * shape[1])), shape)
    draw_channel_maps(panels, maps, stretch)
    return panels


def _draw_residuals(ax: Axes, x: NDArray[np.float64], observed: Binned, modelled: Binned) -> None:
    sigmas = (observed.vis - modelled.vis) / observed.error
    ax.axhspan(-1, 1, color="0.9", linewidth=0, zorder=0)
    ax.plot(x, sigmas.real, "o", color=_DATA, markersize=2, label="Re")
    ax.plot(x, sigmas.imag, "s", color=_IMAGINARY, markersize=2.2, fillstyle="none", markeredgewidth=0.6, label="Im")
    reach = max(3.0, np.abs([sigmas.real, sigmas.imag]).max())
    ax.set(ylabel=r"Residual ($\sigma$)", ylim=(-1.2 * reach, 1.9 * reach))  # with room for the legend
    ax.set_yticks(np.array([-1, 0, 1]) * np.floor(reach))
    ax.legend(
        frameon=False, loc="upper right", ncols=2, fontsize="small", handletextpad=0, columnspacing=0.6, borderpad=0.1
    )


def _checked(data: Visibilities) -> Visibilities:
    if not isinstance(data, Visibilities):
        raise TypeError(f"a figure is drawn from Visibilities, not from {type(data).__name__}")
    return data


def _corrected(data: Visibilities, calibration: Any, options: dict[str, Any]) -> Visibilities:
    return Visibilities._of(calibrated(_checked(data)._data, calibration, options))


def _live(data: Visibilities) -> Visibilities:
    live = _checked(data)._live()
    if not live.baseline.any():
        raise ValueError("there is nothing to plot: no baseline has a positive weight")
    return live


def _counted(axes: Any, count: int) -> list[Axes]:
    found = list(np.ravel(axes))
    if len(found) != count:
        raise ValueError(f"this figure needs {count} axes, not {len(found)}")
    return found

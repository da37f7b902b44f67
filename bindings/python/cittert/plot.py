"""The figures of a fit: uv coverage, the deprojected visibility profile, and dirty images.

Each function draws on the matplotlib axes that it is given, or on a new figure, and returns them. It changes no
global setting, so your own style applies. `model` is a model, or an array of one visibility for each row of `data`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert
from ._extras import require
from ._for_plots import calibrated, divided, image_noise, without_sky_effects
from ._models import Model, Point
from ._plan import Plan
from ._plan_options import plan_options
from ._statistics import Binned, briggs_weights
from ._visibilities import Visibilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["dirty_images", "uv_coverage", "visibility_profile"]

_ARCSEC = np.pi / 648_000
_BASELINE_UNITS = {r"$\lambda$": 1.0, r"k$\lambda$": 1e3, r"M$\lambda$": 1e6, r"G$\lambda$": 1e9}
_FLUX_UNITS = {r"$\mu$Jy": 1e-6, "mJy": 1e-3, "Jy": 1.0}
_ANGLE_UNITS = {r"$\mu$as": 1e-6 * _ARCSEC, "mas": 1e-3 * _ARCSEC, "arcsec": _ARCSEC, "deg": 3600 * _ARCSEC}
_DATA, _MODEL, _IMAGINARY, _GUIDE = "black", "#d55e00", "#0072b2", "0.6"
# Journals' widths, in inches, so that text comes out at its nominal size.
_ONE_COLUMN, _TWO_COLUMNS = 3.5, 7.3
_MOST_POINTS = 200_000
_FEWEST_PIXELS, _MOST_PIXELS = 300, 8192
_DEEPEST_SIDELOBE = 0.8
_CONTOURS = 3 * 2.0 ** np.arange(8)


def uv_coverage(data: Visibilities, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Plot each baseline and its mirror image. Of very many rows, a fixed random sample is drawn.

    Args:
        style: properties of the points, as in `color="red"`.
    """
    data = _live(data)
    if ax is None:
        ax = _pyplot().subplots(figsize=(_ONE_COLUMN, _ONE_COLUMN), layout="constrained")[1]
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

    The model is sampled at the data's own baselines and binned as they are. In a mosaic both are first divided by each
    pointing's beam at the centre of the disc.

    Args:
        inc, pa, dra, ddec: the geometry to deproject by. Default: the model's (a sum's first component's), or else 0.
        bins: as in `Visibilities.bin`.
        axes: two, or three with a model: real, imaginary, residuals.
        calibration: a `Calibration` to correct the data by.
        options: those of `Plan`.
    """
    given = {"inc": inc, "pa": pa, "dra": dra, "ddec": ddec}
    disc = getattr(model, "components", [model])[0]
    geometry = {name: getattr(disc, name, 0.0) if value is None else value for name, value in given.items()}
    data = calibrated(data, calibration, options)
    sets = [data] if model is None else [data, data.replace(vis=data._sample(model, options))]
    if data._data.geometry.mosaic and data.pointings:
        centre = Point(1.0, dra=geometry["dra"], ddec=geometry["ddec"])
        attenuation = np.abs(data._sample(centre, options))
        sets = [divided(one, attenuation) for one in sets]
    observed, *modelled = (_live(one).deproject(**geometry).bin(bins) for one in sets)
    if not observed.rows.size:
        raise ValueError("no baseline falls in the bins, whose edges are in wavelengths")

    heights = [3, 1.2, 1.2][: len(sets) + 1]
    if axes is None:
        size = (_ONE_COLUMN, 0.5 + 0.8 * sum(heights))
        axes = _pyplot().subplots(len(heights), figsize=size, sharex=True, height_ratios=heights, layout="constrained")[
            1
        ]
    axes = _counted(axes, len(heights))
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
    the weights imply. The lower left corner shows where the dirty beam is above half its peak.

    Args:
        field_of_view: the width, in radians. Default: about 20 beams.
        dra, ddec: the images' centre, in radians from the phase centre. The axes count from the phase centre.
        robust: Briggs's parameter, from -2 (uniform, the sharpest) to 2. Default: natural weighting.
        stretch: the power of the data's and the model's colour scale: 1 is linear, and less brings out faint emission.
        axes: one, or three with a model: data, model, residuals.
        calibration: a `Calibration` to correct the data by.
        options: those of `Plan`.
    """
    colors = require("matplotlib.colors", "plot")
    given = {"dra": _convert.number("dra", dra), "ddec": _convert.number("ddec", ddec)}
    centre: dict[str, Any] = given if any(given.values()) else {}
    data = calibrated(data, calibration, options)
    modelled = None if model is None else data._sample(model, options)[data.weights > 0]
    data = _live(data)
    pixels, pixel_size = _grid(data, field_of_view)
    weights = data.weights
    if robust is not None:
        if not -2 <= robust <= 2:
            raise ValueError(f"robust is {robust}, but must be between -2 and 2")
        weights = briggs_weights(data.u, data.v, weights, pixels * pixel_size, robust)

    keywords = plan_options(data._data, options)

    def image_of(vis: ArrayLike) -> NDArray[np.float64]:
        return Plan(data.u, data.v, vis, weights, **keywords).dirty_image(pixels, pixel_size, **centre)

    images = [image_of(data.vis)]
    if modelled is not None:
        images.append(image_of(modelled))
        images.append(images[0] - images[1])
    if axes is None:
        size = (_ONE_COLUMN, 4.0) if model is None else (_TWO_COLUMNS, 3.2)
        axes = _pyplot().subplots(1, len(images), figsize=size, sharex=True, sharey=True, layout="constrained")[1]
    axes = _counted(axes, len(images))

    angle_unit, angle_scale = _unit(_ANGLE_UNITS, 2 * pixels * pixel_size)
    offsets = (pixels // 2 - np.arange(pixels)) * pixel_size / angle_scale
    east, north = (angle / angle_scale for angle in given.values())
    edge = pixels * pixel_size / angle_scale / 2
    extent = (east + edge, east - edge, north - edge, north + edge)
    peak = float(np.nanmax(np.abs(images[:2])))
    # As Stokes Q, U and V may be.
    is_signed = np.nanmin(images[:2]) < -_DEEPEST_SIDELOBE * peak
    noises = image_noise(data, weights, keywords, pixels, pixel_size, centre)
    noise = float(noises.min())
    for ax, image, title in zip(axes, images, ("Data", "Model", "Residuals"), strict=False):
        is_residual = title == "Residuals"
        limit = max(float(np.nanmax(np.abs(image))), 5 * noise) if is_residual else max(peak, noise)
        unit, scale = _unit(_FLUX_UNITS, 5 * limit)
        is_centred = is_residual or is_signed
        norm = colors.CenteredNorm(0, limit / scale) if is_centred else colors.PowerNorm(stretch, 0, limit / scale)
        colours = "RdBu_r" if is_centred else "inferno"
        shown = ax.imshow(image / scale, colours, norm, origin="upper", extent=extent)
        bar = ax.figure.colorbar(shown, cax=ax.inset_axes((0, 1.03, 1, 0.05)), location="top")
        bar.set_label(f"{unit} beam$^{{-1}}$")
        if is_residual:
            levels = np.concatenate([-_CONTOURS[::-1], _CONTOURS])
            ax.contour(east + offsets, north + offsets, image / noises, levels, colors=_DATA, linewidths=0.5)
        ink = _DATA if is_centred else "white"
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5} if is_centred else None
        ax.text(0.06, 0.94, title, color=ink, transform=ax.transAxes, va="top", bbox=backing)
        ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
        ax.set(xlabel=rf"$\Delta$RA ({angle_unit})", xlim=extent[:2], ylim=extent[2:])
        _finish(ax, ink)
    axes[0].set_ylabel(rf"$\Delta$Dec ({angle_unit})")
    bare = Plan(data.u, data.v, np.ones(len(data)), weights, **without_sky_effects(keywords))
    beam = bare.dirty_image(pixels // 10 * 2 + 1, pixel_size)
    _draw_beam(axes[0], beam, east + offsets, north + offsets, _GUIDE if is_signed else "white")
    return axes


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


def _draw_beam(
    ax: Axes, beam: NDArray[np.float64], east: NDArray[np.float64], north: NDArray[np.float64], colour: str
) -> None:
    """In the lower left corner of an image whose pixels lie at these offsets."""
    ax.contourf(east[: len(beam)], north[-len(beam) :], beam, [0.5, 2], colors=colour)


def _grid(data: Visibilities, field_of_view: float | None) -> tuple[int, float]:
    """An odd number of pixels, so that the image is symmetric about its centre, and their size."""
    baseline = data.baseline
    if field_of_view is None:
        width = 10 / float(np.sqrt(np.average(baseline**2, weights=data.weights)))
    else:
        width = _convert.number("field_of_view", field_of_view)
    needed = 4 * baseline.max() * width
    if not 0 < needed <= _MOST_PIXELS:
        widest = _MOST_PIXELS / 4 / baseline.max()
        remedy = "if that is arcseconds, multiply it by cittert.arcsec; for a wider field, select shorter baselines"
        raise ValueError(
            f"field_of_view must be positive and, for these baselines, at most {widest:.3g} radians "
            f"({widest / _ARCSEC:.3g} arcsec), not {width:.3g}; {remedy}"
        )
    pixels = max(_FEWEST_PIXELS, int(needed)) | 1
    return pixels, width / pixels


def _pyplot() -> Any:
    return require("matplotlib.pyplot", "plot")


def _live(data: Visibilities) -> Visibilities:
    live = data._live()
    if not live.baseline.any():
        raise ValueError("there is nothing to plot: no baseline has a positive weight")
    return live


def _counted(axes: Any, count: int) -> list[Axes]:
    found = list(np.ravel(axes))
    if len(found) != count:
        raise ValueError(f"this figure needs {count} axes, not {len(found)}")
    return found


def _unit(units: Mapping[str, float], value: float) -> tuple[str, float]:
    """The largest of `units` that is no larger than `value`, or else the smallest."""
    return ([unit for unit in units.items() if unit[1] <= value] or [next(iter(units.items()))])[-1]


def _finish(ax: Axes, ink: str = _DATA) -> None:
    ax.minorticks_on()
    ax.tick_params(which="both", direction="in", top=True, right=True, color=ink)

"""The units, colours and sizes that all figures share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any

_ARCSEC = np.pi / 648_000
_BASELINE_UNITS = {r"$\lambda$": 1.0, r"k$\lambda$": 1e3, r"M$\lambda$": 1e6, r"G$\lambda$": 1e9}
_FLUX_UNITS = {r"$\mu$Jy": 1e-6, "mJy": 1e-3, "Jy": 1.0}
_ANGLE_UNITS = {r"$\mu$as": 1e-6 * _ARCSEC, "mas": 1e-3 * _ARCSEC, "arcsec": _ARCSEC, "deg": 3600 * _ARCSEC}
_DATA, _MODEL, _IMAGINARY, _GUIDE = "black", "#d55e00", "#0072b2", "0.6"
# Journals' widths, in inches, so that text comes out at its nominal size.
_ONE_COLUMN, _TWO_COLUMNS = 3.5, 7.3


def _pyplot() -> Any:
    return require("matplotlib.pyplot", "plot")


def _axes(given: Any, size: tuple[float, float], *shape: int, layout: str = "constrained", **options: Any) -> Any:
    """The caller's, or else those of a new figure."""
    return _pyplot().subplots(*shape, figsize=size, layout=layout, **options)[1] if given is None else given


def _unit(units: Mapping[str, float], value: float) -> tuple[str, float]:
    """The largest of `units` that is no larger than `value`, or else the smallest."""
    return ([unit for unit in units.items() if unit[1] <= value] or [next(iter(units.items()))])[-1]


def _finish(ax: Axes, ink: str = _DATA) -> None:
    ax.minorticks_on()
    ax.tick_params(which="both", direction="in", top=True, right=True, color=ink)

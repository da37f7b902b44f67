"""Choosing the channels that a figure shows, and naming them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .._base.in_words import FREQUENCIES
from .._base.plot_style import _unit
from .._data.columns import Columns
from .bins import Floats, Indices, binned, checked_rest_frequency, in_hertz, radio_velocity


class Channel(NamedTuple):
    rows: Indices
    label: str


def chosen_channels(
    data: Columns, count: Any, rest_frequency: Any, velocities: Any, width: Any, frame: str | None
) -> list[Channel]:
    """For live rows: those nearest to `velocities`, or else `count` at equal steps about the middle."""
    rest = None if rest_frequency is None else checked_rest_frequency(data, rest_frequency)
    if width is not None and not hasattr(width, "unit"):
        width = 1e3 * convert.number("width", width)
    bins = binned(data, frame, in_hertz("width", width, rest))
    filled, rows = np.unique(bins.of_row), bins.rows()
    middles, widths = bins.frequency[filled], bins.width[filled]
    if rest is None:
        if velocities is not None:
            raise ValueError("velocities= needs rest_frequency=, in Hz")
        unit, scale = _unit(FREQUENCIES, middles[0])
        values, steps = middles / scale, widths / scale
    else:
        unit, values = "km s$^{-1}$", radio_velocity(middles, rest) / 1e3
        steps = radio_velocity(middles - widths, rest) / 1e3 - values
    if velocities is None:
        chosen = np.argsort(values)[_spread(len(values), convert.count("count", count))]
    else:
        chosen = _nearest(values, steps, velocities)
    # Two digits of the step from one channel to the next.
    decimals = max(0, 1 - int(np.floor(np.log10(1.001 * steps[chosen].min())))) if len(values) > 1 else 3
    shown = np.round(values, decimals) + 0.0
    return [Channel(rows[filled[k]], f"${shown[k]:.{decimals}f}$ {unit}") for k in chosen]


def _spread(available: int, count: int) -> NDArray[np.intp]:
    count = min(count, available)
    step = (available - 1) // max(count - 1, 1)
    first = (available - 1 - step * (count - 1)) // 2
    return first + step * np.arange(count)


def _nearest(available: Floats, steps: Floats, velocities: Any) -> NDArray[np.intp]:
    wanted = np.ravel(convert.real("velocities", convert.in_unit("km/s", velocities)))
    if not wanted.size:
        raise ValueError("velocities= is empty")
    nearest = np.abs(wanted[:, None] - available).argmin(axis=1)
    is_near = np.abs(wanted - available[nearest]) <= steps[nearest]
    if not is_near.all():
        raise ValueError(
            f"no channel is near {wanted[is_near.argmin()]:g} km/s; "
            f"they run from {available.min():.6g} to {available.max():.6g} km/s"
        )
    return np.asarray(nearest)

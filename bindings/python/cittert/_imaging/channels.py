"""Choosing the channels that a figure shows, and naming them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .._base.in_words import FREQUENCIES
from .._base.plot_style import _unit
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.extra_columns import number_in

Floats = NDArray[np.float64]

# As for a cube's planes, frequencies within this fraction of the spacing are one channel.
_SAME_CHANNEL = 0.1
_LIGHT = SPEED_OF_LIGHT / 1e3  # km/s


class Channel(NamedTuple):
    lowest: float
    highest: float
    label: str

    def alone(self, data: Columns) -> Columns:
        """The data with every other channel flagged."""
        frequency = np.asarray(data.frequency)
        return data.with_weights(np.where((self.lowest <= frequency) & (frequency <= self.highest), data.weights, 0.0))


def chosen_channels(data: Columns, count: Any, rest_frequency: Any, velocities: Any) -> list[Channel]:
    """For live rows: those nearest to `velocities`, or else `count` at equal steps about the middle."""
    if (frequency := data.frequency) is None:
        raise ValueError(
            "these visibilities have no frequencies to tell channels by; replace(frequency=...) gives them"
        )
    lowest, highest, widths = _extents(data, frequency)
    middles = (lowest + highest) / 2
    if rest_frequency is None:
        if velocities is not None:
            raise ValueError("velocities= needs rest_frequency=, in Hz")
        unit, scale = _unit(FREQUENCIES, highest[-1])
        values, steps = middles / scale, widths / scale
    else:
        rest = _checked_rest_frequency(rest_frequency, middles)
        unit, values, steps = "km s$^{-1}$", _LIGHT * (1 - middles / rest), _LIGHT * widths / rest
    if velocities is None:
        chosen = np.argsort(values)[_spread(len(values), convert.count("count", count))]
    else:
        chosen = _nearest(values, steps, velocities)
    # Two digits of the step from one channel to the next.
    decimals = max(0, 1 - int(np.floor(np.log10(1.001 * steps[chosen].min())))) if len(values) > 1 else 3
    shown = np.round(values, decimals) + 0.0
    return [Channel(lowest[k], highest[k], f"${shown[k]:.{decimals}f}$ {unit}") for k in chosen]


def _extents(data: Columns, frequency: Floats) -> tuple[Floats, Floats, Floats]:
    """The lowest and the highest frequency of each channel, and its width. Executions and fields differ a little."""
    distinct, place = np.unique(frequency, return_inverse=True)
    windows, places = np.divmod(np.unique(data.series() * len(distinct) + place), len(distinct))
    widths = np.full(len(distinct), np.inf)
    for of_window in np.split(places, np.flatnonzero(np.diff(windows)) + 1):
        widths[of_window] = np.minimum(widths[of_window], _spacing(distinct[of_window]))
    # A window of one channel has no spacing of its own.
    widths[np.isinf(widths)] = widths.min() if np.isfinite(widths).any() else _spacing(distinct)
    begins = np.append(True, np.diff(distinct) > _SAME_CHANNEL * np.minimum(widths[:-1], widths[1:]))
    return distinct[begins], distinct[np.roll(begins, -1)], np.minimum.reduceat(widths, np.flatnonzero(begins))


def _spacing(ordered: Floats) -> float:
    return float(np.median(np.abs(np.diff(ordered)))) if len(ordered) > 1 else np.inf


def _checked_rest_frequency(rest_frequency: Any, frequency: Floats) -> float:
    rest = number_in("Hz", "rest_frequency", rest_frequency)
    if not frequency.min() / 2 < rest < 100 * frequency.max():
        raise ValueError(f"rest_frequency is {rest:g} Hz, but the channels are near {np.median(frequency):.4g} Hz")
    return rest


def _spread(available: int, count: int) -> NDArray[np.intp]:
    count = min(count, available)
    step = (available - 1) // max(count - 1, 1)
    first = (available - 1 - step * (count - 1)) // 2
    return first + step * np.arange(count)


def _nearest(available: Floats, steps: Floats, velocities: Any) -> NDArray[np.intp]:
    in_km_per_second = velocities.to_value("km/s") if hasattr(velocities, "to_value") else velocities
    wanted = np.ravel(convert.real("velocities", in_km_per_second))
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

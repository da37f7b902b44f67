"""Choosing the channels that a figure shows, and naming them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _convert
from .._columns import SPEED_OF_LIGHT, Columns
from .._extra_columns import number_in
from .._in_words import FREQUENCIES
from .._plot_style import _unit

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
        is_inside = (self.lowest <= data.frequency) & (data.frequency <= self.highest)
        return data._replace(weights=np.where(is_inside, data.weights, 0.0))


def chosen_channels(data: Columns, count: Any, rest_frequency: Any, velocities: Any) -> list[Channel]:
    """For live rows: those nearest to `velocities`, or else `count` at equal steps about the middle."""
    if data.frequency is None:
        raise ValueError(
            "these visibilities have no frequencies to tell channels by; replace(frequency=...) gives them"
        )
    lowest, highest = _extents(data)
    if rest_frequency is None:
        if velocities is not None:
            raise ValueError("velocities= needs rest_frequency=, in Hz")
        unit, scale = _unit(FREQUENCIES, highest[-1])
        values = (lowest + highest) / 2 / scale
    else:
        unit, values = "km s$^{-1}$", _radio_velocities((lowest + highest) / 2, rest_frequency)
    if velocities is None:
        chosen = np.argsort(values)[_spread(len(values), _convert.count("count", count))]
    else:
        chosen = _nearest(values, velocities)
    # Two digits of the step from one channel to the next.
    decimals = max(0, 1 - int(np.floor(np.log10(1.001 * _spacing(values))))) if len(values) > 1 else 3
    shown = np.round(values, decimals) + 0.0
    return [Channel(lowest[k], highest[k], f"${shown[k]:.{decimals}f}$ {unit}") for k in chosen]


def _extents(data: Columns) -> tuple[Floats, Floats]:
    """The lowest and the highest frequency of each channel. Executions on one grid differ a little."""
    distinct = np.unique(data.frequency)
    in_first_window = np.ones(len(data.u), bool)
    for name in data.labels.keys() & {"dataset", "spw"}:
        in_first_window &= data.labels[name].codes == data.labels[name].codes[0]
    is_step = np.diff(distinct) > _SAME_CHANNEL * _spacing(np.unique(data.frequency[in_first_window]))
    return distinct[np.append(True, is_step)], distinct[np.append(is_step, True)]


def _spacing(ordered: Floats) -> float:
    return float(np.median(np.abs(np.diff(ordered)))) if len(ordered) > 1 else 0.0


def _radio_velocities(frequency: Floats, rest_frequency: Any) -> Floats:
    rest = number_in("Hz", "rest_frequency", rest_frequency)
    if not frequency.min() / 2 < rest < 100 * frequency.max():
        raise ValueError(f"rest_frequency is {rest:g} Hz, but the channels are near {np.median(frequency):.4g} Hz")
    return _LIGHT * (1 - frequency / rest)


def _spread(available: int, count: int) -> NDArray[np.intp]:
    count = min(count, available)
    step = (available - 1) // max(count - 1, 1)
    first = (available - 1 - step * (count - 1)) // 2
    return first + step * np.arange(count)


def _nearest(available: Floats, velocities: Any) -> NDArray[np.intp]:
    in_km_per_second = velocities.to_value("km/s") if hasattr(velocities, "to_value") else velocities
    wanted = np.ravel(_convert.real("velocities", in_km_per_second))
    if not wanted.size:
        raise ValueError("velocities= is empty")
    nearest = np.abs(wanted[:, None] - available).argmin(axis=1)
    is_near = np.abs(wanted - available[nearest]) <= (_spacing(available) or np.inf)
    if not is_near.all():
        raise ValueError(
            f"no channel is near {wanted[is_near.argmin()]:g} km/s; "
            f"they run from {available.min():.6g} to {available.max():.6g} km/s"
        )
    return np.asarray(nearest)

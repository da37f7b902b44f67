"""Equal steps of frequency in one frame, into which the channels of all executions are merged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.convert import number_in
from .._base.frames import checked_frame
from .._data import exposure
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.doppler import frequency_in
from .._data.labels import members

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# How many places within a step are tried for the bins' middles.
_PHASES = 64


class Bins(NamedTuple):
    """From the highest frequency down. A *band* is a run of equal bins, over windows that overlap or touch."""

    of_row: Indices
    frequency: Floats
    """Of each bin's middle, in Hz."""
    width: Floats
    band: Indices
    row_frequency: Floats
    frame: str | None

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.of_row, values, len(self.frequency)), float)

    def rows(self) -> list[Indices]:
        """Those of each bin, in their order."""
        return members(self.of_row, len(self.frequency))


def radio_velocity(frequency: Any, rest_frequency: float) -> Any:
    return SPEED_OF_LIGHT * (1 - frequency / rest_frequency)


def checked_rest_frequency(data: Columns, rest_frequency: Any) -> float:
    rest, frequency = number_in("Hz", "rest_frequency", rest_frequency), _observed(data)
    if not frequency.min() / 2 < rest < 100 * frequency.max():
        raise ValueError(f"rest_frequency is {rest:g} Hz, but the channels are near {np.median(frequency):.4g} Hz")
    return rest


def in_hertz(name: str, speed: Any, rest_frequency: float | None) -> float:
    """A step of velocity as one of frequency, and 0 for None."""
    if speed is None:
        return 0.0
    if rest_frequency is None:
        raise ValueError(f"{name}= needs rest_frequency=, in Hz")
    if not 0 < (speed := number_in("m/s", name, speed)) < SPEED_OF_LIGHT:
        raise ValueError(f"{name} is {speed:g} m/s, but must be a positive speed")
    return float(rest_frequency * speed / SPEED_OF_LIGHT)


def binned(data: Columns, frame: str | None, width: float = 0.0) -> Bins:
    """For live rows. Each goes whole into one bin, so merging neither interpolates nor adds to the shared noise.

    Args:
        frame: None, or data that state none, leave the frequencies as they are.
        width: In Hz. It is rounded to a whole number of a band's widest channels, so that all its bins hold alike.
    """
    observed, stated = _observed(data), {window.frame for window in data.live_windows()}
    frame = checked_frame(frame)
    frame = frame if any(stated) else None
    frequency = observed if frame is None else frequency_in(data, frame)
    series, weights = members(data.series()), data.weights
    steps = _channel_steps(data, observed, series) * [frequency[rows[0]] / observed[rows[0]] for rows in series]
    extents = np.array([(frequency[rows].min(), frequency[rows].max()) for rows in series])

    of_row = np.empty(data.size, np.intp)
    bins: list[tuple[float, float, int]] = []
    for band, windows in enumerate(_bands(extents, steps)):
        rows, widest = np.concatenate([series[k] for k in windows]), steps[windows].max()
        count = max(1, round(width / widest))
        step, top = count * widest, extents[windows].max()
        places = (top - frequency[rows]) / step
        start = _best_phase(count * places, weights[rows]) / count + (count - 1) / (2 * count)
        nearest = np.rint(places - start).astype(np.intp)
        of_row[rows] = len(bins) + nearest - nearest.min()
        bins += [(top - step * (start + k), step, band) for k in range(nearest.min(), nearest.max() + 1)]
    middles, widths, bands = map(np.array, zip(*bins, strict=True))
    frame = frame or (stated.pop() if len(stated) == 1 else None)
    return Bins(of_row, middles, widths, bands, frequency, frame)


def _observed(data: Columns) -> Floats:
    if (frequency := data.frequency) is None:
        raise ValueError(
            "these visibilities have no frequencies to tell channels by; replace(frequency=...) gives them"
        )
    if not data.size:
        raise ValueError("there are no channels: no row has a positive weight")
    return frequency


def _channel_steps(data: Columns, frequency: Floats, series: list[Indices]) -> Floats:
    """Of each window: its channels' spacing, or their stated width if that is more."""
    first = data.take(np.array([rows[0] for rows in series]))
    windows, places = first.window_labels()
    stated = np.maximum(
        exposure.label(first, "channel_width").column(), [windows[k].width or 0 for k in places.column()]
    )
    spacings = np.array([_spacing(frequency[rows]) for rows in series])
    steps = np.where(spacings > 0.99 * stated, spacings, stated)
    # A window of one channel may have neither.
    return np.where(steps > 0, steps, steps[steps > 0].min() if steps.any() else _spacing(frequency) or 1.0)


def _spacing(frequency: Floats) -> float:
    gaps = np.diff(np.unique(frequency))
    return float(np.quantile(gaps, 0.5, method="lower")) if gaps.size else 0.0


def _bands(extents: Floats, steps: Floats) -> list[list[int]]:
    """The windows of each, from the highest down."""
    bands: list[list[int]] = []
    bottom = np.inf
    for k in np.argsort(-extents[:, 1]).tolist():
        if extents[k, 1] + 0.6 * steps[k] < bottom:
            bands.append([])
        bands[-1].append(k)
        bottom = min(bottom, extents[k, 0] - 0.6 * steps[k])
    return bands


def _best_phase(places: Floats, weights: Floats) -> float:
    """The offset from whole numbers about which these scatter least."""
    trials = np.arange(_PHASES) / _PHASES
    shares = np.bincount(np.rint(places * _PHASES).astype(np.intp) % _PHASES, weights, _PHASES)
    rough = trials[np.argmin(_wrapped(trials - trials[:, None]) ** 2 @ shares)]
    return float(_wrapped(rough + np.average(_wrapped(places - rough), weights=weights)))


def _wrapped(steps: Any) -> Any:
    return steps - np.rint(steps)

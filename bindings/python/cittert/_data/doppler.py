"""An observation's frequencies and velocities in any frame."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.convert import number_in
from .._base.frames import checked_frame
from .._engine.epochs import Epochs
from . import exposure, sight_lines
from .block import Floats
from .columns import SPEED_OF_LIGHT, Columns
from .labels import groups, run_starts

SERIES = ("dataset", "spw", "window")
_LOWEST_FREQUENCY = 1e6  # Hz


def frequency_in(data: Columns, frame: str | None) -> Floats:
    """Each row's, in Hz. Rows that state no frame are taken to be in this one, and with None all stay as they are."""
    if (frequency := data.frequency) is None:
        raise ValueError("these visibilities have no frequencies; replace(frequency=...) gives them")
    if (frame := checked_frame(frame)) is None or {window.frame for window in data.windows} <= {frame, None}:
        return frequency
    epochs = epochs_of(data)
    return frequency if epochs is None else np.asarray(frequency * epochs.of_rows(np.exp(epochs.shifts(frame))))


def velocity_in(data: Columns, rest_frequency: Any, frame: str | None) -> Floats:
    """Each row's, in m/s and the radio convention."""
    rest = number_in("Hz", "rest_frequency", rest_frequency)
    if not _LOWEST_FREQUENCY <= rest < np.inf:
        raise ValueError(f"rest_frequency is {rest:g}, but must be in Hz, and at least 1 MHz")
    return SPEED_OF_LIGHT * (1 - frequency_in(data, frame) / rest)


def epochs_of(data: Columns) -> Epochs | None:
    """None if no row states a frame."""
    if not (data.size and data.has_frequency and any(window.frame for window in data.windows)):
        return None
    data = exposure.with_labels(sight_lines.with_labels(data, *sight_lines.NAMES), "channel_width")
    names = (*SERIES, "time", "channel_width", *sight_lines.NAMES)
    labels = {name: data.labels[name] for name in names if name in data.labels}
    # Where the labels are held for each spectrum, no row is visited.
    varying = {name: one for name, one in labels.items() if len(one.values) > 1}
    by_spectrum = data.block.lengths is not None and all(one.lengths is not None for one in varying.values())
    codes = {name: one.packed if by_spectrum else one.codes for name, one in varying.items()}
    runs = run_starts(codes.values(), len(data.block.u) if by_spectrum else data.size)
    first, entries = groups([one[runs] for one in codes.values()], len(runs))
    starts = data.block.starts()[runs] if by_spectrum else runs
    places = {name: codes[name][runs[first]] if name in codes else np.zeros(len(first), np.intp) for name in labels}
    own = {name: one.values[places[name]] for name, one in labels.items()}

    is_live = np.ones(len(first), bool)
    if not data.packed_weights.all():
        is_live = np.bincount(entries, np.logical_or.reduceat(data.weights > 0, starts)) > 0
    frames, widths = zip(*((window.frame or "", window.width or np.nan) for window in data.windows), strict=True)
    width = np.where(own["channel_width"] > 0, own["channel_width"], np.array(widths)[own["window"]])
    series = groups([places[name] for name in SERIES if name in places], len(first))[1]
    epochs = Epochs(
        frame=np.array(frames)[own["window"]],
        time=own.get("time", np.full(len(first), np.nan)),
        site=own["site"],
        direction=own["direction"],
        width=width,
        series=series,
        is_live=is_live,
        entries=_narrowed(entries),
        lengths=_narrowed(np.diff(starts, append=data.size)),
    )
    if np.isnan(width).any() and "channel" in data.labels:
        return epochs._replace(width=np.where(np.isnan(width), _spacings(data, epochs)[series], width))
    return epochs


def _narrowed(counts: NDArray[np.intp]) -> NDArray[Any]:
    return counts.astype(np.min_scalar_type(counts.max()))


def _spacings(data: Columns, epochs: Epochs) -> Floats:
    """The Hz from one channel to the next in each series, and NaN in one that has a single channel."""
    live = np.flatnonzero(data.weights)
    series, channel = epochs.of_rows(epochs.series)[live], data.labels["channel"].take(live)
    first = groups([series, channel.codes], len(live))[0]
    series, numbers = series[first], channel.values[channel.codes[first]]
    frequency = frequency_in(data, None)[live[first]]
    spacings = np.full(epochs.series.max() + 1, np.nan)
    for one in np.unique(series):
        if span := np.ptp(frequency[series == one]):
            # In single precision, so that each piece of an observation finds the same.
            spacings[one] = np.float32(span / np.ptp(numbers[series == one]))
    return spacings

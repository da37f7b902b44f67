"""Snapshots: the rows of one time and channel, which share their stations' gains."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .._data.averaging import average
from .._data.columns import Columns
from .._data.intervals import Length, interval_numbers
from .._data.labels import Labels, groups, mean_by_group

Indices = NDArray[np.intp]

# In seconds. Files round their times by less.
_SAME_TIME = 0.1
# Relative. Files hold u and v in single precision.
_SAME_BASELINE = 1e-5
# Of the longest baseline, which the Earth moves that far in 23 minutes or more.
_LONGEST_TRACK = 0.1


def in_snapshots(data: Columns, interval: Length | None) -> Columns:
    """The live cross-correlations with the lower antenna first, and one row for each baseline of each snapshot.

    Args:
        interval: The seconds to average over, or "scan", or None for no averaging.
    """
    for name in "antenna1", "antenna2", "time":
        data.needed(name, "form closure quantities from")
    is_cross = data.labels["antenna1"].column() != data.labels["antenna2"].column()
    data = data._replace(origin=None).take(np.flatnonzero(is_cross & (data.weights > 0))).flat()
    if not data.size:
        raise ValueError("there are no closure quantities: no row between two antennas has a positive weight")
    data = _lower_antenna_first(data)
    data = _at_shared_times(data, _moments(data))
    _require_true_duplicates(data)
    if interval is not None:
        data = _at_shared_times(data, interval_numbers(data, interval))
        _warn_of_long_averages(data)
    return average(data, None, 1, None)


def snapshots_of(data: Columns) -> Indices:
    """A number for each row, which rows of the same time, channel, window, field and dataset share."""
    return groups([data.labels["time"].codes, *_channel_keys(data)], data.size)[1]


def _channel_keys(data: Columns) -> list[NDArray[Any]]:
    columns = [column for column in (data.frequency, data.geometry.shift) if isinstance(column, np.ndarray)]
    ranks = [np.unique(column, return_inverse=True)[1] for column in columns]
    return data.codes("dataset", "field", "spw", "channel") + ranks


def _lower_antenna_first(data: Columns) -> Columns:
    first, second = data.labels["antenna1"].column(), data.labels["antenna2"].column()
    sign = np.where(first < second, 1, -1)
    antennas = {"antenna1": Labels.of(np.minimum(first, second)), "antenna2": Labels.of(np.maximum(first, second))}
    data = data.with_baselines(sign * data.u, sign * data.v, None if data.w is None else sign * data.w)
    return data._replace(vis=np.where(first < second, data.vis, data.vis.conj())).with_labels(**antennas)


def _moments(data: Columns) -> Indices:
    """Numbers each row's time within its series, such that near times count as one."""
    time, series = data.labels["time"].column(), data.series()
    tracks = groups([*data.codes("antenna1", "antenna2"), *_channel_keys(data)], len(time))[1]
    spans = np.zeros(len(time), np.intp)
    for rows in np.split(np.lexsort((time, tracks, series)), np.cumsum(np.bincount(series))[:-1]):
        times, places = np.unique(time[rows], return_inverse=True)
        is_step = (np.diff(tracks[rows]) == 0) & (np.diff(places) > 0)
        steps = np.column_stack([places[:-1], places[1:]])[is_step]
        spans[rows] = np.append(0, np.cumsum(_simultaneous(times, steps)))[places]
    return spans


def _simultaneous(times: NDArray[np.float64], steps: Indices) -> NDArray[np.bool_]:
    """Averaging may leave each baseline with its own mean time, so near times are one unless a baseline has both.

    `steps` has the places in `times` of every two rows that follow each other on one baseline.
    """
    gaps = np.diff(times)
    if not len(steps):
        return gaps > _SAME_TIME
    # Where most rows are flagged, the usual step spans several integrations, but the shortest does not.
    lengths = np.diff(times[steps])
    breaks = gaps > min(np.median(lengths) / 2, 0.9 * lengths.min())
    breaks_before = np.append(0, np.cumsum(breaks))
    unbroken = steps[breaks_before[steps[:, 0]] == breaks_before[steps[:, 1]]]
    for start, end in np.unique(unbroken, axis=0):
        breaks[start + gaps[start:end].argmax()] = True
    return np.asarray(breaks)


def _at_shared_times(data: Columns, spans: Indices) -> Columns:
    """With the mean time of each span in place of its rows' own."""
    first, span = groups([data.series(), spans], len(spans))
    means = mean_by_group(first, span, np.ones(len(span)))(data.labels["time"].column())
    return data.with_labels(time=Labels.of(means[span]))


def _drifts(data: Columns) -> NDArray[np.float64]:
    """How far each row lies in the uv plane from the first row of its baseline and snapshot."""
    first, baseline = groups([snapshots_of(data), *data.codes("antenna1", "antenna2")], data.size)
    return np.asarray(np.hypot(data.u - data.u[first][baseline], data.v - data.v[first][baseline]))


def _warn_of_long_averages(data: Columns) -> None:
    drift, longest = _drifts(data).max(), np.hypot(data.u, data.v).max()
    if drift > _LONGEST_TRACK * longest:
        warn(
            f"a baseline moves by {drift / longest:.0%} of the longest while it is averaged, which smears the source; "
            'give time= as fewer seconds. "scan" needs pauses between scans, and several times within each'
        )


def _require_true_duplicates(data: Columns) -> None:
    """Rows that repeat a baseline are averaged, which is right only if they measure the same thing."""
    differs = _drifts(data) > _SAME_BASELINE * np.hypot(data.u, data.v)
    if differs.any():
        one, other, time = (data.labels[name].column()[differs.argmax()] for name in ("antenna1", "antenna2", "time"))
        raise ValueError(
            f"antennas {one} and {other} have several rows at time {time:.12g}, with different u and v; tell them "
            "apart with replace(frequency=...), or with channel, spw, field or dataset"
        )

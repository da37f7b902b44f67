"""Averaging each baseline over times and channels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.notices import warn
from .columns import Columns
from .geometry import offset_of
from .labels import Labels, groups, mean_by_group
from .shared_noise import variance_shares
from .windows import binned

_LARGEST_LOSS = 0.01
_SAME_CHANNEL = 1e-4  # relative; Doppler tracking moves a channel by up to this from field to field


def average(data: Columns, seconds: float | None, channels: int, field_radius: float | None) -> Columns:
    for name in ("time", "antenna1", "antenna2", *(["channel"] if channels > 1 else [])):
        data.needed(name, "average by")
    data = data.live()
    if not len(data.u):
        return data._replace(origin=None)
    labels = dict(data.labels)
    if channels > 1:
        labels["channel"] = labels["channel"].renamed(labels["channel"].values // channels)
        data = data._replace(frequency=_shared_frequencies(data, labels))
    interval: NDArray[Any] = labels["time"].codes if seconds is None else interval_numbers(data, seconds)
    keys: list[NDArray[Any]] = [*(column.codes for name, column in labels.items() if name != "time"), interval]
    keys += [
        np.unique(column, return_inverse=True)[1] for column in (data.frequency, data.geometry.shift) if np.ndim(column)
    ]
    first, group = groups(keys, len(data.u))
    weights = np.asarray(np.bincount(group, data.weights), np.float64)
    mean = mean_by_group(first, group, data.weights)
    u, v = mean(data.u), mean(data.v)
    du, dv = data.u - u[group], data.v - v[group]
    _warn_of_smearing(data, mean(du**2), mean(dv**2), mean(du * dv), field_radius)
    averaged = data._replace(labels=labels, origin=None).take(first)
    time = _times_of_intervals(averaged, interval[first], mean(labels["time"].column()), weights)
    weights_of_means = weights
    if channels > 1 and data.shares_noise():
        weights_of_means = weights**2 / np.bincount(group, variance_shares(data, data.weights, group))
    return averaged._replace(
        u=u,
        v=v,
        w=None if data.w is None else mean(data.w),
        vis=mean(data.vis.real) + 1j * mean(data.vis.imag),
        weights=weights_of_means,
        labels={**averaged.labels, "time": Labels.of(time)},
        windows=tuple(binned(window, channels) for window in data.windows) if channels > 1 else data.windows,
    )


def _times_of_intervals(
    data: Columns, interval: NDArray[Any], time: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """One for all the rows of an interval, whatever their own flags: spectra and closures are found by their time."""
    first, moment = groups([data.series(), interval], len(time))
    return mean_by_group(first, moment, weights)(time)[moment]


def _groups_by(labels: Mapping[str, Labels], *names: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return groups([labels[name].codes for name in names if name in labels], len(labels["time"].codes))


def _shared_frequencies(data: Columns, labels: dict[str, Labels]) -> NDArray[np.float64] | None:
    """One for each new channel, whatever a row's own flags: a plan's cost grows with the number of frequencies."""
    if data.frequency is None:
        return None
    first, old = _groups_by(data.labels, "dataset", "spw", "channel")
    if not np.allclose(data.frequency, data.frequency[first][old], rtol=_SAME_CHANNEL):
        raise ValueError("a channel has several frequencies; tell its windows apart with replace(spw=...)")
    group = _groups_by(labels, "dataset", "spw", "channel")[1]
    return np.asarray((np.bincount(group, data.weights * data.frequency) / np.bincount(group, data.weights))[group])


def interval_numbers(data: Columns, seconds: float) -> NDArray[np.intp]:
    """Each row's interval of time. Intervals start anew in each field and window, and after each longer gap."""
    time = data.labels["time"]
    moments, moment = np.unique(data.series() * len(time.values) + time.codes, return_inverse=True)
    of_series, code = np.divmod(moments, len(time.values))
    intervals = [_intervals_of(times, seconds) for times in np.split(time.values[code], _starts(of_series))]
    return np.concatenate(intervals)[moment]


def _intervals_of(times: NDArray[np.float64], seconds: float) -> NDArray[np.intp]:
    """For distinct times, in order."""
    steps = np.diff(times)
    # A time is the middle of an integration. Counting from its start keeps rounding away from the intervals' edges.
    lead = np.median(steps[steps <= seconds]) / 2 if (steps <= seconds).any() else 0.0
    begins_run = np.append(True, steps > seconds)
    run_start = times[begins_run][np.cumsum(begins_run) - 1]
    in_run = (times - run_start + lead) // seconds
    return np.cumsum(begins_run | np.append(True, np.diff(in_run) != 0))


def _starts(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(values)) + 1


def _warn_of_smearing(
    data: Columns, uu: NDArray[Any], vv: NDArray[Any], uv: NDArray[Any], radius: float | None
) -> None:
    """`uu`, `vv` and `uv` are the covariances of the baselines that went into each row."""
    if radius is None and data.geometry.mosaic:
        radius = max((abs(offset_of(pointing)) for pointing in data.geometry.pointings), default=None)
    if radius is None:
        return
    widest = np.max((uu + vv) / 2 + np.hypot((uu - vv) / 2, uv))
    exponent = 2 * np.pi**2 * radius**2 * widest
    if (loss := -np.expm1(-exponent)) > _LARGEST_LOSS:
        warn(
            f"smearing takes up to {loss:.1%} from a source {radius / _core.ARCSEC:.4g} arcsec from the phase centre; "
            f"to keep it under {_LARGEST_LOSS:.0%}, each average must span {np.sqrt(exponent / _LARGEST_LOSS):,.1f} "
            "times less of the uv plane, so average less or leave out the longest baselines"
        )

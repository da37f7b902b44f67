"""Averaging each baseline over times and channels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.notices import warn
from . import exposure
from .block import Block, Floats, Subset
from .columns import ROWS_IN_CACHE, Columns
from .intervals import EXECUTION, Length, Timeline, interval_numbers
from .labels import Labels, groups, mean_by_group
from .shared_noise import variance_shares
from .spectra import SHARED, are_distinct_spectra
from .windows import binned

_LARGEST_LOSS = 0.01
_SAME_CHANNEL = 1e-4  # relative; Doppler tracking moves a channel by up to this from field to field


class _Bins(NamedTuple):
    """Sums over neighbouring channels of each spectrum, which leave few rows to be grouped."""

    first: NDArray[np.intp]  # row
    weights: Floats
    vis: NDArray[np.complex128]
    variance: Floats  # of the sum of weight × Re V
    stretch: Floats  # the mean frequency over that of the first row
    stretch_variance: Floats


def average(data: Columns, length: Length | None, channels: int, field_radius: float | None) -> Columns:
    for name in ("time", "antenna1", "antenna2", *(["channel"] if channels > 1 else [])):
        data.needed(name, "average by")
    data = data._replace(origin=None).live()
    if not data.size:
        return data
    data = exposure.with_labels(exposure.before_averaging(data), *exposure.SPANS)
    data, variance, stretch_variance = _in_bins(data, channels) if channels > 1 else (data.flat(), None, 0.0)
    labels = data.labels
    interval: NDArray[Any] = labels["time"].codes if length is None else interval_numbers(data, length)
    if length == "scan" and "scan" not in labels:
        # Pauses no longer tell the scans apart once each is one time.
        timeline = Timeline(data, EXECUTION)
        data = data.with_labels(scan=timeline.of_rows(timeline.cut("scan")))
    averaged_labels = ("time", *exposure.SPANS, *exposure.FIRST_SPANS)
    keys = [interval, *(one.codes for name, one in labels.items() if name not in (*averaged_labels, "scan"))]
    # Each new channel has one frequency already.
    others: list[Any] = [data.geometry.shift, *([] if channels > 1 else [data.frequency])]
    keys += [Labels.of(column).codes for column in others if np.ndim(column)]
    first, group = groups(keys, data.size)
    weights = np.asarray(np.bincount(group, data.weights), np.float64)
    mean = mean_by_group(first, group, data.weights)
    u, v, w = mean(data.u), mean(data.v), None if data.w is None else mean(data.w)
    if field_radius is not None:
        du, dv = data.u - u[group], data.v - v[group]
        uu, vv = mean(du**2 + stretch_variance * data.u**2), mean(dv**2 + stretch_variance * data.v**2)
        _warn_of_smearing(uu, vv, mean(du * dv + stretch_variance * data.u * data.v), field_radius)
    averaged = data.take(first).with_baselines(u, v, w)
    times = labels["time"].column()
    middles, frequency = mean(times), 0.0 if data.frequency is None else data.frequency
    # A mean of means smears, to second order, as one mean whose span has the same variance.
    variances = {"channel_width": stretch_variance * frequency**2, "integration_time": (times - middles[group]) ** 2}
    squares = {
        name: labels[name].column() ** 2 + 12 * variances.get(name, 0.0)
        for name in averaged_labels[1:]
        if name in labels
    }
    spans = {name: Labels.of(exposure.rounded(np.sqrt(mean(square)))) for name, square in squares.items()}
    time = _times_of_intervals(averaged, interval[first], middles, weights)
    if variance is not None:
        weights = weights**2 / np.bincount(group, variance)
    vis = mean(data.vis.real) + 1j * mean(data.vis.imag)
    return averaged._replace(vis=vis, packed_weights=weights).with_labels(**spans, time=time)


def _in_bins(data: Columns, channels: int) -> tuple[Columns, Floats | None, Floats]:
    """A table of the means in the new channels, with the variances of their sums and their relative widths squared."""
    whole = Subset(slice(0, data.size), slice(None), data.block.lengths)
    is_smoothed = data.shares_noise()
    chunks = data.block.chunks(ROWS_IN_CACHE) if not is_smoothed or _keeps_spectra_whole(data) else [whole]
    sums = [_bins_of(data, chunk, channels, is_smoothed) for chunk in chunks]
    bins = _Bins(*map(np.concatenate, zip(*sums, strict=True)))
    first = data.take(bins.first).flat()
    w, frequency = (None if column is None else column * bins.stretch for column in (first.w, first.frequency))
    windows = tuple(binned(window, channels) for window in data.windows)
    binned_data = first._replace(vis=bins.vis, packed_weights=bins.weights, windows=windows)
    binned_data = binned_data.with_labels(channel=_new_channels(first, channels))
    if frequency is not None:
        _require_one_frequency_a_channel(first)
        # A plan's cost grows with the number of frequencies, so a row's own flags have no say in its channel's.
        channel = binned_data.groups("dataset", "spw", "channel")[1]
        frequency = (np.bincount(channel, bins.weights * frequency) / np.bincount(channel, bins.weights))[channel]
    binned_data = binned_data._replace(block=Block(first.u * bins.stretch, first.v * bins.stretch, w, frequency))
    return binned_data, bins.variance if is_smoothed else None, bins.stretch_variance / bins.stretch**2


def _keeps_spectra_whole(data: Columns) -> bool:
    """Whether no spectrum is spread over several of the block's, as one may be once the rows are shuffled."""
    return data.block.lengths is not None and are_distinct_spectra(data, data.runs(*SHARED))


def _new_channels(data: Columns, channels: int) -> Labels:
    return data.labels["channel"].renamed(data.labels["channel"].values // channels)


def _bins_of(data: Columns, chunk: Subset, channels: int, is_smoothed: bool) -> _Bins:
    part = data.take(chunk)
    weights, channel = part.weights, _new_channels(part, channels)
    if part.block.lengths is None or np.ndim(part.geometry.shift):
        first = np.arange(part.size)
    else:
        first = part.with_labels(channel=channel).runs(*part.labels)
    total = np.add.reduceat(weights, first)
    variance = np.add.reduceat(variance_shares(part, weights, channel.codes), first) if is_smoothed else total
    excess = excess_squared = np.zeros(len(first))
    if (frequency := part.frequency) is not None and len(first) < part.size:
        of_rows = frequency / np.repeat(frequency[first], np.diff(first, append=part.size)) - 1
        weighted = weights * of_rows
        excess, excess_squared = (np.add.reduceat(terms, first) / total for terms in (weighted, weighted * of_rows))
    vis: NDArray[Any] = np.add.reduceat(weights * part.vis, first) / total
    assert isinstance(chunk.rows, slice)
    return _Bins(chunk.rows.start + first, total, vis, variance, 1 + excess, excess_squared - excess**2)


def _require_one_frequency_a_channel(data: Columns) -> None:
    first, channel = data.groups("dataset", "spw", "channel")
    frequency = np.asarray(data.frequency)
    if not np.allclose(frequency, frequency[first][channel], rtol=_SAME_CHANNEL):
        raise ValueError("a channel has several frequencies; tell its windows apart with replace(spw=...)")


def _times_of_intervals(data: Columns, interval: NDArray[Any], time: Floats, weights: Floats) -> Labels:
    """One for all the rows of an interval, whatever their own flags: spectra and closures are found by their time."""
    first, moment = groups([data.series(), interval], len(time))
    return Labels.of(mean_by_group(first, moment, weights)(time)).take(moment)


def _warn_of_smearing(uu: Floats, vv: Floats, uv: Floats, radius: float) -> None:
    """`uu`, `vv` and `uv` are the covariances of the baselines that went into each row."""
    widest = np.max((uu + vv) / 2 + np.hypot((uu - vv) / 2, uv))
    exponent = 2 * np.pi**2 * radius**2 * widest
    if (loss := -np.expm1(-exponent)) > _LARGEST_LOSS:
        warn(
            f"smearing takes up to {loss:.1%} from a source {radius / _core.ARCSEC:.4g} arcsec from the phase centre; "
            f"to keep it under {_LARGEST_LOSS:.0%}, each average must span {np.sqrt(exponent / _LARGEST_LOSS):,.1f} "
            "times less of the uv plane, so average less or leave out the longest baselines"
        )

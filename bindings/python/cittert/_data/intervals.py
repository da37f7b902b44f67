"""Cutting an observation's times into scans, or into intervals of so many seconds."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.convert import number_in
from .block import Floats
from .columns import Columns
from .labels import Labels, combined

Length = float | Literal["scan"]
Indices = NDArray[np.intp]
# The labels within which times are cut: for averages, and for gains, which an execution's fields and windows share.
SERIES, EXECUTION = ("dataset", "field", "spw"), ("dataset",)
_TRACK = (*SERIES, "antenna1", "antenna2")
# A scan ends at a pause of more than this many of the usual steps between times.
_PAUSE = 5
_SAMPLED_TRACKS = 64


def checked_length(time: Any) -> Length | None:
    if time is None or (isinstance(time, str) and time == "scan"):
        return None if time is None else "scan"
    if isinstance(time, str) or not (seconds := number_in("s", "time", time)) > 0:
        raise ValueError(f'time is {time!r}, but must be a positive number of seconds, or "scan"')
    return seconds


class Timeline:
    """The distinct *moments* of some data: each time of each series, in order."""

    def __init__(self, data: Columns, series: tuple[str, ...]) -> None:
        self._data, self._starts = data, data.runs(*_TRACK, "time", "scan")
        self._runs = runs = data if len(self._starts) == data.size else data.take(self._starts)
        time = runs.labels["time"]
        moments = Labels.of(combined(runs.codes(*series, "time"), runs.size))
        self._moment = moments.codes.astype(np.intp)
        first = np.zeros(len(moments.values), np.intp)
        first[self._moment] = np.arange(runs.size)
        self._first, self.times = first, time.values[time.codes[first]]
        of_series = combined([codes[first] for codes in runs.codes(*series)], len(first))
        self._edges = np.flatnonzero(np.diff(of_series)) + 1

    def cut(self, length: Length) -> Indices:
        """Each moment's interval, counted from 0. They start anew in each series, and after each longer gap."""
        gaps, begins = np.diff(self.times, prepend=-np.inf), np.zeros(len(self.times), bool)
        if length == "scan":
            begins = gaps > _PAUSE * self.usual_steps()
            if (scan := self._runs.labels.get("scan")) is not None:
                begins[1:] |= np.diff(scan.codes[self._first].astype(np.intp)) != 0
        elif length < np.inf and len(self.times):
            begins = np.concatenate([_begins(times, length) for times in np.split(self.times, self._edges)])
        begins[:1] = begins[self._edges] = True
        return np.asarray(np.cumsum(begins) - 1)

    def of_rows(self, of_moments: NDArray[Any]) -> Labels:
        return self._data.spread(Labels.of(of_moments).take(self._moment), self._starts)

    def spans(self, intervals: Indices) -> tuple[Floats, Floats]:
        """When each interval starts and ends, with its first and last integrations whole."""
        half = np.zeros(len(self.times))
        if (seconds := self._runs.labels.get("integration_time")) is not None:
            half = seconds.values[seconds.codes[self._first]] / 2
        first = np.flatnonzero(np.diff(intervals, prepend=-1))
        return np.minimum.reduceat(self.times - half, first), np.maximum.reduceat(self.times + half, first)

    def usual_steps(self) -> Floats:
        """For each moment, the median step between one baseline's times in its series. Baselines may differ in
        those."""
        runs, series = self._runs, np.searchsorted(self._edges, np.arange(len(self.times)), side="right")
        track = combined(runs.codes(*_TRACK), runs.size)
        firsts, spread = self._first[np.append(0, self._edges)], np.linspace(0, runs.size - 1, _SAMPLED_TRACKS)
        rows = np.flatnonzero(np.isin(track, track[np.append(firsts, spread.astype(int))]))
        tracks, moments = np.unique([track[rows], self._moment[rows]], axis=1)
        is_step = np.diff(tracks) == 0
        steps, owners = np.diff(self.times[moments])[is_step], series[moments[1:]][is_step]
        usual = [np.median(own) if len(own := steps[owners == one]) else np.inf for one in range(len(self._edges) + 1)]
        return np.array(usual)[series]


def interval_numbers(data: Columns, length: Length) -> NDArray[Any]:
    """Each row's interval, within its dataset, field and window."""
    timeline = Timeline(data, SERIES)
    return timeline.of_rows(timeline.cut(length)).column()


def _begins(times: Floats, seconds: float) -> NDArray[np.bool_]:
    """Which of some distinct times, in order, begin an interval."""
    steps = np.diff(times)
    begins_run = np.append(True, steps > seconds)
    if begins_run.all():
        return begins_run
    # A time is the middle of an integration. Counting from its start keeps rounding away from the intervals' edges.
    lead = np.median(steps[steps <= seconds]) / 2
    in_run = (times - times[begins_run][np.cumsum(begins_run) - 1] + lead) // seconds
    return np.asarray(begins_run | np.append(True, np.diff(in_run) != 0))

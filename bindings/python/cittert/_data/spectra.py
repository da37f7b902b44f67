"""The spectra among the rows: the channels of one baseline, time and window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Columns
from .labels import Index, Labels, combined, run_starts

_NEEDED = ("time", "antenna1", "antenna2", "channel")
# In the order that a Measurement Set's rows come in, which makes sorting them quick.
SHARED = ("dataset", "spw", "window", "field", "pointing", "time", "antenna1", "antenna2")
# Channels this far apart share no noise.
APART = 3


class Spectra(NamedTuple):
    """The live rows, spectrum by spectrum, each in the order of its channels."""

    rows: Index
    starts: NDArray[np.intp]
    """The place among them of each spectrum's first."""
    steps: NDArray[Any]
    """How many channels each lies past the one before, but `APART` across any wider gap and between spectra."""

    @classmethod
    def of(cls, data: Columns) -> Spectra:
        """Rows that are in order already, as a file's are, are not sorted."""
        if missing := [name for name in _NEEDED if name not in data.labels]:
            raise ValueError(
                f"these visibilities have no {' or '.join(missing)} column to tell which rows are the channels of one "
                f"spectrum; replace({'=..., '.join(missing)}=...) gives that"
            )
        live = data.live()
        rows = slice(None) if live is data else np.flatnonzero(data.weights)
        starts = live.runs(*SHARED)
        steps = _steps(live.labels["channel"], starts)
        if steps.min(initial=1) > 0 and are_distinct_spectra(live, starts):
            return cls(rows, starts, steps)

        spectrum = combined(live.codes(*SHARED), live.size)
        order = np.argsort(combined([spectrum, live.labels["channel"].codes], live.size), kind="stable")
        rows, starts = np.arange(data.size)[rows][order], run_starts([spectrum[order]], live.size)
        steps = _steps(live.labels["channel"].take(order), starts)
        if not steps.all():
            raise ValueError(
                f"rows {rows[steps.argmin() - 1]} and {rows[steps.argmin()]} are the same channel of the same baseline "
                "and time; tell their windows or executions apart with replace(spw=...) or replace(dataset=...)"
            )
        return cls(rows, starts, steps)

    @property
    def lengths(self) -> NDArray[np.intp]:
        return np.diff(self.starts, append=len(self.steps))

    def numbers(self, rows: int) -> NDArray[np.intp]:
        """Each row's spectrum, and 0 for a row that is not live."""
        numbers = np.zeros(rows, np.intp)
        numbers[self.rows] = np.repeat(np.arange(len(self.starts)), self.lengths)
        return numbers

    def neighbours(self) -> Iterator[tuple[int, int, NDArray[np.bool_]]]:
        """The pairs that may share noise: how many channels apart, how many places apart, and which begin one."""
        is_next = self.steps[1:] == 1
        yield 1, 1, is_next
        yield 2, 1, self.steps[1:] == 2
        yield 2, 2, is_next[1:] & is_next[:-1]


def are_distinct_spectra(data: Columns, rows: NDArray[np.intp]) -> bool:
    return len(data.groups_among(rows, *SHARED)[0]) == len(rows)


def _steps(channel: Labels, starts: NDArray[np.intp]) -> NDArray[Any]:
    places = np.cumsum(np.minimum(np.diff(channel.values, prepend=0), APART), dtype=np.int32)
    steps = np.minimum(np.diff(places[channel.codes], prepend=np.int32(0)), APART)
    steps[starts] = APART
    return np.asarray(steps)

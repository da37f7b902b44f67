"""Finding the spectra among flat rows: the channels of one baseline, time and window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Columns
from .labels import combined

_NEEDED = ("time", "antenna1", "antenna2", "channel")
# In the order that a Measurement Set's rows come in, which makes sorting them quick.
_SHARED = ("dataset", "spw", "window", "field", "pointing", "time", "antenna1", "antenna2")
# Channels this far apart share no noise.
APART = 3


class Spectra(NamedTuple):
    """The live rows, spectrum by spectrum, each in the order of its channels."""

    rows: NDArray[np.intp]
    begins: NDArray[np.bool_]
    """Whether each is the first of its spectrum."""
    places: NDArray[np.int64]
    """They rise as the channel does, but by `APART` across any wider gap and from one spectrum to the next."""

    @classmethod
    def of(cls, data: Columns) -> Spectra:
        if missing := [name for name in _NEEDED if name not in data.labels]:
            raise ValueError(
                f"these visibilities have no {' or '.join(missing)} column to tell which rows are the channels of one "
                f"spectrum; replace({'=..., '.join(missing)}=...) gives that"
            )
        live = np.flatnonzero(data.weights)
        shared = [data.labels[name].codes[live] for name in _SHARED if name in data.labels]
        spectrum, channel = combined(shared, len(live)), data.labels["channel"].take(live)
        order = np.argsort(combined([spectrum, channel.codes], len(live)), kind="stable")
        begins = np.diff(spectrum[order], prepend=-1) != 0
        steps = np.where(begins, APART, np.diff(channel.column()[order], prepend=0))
        if not steps.all():
            repeat = steps.argmin()
            raise ValueError(
                f"rows {live[order[repeat - 1]]} and {live[order[repeat]]} are the same channel of the same baseline "
                "and time; tell their windows or executions apart with replace(spw=...) or replace(dataset=...)"
            )
        return cls(live[order], begins, np.cumsum(np.minimum(steps, APART)))

    def numbers(self, rows: int) -> NDArray[np.intp]:
        """Each row's spectrum, and 0 for a row that is not live."""
        numbers = np.zeros(rows, np.intp)
        numbers[self.rows] = np.cumsum(self.begins) - 1
        return numbers

    def pairs(self, distance: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """The rows of one spectrum that are so many channels apart, below `APART`. No row is twice in an array."""
        for rows_apart in range(1, distance + 1):
            lower = np.flatnonzero(self.places[rows_apart:] - self.places[:-rows_apart] == distance)
            yield self.rows[lower], self.rows[lower + rows_apart]

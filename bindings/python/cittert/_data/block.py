"""Where rows lie in the uv plane and in frequency, held as a file holds them: one baseline for a whole spectrum."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .labels import Index, Labels, Lengths, run_starts

Floats = NDArray[np.float64]


class Subset(NamedTuple):
    """Some rows of a block, and the spectra that they make up."""

    rows: Index
    spectra: Index  # the one of the block's that each comes from
    lengths: Lengths

    def of(self, labels: Labels) -> Labels:
        if labels.lengths is None or self.lengths is None:
            return labels.take(self.rows)
        return Labels.coded(labels.values, labels.packed[self.spectra], self.lengths)


class Block(NamedTuple):
    """Spectra end to end, each without its flagged channels. u, v and w are in light seconds, once for a spectrum.

    A table of anonymous rows is a block of one channel: it has no `lengths`, and u, v and w are in wavelengths.
    """

    u: Floats
    v: Floats
    w: Floats | None = None
    frequencies: Labels | Floats | None = None  # of each row, in Hz
    lengths: Lengths = None

    @classmethod
    def joined(cls, parts: Sequence[Block]) -> Block:
        """With the columns that all have."""
        if any(part.lengths is None for part in parts):
            parts = [part.flat() for part in parts]
        columns: list[Any] = []
        for column in zip(*parts, strict=True):
            if any(one is None for one in column):
                columns.append(None)
            else:
                columns.append(Labels.joined(column) if isinstance(column[0], Labels) else np.concatenate(column))
        return cls(*columns)

    def frequency(self) -> Floats | None:
        return self.frequencies.column() if isinstance(self.frequencies, Labels) else self.frequencies

    def in_wavelengths(self, lengths: Floats) -> Floats:
        """For each row, from values in the form and unit of `u`."""
        if self.lengths is None:
            return lengths
        rows = np.repeat(lengths, self.lengths)
        return np.asarray(np.multiply(rows, cast(Floats, self.frequency()), out=rows))

    def flat(self) -> Block:
        w = None if self.w is None else self.in_wavelengths(self.w)
        return Block(self.in_wavelengths(self.u), self.in_wavelengths(self.v), w, self.frequency())

    def starts(self) -> NDArray[np.intp]:
        """Each spectrum's first row."""
        return np.arange(len(self.u)) if self.lengths is None else np.cumsum(self.lengths) - self.lengths

    def subset(self, rows: NDArray[np.intp]) -> Subset:
        if self.lengths is None:
            return Subset(rows, rows, None)
        spectrum = np.searchsorted(np.cumsum(self.lengths), rows, side="right")
        starts = run_starts([spectrum], len(rows))
        return Subset(rows, spectrum[starts], np.diff(starts, append=len(rows)))

    def chunks(self, rows: int) -> Iterator[Subset]:
        """All its spectra in turn, in runs of about so many rows."""
        starts = self.starts()
        edges = [*run_starts([starts // rows], len(starts)), len(starts)]
        for first, end in zip(edges, edges[1:], strict=False):
            lengths = None if self.lengths is None else self.lengths[first:end]
            count = end - first if lengths is None else lengths.sum()
            yield Subset(slice(starts[first], starts[first] + count), slice(first, end), lengths)

    def take(self, subset: Subset) -> Block:
        frequencies = self.frequencies
        if frequencies is not None:
            frequencies = subset.of(frequencies) if isinstance(frequencies, Labels) else frequencies[subset.rows]
        w = None if self.w is None else self.w[subset.spectra]
        return Block(self.u[subset.spectra], self.v[subset.spectra], w, frequencies, subset.lengths)

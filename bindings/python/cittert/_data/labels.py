"""Columns that take few distinct values, such as times and antennas, stored in a byte or two a row or a spectrum."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.convert import read_only

NAMES = ("time", "antenna1", "antenna2", "spw", "channel", "field", "dataset", "scan")

Lengths = NDArray[np.intp] | None  # how many rows each spectrum has; None where each row stands alone
Index = NDArray[np.intp] | slice


class Labels(NamedTuple):
    """Row i has the label `values[codes[i]]`. The values ascend, and after a selection some may have no row."""

    values: NDArray[Any]
    packed: NDArray[np.unsignedinteger[Any]]  # the codes: with `lengths`, one for each spectrum
    lengths: Lengths = None

    @classmethod
    def of(cls, column: ArrayLike, lengths: Lengths = None) -> Labels:
        return cls.coded(*np.unique(np.ravel(column), return_inverse=True), lengths)

    @classmethod
    def constant(cls, value: float, rows: int) -> Labels:
        return cls(np.array([value]), np.broadcast_to(np.uint8(0), rows))

    @classmethod
    def coded(cls, values: NDArray[Any], packed: NDArray[Any], lengths: Lengths = None) -> Labels:
        dtype = {"f": np.float64, "c": np.complex128}.get(values.dtype.kind, np.int64)
        wide: NDArray[Any] = values.astype(dtype, copy=False)
        if len(wide) == 1:
            return cls.constant(wide[0], len(packed))._replace(lengths=lengths)
        return cls(wide, packed.astype(np.min_scalar_type(max(len(values) - 1, 0)), copy=False), lengths)

    @classmethod
    def joined(cls, parts: Sequence[Labels], lengths: Lengths = None) -> Labels:
        """End to end. `lengths` are those of the whole's spectra."""
        if lengths is None or any(part.lengths is None for part in parts):
            parts, lengths = [part.unpacked() for part in parts], None
        values = np.unique(np.concatenate([part.values for part in parts]))
        places = [np.searchsorted(values, part.values).astype(np.min_scalar_type(len(values))) for part in parts]
        packed = [
            part.packed if len(place) == len(values) else place[part.packed]
            for place, part in zip(places, parts, strict=True)
        ]
        return cls.coded(values, np.concatenate(packed), lengths)

    @property
    def codes(self) -> NDArray[np.unsignedinteger[Any]]:
        if self.lengths is None:
            return self.packed
        if len(self.values) == 1:
            return np.broadcast_to(np.uint8(0), self.lengths.sum())
        return np.repeat(self.packed, self.lengths)

    def unpacked(self) -> Labels:
        return Labels(self.values, self.codes)

    def column(self) -> NDArray[Any]:
        column = self.values[self.packed]
        return read_only(column if self.lengths is None else np.repeat(column, self.lengths))

    def present(self) -> NDArray[Any]:
        """The values that have rows."""
        return self.values[np.bincount(self.packed, minlength=len(self.values)) > 0]

    def take(self, rows: Index) -> Labels:
        return Labels.coded(self.values, self.codes[rows])

    def renamed(self, values: ArrayLike) -> Labels:
        """With one of `values` in place of each of its own."""
        names = Labels.of(values)
        return Labels.coded(names.values, names.packed[self.packed], self.lengths)

    def ranked(self) -> Labels:
        """With the values that have rows numbered from 0."""
        present = self.present()
        return self.renamed(np.searchsorted(present[:-1], self.values))


def combined(keys: Iterable[NDArray[Any]], rows: int) -> NDArray[np.int64]:
    """One key that sorts the rows as all `keys` do in turn. Keys count from 0."""
    whole, count = np.zeros(rows, np.int64), 1
    for key in keys:
        if (span := int(key.max(initial=0)) + 1) == 1:
            continue
        if count * span >= 2**63:
            whole, count = np.unique(whole, return_inverse=True)[1], rows
        whole *= span
        whole += key.astype(np.int64, copy=False)
        count *= span
    return whole


def groups(keys: Iterable[NDArray[Any]], rows: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each group of rows that agree in all `keys`, and each row's group. Keys count from 0."""
    key, numbers = combined(keys, rows), np.arange(rows)
    # A table with a place for every key is quicker than sorting, while it is small.
    if key.max(initial=0) > 4 * rows:
        key = np.unique(key, return_inverse=True)[1]
    first_with = np.full(key.max(initial=0) + 1, rows)
    np.minimum.at(first_with, key, numbers)
    leader = first_with[key]
    is_first = leader == numbers
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[leader]


def members(group: NDArray[np.intp], count: int = 0) -> list[NDArray[np.intp]]:
    """The rows of each group, in their order, for at least so many groups."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group, minlength=count)))[:-1]


def run_starts(keys: Iterable[NDArray[Any]], rows: int) -> NDArray[np.intp]:
    """The first row of each run of neighbours that agree in all `keys`."""
    begins = np.zeros(rows, bool)
    begins[:1] = True
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(begins)


def mean_by_group(
    first: NDArray[np.intp], group: NDArray[np.intp], weights: NDArray[np.float64]
) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
    """The function that gives a column's weighted mean in each of these `groups`."""
    if len(first) == len(group):
        return np.asarray
    totals = np.bincount(group, weights)

    def mean(values: NDArray[Any]) -> NDArray[np.float64]:
        # About each group's first value, so that equal values stay exact.
        return np.asarray(values[first] + np.bincount(group, weights * (values - values[first][group])) / totals)

    return mean

"""Columns that take few distinct values, such as times and antennas, stored in a byte or two a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

NAMES = ("time", "antenna1", "antenna2", "spw", "channel", "field", "dataset")


class Labels(NamedTuple):
    """Row i has the label `values[codes[i]]`. The values ascend, and after a selection some may have no row."""

    values: NDArray[Any]
    codes: NDArray[np.unsignedinteger[Any]]

    @classmethod
    def of(cls, column: ArrayLike) -> Labels:
        return cls.coded(*np.unique(np.ravel(column), return_inverse=True))

    @classmethod
    def constant(cls, value: float, rows: int) -> Labels:
        return cls(np.array([value]), np.broadcast_to(np.uint8(0), rows))

    @classmethod
    def coded(cls, values: NDArray[Any], codes: NDArray[Any]) -> Labels:
        wide = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
        if len(wide) == 1:
            return cls.constant(wide[0], len(codes))
        return cls(wide, codes.astype(np.min_scalar_type(len(values)), copy=False))

    @classmethod
    def joined(cls, parts: Sequence[Labels]) -> Labels:
        values = np.unique(np.concatenate([part.values for part in parts]))
        places = (np.searchsorted(values, part.values).astype(np.min_scalar_type(len(values))) for part in parts)
        return cls.coded(values, np.concatenate([place[part.codes] for place, part in zip(places, parts, strict=True)]))

    def column(self) -> NDArray[Any]:
        column = self.values[self.codes]
        column.flags.writeable = False
        return np.asarray(column)

    def present(self) -> NDArray[Any]:
        """The values that have rows."""
        return self.values[np.bincount(self.codes, minlength=len(self.values)) > 0]

    def take(self, index: NDArray[Any]) -> Labels:
        return Labels.coded(self.values, self.codes[index])

    def renamed(self, values: ArrayLike) -> Labels:
        """With one of `values` in place of each of its own."""
        names = Labels.of(values)
        return Labels.coded(names.values, names.codes[self.codes])

    def ranked(self) -> Labels:
        """With the values that have rows numbered from 0."""
        present = self.present()
        return self.renamed(np.searchsorted(present[:-1], self.values))


def combined(keys: Iterable[NDArray[Any]], rows: int) -> NDArray[np.int64]:
    """One key that sorts the rows as all `keys` do in turn. Keys count from 0."""
    whole = np.zeros(rows, np.int64)
    for key in keys:
        span = int(key.max(initial=0)) + 1
        if (int(whole.max(initial=0)) + 1) * span >= 2**63:
            whole = np.unique(whole, return_inverse=True)[1]
        whole = whole * span + key.astype(np.int64)
    return whole


def groups(keys: Iterable[NDArray[Any]], rows: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each group of rows that agree in all `keys`, and each row's group. Keys count from 0."""
    _, first, group = np.unique(combined(keys, rows), return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[group]


def mean_by_group(
    first: NDArray[np.intp], group: NDArray[np.intp], weights: NDArray[np.float64]
) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
    """The function that gives a column's weighted mean in each of these `groups`."""
    totals = np.bincount(group, weights)

    def mean(values: NDArray[Any]) -> NDArray[np.float64]:
        # About each group's first value, so that equal values stay exact.
        return np.asarray(values[first] + np.bincount(group, weights * (values - values[first][group])) / totals)

    return mean

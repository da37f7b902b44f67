"""Samples that are not flagged and yet measure nothing: dropouts, which are exactly 0, and copies of others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.windows import Window

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class Screen:
    """Finds both kinds in the pieces of one file.

    Args:
        has_values: whether any part of the file is not 0. It is asked only if a piece is all zeros.
    """

    def __init__(self, has_values: Callable[[], bool] = bool) -> None:
        self._look_for_values = has_values
        self._has_values: bool | None = None
        self._seen: list[NDArray[np.uint64]] = []  # sorted runs of hashes, each over twice as long as the next
        self.windows: dict[Window, Window] = {}  # as the file states them, and as their noise shows them

    def without_dropouts(self, vis: NDArray[Any], good: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A file of nothing but zeros is a template to simulate into, and loses none."""
        measured = vis != 0
        measured &= good
        if self._has_values is None:
            self._has_values = bool(measured.any()) or self._look_for_values()
        return measured if self._has_values else good

    def copies(self, u: NDArray[Any], v: NDArray[Any], vis: NDArray[Any], labels: Iterable[Any]) -> NDArray[np.bool_]:
        """Which repeat an earlier visibility with the same `labels`, as it was or mirrored to (−u, −v)."""
        side = np.where(u == 0, np.sign(v), np.sign(u))
        hashes = _hashed([side * u, side * v, vis.real, side * vis.imag, *labels])
        distinct, first = np.unique(hashes, return_index=True)
        is_new = np.ones(len(distinct), bool)
        for run in self._seen:
            is_new &= run[np.searchsorted(run[:-1], distinct)] != distinct
        self._remember(distinct[is_new])
        copies = _is_noisy(vis)
        copies[first[is_new]] = False
        return copies

    def _remember(self, run: NDArray[np.uint64]) -> None:
        while self._seen and len(self._seen[-1]) <= 2 * len(run):
            run = np.sort(np.concatenate([self._seen.pop(), run]), kind="stable")
        if len(run):
            self._seen.append(run)


def _is_noisy(vis: NDArray[Any]) -> NDArray[np.bool_]:
    """Noise is never exactly real. A model without noise often is, and may well agree with itself."""
    return np.asarray(vis.imag != 0)


def _hashed(columns: list[Any]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # Adding 0 turns -0 into 0.
        hashes = (hashes ^ (np.asarray(column, np.float64) + 0.0).view(np.uint64)) * _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes


def screened(table: Columns) -> Columns:
    """Another program's table, in which dropouts and copies have weight 0."""
    screen = Screen()
    live = np.flatnonzero(screen.without_dropouts(table.vis, table.weights > 0))
    frequency = [] if (hertz := table.frequency) is None else [hertz[live]]
    live = live[~screen.copies(table.u[live], table.v[live], table.vis[live], frequency)]
    weights = np.zeros(len(table.u))
    weights[live] = table.weights[live]
    return table.with_weights(weights)


def refuse_repeated_files(paths: Sequence[Path], contents: Sequence[Sequence[Columns]]) -> None:
    """A file that is named twice, or whose first measurement is in another too. `contents` are rows of each."""
    named: dict[tuple[int, int], Path] = {}
    for path in paths:
        if (identity := (path.stat().st_dev, path.stat().st_ino)) in named:
            raise ValueError(f"{named[identity]} and {path} are the same file, and would count twice; name it once")
        named[identity] = path
    firsts = [parts[0].vis[np.flatnonzero((parts[0].weights > 0) & _is_noisy(parts[0].vis))[:1]] for parts in contents]
    values, owners = np.concatenate(firsts), np.repeat(np.arange(len(paths)), list(map(len, firsts)))
    for number, parts in enumerate(contents):
        for part in parts:
            shared = part.vis[np.isin(part.vis.imag, values.imag) & (part.weights > 0)]
            for other in owners[np.isin(values, shared) & (owners != number)]:
                raise ValueError(
                    f"{paths[number]} repeats visibilities of {paths[other]}, which would count twice; read only one"
                )

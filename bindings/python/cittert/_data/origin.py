"""Where in a Measurement Set each visibility came from, so that others can be written in its place."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .labels import Labels

_MOST_CHANNELS = 1 << 24


def cell_numbers(rows: NDArray[Any], channels: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(rows.astype(np.int64) * _MOST_CHANNELS + channels)


def rows_and_channels(cells: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return cells // _MOST_CHANNELS, cells % _MOST_CHANNELS


class Source(NamedTuple):
    """A Measurement Set, and what was read from it."""

    path: Path
    column: str
    polarisation: str


class Origin(NamedTuple):
    sources: tuple[Source, ...]
    source: Labels  # each row's place in `sources`
    cells: NDArray[np.int64]
    rephased: bool = False  # whether u, v and w are no longer those of the file
    replaced: bool = False  # whether other visibilities have taken the place of the file's

    @classmethod
    def in_one_set(cls, source: Source, cells: NDArray[np.int64]) -> Origin:
        return cls((source,), Labels.constant(0, len(cells)), cells)

    def take(self, index: NDArray[Any]) -> Origin:
        return self._replace(source=self.source.take(index), cells=self.cells[index])


def common_origin(origins: Sequence[Origin | None]) -> Origin | None:
    """The origin of several parts put end to end, if all have one and each set was read in one way."""
    known = [origin for origin in origins if origin is not None]
    sources = list(dict.fromkeys(source for origin in known for source in origin.sources))
    if len(known) < len(origins) or len({source.path for source in sources}) < len(sources):
        return None
    places = [
        origin.source.renamed([sources.index(origin.sources[number]) for number in origin.source.values])
        for origin in known
    ]
    cells = np.concatenate([origin.cells for origin in known])
    rephased, replaced = any(origin.rephased for origin in known), any(origin.replaced for origin in known)
    return Origin(tuple(sources), Labels.joined(places), cells, rephased, replaced)

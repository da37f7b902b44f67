"""Where in a Measurement Set each visibility came from, so that others can be written in its place."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MOST_CHANNELS = 1 << 24


def cell_numbers(rows: NDArray[Any], channels: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(rows.astype(np.int64) * _MOST_CHANNELS + channels)


def rows_and_channels(cells: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return cells // _MOST_CHANNELS, cells % _MOST_CHANNELS


class Origin(NamedTuple):
    path: Path
    column: str
    polarisation: str
    cells: NDArray[np.int64]


def common_origin(origins: Sequence[Origin | None]) -> Origin | None:
    """The origin of several parts put end to end, if they have one in common."""
    known = [origin for origin in origins if origin is not None]
    sources = {(origin.path, origin.column, origin.polarisation) for origin in known}
    if len(known) < len(origins) or len(sources) > 1:
        return None
    return known[0]._replace(cells=np.concatenate([origin.cells for origin in known]))

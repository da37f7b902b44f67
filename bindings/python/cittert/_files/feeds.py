"""Arrays in which some antennas have linear feeds and others circular ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .hands import Hands

UNKNOWN, LINEAR, CIRCULAR = range(3)


def kind_of_feed(receptors: Iterable[str]) -> int:
    """From letters such as "X" and "Y"."""
    letters = set("".join(receptors).upper())
    is_linear, is_circular = bool(letters & set("XY")), bool(letters & set("RL"))
    return UNKNOWN if is_linear == is_circular else LINEAR if is_linear else CIRCULAR


def require_named_feeds(
    feeds: NDArray[Any], antennas: NDArray[Any], weights: NDArray[Any], names: Sequence[str], hands: Hands, table: str
) -> None:
    """Refuse to form a Stokes parameter from correlations that are not what their `names` say.

    `feeds` and `antennas` are (2, rows), and `table` is where the feeds are listed.
    """
    named = kind_of_feed(names[position] for position in hands.positions)
    if named == UNKNOWN or hands.stokes in names:
        return
    is_other = (feeds != named) & (feeds != UNKNOWN)
    # Like feeds of either kind give Stokes I from their parallel hands.
    rows = np.flatnonzero(is_other.any(axis=0) if hands.responses else is_other.any(axis=0) & (feeds == named).any(0))
    rows = rows[(weights[rows] > 0).any(axis=(1, 2))]
    if rows.size:
        listing = ", ".join(map(str, np.unique(antennas[:, rows][is_other[:, rows]])))
        raise ValueError(
            f"{table} gives {'circular' if named == LINEAR else 'linear'} feeds to antenna {listing}, but the "
            f"correlations are named {', '.join(names)}, and mixed feeds give no Stokes parameter. Flag those "
            "antennas, or convert the data to one kind of feed and state it there; polarisation= reads a correlation "
            "as it stands"
        )

"""What the subtables of a Measurement Set say of its rows: their flags, their intents and their feeds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import intents
from .correlations import plain_name
from .feeds import UNKNOWN, kind_of_feed
from .intents import Intent
from .ms_tables import optional_column

AUTOCORRELATION = "is an autocorrelation"
# The columns of the main table that point into each subtable with a FLAG_ROW.
_POINTERS = {
    "ANTENNA": ("ANTENNA1", "ANTENNA2"),
    "FIELD": ("FIELD_ID",),
    "DATA_DESCRIPTION": ("DATA_DESC_ID",),
    "OBSERVATION": ("OBSERVATION_ID",),
    "PROCESSOR": ("PROCESSOR_ID",),
    "STATE": ("STATE_ID",),
}
_THROUGH_DESCRIPTION = {"SPECTRAL_WINDOW": "SPECTRAL_WINDOW_ID", "POLARIZATION": "POLARIZATION_ID"}


def looked_up(cells: Any, rows: NDArray[Any], otherwise: Any) -> NDArray[Any]:
    """A subtable's cells in these rows, and `otherwise` where it has no such row."""
    return np.asarray(np.array([*cells, otherwise])[np.clip(rows, -1, len(cells))])


def exclusions(table: Any) -> dict[str, NDArray[np.bool_]]:
    """The rows that are never read, by the cause."""
    found = {
        AUTOCORRELATION: table.getcol("ANTENNA1") == table.getcol("ANTENNA2"),
        "is flagged in FLAG_ROW": table.getcol("FLAG_ROW"),
    }
    for subtable in [*_POINTERS, *_THROUGH_DESCRIPTION]:
        if not np.any(flags := optional_column(table, subtable, "FLAG_ROW")):
            continue
        if subtable in _THROUGH_DESCRIPTION:
            flags = looked_up(flags, optional_column(table, "DATA_DESCRIPTION", _THROUGH_DESCRIPTION[subtable]), False)
        pointers = np.array([table.getcol(name) for name in _POINTERS.get(subtable, ["DATA_DESC_ID"])])
        found[f"is flagged in FLAG_ROW of the {subtable} table"] = looked_up(flags, pointers, False).any(axis=0)
    return found


def row_intents(table: Any) -> NDArray[Any]:
    """That of each row's scan, or if that states none, of its field."""
    codes = [intents.of_code(plain_name(code)) for code in optional_column(table, "FIELD", "CODE")]
    modes = [intents.of_mode(mode) for mode in optional_column(table, "STATE", "OBS_MODE")]
    of_fields = looked_up(codes, table.getcol("FIELD_ID"), Intent.UNSTATED)
    of_scans = looked_up(modes, table.getcol("STATE_ID"), Intent.UNSTATED)
    return np.where(of_scans == Intent.UNSTATED, of_fields, of_scans).astype(np.int8)


class Feeds:
    """The FEED table, in which an antenna's feed may differ from one window to the next."""

    def __init__(self, table: Any) -> None:
        receptors = optional_column(table, "FEED", "POLARIZATION_TYPE", ragged=True)
        self._kinds = np.array([kind_of_feed(cell) for cell in receptors], int)
        self._antenna, self._feed, self._window = (
            np.asarray(optional_column(table, "FEED", name), int)
            for name in ("ANTENNA_ID", "FEED_ID", "SPECTRAL_WINDOW_ID")
        )

    def are_all(self, kind: int) -> bool:
        return bool(np.isin(self._kinds, (kind, UNKNOWN)).all())

    def at(self, antennas: NDArray[Any], feeds: NDArray[Any], window: int) -> NDArray[Any]:
        """The kinds of these antennas' feeds."""
        kinds = np.full(antennas.shape, UNKNOWN)
        # A row for window -1 holds for those that have none of their own.
        for row in [*np.flatnonzero(self._window < 0), *np.flatnonzero(self._window == window)]:
            kinds[(antennas == self._antenna[row]) & (feeds == self._feed[row])] = self._kinds[row]
        return kinds

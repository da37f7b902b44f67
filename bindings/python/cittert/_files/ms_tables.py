"""The parts of a Measurement Set that reading and writing both need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.extras import require
from .._data.columns import SPEED_OF_LIGHT
from .correlations import hands_are_summed, pieces
from .stated_units import scale_to

_CORRELATIONS = dict(enumerate(["I", "Q", "U", "V", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY"], start=1))
_CORRELATIONS |= dict(enumerate(["RX", "RY", "LX", "LY", "XR", "XL", "YR", "YL"], start=13))
UNIT_KEYWORDS = ("QuantumUnits", "UNIT")


@contextmanager
def open_table(path: Path | str, *, writable: bool = False) -> Iterator[Any]:
    """A casacore table. Reading takes no lock, since taking one writes to the table's folder."""
    tables = require("casacore.tables", "ms")
    lock = "permanent" if writable else "usernoread"
    with tables.table(str(path), readonly=not writable, lockoptions=lock, ack=False) as table:
        yield table


@contextmanager
def open_ms(path: Path) -> Iterator[Any]:
    """The main table, for reading. What casacore raises inside the block is put down to the files."""
    if not (path / "table.dat").is_file():
        raise ValueError("this folder is not a Measurement Set: it has no table.dat")
    try:
        with open_table(path) as table:
            if "UVW" not in table.colnames():
                raise ValueError("this table is not a Measurement Set: it has no UVW column")
            if table.nrows() == 0:
                raise ValueError("the Measurement Set has no rows")
            yield table
    except RuntimeError as error:
        raise ValueError(f"the Measurement Set is truncated or damaged ({error})") from error


@dataclass(frozen=True)
class Setup:
    """One DATA_DESC_ID: rows that share their channels and correlations."""

    window: int
    frequency: NDArray[np.float64]
    correlations: list[str]
    rows: NDArray[np.int64]

    def shape(self, part: Any) -> tuple[int, int, int]:
        """That of the data in some of the rows."""
        return part.nrows(), len(self.frequency), len(self.correlations)

    def pieces(self, table: Any, most_samples: int | None = None) -> Iterator[tuple[NDArray[np.int64], Any]]:
        """Runs of the rows: their numbers, and a table of just them."""
        hands = len(self.correlations)
        for piece in pieces(len(self.rows), len(self.frequency) * hands, most_samples and most_samples * hands):
            with table.selectrows(self.rows[piece]) as part:
                yield self.rows[piece], part


def setups(table: Any, wanted: NDArray[np.bool_]) -> list[Setup]:
    """The setups of the `wanted` rows."""
    descriptions = table.getcol("DATA_DESC_ID")
    numbers = np.unique(descriptions[wanted])
    windows = _cells(table, "DATA_DESCRIPTION", "SPECTRAL_WINDOW_ID", numbers)
    polarisations = _cells(table, "DATA_DESCRIPTION", "POLARIZATION_ID", numbers)
    with open_subtable(table, "SPECTRAL_WINDOW") as rows:
        frequencies = [rows.getcell("CHAN_FREQ", window) * scale(rows, "CHAN_FREQ", "Hz") for window in windows]
    codes = _cells(table, "POLARIZATION", "CORR_TYPE", polarisations)
    names = [[_CORRELATIONS.get(code, "?") for code in own] for own in codes]
    members = [np.flatnonzero(wanted & (descriptions == number)) for number in numbers]
    return list(map(Setup, windows, frequencies, names, members))


def is_summed(table: Any) -> bool:
    """Whether the set declares I = XX + YY."""
    keyword = "pyuvdata_polconv"
    return hands_are_summed(table.getkeyword(keyword) if keyword in table.keywordnames() else None, keyword)


def light_seconds(table: Any) -> NDArray[np.float64]:
    """u, v and w as (rows, 3), to be multiplied by a frequency."""
    return np.asarray(table.getcol("UVW") / (SPEED_OF_LIGHT / scale(table, "UVW", "m")))


def stated_units(table: Any, column: str) -> list[str]:
    """A column's one unit, or that of each element of its last axis. It may have none."""
    keywords = table.getcolkeywords(column)
    units: Any = next((keywords[name] for name in UNIT_KEYWORDS if name in keywords), [])
    return [units] if isinstance(units, str) else list(units)


def scale(table: Any, column: str, unit: str) -> Any:
    """What turns a column's cells into `unit`."""
    scales = [scale_to(unit, stated, f"the unit of {column}") for stated in stated_units(table, column)]
    return np.array(scales) if len(set(scales)) > 1 else next(iter(scales), 1.0)


def optional_column(table: Any, subtable: str, column: str, *, unit: str = "", ragged: bool = False) -> Any:
    """A column of a subtable that a set can do without, or no cells. Those of a `ragged` one may differ in shape."""
    try:
        with open_subtable(table, subtable) as rows:
            if ragged:
                return [rows.getcell(column, n) if rows.iscelldefined(column, n) else [] for n in range(rows.nrows())]
            cells = rows.getcol(column) if rows.nrows() else []
            return np.multiply(cells, scale(rows, column, unit)) if unit else cells
    except RuntimeError:
        return []


def _cells(table: Any, subtable: str, column: str, rows: Any) -> list[Any]:
    with open_subtable(table, subtable) as cells:
        return [cells.getcell(column, int(row)) for row in rows]


def open_subtable(table: Any, name: str) -> AbstractContextManager[Any]:
    return open_table(table.getkeyword(name).removeprefix("Table: "))

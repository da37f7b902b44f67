"""Reading a Measurement Set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .._data.columns import Columns
from .._data.labels import groups
from .._data.origin import Origin, Source, cell_numbers
from .._data.windows import Window
from . import ms_columns
from .collector import Collector, Lot, Piece, Survey
from .correlations import Selection, pieces, progress_bar
from .hands import Hands, choose_hands
from .ms_survey import survey
from .ms_tables import Setup, is_summed, light_seconds, open_ms, setups
from .ms_windows import read_window

# The rows whose times and antennas are held at once, when a set is read in lots.
ROWS_IN_RUN = 1 << 18


class _Choice(NamedTuple):
    """A selection, as the numbers that a set has for it."""

    fields: list[int]
    windows: list[int]
    polarisation: str

    @classmethod
    def of(cls, table: Any, listed: Survey, selection: Selection) -> _Choice:
        fields = selection.fields(listed.fields)
        windows = selection.windows(sorted({setup.window for setup in _setups_of(fields, table, listed)}))
        if not windows:
            raise ValueError("nothing is left: all that was selected is an autocorrelation")
        return cls(fields, windows, selection.polarisation)

    def setups(self, table: Any, listed: Survey) -> list[tuple[Setup, Hands]]:
        chosen = (setup for setup in _setups_of(self.fields, table, listed) if setup.window in self.windows)
        return [(setup, choose_hands(self.polarisation, setup.correlations, is_summed(table))) for setup in chosen]


def _setups_of(fields: list[int], table: Any, listed: Survey) -> list[Setup]:
    is_cross = listed.labels["antenna1"] != listed.labels["antenna2"]
    return setups(table, np.isin(listed.labels["field"], fields) & is_cross)


def _require_rows(table: Any) -> None:
    if table.nrows() == 0:
        raise ValueError("the Measurement Set has no rows")


def read_ms(path: Path, selection: Selection, data_column: str | None, progress: bool, source: Path) -> Columns:
    """`source` is what the caller named, which is not `path` if it is an archive."""
    cells = []
    with open_ms(path) as table:
        _require_rows(table)
        listed = survey(table)
        chosen = _Choice.of(table, listed, selection).setups(table, listed)
        column = ms_columns.choose_column(table, data_column, np.concatenate([setup.rows for setup, _ in chosen]))
        collector = Collector(listed)
        with progress_bar(sum(len(setup.rows) for setup, _ in chosen), "Reading", progress, "ms") as bar:
            for lot in _lots(table, collector, chosen, column, None):
                kept_rows, channels = lot.add()
                cells.append(cell_numbers(lot.rows[kept_rows], channels))
                bar.update(len(lot.rows))
    origin = Origin.in_one_set(Source(source, column, selection.polarisation), np.concatenate(cells))
    return collector.finish(origin)


def ms_lots(path: Path, selection: Selection, data_column: str | None, most_rows: int) -> Iterator[Lot]:
    """Each must be read, if at all, before the next is asked for."""
    with open_ms(path) as table:
        _require_rows(table)
        runs = list(pieces(table.nrows(), 1, ROWS_IN_RUN))
        with table.selectrows(np.concatenate([_one_of_each_kind(table, run) for run in runs])) as kinds:
            choice = _Choice.of(kinds, survey(kinds), selection)
        columns = set()
        for run in runs:
            with table.selectrows(np.arange(run.start, run.stop)) as part:
                listed = survey(part)
                if chosen := choice.setups(part, listed):
                    rows = np.concatenate([setup.rows for setup, _ in chosen])
                    columns.add(column := ms_columns.choose_column(part, data_column, rows, run.start))
                    yield from _lots(part, Collector(listed), chosen, column, most_rows)
    if len(columns) > 1:
        warn("CORRECTED_DATA is empty in some rows; DATA is read there, and may not be calibrated")


def _one_of_each_kind(table: Any, run: slice) -> NDArray[np.intp]:
    """Rows of a run that hold all that there is to select from."""
    names = ("FIELD_ID", "DATA_DESC_ID", "ANTENNA1", "ANTENNA2")
    field, setup, first, second = (table.getcol(name, run.start, run.stop - run.start) for name in names)
    return np.asarray(run.start + groups([field - field.min(), setup - setup.min(), first == second], len(field))[0])


def _lots(
    table: Any, collector: Collector, chosen: list[tuple[Setup, Hands]], column: str, most_rows: int | None
) -> Iterator[Lot]:
    for setup, hands in chosen:
        window = read_window(table, setup.window)
        for rows, part in setup.pieces(table, most_rows):
            yield Lot(collector, rows, partial(_piece, rows, part, setup, window, column, hands), hands)


def _piece(rows: NDArray[np.int64], part: Any, setup: Setup, window: Window, column: str, hands: Hands) -> Piece:
    shape = setup.shape(part)
    flagged = part.getcol("FLAG") | part.getcol("FLAG_ROW")[:, None, None]
    vis = ms_columns.visibilities(part, column, shape)[..., hands.positions]
    weights = np.where(flagged, 0, ms_columns.weights(part, column, shape))[..., hands.positions]
    channel = np.arange(len(setup.frequency))
    spw = np.full_like(channel, setup.window)
    return Piece(rows, light_seconds(part), setup.frequency, spw, channel, vis, weights, {setup.window: window})

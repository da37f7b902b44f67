"""Reading a Measurement Set."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._columns import Columns
from .._origin import Origin, Source, cell_numbers
from . import ms_columns
from .collector import Collector, Piece
from .correlations import Selection, progress_bar
from .hands import Hands, choose_hands
from .ms_survey import survey
from .ms_tables import Setup, is_summed, light_seconds, open_ms, setups


def read_ms(path: Path, selection: Selection, data_column: str | None, progress: bool, source: Path) -> Columns:
    """`source` is what the caller named, which is not `path` if it is an archive."""
    cells = []
    with open_ms(path) as table:
        if table.nrows() == 0:
            raise ValueError("the Measurement Set has no rows")
        listed = survey(table)
        in_field = np.isin(listed.labels["field"], selection.fields(listed.fields))
        present = setups(table, in_field & (listed.labels["antenna1"] != listed.labels["antenna2"]))
        windows = selection.windows(sorted({setup.window for setup in present}))
        summed = is_summed(table)
        chosen = [
            (setup, choose_hands(selection.polarisation, setup.correlations, summed))
            for setup in present
            if setup.window in windows
        ]
        if not chosen:
            raise ValueError("nothing is left: all that was selected is an autocorrelation")
        column = ms_columns.choose_column(table, data_column, np.concatenate([setup.rows for setup, _ in chosen]))
        collector = Collector(listed)
        with progress_bar(sum(len(setup.rows) for setup, _ in chosen), "Reading", progress, "ms") as bar:
            for setup, hands in chosen:
                for rows, part in setup.pieces(table):
                    kept_rows, channels = collector.add(_piece(rows, part, setup, column, hands), hands)
                    cells.append(cell_numbers(rows[kept_rows], channels))
                    bar.update(len(rows))
    origin = Origin.in_one_set(Source(source, column, selection.polarisation), np.concatenate(cells))
    return collector.finish(origin)


def _piece(rows: NDArray[np.int64], part: Any, setup: Setup, column: str, hands: Hands) -> Piece:
    shape = setup.shape(part)
    flagged = part.getcol("FLAG") | part.getcol("FLAG_ROW")[:, None, None]
    vis = ms_columns.visibilities(part, column, shape)[..., hands.positions]
    weights = np.where(flagged, 0, ms_columns.weights(part, column, shape))[..., hands.positions]
    channel = np.arange(len(setup.frequency))
    return Piece(rows, light_seconds(part), setup.frequency, np.full_like(channel, setup.window), channel, vis, weights)

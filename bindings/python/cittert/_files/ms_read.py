"""Reading a Measurement Set."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._origin import Origin, cell_numbers
from . import ms_columns
from .columns import Columns
from .correlations import Collector, Selection, progress_bar
from .ms_tables import fields, is_summed, light_seconds, open_ms, setups


def read_ms(
    path: Path, selection: Selection, data_column: str | None, progress: bool, source: Path
) -> tuple[Columns, Origin]:
    """`source` is what the caller named, which is not `path` if it is an archive."""
    collector, cells = Collector(), []
    with open_ms(path) as table:
        if table.nrows() == 0:
            raise ValueError("the Measurement Set has no rows")
        field = table.getcol("FIELD_ID")
        in_field = np.isin(field, selection.fields(fields(table, np.unique(field))))
        present = setups(table, in_field & (table.getcol("ANTENNA1") != table.getcol("ANTENNA2")))
        windows = selection.windows(sorted({setup.window for setup in present}))
        summed = is_summed(table)
        chosen = [(setup, selection.hands(setup.correlations, summed)) for setup in present if setup.window in windows]
        if not chosen:
            raise ValueError("nothing is left: all that was selected is an autocorrelation")
        column = ms_columns.choose_column(table, data_column, np.concatenate([setup.rows for setup, _ in chosen]))
        with progress_bar(sum(len(setup.rows) for setup, _ in chosen), "Reading", progress, "ms") as bar:
            for setup, hands in chosen:
                for rows, part in setup.pieces(table):
                    vis, weights = (
                        values[..., hands.positions] for values in _samples(part, column, setup.shape(part))
                    )
                    kept = collector.add(light_seconds(part), setup.frequency, vis, weights, hands.factor)
                    kept_rows, channels = np.nonzero(kept)
                    cells.append(cell_numbers(rows[kept_rows], channels))
                    bar.update(len(rows))
    return collector.finish(), Origin(source, column, selection.polarisation, np.concatenate(cells))


def _samples(part: Any, column: str, shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The visibilities and their weights, which are zero where flagged."""
    flagged = part.getcol("FLAG") | part.getcol("FLAG_ROW")[:, None, None]
    return ms_columns.visibilities(part, column, shape), np.where(flagged, 0, ms_columns.weights(part, column, shape))

"""Reading a Measurement Set."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._origin import Origin, cell_numbers
from .._visibilities import Visibilities
from .correlations import Collector, Selection, progress_bar
from .ms_tables import fields, light_seconds, open_ms, setups


def read_ms(path: Path, selection: Selection, data_column: str | None, progress: bool, source: Path) -> Visibilities:
    """`source` is what the caller named, which is not `path` if it is an archive."""
    collector, cells = Collector(), []
    with open_ms(path) as table:
        if table.nrows() == 0:
            raise ValueError("the Measurement Set has no rows")
        column = _data_column(table, data_column)
        field = table.getcol("FIELD_ID")
        in_field = np.isin(field, selection.fields(fields(table, np.unique(field))))
        present = setups(table, in_field & (table.getcol("ANTENNA1") != table.getcol("ANTENNA2")))
        windows = selection.windows(sorted({setup.window for setup in present}))
        chosen = [(setup, selection.hands(setup.correlations)) for setup in present if setup.window in windows]
        with progress_bar(sum(len(setup.rows) for setup, _ in chosen), "Reading", progress, "ms") as bar:
            for setup, hands in chosen:
                for rows, part in setup.pieces(table):
                    vis, weights = part.getcol(column)[..., hands], _weights(part)[..., hands]
                    kept_rows, channels = np.nonzero(collector.add(light_seconds(part), setup.frequency, vis, weights))
                    cells.append(cell_numbers(rows[kept_rows], channels))
                    bar.update(len(rows))
    data = Visibilities(*collector.finish())
    return data._from(Origin(source, column, selection.polarisation, np.concatenate(cells)))


def _data_column(table: Any, wanted: str | None) -> str:
    present = [name for name in table.colnames() if "DATA" in name.split("_") and name != "DATA_DESC_ID"]
    present = [name for name in present if table.iscelldefined(name, 0)]
    names = ["CORRECTED_DATA", "DATA"] if wanted is None else [str(wanted).upper(), f"{str(wanted).upper()}_DATA"]
    for name in names:
        if name in present:
            return name
    raise ValueError(f"there is no data column {wanted or 'DATA'}; choose from {', '.join(present)} with data_column=")


def _weights(part: Any) -> NDArray[Any]:
    """As (rows, channels, correlations), and zero where flagged."""
    flagged = part.getcol("FLAG") | part.getcol("FLAG_ROW")[:, None, None]
    per_channel = "WEIGHT_SPECTRUM" in part.colnames() and part.iscelldefined("WEIGHT_SPECTRUM", 0)
    return np.where(flagged, 0, part.getcol("WEIGHT_SPECTRUM") if per_channel else part.getcol("WEIGHT")[:, None, :])

"""Writing model or residual visibilities into a copy of a Measurement Set."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._origin import Origin, rows_and_channels
from . import ms_columns
from .columns import Columns
from .correlations import Selection, progress_bar
from .ms_tables import Setup, is_summed, light_seconds, open_ms, open_table, setups
from .storage import naming_errors, staged, unpacked


def write_ms(path: Path, data: Columns, origin: Origin, model: NDArray[Any], residual: bool, progress: bool) -> None:
    """`model` holds a visibility for each row of `data`, about the Measurement Set's own phase centre."""
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists, and a Measurement Set is never overwritten; remove it first")
    if origin.path in path.resolve().parents:
        raise ValueError(f"{path} is inside the original Measurement Set")
    with staged(path) as draft:
        with naming_errors(origin.path), unpacked(origin.path) as plain, open_ms(plain) as original:
            _copy(original, draft)
        with open_table(draft, writable=True) as table:
            writer = _Writer(data, origin, model, residual, is_summed(table))
            with progress_bar(table.nrows(), "Writing", progress, "ms") as bar:
                for setup in setups(table, np.ones(table.nrows(), bool)):
                    for rows, part in setup.pieces(table):
                        writer.fill(setup, rows, part)
                        bar.update(len(rows))
            writer.require_all_written()


def _copy(original: Any, path: Path) -> None:
    forwards = any(manager["TYPE"].startswith("Forward") for manager in original.getdminfo().values())
    if original.partnames() == [original.name()] and not forwards:
        # casacore's own copy refuses a set that lists a subtable it lacks, as some from ALMA do.
        shutil.copytree(original.name(), path, copy_function=shutil.copyfile)
        for entry in [path, *path.rglob("*")]:
            entry.chmod(entry.stat().st_mode | stat.S_IWUSR)
        return
    # The rows live in other tables, which a copy of the files would write through to.
    try:
        original.copy(str(path), deep=True, valuecopy=True).close()
    except RuntimeError as error:
        raise OSError(f"could not copy the Measurement Set: {error}") from error


class _Writer:
    """Puts each visibility back in the row and channel that it was read from, and flags all else."""

    def __init__(self, data: Columns, origin: Origin, model: NDArray[Any], residual: bool, summed: bool) -> None:
        self._data, self._origin, self._model, self._residual = data, origin, model, residual
        self._summed = summed
        live = np.flatnonzero(data.weights > 0)
        self._order = live[np.argsort(origin.cells[live], kind="stable")]
        self._rows, self._channels = rows_and_channels(origin.cells[self._order])
        self._written = 0

    def fill(self, setup: Setup, rows: NDArray[np.int64], part: Any) -> None:
        first, end = np.searchsorted(self._rows, [rows[0], rows[-1] + 1])
        ours = first + np.flatnonzero(np.isin(self._rows[first:end], rows))
        source, row, channel = self._order[ours], np.searchsorted(rows, self._rows[ours]), self._channels[ours]
        flags = np.ones(setup.shape(part), bool)
        values = np.zeros(flags.shape, np.complex64)
        if ours.size:
            if channel.max() >= len(setup.frequency) or not np.allclose(
                light_seconds(part)[row, 0] * setup.frequency[channel], self._data.u[source], rtol=1e-12, atol=0
            ):
                raise self._changed()
            hands = Selection(None, None, self._origin.polarisation).hands(setup.correlations, self._summed)
            # A model of Stokes I is unpolarised: zero in the cross hands. One of a single hand covers no other.
            covered = range(len(setup.correlations)) if self._origin.polarisation == "I" else hands.positions
            cells = (row[:, None], channel[:, None], covered)
            observed = ms_columns.visibilities(part, self._origin.column, flags.shape)[cells]
            model = self._model[source, None] * np.isin(covered, hands.positions) / hands.factor
            values[cells] = observed - model if self._residual else model
            flags[cells] = part.getcol("FLAG")[cells] | ~np.isfinite(observed)
        columns = {"DATA", "CORRECTED_DATA"} & set(part.colnames()) or {self._origin.column}
        if "CORRECTED_DATA" in columns:
            ms_columns.share_weights(part, self._origin.column, flags.shape)
        for column in columns:
            part.putcol(column, values)
        part.putcol("FLAG", flags)
        part.putcol("FLAG_ROW", flags.all(axis=(1, 2)))
        self._written += ours.size

    def require_all_written(self) -> None:
        if self._written != len(self._order):
            raise self._changed()

    def _changed(self) -> ValueError:
        return ValueError(f"{self._origin.path} has changed since it was read; read it again")

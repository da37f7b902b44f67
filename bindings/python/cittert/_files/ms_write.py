"""Writing model or residual visibilities into copies of Measurement Sets."""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.storage import naming_errors, staged, unpacked
from .._data.columns import Columns
from .._data.origin import Origin, Source
from .._data.rephasing import times_phase
from . import ms_columns
from .correlations import progress_bar
from .hands import choose_hands
from .ms_tables import Setup, is_summed, light_seconds, open_ms, open_table, setups

Content = Literal["model", "residual", "corrected"]


def destinations(given: Any, origin: Origin | None) -> dict[int, Path]:
    """The caller's path for the copy of each of the origin's sources that has rows."""
    if origin is None:
        raise ValueError(
            "write_ms needs visibilities that were read from one Measurement Set, or from several, with u, v and w "
            "as they were; they may have been selected, shifted or reweighted, but not deprojected, averaged or "
            "joined to other data"
        )
    paths = [Path(path).expanduser() for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    numbers = [int(number) for number in origin.source.present()] or [0]
    if len(paths) != len(numbers):
        listing = ", ".join(str(origin.sources[number].path) for number in numbers)
        raise ValueError(f"write_ms needs a list of {len(numbers)} paths, not {len(paths)}: one for each of {listing}")
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("each Measurement Set needs a path of its own")
    for path in paths:
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists, and a Measurement Set is never overwritten; remove it first")
        if any(source.path in path.resolve().parents for source in origin.sources):
            raise ValueError(f"{path} is inside the original Measurement Set")
    return dict(zip(numbers, paths, strict=True))


def write_ms(paths: dict[int, Path], model: Columns, content: Content, progress: bool) -> None:
    """`model` holds its visibilities as they were before any shift, or each row's gain. No copy appears until all are
    whole."""
    origin = model.origin
    assert origin is not None
    with ExitStack() as stack:
        for number, path in paths.items():
            source, draft = origin.sources[number], stack.enter_context(staged(path))
            with naming_errors(source.path), unpacked(source.path) as plain, open_ms(plain) as original:
                _copy(original, draft)
            ours = np.flatnonzero((model.weights > 0) & (origin.source.column() == number))
            with open_table(draft, writable=True) as table:
                writer = _Writer(model, ours, source, content, is_summed(table))
                with progress_bar(table.nrows(), "Writing", progress, "ms") as bar:
                    for setup in setups(table, np.ones(table.nrows(), bool)):
                        for rows, part in setup.pieces(table):
                            writer.fill(setup, rows, part)
                            bar.update(len(rows))
                writer.require_all_written()
                ms_columns.share_unit(table, source.column)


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

    def __init__(self, model: Columns, ours: NDArray[np.intp], source: Source, content: Content, summed: bool) -> None:
        """`ours` are the rows of `model` to write."""
        assert model.origin is not None
        self._model, self._source, self._content, self._summed = model.flat(), source, content, summed
        self._rephased = model.origin.rephased
        rows, channels = model.origin.row.column(), model.origin.channel.column()
        self._order = ours[np.argsort(rows[ours], kind="stable")]
        self._rows, self._channels = rows[self._order], channels[self._order]
        self._written = 0

    def fill(self, setup: Setup, rows: NDArray[np.int64], part: Any) -> None:
        first, end = np.searchsorted(self._rows, [rows[0], rows[-1] + 1])
        ours = first + np.flatnonzero(np.isin(self._rows[first:end], rows))
        index, row, channel = self._order[ours], np.searchsorted(rows, self._rows[ours]), self._channels[ours]
        flags = np.ones(setup.shape(part), bool)
        values, gains = np.zeros(flags.shape, np.complex64), np.ones(len(rows))
        if ours.size:
            if channel.max() >= len(setup.frequency):
                raise self._changed()
            model = self._about_own_centres(index, light_seconds(part)[row] * setup.frequency[channel, None])
            janskys = ms_columns.janskys(part, self._source.column)
            hands = choose_hands(self._source.polarisation, setup.correlations, self._summed, janskys)
            # A model of Stokes I is unpolarised: zero in the cross hands. Any other covers only the hands it is from.
            is_whole = self._source.polarisation == "I" or self._content == "corrected"
            covered = list(range(len(setup.correlations))) if is_whole else hands.positions
            cells = (row[:, None], channel[:, None], covered)
            observed = ms_columns.visibilities(part, self._source.column, flags.shape)[cells]
            model = model[:, None] * hands.of_one_jansky(len(setup.correlations))[covered]
            if self._content == "corrected":
                values[cells], gains[row] = observed / self._model.vis[index, None], abs(self._model.vis[index])
            else:
                values[cells] = observed - model if self._content == "residual" else model
            flags[cells] = part.getcol("FLAG")[cells] | ~np.isfinite(observed)
        columns = {"DATA", "CORRECTED_DATA"} & set(part.colnames()) or {self._source.column}
        if "CORRECTED_DATA" in columns or self._content == "corrected":
            ms_columns.share_weights(part, self._source.column, flags.shape, gains**2)
        for column in columns:
            part.putcol(column, values)
        part.putcol("FLAG", flags)
        part.putcol("FLAG_ROW", flags.all(axis=(1, 2)))
        self._written += ours.size

    def require_all_written(self) -> None:
        if self._written != len(self._order):
            raise self._changed()

    def _about_own_centres(self, index: NDArray[np.intp], uvw: NDArray[np.float64]) -> NDArray[np.complex128]:
        """Some of the model's rows, phased as the set's own, which have these baselines."""
        u, v, w, vis = self._model.u, self._model.v, self._model.w, self._model.vis[index]
        if not self._rephased:
            if not np.allclose(uvw[:, 0], u[index], rtol=1e-12, atol=0):
                raise self._changed()
            return np.asarray(vis)
        assert w is not None
        lengths = np.linalg.norm([u[index], v[index], w[index]], axis=0)
        if not np.allclose(np.linalg.norm(uvw, axis=1), lengths, rtol=1e-12, atol=0):
            raise self._changed()
        # However often the centre was moved, the phase has changed by the change in w.
        return times_phase(vis, w[index] - uvw[:, 2])

    def _changed(self) -> ValueError:
        return ValueError(f"{self._source.path} has changed since it was read; read it again")

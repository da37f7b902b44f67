"""Writing a text table in frank's layout."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .._base.storage import COMPRESSORS
from .._data.columns import Columns
from .._data.geometry import Pointing
from .._data.primary_beams import beam_of
from .._data.windows import error_factor
from .text_statements import FORMAT, FREQUENCY_MARK, TITLE, pointing_statement

# Smoothing that raises a fit's errors by less than this factor may be forgotten.
_NEGLIGIBLE_SMOOTHING = 1.02


def write_text(path: Path, data: Columns) -> None:
    _refuse_losses(data)
    data = data.flat()
    header = [f"{TITLE}{FORMAT}"] + ([f"stokes = {data.stokes}"] if data.stokes else [])
    header += [pointing_statement(pointing) for pointing in _pointings(data)]
    names, row_format = "u [lambda]\tv [lambda]\tRe(V) [Jy]\tIm(V) [Jy]\tweight [Jy^-2]", " ".join(["%.16e"] * 5)
    columns = [data.u, data.v, data.vis.real, data.vis.imag, data.weights]
    of_rows = np.empty(0) if data.frequency is None else data.frequency
    frequencies = np.unique(of_rows)
    if frequencies.size == 1:
        header.append(f"frequency [Hz] = {frequencies[0]:.17g}")
    elif frequencies.size > 1:
        names, row_format = f"{names}\tfrequency [Hz]", f"{row_format}{FREQUENCY_MARK}%.16e"
        columns.append(of_rows)
    with COMPRESSORS.get(path.suffix.lower(), open)(path, "wt") as file:
        np.savetxt(file, np.column_stack(columns), fmt=row_format, header="\n".join([*header, names]))


def _pointings(data: Columns) -> list[Pointing]:
    """One for each kind of beam that the rows have."""
    kinds = {beam_of(pointing): pointing for pointing in data.pointings_with_rows()}
    return [] if list(kinds) == [None] else list(kinds.values())


def _refuse_losses(data: Columns) -> None:
    """Refuse data that would fit differently once read back."""
    if data.geometry.mosaic:
        raise ValueError("a text table cannot hold a mosaic's pointings; write an .npz file")
    if len(_pointings(data)) > 1:
        raise ValueError("a text table cannot say which rows have which dishes; write an .npz file, or select one kind")
    has_neighbours = "channel" in data.labels and len(data.labels["channel"].present()) > 1
    if has_neighbours and any(error_factor(window) > _NEGLIGIBLE_SMOOTHING for window in data.live_windows()):
        raise ValueError(
            "a text table cannot say that these channels are smoothed, so a fit to it would have errors that are too "
            "small; write an .npz file, or average(channels=...) first. To take the channels as independent, write "
            "data.replace(spectral_response=None)"
        )

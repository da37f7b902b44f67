"""`read`: from a file to `Visibilities`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ._files.dispatch import Options, read_columns
from ._files.storage import naming_errors
from ._visibilities import Visibilities


def read(
    path: str | os.PathLike[str],
    *,
    units: str | None = None,
    wavelength: float | None = None,
    columns: str | Sequence[str] | None = None,
    field: int | str | Sequence[int | str] | None = None,
    spw: int | Sequence[int] | None = None,
    polarisation: str | None = None,
    data_column: str | None = None,
    progress: bool = True,
) -> Visibilities:
    """Read a text table, an npz file, a UVFITS file or a Measurement Set.

    Files may be compressed (.gz, .bz2, .xz), and a Measurement Set may be in a tar archive.
    An option that does not apply to the file's format is an error.

    Args:
        units: of u and v in a text table that does not state them: "m", "km", "lambda", "klambda", "Mlambda" or
            "Glambda".
        wavelength: in metres, for a table that does not state it.
        columns: names for all of a text table's columns, in place of its header's, as in "u v w re im weight".
        field: the names or numbers of the fields to read. They must share a phase centre. Default: all.
        spw: the spectral windows (IFs in UVFITS) to read, counted from 0. Default: all.
        polarisation: one correlation, such as "XX" or "RL". Default: Stokes I, from the parallel hands.
        data_column: of a Measurement Set. Default: CORRECTED_DATA if there is one, or else DATA.
        progress: whether a slow read of UVFITS or a Measurement Set shows a progress bar.
    """
    path = Path(path).expanduser()
    options = Options(units, wavelength, columns, field, spw, polarisation, data_column)
    with naming_errors(path):
        found, origin = read_columns(path, options, progress)
        return Visibilities(*found)._from(origin)

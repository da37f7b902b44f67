"""`read`: from files to `Visibilities`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._base.storage import naming_errors
from .._data.extra_columns import checked_centre
from .._data.joining import OF_SEVERAL_FILES, join_files, recentred, refuse_separate_targets
from .._files.dispatch import Options, read_columns
from .._files.screening import refuse_repeated_files
from .visibilities import Visibilities


def read(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    units: str | None = None,
    wavelength: float | None = None,
    columns: str | Sequence[str] | None = None,
    field: int | str | Sequence[int | str] | None = None,
    spw: int | Sequence[int] | None = None,
    polarisation: str | None = None,
    stokes: str | None = None,
    data_column: str | None = None,
    phase_centre: tuple[float, float] | None = None,
    progress: bool = True,
) -> Visibilities:
    """Read a text table, an npz file, a UVFITS file or a Measurement Set, or a list of them as one observation.

    Files may be compressed (.gz, .bz2, .xz), and a Measurement Set may be in a tar archive.
    An option that does not apply to a file's format is an error.

    Args:
        units: of u and v in a text table that does not state them: "m", "km", "lambda", "klambda", "Mlambda" or
            "Glambda".
        wavelength: in metres, for a text table or an npz file that does not state it.
        columns: names for all of a text table's columns, in place of its header's, as in "u[m] v[m] w re im weight".
        field: the names or numbers of the fields to read from UVFITS or a Measurement Set, which the next three options
            are for too. Default: the target's scans, as a mosaic, or all if the file states no intents. Digits in
            quotes mean a name, if a field has it.
        spw: the spectral windows (IFs in UVFITS) to read, counted from 0. Default: all but ALMA's CH_AVG, SQLD and
            WVR windows.
        polarisation: one correlation, such as "XX" or "RL".
        stokes: "I", "Q", "U" or "V", formed from calibrated correlations. Default: I, from the parallel hands.
        data_column: of a Measurement Set. Default: CORRECTED_DATA if the set has it, or else DATA. It must be filled in
            all the rows chosen.
        phase_centre: (ra, dec) in radians and in the file's frame, to turn all fields to. Default: their mean. It is
            for UVFITS, a Measurement Set, or an npz file from `Visibilities.write`.
        progress: whether a slow read of UVFITS or a Measurement Set shows a progress bar, after half a second.
    """
    options = Options(units, wavelength, columns, field, spw, polarisation, stokes, data_column)
    centre = None if phase_centre is None else checked_centre(phase_centre)
    paths, parts = paths_of(path), []
    for one in paths:
        with naming_errors(one):
            parts.append(read_columns(one, options, progress))
    if isinstance(path, str | os.PathLike):
        return Visibilities._of(parts[0] if centre is None else recentred(parts[0], centre))
    refuse_repeated_files(paths, [[part] for part in parts])
    data = join_files(parts, centre)
    if field is None:
        refuse_separate_targets(data, OF_SEVERAL_FILES)
    return Visibilities._of(data)


def paths_of(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    paths = [Path(one).expanduser() for one in ([given] if isinstance(given, str | os.PathLike) else given)]
    if not paths:
        raise ValueError("the list of files to read is empty")
    return paths

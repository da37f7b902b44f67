"""Finding a file's format, and handing it to its reader or writer."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._visibilities import Visibilities
from .correlations import Selection
from .ms_read import read_ms
from .npz import read_npz, write_npz
from .storage import naming_errors, staged, unpacked
from .text import read_text, write_text
from .uvfits import read_uvfits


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
    given = {
        "units": units,
        "wavelength": wavelength,
        "columns": columns,
        "field": field,
        "spw": spw,
        "polarisation": polarisation,
        "data_column": data_column,
    }
    selection = Selection(field, spw, "I" if polarisation is None else str(polarisation).upper())
    with naming_errors(path), unpacked(path) as plain:
        if plain.is_dir():
            _allow_only(given, "a Measurement Set", "field", "spw", "polarisation", "data_column")
            return read_ms(plain, selection, data_column, progress, source=path.resolve())
        with plain.open("rb") as file:
            signature = file.read(9)
        if signature == b"SIMPLE  =":
            _allow_only(given, "UVFITS", "field", "spw", "polarisation")
            return read_uvfits(plain, selection, progress)
        if signature.startswith(b"PK\x03\x04"):
            _allow_only(given, "an npz file", "units", "wavelength")
            return read_npz(plain, units, wavelength)
        _allow_only(given, "a text table", "units", "wavelength", "columns")
        return read_text(plain, units, wavelength, columns)


def write(path: str | os.PathLike[str], data: Visibilities) -> None:
    path = Path(path).expanduser()
    if path.suffix.lower() in (".ms", ".uvfits", ".uvf", ".fits"):
        raise ValueError(f"{path}: write makes text tables and .npz files; write_ms makes a Measurement Set")
    with staged(path) as draft:
        (write_npz if path.suffix.lower() == ".npz" else write_text)(draft, data)


def _allow_only(given: dict[str, Any], kind: str, *allowed: str) -> None:
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise ValueError(f"{name}= does not apply to {kind}, which takes {', '.join(allowed)}")

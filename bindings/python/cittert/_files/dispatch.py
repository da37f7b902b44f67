"""Finding a file's format, and handing it to its reader or writer."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._columns import Columns
from .correlations import Selection
from .hands import STOKES
from .ms_read import read_ms
from .npz import read_npz, write_npz
from .storage import staged, unpacked
from .text import read_text, write_text
from .uvfits import read_uvfits


class Options(NamedTuple):
    """Those of `cittert.read` that depend on the format; None if not given."""

    units: str | None
    wavelength: float | None
    columns: str | Sequence[str] | None
    field: int | str | Sequence[int | str] | None
    spw: int | Sequence[int] | None
    polarisation: str | None
    stokes: str | None
    data_column: str | None


def read_columns(path: Path, given: Options, progress: bool) -> Columns:
    selection = Selection(given.field, given.spw, _polarisation(given))
    with unpacked(path) as plain:
        if plain.is_dir():
            _allow_only(given, "a Measurement Set", "field", "spw", "polarisation", "stokes", "data_column")
            return read_ms(plain, selection, given.data_column, progress, source=path.resolve())
        with plain.open("rb") as file:
            signature = file.read(9)
        if signature == b"SIMPLE  =":
            _allow_only(given, "UVFITS", "field", "spw", "polarisation", "stokes")
            return read_uvfits(plain, selection, progress)
        if signature.startswith(b"PK\x03\x04"):
            _allow_only(given, "an npz file", "units", "wavelength")
            return read_npz(plain, given.units, given.wavelength)
        _allow_only(given, "a text table", "units", "wavelength", "columns")
        return read_text(plain, given.units, given.wavelength, given.columns)


def write(path: str | os.PathLike[str], data: Columns) -> None:
    path = Path(path).expanduser()
    if path.suffix.lower() in (".ms", ".uvfits", ".uvf", ".fits"):
        raise ValueError(f"{path}: write makes text tables and .npz files; write_ms makes a Measurement Set")
    with staged(path) as draft:
        (write_npz if path.suffix.lower() == ".npz" else write_text)(draft, data)


def _polarisation(given: Options) -> str:
    if given.stokes is None:
        return "I" if given.polarisation is None else str(given.polarisation).upper()
    if given.polarisation is not None:
        raise ValueError("give stokes= or polarisation=, not both")
    if str(given.stokes).upper() not in STOKES:
        raise ValueError(f"stokes is {given.stokes!r}, but must be I, Q, U or V; polarisation= reads one correlation")
    return str(given.stokes).upper()


def _allow_only(given: Options, kind: str, *allowed: str) -> None:
    for name, value in given._asdict().items():
        if value is not None and name not in allowed:
            raise ValueError(f"{name}= does not apply to {kind}, which takes {', '.join(allowed)}")

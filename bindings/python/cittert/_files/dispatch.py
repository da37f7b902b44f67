"""Finding a file's format, and handing it to its reader or writer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._base.notices import silenced
from .._base.storage import staged, unpacked
from .._data.columns import Columns
from .._data.joining import OF_ONE_FILE, refuse_separate_targets
from .collector import Chunk
from .correlations import Selection
from .hands import STOKES
from .ms_read import ms_chunks, read_ms
from .npz import read_npz, write_npz
from .other_formats import refuse_file, refuse_folder
from .screening import Screen
from .text import read_text
from .text_write import write_text
from .uvfits import read_uvfits, uvfits_chunks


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


_MS, _UVFITS, _NPZ, _TEXT = "a Measurement Set", "UVFITS", "an npz file", "a text table"
_ROWS_IN_SEARCH = 500_000
_ALLOWED = {
    _MS: ("field", "spw", "polarisation", "stokes", "data_column"),
    _UVFITS: ("field", "spw", "polarisation", "stokes"),
    _NPZ: ("units", "wavelength"),
    _TEXT: ("units", "wavelength", "columns"),
}


def read_columns(path: Path, given: Options, progress: bool) -> Columns:
    selection = Selection(given.field, given.spw, _polarisation(given))
    with unpacked(path) as plain:
        kind = _kind_of(plain, given)
        screen = _screen(plain, kind, selection, given)
        if kind == _MS:
            data = read_ms(plain, selection, screen, given.data_column, progress, source=path.resolve())
        elif kind == _UVFITS:
            data = read_uvfits(plain, selection, screen, progress)
        else:
            return _read_table(plain, kind, given)
    if given.field is None:
        refuse_separate_targets(data, OF_ONE_FILE)
    return data


def read_chunks(path: Path, given: Options, most_rows: int) -> Iterator[Chunk | Columns]:
    """A table comes whole."""
    selection = Selection(given.field, given.spw, _polarisation(given))
    with unpacked(path) as plain:
        kind = _kind_of(plain, given)
        if kind in (_MS, _UVFITS):
            yield from _chunks(plain, kind, selection, _screen(plain, kind, selection, given), given, most_rows)
        else:
            yield _read_table(plain, kind, given)


def _chunks(
    path: Path, kind: str, selection: Selection, screen: Screen, given: Options, most_rows: int
) -> Iterator[Chunk]:
    if kind == _MS:
        return ms_chunks(path, selection, screen, given.data_column, most_rows)
    return uvfits_chunks(path, selection, screen, most_rows)


def _screen(path: Path, kind: str, selection: Selection, given: Options) -> Screen:
    def has_values() -> bool:
        with silenced():
            return any(chunk.has_values() for chunk in _chunks(path, kind, selection, Screen(), given, _ROWS_IN_SEARCH))

    return Screen(has_values)


def _read_table(path: Path, kind: str, given: Options) -> Columns:
    if kind == _NPZ:
        return read_npz(path, given.units, given.wavelength)
    return read_text(path, given.units, given.wavelength, given.columns)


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


def _kind_of(path: Path, given: Options) -> str:
    """The format of a plain file, to which all that is given must apply."""
    kind = _MS
    if path.is_dir():
        refuse_folder(path)
    else:
        with path.open("rb") as file:
            signature = file.read(9)
        refuse_file(signature)
        kind = _UVFITS if signature == b"SIMPLE  =" else _NPZ if signature.startswith(b"PK\x03\x04") else _TEXT
    for name, value in given._asdict().items():
        if value is not None and name not in _ALLOWED[kind]:
            raise ValueError(f"{name}= does not apply to {kind}, which takes {', '.join(_ALLOWED[kind])}")
    return kind

"""`read_pieces`: from files to `Visibilities`, a few rows at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from .._base import convert
from .._base.notices import silenced
from .._base.storage import naming_errors
from .._data.columns import Columns
from .._data.extra_columns import checked_centre
from .._data.geometry import Geometry, Pointing, placed
from .._data.joining import OF_ONE_FILE, OF_SEVERAL_FILES, join_files, merged_pointings, refuse_separate_targets
from .._data.labels import Labels
from .._data.rephasing import rephased
from .._files.collector import Chunk
from .._files.correlations import progress_bar
from .._files.dispatch import Options, read_chunks, read_columns
from .._files.screening import refuse_repeated_files
from .read import paths_of
from .visibilities import Visibilities

_KIND = ("field", "pointing", "dataset")


def read_pieces(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    rows: int = 500_000,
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
) -> Iterator[Visibilities]:
    """The rows that `read` gives, in pieces that are read as they are asked for. It takes the same options.

    All pieces have the whole's phase centre, pointings and numbers of datasets. A Measurement Set or UVFITS file is
    never held whole; a text table or an npz file is. A piece may lack a field, so select from it by a mask:
    ``piece.select(piece.field == 0)``.

    Args:
        rows: about the most in a piece. The channels of one baseline and time stay together.
    """
    options = Options(units, wavelength, columns, field, spw, polarisation, stokes, data_column)
    is_list, paths = not isinstance(path, str | os.PathLike), paths_of(path)
    files = [_File(one, options, convert.count("rows", rows)) for one in paths]
    refuse_repeated_files(paths, [file.samples for file in files])
    centre = None if phase_centre is None else checked_centre(phase_centre)
    whole = join_files([sample for file in files for sample in file.samples], centre)
    if field is None and (is_list or files[0].length):
        refuse_separate_targets(whole, OF_SEVERAL_FILES if is_list else OF_ONE_FILE)
    return _pieces(files, whole.geometry, is_list, progress)


class _File:
    """A file, with a first look at it: one live row of each pointing and dataset, from which the geometry follows."""

    def __init__(self, path: Path, options: Options, most_rows: int) -> None:
        self._path, self._options, self._most_rows = path, options, most_rows
        self.samples: list[Columns] = []
        self.length = 0
        seen: dict[tuple[int, Pointing, int], Columns] = {}
        with naming_errors(path), silenced():  # the warnings come again with the pieces
            for chunk in read_chunks(path, options, most_rows):
                if not isinstance(chunk, Chunk):
                    self.samples.append(chunk.one_of_each(*_KIND))
                    continue
                self.length += len(chunk.rows)
                if not chunk.collector.kinds(chunk.rows) <= seen.keys() and (data := chunk.read()) is not None:
                    seen.update(_by_kind(data.one_of_each(*_KIND)))
            # `read` numbers the pointings in this order, whichever comes first in the file.
            self.samples.extend(seen[kind] for kind in sorted(seen))
            if not self.samples:
                read_columns(path, options, progress=False)  # which says why nothing is left
        self.datasets = np.unique(np.concatenate([one.label_or_0("dataset").present() for one in self.samples]))

    def parts(self) -> Iterator[tuple[int, Columns | None]]:
        """Each with how much of `length` it is."""
        with naming_errors(self._path):
            for chunk in read_chunks(self._path, self._options, self._most_rows):
                if isinstance(chunk, Chunk):
                    yield len(chunk.rows), chunk.read()
                    continue
                for rows in chunk.block.chunks(self._most_rows):
                    yield 0, chunk.take(rows)


def _by_kind(data: Columns) -> Iterator[tuple[tuple[int, Pointing, int], Columns]]:
    """Each row, with only its own pointing, under the key that `Collector.kinds` gives it."""
    kinds = zip(*(data.label_or_0(name).column().tolist() for name in _KIND), strict=True)
    for row, (field, place, dataset) in enumerate(kinds):
        one, pointing = data.take(np.array([row])), data.geometry.pointings[place]
        one = one._replace(geometry=one.geometry._replace(pointings=(pointing,)))
        key = field, placed(pointing, complex(*pointing.beside_field)), dataset
        yield key, one.with_labels(pointing=Labels.constant(0, 1))


def _in_geometry(data: Columns, whole: Geometry) -> Columns:
    if data.geometry.centre and whole.centre and isinstance(whole.shift, complex):
        data = rephased(data, whole.centre, whole.shift)
    geometry, labels = data.geometry._replace(mosaic=whole.mosaic), dict(data.labels)
    if whole.pointings:
        pointings, labels["pointing"] = merged_pointings([data], data.block.lengths, whole.pointings)
        geometry = geometry._replace(pointings=pointings)
    return data._replace(labels=labels, geometry=geometry)


def _pieces(files: Sequence[_File], whole: Geometry, renumber: bool, progress: bool) -> Iterator[Visibilities]:
    total, first_dataset = sum(file.length for file in files), 0
    # Text tables need no progress bar, nor the library for one.
    with progress_bar(total, "Reading", progress, "files") if total else nullcontext() as bar:
        for file in files:
            for length, data in file.parts():
                if data is not None:
                    if renumber:
                        own = data.label_or_0("dataset")
                        numbers = first_dataset + np.searchsorted(file.datasets[:-1], own.values)
                        data = data.with_labels(dataset=own.renamed(numbers))
                    yield Visibilities._of(_in_geometry(data, whole))
                if bar is not None:
                    bar.update(length)
            first_dataset += len(file.datasets)

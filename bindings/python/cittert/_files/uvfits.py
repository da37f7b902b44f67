"""UVFITS: visibilities as FITS random groups, with AIPS tables for the windows and the sources."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.fits import header_texts, open_fits
from .._base.frames import frame_in_header
from .._base.notices import warn
from .._data.centres import Centre
from .._data.columns import Columns
from .._data.windows import Window
from .collector import Collector, Lot, Piece, Survey
from .correlations import Field, Selection, hands_are_summed, pieces, progress_bar
from .hands import choose_hands
from .uvfits_channels import channel_steps
from .uvfits_tables import direction_frame, dish_diameters, listed_field

_STOKES = dict(enumerate(["YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "?", "I", "Q", "U", "V"], start=-8))
_AXES = ("IF", "FREQ", "STOKES", "COMPLEX")
_MJD_0, _DAY = 2_400_000.5, 86_400.0


def read_uvfits(path: Path, selection: Selection, progress: bool) -> Columns:
    with _opened(path) as groups:
        collector = Collector(groups.survey())
        lots = list(_lots(groups, collector, selection, None))
        with progress_bar(sum(len(lot.rows) for lot in lots), "Reading", progress, "files") as bar:
            for lot in lots:
                lot.add()
                bar.update(len(lot.rows))
        return collector.finish()


def uvfits_lots(path: Path, selection: Selection, most_rows: int) -> Iterator[Lot]:
    with _opened(path) as groups:
        yield from _lots(groups, Collector(groups.survey()), selection, most_rows)


@contextmanager
def _naming_missing_parts() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"the file lacks a part of UVFITS: {error.args[0]}") from error


@contextmanager
def _opened(path: Path) -> Iterator[_Groups]:
    with open_fits(path) as hdus:
        if "UV_DATA" in hdus or "ARRAY_GEOMETRY" in hdus:
            raise ValueError("this is FITS-IDI, not UVFITS; CASA's importfitsidi makes a Measurement Set of it")
        if "AIPS UV" in hdus:
            raise ValueError("this is a table from AIPS's FITAB, not UVFITS; write the data with FITTP")
        if not hdus[0].header.get("GROUPS"):
            raise ValueError("this FITS file is not UVFITS; for an image, use Image.from_fits or Cube.from_fits")
        if not hdus[0].header.get("GCOUNT"):
            raise ValueError("the file has no rows")
        if "AIPS FG" in hdus:
            warn("the AIPS FG table is not applied, only flags in the weights; SPLIT applies it")
        with _naming_missing_parts():
            yield _Groups(hdus, header_texts(path, hdus))


def _lots(groups: _Groups, collector: Collector, selection: Selection, most_rows: int | None) -> Iterator[Lot]:
    survey = collector.survey
    fields = selection.fields(survey.fields)
    windows = selection.windows(range(groups.length("IF")))
    names = [_STOKES.get(round(code), "?") for code in groups.coordinates("STOKES")]
    hands = choose_hands(selection.polarisation, names, groups.summed)
    wanted = np.isin(groups.source, fields) & (survey.labels["antenna1"] != survey.labels["antenna2"])
    light_seconds = np.column_stack([groups.parameter("UU"), groups.parameter("VV"), groups.optional("WW")])
    spw, channel = (grid.ravel() for grid in np.meshgrid(windows, range(groups.length("FREQ")), indexing="ij"))

    def load(piece: slice, rows: NDArray[np.intp]) -> Piece:
        values = groups.values(piece)[wanted[piece]][:, windows][:, :, :, hands.positions]
        values = values.reshape(rows.size, -1, *values.shape[3:])
        vis = values[..., 0].astype(np.complex128)
        vis.imag = values[..., 1]
        weights = values[..., 2] if values.shape[-1] > 2 else np.ones(vis.shape)
        with _naming_missing_parts():
            frequency = groups.frequencies(rows)[:, windows].reshape(rows.size, -1)
            return Piece(rows, light_seconds[rows], frequency, spw, channel, vis, weights, groups.windows)

    for piece in pieces(len(wanted), groups.values_per_row, most_rows and most_rows * len(names)):
        if (rows := piece.start + np.flatnonzero(wanted[piece])).size:
            yield Lot(collector, rows, partial(load, piece, rows), hands)


class _Groups:
    """The primary HDU, with its axes and parameters found by name."""

    def __init__(self, hdus: Any, texts: dict[str, str]) -> None:
        self._texts = texts
        self._hdus, self._header, self._data = hdus, hdus[0].header, hdus[0].data
        numbers = range(2, self._header["NAXIS"] + 1)
        self._axes = {str(self._header.get(f"CTYPE{number}", number)).strip().upper(): number for number in numbers}
        for name in _AXES[1:]:
            if name not in self._axes:
                raise KeyError(f"the {name} axis")
        self.values_per_row = self.length("IF") * self.length("FREQ") * self.length("STOKES")
        if self.length("COMPLEX") < 2 or any(self.length(name) != 1 for name in self._axes if name not in _AXES):
            raise ValueError(f"expected only the axes {', '.join(_AXES)} to be longer than 1")
        self.source, self._setup = self._identifiers("SOURCE"), self._identifiers("FREQSEL")
        self.summed = hands_are_summed(texts.get("POLCONV"), "POLCONV")

    def length(self, axis: str) -> int:
        return int(self._header[f"NAXIS{self._axes[axis]}"]) if axis in self._axes else 1

    def coordinates(self, axis: str) -> NDArray[np.float64]:
        return np.asarray(self._keyword("CRVAL", axis) + self._steps(axis) * self._keyword("CDELT", axis))

    def parameter(self, name: str) -> NDArray[np.float64]:
        """A random parameter, whatever its suffix: UU, UU-- and UU---SIN are one."""
        for full_name in self._data.parnames:
            if full_name.upper().split("-")[0] == name:
                return np.asarray(self._data.par(full_name), np.float64)
        raise KeyError(f"the {name} parameter")

    def optional(self, name: str) -> NDArray[np.float64]:
        """A random parameter, or NaN if the file lacks it."""
        try:
            return self.parameter(name)
        except KeyError:
            return np.full(len(self._data), np.nan)

    def values(self, rows: slice) -> NDArray[Any]:
        """The data as (rows, windows, channels, correlations, parts)."""
        values = self._physical(np.asarray(self._data)[self._data.dtype.names[-1]][rows])
        # NumPy's axes run the other way from FITS's, after the axis of rows.
        order = [1 + self._header["NAXIS"] - self._axes[name] for name in _AXES if name in self._axes]
        return np.moveaxis(values, order, range(-len(order), 0)).reshape(len(values), *map(self.length, _AXES))

    def survey(self) -> Survey:
        antennas, subarray = self._antennas()
        time = (self.optional("DATE") - _MJD_0) * _DAY
        labels = {"time": time, "antenna1": antennas[0], "antenna2": antennas[1]}
        labels |= {"field": self.source, "dataset": subarray}
        telescopes = dict.fromkeys(map(int, np.unique(subarray)), self._texts.get("TELESCOP", ""))
        return Survey(labels, self._fields(), telescopes, dish_diameters(self._hdus, antennas, subarray))

    def frequencies(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """In Hz, as (rows, windows, channels)."""
        offset = np.zeros((len(rows), self.length("IF")))
        step = offset + self._keyword("CDELT", "FREQ")
        if "AIPS FQ" in self._hdus or self.length("IF") > 1:
            offset = self._look_up("AIPS FQ", "FRQSEL", self._setup[rows], "IF FREQ").astype(np.float64)
            step = self._channel_steps[self._rows_of("AIPS FQ", "FRQSEL", self._setup[rows])]
        if "AIPS SU" in self._hdus and "FREQOFF" in self._hdus["AIPS SU"].columns.names:
            offset = offset + self._look_up("AIPS SU", "ID. NO.", self.source[rows], "FREQOFF")
        return np.asarray(self._keyword("CRVAL", "FREQ") + offset[..., None] + step[..., None] * self._steps("FREQ"))

    @cached_property
    def windows(self) -> dict[int, Window]:
        """By IF. The format does not say whether channels are smoothed."""
        frame = frame_in_header(self._texts.get("SPECSYS", ""), self._header.get("VELREF"))
        steps = self._channel_steps if "AIPS FQ" in self._hdus else [[self._keyword("CDELT", "FREQ")]]
        # An IF has no one width if the file's setups differ in it.
        widths = [float(each[0]) if each[0] > 0 and not np.ptp(each) else None for each in np.abs(steps).T]
        return {number: Window(width, frame=frame) for number, width in enumerate(widths)}

    def _antennas(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Those at the two ends, as (2, rows), and each row's subarray, counted from 0."""
        if "ANTENNA1" in self._data.parnames:
            ends = np.rint([self.parameter("ANTENNA1"), self.parameter("ANTENNA2")]).astype(np.int64)
            return ends, np.maximum(self._identifiers("SUBARRAY") - 1, 0)
        fraction, whole = np.modf(self.parameter("BASELINE"))
        code = whole.astype(np.int64)
        ends = np.where(code > 65536, np.divmod(code - 65536, 2048), np.divmod(code, 256))
        return ends, np.rint(100 * fraction).astype(np.int64)

    def _fields(self) -> dict[int, Field]:
        numbers = np.unique(self.source)
        frame = direction_frame(self._header, self._texts, self._data.parnames)
        if "AIPS SU" not in self._hdus and numbers.size == 1:
            return {int(numbers[0]): Field(self._texts.get("OBJECT", ""), self._only_centre(frame))}
        rows = self._rows_of("AIPS SU", "ID. NO.", numbers)
        sources = self._hdus["AIPS SU"].data
        return {int(number): listed_field(sources, row, frame) for number, row in zip(numbers, rows, strict=True)}

    def _only_centre(self, frame: str) -> Centre | None:
        on_axes = [f"CRVAL{self._axes.get(axis, '')}" for axis in ("RA", "DEC")]
        for cards in (on_axes, ["OBSRA", "OBSDEC"]):
            ra, dec = (self._header.get(card) for card in cards)
            # Writers that have no position put zeros.
            if isinstance(ra, int | float) and isinstance(dec, int | float) and (ra or dec):
                return Centre(float(np.radians(ra)), float(np.radians(dec)), frame)
        return None

    @cached_property
    def _channel_steps(self) -> NDArray[np.float64]:
        return channel_steps(
            self._hdus["AIPS FQ"].data, self._texts, self._keyword("CDELT", "FREQ"), self.length("FREQ")
        )

    def _physical(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Scaled here, because astropy leaves BZERO and BLANK out of random groups."""
        scale, zero = self._header.get("BSCALE", 1), self._header.get("BZERO", 0)
        values = stored if (scale, zero) == (1, 0) else stored.astype(np.float64) * scale + zero
        if stored.dtype.kind != "f" and "BLANK" in self._header:
            return np.where(stored == self._header["BLANK"], np.nan, values)
        return values

    def _keyword(self, name: str, axis: str) -> float:
        return float(self._header[f"{name}{self._axes[axis]}"])

    def _steps(self, axis: str) -> NDArray[np.float64]:
        return np.arange(1.0, self.length(axis) + 1) - self._keyword("CRPIX", axis)

    def _identifiers(self, name: str) -> NDArray[np.int64]:
        present = name in self._data.parnames
        return np.rint(self.parameter(name) if present else np.ones(len(self._data))).astype(np.int64)

    def _look_up(self, table: str, key: str, numbers: NDArray[Any], column: str) -> NDArray[Any]:
        """The cells of `column`, as (numbers, entries), in the rows whose `key` has those numbers."""
        rows = self._rows_of(table, key, numbers)
        return np.asarray(self._hdus[table].data[column][rows]).reshape(len(numbers), -1)

    def _rows_of(self, table: str, key: str, numbers: NDArray[Any]) -> NDArray[np.intp]:
        if table not in self._hdus:
            raise KeyError(f"the {table} table; it may be truncated")
        matches = numbers[:, None] == self._hdus[table].data[key]
        if not matches.any(axis=1).all():
            raise KeyError(f"a row of the {table} table that the data refer to")
        return np.asarray(matches.argmax(axis=1))

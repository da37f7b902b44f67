"""The random groups of UVFITS, and what the header and the AIPS tables say of them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.frames import frame_in_header
from .._data.centres import Centre
from .._data.windows import Window
from .collector import Survey
from .correlations import Field, hands_are_summed
from .stated_units import scale_to
from .uvfits_channels import channel_steps
from .uvfits_flags import FlagTable, latest_entries
from .uvfits_tables import (
    antenna_names,
    array_centres,
    direction_frame,
    dish_diameters,
    in_unit,
    listed_feeds,
    listed_field,
    source_intents,
)

_AXES = ("IF", "FREQ", "STOKES", "COMPLEX")
_MJD_0, _DAY = 2_400_000.5, 86_400.0


class Groups:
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
        self.source, self.setup = self._identifiers("SOURCE"), self._identifiers("FREQSEL")
        self.setups = np.unique(self.setup)
        self.intents, self.feeds = source_intents(hdus, self.source), listed_feeds(hdus)
        self.janskys = scale_to("Jy", texts.get("BUNIT"), "BUNIT")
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

    def values(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The data as (rows, windows, channels, correlations, parts)."""
        values = self._physical(np.asarray(self._data)[self._data.dtype.names[-1]][rows])
        # NumPy's axes run the other way from FITS's, after the axis of rows.
        order = [1 + self._header["NAXIS"] - self._axes[name] for name in _AXES if name in self._axes]
        return np.moveaxis(values, order, range(-len(order), 0)).reshape(len(values), *map(self.length, _AXES))

    def survey(self) -> Survey:
        antennas, subarray = self._antennas()
        time = (self.optional("DATE") - _MJD_0) * _DAY
        labels = {"time": time, "antenna1": antennas[0], "antenna2": antennas[1]}
        labels |= {"field": self.source, "dataset": subarray, "integration_time": self.optional("INTTIM")}
        telescopes = dict.fromkeys(map(int, np.unique(subarray)), self._texts.get("TELESCOP", ""))
        dishes = dish_diameters(self._hdus, antennas, subarray)
        return Survey(labels, self._fields(), telescopes, dishes, array_centres(self._hdus), antenna_names(self._hdus))

    def flag_table(self, survey: Survey) -> FlagTable | None:
        if (entries := latest_entries(self._hdus)) is None:
            return None
        labels = {name: survey.labels[name] for name in ("time", "antenna1", "antenna2")}
        labels["SUBARRAY"] = survey.labels["dataset"] + 1
        # A file of one source or one setup does not number it, and all the entries are for that one.
        for name, parameter, numbers in [("SOURCE", "SOURCE", self.source), ("FREQ ID", "FREQSEL", self.setup)]:
            if parameter in self._data.parnames:
                labels[name] = numbers
        of_array = self._hdus["AIPS AN"].header.get("RDATE", "") if "AIPS AN" in self._hdus else ""
        return FlagTable(entries, labels, self._texts.get("DATE-OBS") or str(of_array), self.coordinates("STOKES"))

    def frequencies(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """In Hz, as (rows, IFs, channels), for rows of one setup."""
        offset = np.zeros((len(rows), self.length("IF")))
        if self._lists_windows:
            offset += self._hertz("AIPS FQ", "FRQSEL", self.setup[rows[:1]], "IF FREQ")
        if "AIPS SU" in self._hdus and "FREQOFF" in self._hdus["AIPS SU"].columns.names:
            # CASA pads this column with a zero for each setup.
            offset += self._hertz("AIPS SU", "ID. NO.", self.source[rows], "FREQOFF")[:, : self.length("IF")]
        step = self._channel_steps[0][np.searchsorted(self.setups, self.setup[rows[0]])]
        reference = self._keyword("CRVAL", "FREQ") * self._scale("FREQ", "Hz")
        return np.asarray(reference + offset[..., None] + step[:, None] * self._steps("FREQ"))

    @cached_property
    def windows(self) -> dict[int, Window]:
        """The IFs of each setup in turn. The format does not say whether channels are smoothed."""
        frame = frame_in_header(self._texts.get("SPECSYS", ""), self._header.get("VELREF"))
        widths = np.abs(self._channel_steps[0]).ravel().tolist()
        return {number: Window(width if width > 0 else None, frame=frame) for number, width in enumerate(widths)}

    def require_known_order(self, windows: list[int]) -> None:
        in_doubt = self._channel_steps[1].ravel()
        if self.length("FREQ") > 1 and (doubtful := [str(window) for window in windows if in_doubt[window]]):
            raise ValueError(
                f"SIDEBAND and CH WIDTH leave the order of the channels in doubt in spw {', '.join(doubtful)}. "
                "Read the Measurement Set, export each spectral window to a file of its own, or choose others with "
                "spw=. If you know the order, give both columns of the AIPS FQ table its sign, negative for descending"
            )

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
        units = [self._scale(axis, "deg") if axis in self._axes else 1 for axis in ("RA", "DEC")]
        for cards, (ra_unit, dec_unit) in [(on_axes, units), (["OBSRA", "OBSDEC"], [1.0, 1.0])]:
            ra, dec = (self._header.get(card) for card in cards)
            # Writers that have no position put zeros.
            if isinstance(ra, int | float) and isinstance(dec, int | float) and (ra or dec):
                return Centre(float(np.radians(ra * ra_unit)), float(np.radians(dec * dec_unit)), frame)
        return None

    @cached_property
    def _lists_windows(self) -> bool:
        return "AIPS FQ" in self._hdus or self.length("IF") > 1 or len(self.setups) > 1

    @cached_property
    def _channel_steps(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """In Hz, and whether their signs are in doubt, as (setups, IFs)."""
        step = self._keyword("CDELT", "FREQ") * self._scale("FREQ", "Hz")
        if not self._lists_windows:
            return np.array([[step]]), np.array([[False]])
        rows = self._rows_of("AIPS FQ", "FRQSEL", self.setups)
        steps, in_doubt = channel_steps(self._hdus["AIPS FQ"].data, self._texts, step)
        return steps[rows], in_doubt[rows]

    def _scale(self, axis: str, unit: str) -> float:
        card = f"CUNIT{self._axes[axis]}"
        return scale_to(unit, self._texts.get(card), card)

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

    def _hertz(self, table: str, key: str, numbers: NDArray[Any], column: str) -> NDArray[Any]:
        """The cells of `column`, as (numbers, entries), in the rows whose `key` has those numbers."""
        rows = self._rows_of(table, key, numbers)
        return np.asarray(in_unit("Hz", self._hdus[table].data, column)[rows])

    def _rows_of(self, table: str, key: str, numbers: NDArray[Any]) -> NDArray[np.intp]:
        if table not in self._hdus:
            raise KeyError(f"the {table} table; it may be truncated")
        matches = numbers[:, None] == self._hdus[table].data[key]
        if not matches.any(axis=1).all():
            raise KeyError(f"a row of the {table} table that the data refer to")
        return np.asarray(matches.argmax(axis=1))

"""What UVFITS says of its sources and antennas."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.antenna_names import Names, checked_names
from .._data.centres import Centre
from .._data.sight_lines import site_among
from . import intents
from .correlations import Field, plain_name
from .feeds import UNKNOWN, kind_of_feed
from .stated_units import scale_to

_EQUINOXES = {2000.0: "J2000", 1950.0: "B1950"}
# 20 arcsec a year, in degrees a day. The fastest star moves by half of that, and Neptune by 400 times as much.
_FASTEST_STAR = 20 / 3600 / 365.25


def column(table: Any, name: str, kind: type = np.float64) -> NDArray[Any]:
    """As (rows, entries)."""
    return np.asarray(table[name], kind).reshape(len(table), -1)


def in_unit(unit: str, table: Any, name: str) -> NDArray[np.float64]:
    return np.asarray(column(table, name) * scale_to(unit, table.columns[name].unit, f"the unit of {name}"))


def direction_frame(header: Any, texts: dict[str, str], parameters: Sequence[str]) -> str:
    """The frame that the header states, or "" if it states none."""
    if any(name.upper().endswith("NCP") for name in parameters):
        return "NCP"  # w points to the pole, so the baselines cannot be turned as others are
    if texts.get("RADESYS", "").upper() == "ICRS":
        return "ICRS"
    year = re.search(r"\d+\.?\d*", str(header.get("EQUINOX", header.get("EPOCH", ""))))
    return _of_equinox(float(year[0])) if year else ""


def listed_field(sources: Any, row: int, frame: str) -> Field:
    """From a row of the SU table. `frame` is the header's."""

    def cell(name: str) -> Any:
        return np.ravel(sources[name][row])[0]

    def optional(name: str) -> float:
        return float(cell(name)) if name in sources.names else 0.0

    # ICRS has no equinox, so its writers put 2000.
    if (year := optional("EPOCH")) > 0 and frame != "NCP" and (frame, year) != ("ICRS", 2000.0):
        frame = _of_equinox(year)
    rates = [optional("PMRA"), optional("PMDEC")]
    ra, dec = (float(np.radians(in_unit("deg", sources, name)[row, 0])) for name in ("RAEPO", "DECEPO"))
    # A star's field stays put while it is observed.
    motion = "" if np.hypot(rates[0] * np.cos(dec), rates[1]) <= _FASTEST_STAR else f"rates of {rates}"
    return Field(_name(cell("SOURCE")), Centre(ra, dec, frame, motion))


def source_intents(hdus: Any, source: NDArray[np.int64]) -> NDArray[Any]:
    """That of each row, from its source's CALCODE."""
    found = np.full(len(source), intents.Intent.UNSTATED, np.int8)
    if "AIPS SU" in hdus and "CALCODE" in (sources := hdus["AIPS SU"].data).names:
        for number, code in zip(sources["ID. NO."], sources["CALCODE"], strict=True):
            if (intent := intents.of_code(_name(code))) != intents.Intent.UNSTATED:
                found[source == number] = intent
    return found


def listed_feeds(hdus: Any) -> dict[tuple[int, int], int]:
    """The kinds of feed that the AN tables give, by subarray and antenna."""
    feeds = {}
    for table in _antenna_tables(hdus, "NOSTA", "POLTYA"):
        receptors = [table.data[name] for name in ("POLTYA", "POLTYB") if name in table.columns.names]
        for number, *letters in zip(table.data["NOSTA"], *receptors, strict=True):
            if (kind := kind_of_feed(map(_name, letters))) != UNKNOWN:
                feeds[table.ver - 1, int(number)] = kind
    return feeds


def antenna_names(hdus: Any) -> Names:
    """By subarray and antenna."""
    rows = ((table.ver - 1, row) for table in _antenna_tables(hdus, "NOSTA", "ANNAME") for row in table.data)
    return checked_names({(subarray, int(row["NOSTA"])): _name(row["ANNAME"]) for subarray, row in rows})


def dish_diameters(hdus: Any, antennas: NDArray[np.int64], subarray: NDArray[np.int64]) -> NDArray[np.float64]:
    """In metres and in the shape of `antennas`, which is (2, rows); 0 where the subarray's AN table gives none."""
    diameters = np.zeros(antennas.shape)
    for table in _antenna_tables(hdus, "NOSTA", "DIAMETER"):
        metres = scale_to("m", table.columns["DIAMETER"].unit, "the unit of DIAMETER")
        for number, diameter in zip(table.data["NOSTA"], table.data["DIAMETER"] * metres, strict=True):
            diameters[(antennas == number) & (subarray == table.ver - 1)] = diameter if np.size(diameter) else 0
    return diameters


def array_centres(hdus: Any) -> dict[int, complex]:
    """By subarray, as in `sight_lines`."""
    centres = {table.ver - 1: [table.header.get(f"ARRAY{axis}") for axis in "XYZ"] for table in _antenna_tables(hdus)}
    return {number: site_among(xyz) for number, xyz in centres.items() if all(isinstance(x, int | float) for x in xyz)}


def _antenna_tables(hdus: Any, *columns: str) -> list[Any]:
    return [table for table in hdus if table.name == "AIPS AN" and all(name in table.columns.names for name in columns)]


def _of_equinox(year: float) -> str:
    return _EQUINOXES.get(year, f"equinox {year:g}") if year else ""


def _name(cell: str | bytes) -> str:
    """astropy leaves a column as bytes if any of it is not ASCII."""
    return plain_name(cell.decode("ascii", "replace") if isinstance(cell, bytes) else str(cell))

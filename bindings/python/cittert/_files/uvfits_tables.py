"""What UVFITS says of its sources and dishes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.centres import Centre
from .correlations import Field, plain_name

_EQUINOXES = {2000.0: "J2000", 1950.0: "B1950"}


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

    def cell(column: str) -> Any:
        return np.ravel(sources[column][row])[0]

    def optional(column: str) -> float:
        return float(cell(column)) if column in sources.names else 0.0

    # ICRS has no equinox, so its writers put 2000.
    if (year := optional("EPOCH")) > 0 and frame != "NCP" and (frame, year) != ("ICRS", 2000.0):
        frame = _of_equinox(year)
    rates = [optional("PMRA"), optional("PMDEC")]
    ra, dec = (float(np.radians(float(cell(column)))) for column in ("RAEPO", "DECEPO"))
    return Field(_name(cell("SOURCE")), Centre(ra, dec, frame, f"rates of {rates}" if any(rates) else ""))


def dish_diameters(hdus: Any, antennas: NDArray[np.int64], subarray: NDArray[np.int64]) -> NDArray[np.float64]:
    """In metres and in the shape of `antennas`, which is (2, rows); 0 where the subarray's AN table gives none."""
    diameters = np.zeros(antennas.shape)
    for table in hdus:
        if table.name == "AIPS AN" and {"NOSTA", "DIAMETER"} <= set(table.columns.names):
            for number, diameter in zip(table.data["NOSTA"], table.data["DIAMETER"], strict=True):
                diameters[(antennas == number) & (subarray == table.ver - 1)] = diameter if np.size(diameter) else 0
    return diameters


def _of_equinox(year: float) -> str:
    return _EQUINOXES.get(year, f"equinox {year:g}") if year else ""


def _name(cell: str | bytes) -> str:
    """astropy leaves a column as bytes if any of it is not ASCII."""
    return plain_name(cell.decode("ascii", "replace") if isinstance(cell, bytes) else str(cell))

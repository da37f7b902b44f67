"""What a Measurement Set says of its rows beyond their data: times, antennas, telescopes and fields."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.centres import Centre
from .collector import Survey
from .correlations import Field, plain_name
from .ms_rows import looked_up
from .ms_tables import open_subtable, optional_column, scale

_LABELS = {
    "time": "TIME",
    "antenna1": "ANTENNA1",
    "antenna2": "ANTENNA2",
    "field": "FIELD_ID",
    "dataset": "OBSERVATION_ID",
}
# casacore's numbers for frames of direction. From 32 on, they are centred on a body of the solar system.
_FRAMES = {0: "J2000", 4: "B1950", 5: "B1950", 8: "GALACTIC", 21: "ICRS"}
_BODIES = ("MERCURY", "VENUS", "MARS", "JUPITER", "SATURN", "URANUS", "NEPTUNE", "PLUTO", "SUN", "MOON", "COMET")
_FRAMES |= dict(enumerate(_BODIES, start=32))
# Radians. A REFERENCE_DIR nearer to PHASE_DIR than the first is the same; one beyond the second was never set.
_REPHASED_BY = (5e-6, 0.02)


def survey(table: Any) -> Survey:
    labels = {name: table.getcol(column) for name, column in _LABELS.items()}
    labels["time"] *= scale(table, "TIME", "s")
    baseline_frame = table.getcolkeywords("UVW").get("MEASINFO", {}).get("Ref")
    with open_subtable(table, "FIELD") as rows:
        fields = {row: _field(rows, row, baseline_frame) for row in map(int, np.unique(labels["field"]))}
    telescopes = dict(enumerate(map(plain_name, optional_column(table, "OBSERVATION", "TELESCOPE_NAME"))))
    diameters = optional_column(table, "ANTENNA", "DISH_DIAMETER", unit="m")
    return Survey(
        labels, fields, telescopes, looked_up(diameters, np.array([labels["antenna1"], labels["antenna2"]]), 0.0)
    )


def _directions(fields: Any, column: str, row: int) -> NDArray[np.float64]:
    """In radians: a direction, and then its rates if it has any."""
    return np.asarray(fields.getcell(column, row) * scale(fields, column, "rad"))


def _field(fields: Any, row: int, baseline_frame: str | None) -> Field:
    ra, dec = map(float, _directions(fields, "PHASE_DIR", row)[0])
    frame = _frame(fields, row, "PHASE_DIR")
    motion = _motion(fields, row, frame)
    if frame == "B1950" and baseline_frame in ("J2000", "ICRS"):
        frame = f"B1950 with baselines in {baseline_frame}"
    centre = Centre(ra, dec, frame, motion)
    return Field(plain_name(fields.getcell("NAME", row)), centre, _was_rephased(fields, row, centre))


def _frame(fields: Any, row: int, column: str) -> str:
    measure = fields.getcolkeywords(column).get("MEASINFO", {})
    frame = fields.getcell(measure["VarRefCol"], row) if "VarRefCol" in measure else measure.get("Ref", "")
    if isinstance(frame, str):
        return frame.upper().removesuffix("_VLA")
    listed = dict(zip(measure.get("TabRefCodes", []), measure.get("TabRefTypes", []), strict=False))
    return str(listed.get(frame) or _FRAMES.get(frame, f"number {frame}")).removesuffix("_VLA")


def _motion(fields: Any, row: int, frame: str) -> str:
    """What a field's centre moves with: an ephemeris, a planet's frame or a polynomial in time. "" if it is fixed."""
    if "EPHEMERIS_ID" in fields.colnames() and (ephemeris := fields.getcell("EPHEMERIS_ID", row)) >= 0:
        # Each observation of a target brings its own ephemeris, so that is known by the name of its first field.
        first = int(np.argmax(fields.getcol("EPHEMERIS_ID") == ephemeris))
        return f"the ephemeris of {plain_name(fields.getcell('NAME', first)).casefold()}"
    if frame in _BODIES:
        return frame
    rates = _directions(fields, "PHASE_DIR", row)[1:]
    return f"rates of {rates.tolist()} from {fields.getcell('TIME', row)}" if rates.any() else ""


def _was_rephased(fields: Any, row: int, centre: Centre) -> bool:
    column = "REFERENCE_DIR"
    if column not in fields.colnames() or not fields.iscelldefined(column, row):
        return False
    directions = _directions(fields, column, row)
    return bool(directions.size and _REPHASED_BY[0] < centre.distance(Centre(*directions[0])) < _REPHASED_BY[1])

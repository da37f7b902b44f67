"""What a Measurement Set says of its rows beyond their data: times, antennas, telescopes and fields."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.antenna_names import checked_names
from .._data.centres import Centre
from .._data.sight_lines import site_among
from .collector import Survey
from .correlations import Field, plain_name
from .ms_rows import looked_up
from .ms_tables import open_subtable, optional_column, scale

_LABELS = {
    "time": "TIME",
    "antenna1": "ANTENNA1",
    "antenna2": "ANTENNA2",
    "integration_time": "INTERVAL",
    "field": "FIELD_ID",
    "dataset": "OBSERVATION_ID",
}
# casacore's numbers for frames of direction. From 32 on, they are centred on a body of the solar system.
_FRAMES = {0: "J2000", 4: "B1950", 5: "B1950", 8: "GALACTIC", 21: "ICRS"}
_BODIES = ("MERCURY", "VENUS", "MARS", "JUPITER", "SATURN", "URANUS", "NEPTUNE", "PLUTO", "SUN", "MOON", "COMET")
_FRAMES |= dict(enumerate(_BODIES, start=32))
# Radians. A REFERENCE_DIR nearer to PHASE_DIR than the first is the same; one beyond the second was never set.
_REPHASED_BY = (1e-9, 0.2)
# Frames that agree far better than a beam is wide.
_ALIKE_FRAMES = {"J2000", "ICRS"}
# How CASA's tasks are recorded in the HISTORY table, and the arguments with which one averages.
_REPHASING = re.compile(r"taskname\s*=\s*\W?(phaseshift|fixvis|fixplanets)")
_AVERAGING = re.compile(
    r"(chan|time)average\s*=\s*True|^width\s*=\s*\W*(?!1\W*$)\d+\W*$|^timebin\s*=\s*\W?(?!0(\.0*)?s)\d"
)


def survey(table: Any) -> Survey:
    labels = {name: table.getcol(column) for name, column in _LABELS.items()}
    if "SCAN_NUMBER" in table.colnames():
        labels["scan"] = table.getcol("SCAN_NUMBER")
    for name in "time", "integration_time":
        labels[name] *= scale(table, _LABELS[name], "s")
    baseline_frame = table.getcolkeywords("UVW").get("MEASINFO", {}).get("Ref")
    with open_subtable(table, "FIELD") as rows:
        fields = {row: _field(rows, row, baseline_frame) for row in map(int, np.unique(labels["field"]))}
    if any(field.correlated_at for field in fields.values()) and _was_averaged_after_rephasing(table):
        fields = {number: field._replace(correlated_at=0j) for number, field in fields.items()}
    telescopes = dict(enumerate(map(plain_name, optional_column(table, "OBSERVATION", "TELESCOPE_NAME"))))
    diameters = optional_column(table, "ANTENNA", "DISH_DIAMETER", unit="m")
    dishes = looked_up(diameters, np.array([labels["antenna1"], labels["antenna2"]]), 0.0)
    names = checked_names([plain_name(name) for name in optional_column(table, "ANTENNA", "NAME")])
    return Survey(labels, fields, telescopes, dishes, _sites(table, labels["dataset"], labels["antenna1"]), names)


def _sites(table: Any, dataset: NDArray[Any], antenna: NDArray[Any]) -> dict[int, complex]:
    """Each dataset's, from its own antennas, since a set may join several telescopes."""
    positions = np.reshape(optional_column(table, "ANTENNA", "POSITION", unit="m"), (-1, 3))
    is_listed = (antenna >= 0) & (antenna < len(positions))
    return {
        int(number): site_among(positions[np.flatnonzero(np.bincount(antenna[is_listed & (dataset == number)]))])
        for number in np.unique(dataset)
    }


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
    pointed_at = _pointed_at(fields, row, centre)
    return Field(plain_name(fields.getcell("NAME", row)), centre, pointed_at, pointed_at or 0j)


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


def _pointed_at(fields: Any, row: int, centre: Centre) -> complex | None:
    """Rephasing moves PHASE_DIR, and leaves REFERENCE_DIR where the dishes pointed."""
    column = "REFERENCE_DIR"
    if column not in fields.colnames() or not fields.iscelldefined(column, row):
        return 0j
    if not (directions := _directions(fields, column, row)).any():
        return 0j
    reference = Centre(*directions[0])
    if not _REPHASED_BY[0] < centre.distance(reference) < _REPHASED_BY[1]:
        return 0j
    frames = {_frame(fields, row, name) for name in (column, "PHASE_DIR")}
    return complex(*centre.axes()[:2] @ reference.axes()[2]) if len(frames) == 1 or frames <= _ALIKE_FRAMES else None


def _was_averaged_after_rephasing(table: Any) -> bool:
    lines = list(optional_column(table, "HISTORY", "MESSAGE"))
    rephasings = [place for place, line in enumerate(lines) if _REPHASING.search(line)]
    return bool(rephasings) and any(map(_AVERAGING.search, lines[rephasings[-1] :]))

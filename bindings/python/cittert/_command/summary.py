"""summary.csv: a row for each file that has been fitted into an output folder, by any run."""

from __future__ import annotations

import csv
import math
from pathlib import Path
from typing import Any

from .inputs import Input, legible
from .outcome import FIGURES

Row = dict[str, Any]

_FIRST, _LAST = ("file", "status"), ("folder", "source", "notes")
# A spreadsheet takes a cell that starts with one of these for a formula. What is put before a path leaves it that path.
_FORMULA = tuple("=+-@\t\r\n")
_GUARDS = {"file": "./", "folder": "./", "source": "./", "notes": "'"}
_EARLIER = "the values are those of the last fit that was saved"


def read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        reader = csv.DictReader(file, restval="")
        try:
            rows, header = list(reader), reader.fieldnames
        except csv.Error:
            rows, header = [], []
    if header is not None and (tuple(header[:2]) != _FIRST or "notes" not in header or any(None in r for r in rows)):
        raise FileExistsError(f"{path} is not a summary as cittert writes it; move it, or give another --output")
    return rows


def write_rows(path: Path, rows: list[Row]) -> None:
    filled = dict.fromkeys(name for row in rows for name, value in row.items() if value != "")
    with path.open("w", newline="", encoding="utf-8") as file:
        columns = [*_FIRST, *(name for name in filled if name not in _FIRST + _LAST), *_LAST]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows({name: _cell(name, value) for name, value in row.items()} for row in rows)


def with_fit(rows: list[Row], given: Input, folder: str, facts: dict[str, Any]) -> list[Row]:
    """`facts` are those of its fit.json."""
    row = {"status": "doubtful" if facts["notes"] else "ok", **{name: facts.get(name) for name in ("model", *FIGURES)}}
    intervals = facts.get("posterior", {}).get("parameters", {})
    for name, one in facts["parameters"].items():
        row |= {name: one["value"], f"{name}_error": math.inf if one["error"] is None else one["error"]}
        row |= {f"{name}_{end}": value for end, value in intervals.get(name, {}).items()}
        if name in facts.get("upper_limits", {}):
            row[f"{name}_limit"] = facts["upper_limits"][name]
    row |= {"folder": folder, "notes": " | ".join(facts["notes"])}
    return _put(rows, _places(rows, given, folder), given, row)


def with_failure(rows: list[Row], given: Input, folder: str | None, error: str) -> list[Row]:
    """Earlier results stay in their folder, and so in their row."""
    places = _places(rows, given, folder)
    row = rows[places[0]] if places else {}
    notes = f"{error} | {_EARLIER}" if row.get("model") else error
    return _put(rows, places, given, row | {"status": "failed", "notes": notes})


def _places(rows: list[Row], given: Input, folder: str | None) -> list[int]:
    source, folder = _cell("source", given.source["path"]), _cell("folder", folder)

    def is_its(row: Row) -> bool:
        if not row.get("source"):
            return given.is_called(row["file"])
        return bool(row["source"] == source or (folder and row.get("folder") == folder))

    return [place for place, row in enumerate(rows) if is_its(row)]


def _put(rows: list[Row], places: list[int], given: Input, row: Row) -> list[Row]:
    merged = [other for place, other in enumerate(rows) if place not in places]
    merged.insert(min(places, default=len(rows)), row | {"file": str(given.path), "source": given.source["path"]})
    return merged


def _cell(column: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return (_GUARDS.get(column, "") if value.startswith(_FORMULA) else "") + legible(value)

"""Text tables that describe their own columns: ECSV, IPAC and the journals' MRT. astropy parses them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.extras import require
from .column_names import Column
from .text_header import Header, Layout, Line, described_header, given_header
from .text_rows import CONVERTERS, numbered_lines, refuse_cut_number

_LINES_THAT_SHOW_THE_FORMAT = 200
_MRT_COLUMN_IN_WAVELENGTHS = re.compile(r"[\d\s-]+[IFE][\d.]+\s+(?P<unit>\S*(?i:lambda|wavelength)\S*)\s+(?P<name>\S+)")
_BASE_UNITS = ("Jy", "Jy-2", "m", "Hz", "rad")
_FLUX_ROLES = ("real", "imaginary", "amplitude", "weight", "sigma")


def described_format(path: Path) -> str | None:
    """astropy's name for the format of a table that describes itself, or None for any other table."""
    top = [line.text.strip() for line in islice(numbered_lines(path), _LINES_THAT_SHOW_THE_FORMAT)]
    below_keywords = next((text for text in top if not text.startswith("\\")), "")
    if top and top[0].startswith("# %ECSV"):
        return "ecsv"
    if below_keywords.startswith("|") and below_keywords.endswith("|"):
        return "ipac"
    if any(text.casefold().startswith("byte-by-byte description") for text in top):
        return "mrt"
    return None


class DescribedTable:
    """The counterpart of `TextTable` for a file in a `described_format`."""

    def __init__(self, path: Path, format_name: str) -> None:
        lines = list(numbered_lines(path))
        self._source = f"the {format_name.upper()} header"
        self._table = _parsed(lines, format_name)
        if not len(self._table):
            raise ValueError(f"found no rows below {self._source}")
        self._rows = [line for line in lines if not line.text.lstrip().startswith("#")][-len(self._table) :]
        above = [line for line in lines if line.number < self._rows[0].number]
        self.comments = above
        self.statements = list(_metadata_as_lines(self._table.meta, above))
        if format_name == "ipac":
            _refuse_values_under_bars(above[-1], self._rows)
        refuse_cut_number(self._rows, "," if "," in self._rows[-1].text else None)

    def read(self, names: str | Sequence[str] | None) -> tuple[Header, dict[str, NDArray[np.float64]]]:
        """The header, and every column that has a role. The file's units hold wherever `names` give none."""
        columns = list(self._table.itercols())
        layout = Layout(self._rows[0].number, None, len(columns), len(columns))
        units = ["" if column.unit is None else str(column.unit) for column in columns]
        if names is None:
            header = described_header(self._table.colnames, units, self._source, layout)
        else:
            header = given_header(names, layout)

        described, values, scaled = [], {}, None
        for (role, unit), column, own_unit in zip(header.columns, columns, units, strict=True):
            if role:
                values[role] = self._numbers(column, role)
                if own_unit and unit in ("", own_unit):
                    unit, factor = _in_base_unit(column.unit)
                    values[role] *= factor
                    if unit.startswith("Jy") and factor != 1:
                        scaled = f"{column.name} in {own_unit}"
            described.append(Column(role, unit))
        if scaled and (bare := [role for role, unit in described if role in _FLUX_ROLES and not unit]):
            raise ValueError(f"{self._source} has {scaled}, so it must give the unit of the {bare[0]} column too")
        return header._replace(columns=described), values

    def line_of(self, row: int) -> int:
        """The line number of a row."""
        return self._rows[row].number

    def _numbers(self, column: Any, role: str) -> NDArray[np.float64]:
        """Empty cells become NaN, which only a flagged row may hold."""
        if column.ndim != 1 or column.dtype.kind not in "biufU":
            raise ValueError(f"the column {column.name!r} does not hold one real number a row")
        cells, empty = np.asarray(column), np.broadcast_to(getattr(column, "mask", False), len(column))
        if cells.dtype.kind != "U":
            return np.where(empty, np.nan, cells.astype(np.float64))
        numbers = np.full(len(cells), np.nan)
        for row in np.flatnonzero(~empty).tolist():
            cell = str(cells[row])
            try:
                numbers[row] = CONVERTERS.get(role, float)(cell)
            except ValueError:
                raise ValueError(f"line {self.line_of(row)}: the {role} value {cell!r} is not a number") from None
        return numbers


def _parsed(lines: list[Line], format_name: str) -> Any:
    ascii_tables = require("astropy.io.ascii", "files")
    texts = [line.text.rstrip("\n") for line in lines]
    wavelengths = {}
    if format_name == "mrt":
        # astropy's reader of MRT warns of a unit such as klambda, so it is shown none.
        for index, text in enumerate(texts):
            if column := _MRT_COLUMN_IN_WAVELENGTHS.match(text):
                wavelengths[column["name"]] = column["unit"]
                texts[index] = text.replace(column["unit"], "---", 1)
    try:
        table = ascii_tables.read(texts, format=format_name, guess=False)
        for name, unit in wavelengths.items():
            table[name].unit = unit
        return table
    # astropy does not check a header before using it.
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
        raise ValueError(f"the {format_name.upper()} table is truncated or damaged ({error})") from error


def _in_base_unit(unit: Any) -> tuple[str, float]:
    """Here letter case counts and a unit may hold a factor, so astropy converts those that it knows."""
    for base in _BASE_UNITS:
        if unit.is_equivalent(base):
            return base, float(unit.to(base))
    return str(unit), 1.0


def _metadata_as_lines(metadata: Mapping[str, Any], above: list[Line]) -> Iterator[Line]:
    """Keywords and comments as a plain table would state them, each with the line that it came from."""
    for key, value in metadata.items():
        if key == "keywords" and isinstance(value, Mapping):
            yield from _metadata_as_lines(value, above)
        elif key == "comments" and isinstance(value, list):
            yield from (Line(_line_with(str(comment), above), str(comment)) for comment in value)
        else:
            stated = value.get("value") if isinstance(value, Mapping) else value
            yield Line(_line_with(str(key), above), f"{key} = {stated}")


def _line_with(text: str, lines: list[Line]) -> int:
    return next((line for line in lines if text in line.text), lines[-1]).number


def _refuse_values_under_bars(heading: Line, rows: list[Line]) -> None:
    """astropy drops whatever stands under a bar or past the last one, be it a sign or a digit."""
    bars = [index for index, character in enumerate(heading.text) if character == "|"]
    for row in rows:
        if bars and (row.text[bars[-1] :].strip() or any(row.text[bar : bar + 1].strip() for bar in bars)):
            raise ValueError(f"line {row.number}: the values do not lie between the bars of the IPAC header")

"""What the lines above a text table say: the columns' names and units."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Sequence, Sized
from typing import NamedTuple

from .column_names import BRACKETS, UNUSED, Column, labelled_column, resolved, roles_of
from .units import is_baseline_unit, same_unit


class Line(NamedTuple):
    number: int
    text: str


class Layout(NamedTuple):
    """The shape of a table, as its first row shows it."""

    line: int
    delimiter: str | None
    width: int
    filled: int  # the width without any empty cells at the end, which need no names

    def fits(self, columns: Sized) -> bool:
        return self.filled <= len(columns) <= self.width


class Header(NamedTuple):
    columns: list[Column]
    source: str  # where the names came from, for messages
    last_line: int = 0  # 0 if no line of the file names the columns

    def unit(self, role: str) -> str:
        return next(column.unit for column in self.columns if column.role == role)


_STANDARD_ORDER = ["u", "v", "real", "imaginary", "weight"]
_UVPLOT = [*_STANDARD_ORDER, "frequency", None]

_WORD = re.compile(rf"[^\s,;\"\[(]+(?:\s*(?:{BRACKETS}))*")
# A sentence or a label may stand before the names: "Columns [units] are: u [m], ...".
_LEAD_IN = re.compile(r".*(?::|\.\s)|\W*columns?\b(?:\s*=)?", re.IGNORECASE)
# Matching takes a time that grows as the square of a line's length.
LONGEST_HEADER = 2000
_ADVICE = 'correct it, or name the columns as in columns="u v re im weight"'
_NO_UNIT = ("", "none", "null", "n/a")


def split(text: str, delimiter: str | None) -> list[str]:
    """The cells of one line; a delimiter of None stands for white space."""
    if delimiter is None:
        return [cell.strip('"') for cell in text.split()]
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter), [])]
    except csv.Error:  # a cell of over 128 kB, which no table has
        return [text]


def find_header(lines: Sequence[Line], layout: Layout) -> Header:
    """The last of `lines` that names the columns or, if none does, the standard order."""
    problem = None
    for index, line in reversed(list(enumerate(lines))):
        if columns := _json_columns(line) or named_columns(line.text, layout):
            try:
                header = _checked(Header(columns, f"line {line.number}", line.number), layout)
            except ValueError as error:  # perhaps only a sentence about the columns, with the names above it
                problem = problem or error
            else:
                return _with_unit_row(header, lines[index + 1 :], layout)
    if problem is not None:
        raise ValueError(f"{problem}; {_ADVICE}")
    if lines and "#" not in lines[-1].text:  # perhaps a header of unknown names, whose order cannot be assumed
        labels = [cell for cell in split(lines[-1].text, layout.delimiter) if cell]
        if len(labels) == layout.filled and not is_baseline_unit(labels[0]):
            raise ValueError(f"line {lines[-1].number} names no u column; {_ADVICE}")
    from_uvplot = layout.filled == len(_UVPLOT) and any(_is_json(line.text) for line in lines)
    if layout.filled != len(_STANDARD_ORDER) and not from_uvplot:
        raise ValueError(
            f"line {layout.line} has {layout.filled} columns and no header names them; expected u, v, Re, Im and "
            'weight, or names for all of them, as in columns="u v w re im weight"'
        )
    header = _checked(Header([Column(role, "") for role in _UVPLOT[: layout.filled]], "the table"), layout)
    return _with_unit_row(header, lines[-1:], layout)


def given_header(names: str | Sequence[str], layout: Layout, lines: Sequence[Line] = ()) -> Header:
    """The header that the caller's `columns=` stands for. Names with no unit keep that of any header in `lines`."""
    words = _words(names) if isinstance(names, str) else names
    given = _checked(Header([labelled_column(word) for word in words], "columns="), layout)
    try:
        own = find_header(lines, layout).columns
    except ValueError:
        return given
    pairs = zip(given.columns, own, strict=True)
    return given._replace(columns=[Column(new.role, new.unit or old.unit) for new, old in pairs])


def described_header(names: Sequence[str], units: Sequence[str], source: str, layout: Layout) -> Header:
    """The header of a format that lists names and units. Five names that say nothing stand for the standard order."""
    columns = [labelled_column(name) for name in names]
    if len(names) == len(_STANDARD_ORDER) and all(name[-1:].isdigit() for name in names) and not roles_of(columns):
        columns = [Column(role, "") for role in _STANDARD_ORDER]
    try:
        return _checked(Header(_with_units(columns, units, source), source), layout)
    except ValueError as error:
        raise ValueError(f"{error}; {_ADVICE}") from None


def named_columns(text: str, layout: Layout) -> list[Column] | None:
    """The columns that a line names, or None if it does not read as a list of columns."""
    if _is_json(text):
        return None
    text = text[-LONGEST_HEADER:]
    first, *rest = split(text.rstrip(",; \t\n"), layout.delimiter or "\t") or [""]
    # "# Columns:" in a cell of its own is not a column, though an empty cell is one.
    labels = [_without_lead_in(first), *rest] if _without_lead_in(first) or not first else rest
    cells = [labelled_column(label) for label in labels]
    words = [labelled_column(word) for word in _words(_without_lead_in(text))]
    # Cells may be empty or hold spaces, but a header need not use the same delimiter as its rows.
    columns = max(cells, words, key=lambda found: (len(roles_of(found)), layout.fits(found)))
    roles = [column.role for column in columns]
    has_u_beside_v = any({*pair} == {"u", "v"} for pair in zip(roles, roles[1:], strict=False))
    # A remark may hold a few of the names. Fewer than four make a header only with one label for each column.
    is_list = len(roles_of(columns)) == 3 or has_u_beside_v or re.match(r"\W*columns\b", text, re.IGNORECASE)
    return columns if len(roles_of(columns)) > 3 or (is_list and layout.fits(columns)) else None


def _is_json(text: str) -> bool:
    return text.lstrip('# \t"').startswith("{")


def _json_columns(line: Line) -> list[Column] | None:
    """The columns that uvplot's line of JSON lists, with their units."""
    try:
        entries = json.loads(line.text.lstrip("# \t")) if _is_json(line.text) else {}
    except json.JSONDecodeError:
        return None
    if not isinstance(entries, dict) or not isinstance(entries.get("columns"), list):
        return None
    columns = [labelled_column(str(name)) for name in entries["columns"]]
    roles, units = [column.role for column in columns], entries.get("units", [""] * len(columns))
    if isinstance(units, list) and len(units) == len(columns) - 1 and roles == _UVPLOT:
        units = units[:3] + units[2:]  # uvplot lists one unit for Re and Im together
    if not isinstance(units, list) or len(units) != len(columns):
        raise ValueError(f"line {line.number} does not list one unit for each of its columns; {_ADVICE}")
    return _with_units(columns, [str(unit) for unit in units], f"line {line.number}")


def _without_lead_in(text: str) -> str:
    lead_in = _LEAD_IN.match(text)
    return text[lead_in.end() if lead_in else 0 :].lstrip('#%! \t"')


def _words(text: str) -> list[str]:
    return [word[0] for word in _WORD.finditer(text)]


def _checked(header: Header, layout: Layout) -> Header:
    columns = resolved(header.columns)
    if not layout.fits(columns):
        raise ValueError(f"{header.source} names {len(columns)} columns, but line {layout.line} has {layout.filled}")
    columns = columns + [UNUSED] * (layout.width - len(columns))
    roles = [column.role for column in columns]
    polar = "real" not in roles and "amplitude" in roles
    needed = ["u", "v", *(("amplitude", "phase") if polar else ("real", "imaginary"))]
    needed.append("sigma" if "sigma" in roles and "weight" not in roles else "weight")
    used = [*needed, *(role for role in ("frequency", "wavelength", "flag") if role in roles)]
    if roles.count("w") == 1:
        used.append("w")
    for role in used:
        if roles.count(role) != 1:
            raise ValueError(f"{header.source} names {'more than one' if role in roles else 'no'} {role} column")
    return header._replace(columns=[column if column.role in used else UNUSED for column in columns])


def _with_unit_row(header: Header, below: Sequence[Line], layout: Layout) -> Header:
    """Take the units from a row of their own under the names, if there is one."""
    row = next((line for line in below if any(map(str.isalnum, line.text))), None)
    if row is None:
        return header
    cells = split(row.text.lstrip("# "), layout.delimiter)
    units = [cell.strip("[]()-–—") for cell in cells] + [""] * len(header.columns)
    of_baselines = [unit for column, unit in zip(header.columns, units, strict=False) if column.role in ("u", "v")]
    # Only a full row shows which columns the units are for when u and v have none.
    if not all(is_baseline_unit(unit) or (unit.lower() in _NO_UNIT and layout.fits(cells)) for unit in of_baselines):
        return header
    source = f"line {row.number}"
    return header._replace(columns=_with_units(header.columns, units, source), source=source, last_line=row.number)


def _with_units(columns: Sequence[Column], units: Sequence[str], source: str) -> list[Column]:
    """Add units that are listed apart from the names."""
    merged = []
    for (role, in_name), listed in zip(columns, units, strict=False):
        unit = "" if listed.lower() in _NO_UNIT else listed
        if role and in_name and unit and not same_unit(in_name, unit):
            raise ValueError(f"{source} gives the {role} column the unit {unit}, but its name says {in_name}")
        merged.append(Column(role, in_name or unit))
    return merged

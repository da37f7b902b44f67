"""What the lines above a text table say: the columns' names and units, and the wavelength."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence, Sized
from typing import NamedTuple

from .units import HERTZ, METRES, SPEED_OF_LIGHT, WAVELENGTHS, canonical


class Line(NamedTuple):
    number: int
    text: str


class Layout(NamedTuple):
    """The shape of a table, as its first row shows it."""

    line: int
    delimiter: str | None
    width: int
    filled: int  # the width without any empty cells at the end, which need no names

    def suits(self, columns: Sized) -> bool:
        return self.filled <= len(columns) <= self.width


class Column(NamedTuple):
    role: str | None  # a key of _NAMES, or None for a column that is not used
    unit: str  # as written; empty if there is none


class Header(NamedTuple):
    columns: list[Column]
    source: str  # where the names came from, for messages
    last_line: int = 0


_NAMES = {
    "u": r"u|uu|ucoord",
    "v": r"v|vv|vcoord",
    "w": r"w",
    "real": r"(v|vis)?(re|real)(v|vis|part)?",
    "imaginary": r"(v|vis)?(im|imag|imaginary)(v|vis|part)?",
    "amplitude": r"(i|vis)?amp(litude)?",
    "phase": r"(i|vis)?phase?",
    "weight": r"(vis)?(weight|wgt|wt|wei)s?",
    "sigma": r"i?sigma|err(or)?",
    "frequency": r"freqs?|frequency|frequencies|nu",
    "wavelength": r"lambda|λ|wavelengths?|wle",
    "flag": r"flag(s|ged)?",
}
_UNUSED = Column(None, "")
_STANDARD = ["u", "v", "real", "imaginary", "weight"]
_UVPLOT = [*_STANDARD, "frequency", None]

_BRACKETS = r"\[([^\]]*)\]|\(([^)]*)\)"
_WORD = re.compile(rf"[^\s,;\"\[(]+(?:\s*(?:{_BRACKETS}))*")
# A sentence or a label may stand before the names: "Columns [units] are: u [m], ...".
_LEAD_IN = re.compile(r".*(?::|\.\s)|\W*columns?\b(?:\s*=)?", re.IGNORECASE)
_NUMBER = r"(?P<value>(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)(?![\d.]|e[+-]?\d|,\d)"
_STATEMENT = re.compile(
    rf"(?:^|[,;\t])[\s#\"]*(?:(?:mean|observing|central)\s)?(?P<name>{_NAMES['wavelength']}|{_NAMES['frequency']})"
    rf"(?:\s*[\[(](?P<before>[^\])]*)[\])])?[=:,;\s\"]+{_NUMBER}\s*[\[(]?(?P<after>[^\W\d]*)",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(rf"[\s#\"]*{_NUMBER}[\s,;\"]*", re.IGNORECASE)
# Matching takes a time that grows as the square of a line's length.
_LONGEST_HEADER = 2000
# A bare number above this could as well be in millimetres.
_LONGEST_BARE_WAVELENGTH = 0.1
# A bare number below this could as well be in megahertz or gigahertz.
LOWEST_BARE_FREQUENCY = 1e6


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
        if columns := named_columns(line.text, layout):
            try:
                header = _checked(Header(columns, f"line {line.number}", line.number), layout)
            except ValueError as error:  # perhaps only a sentence about the columns, with the names above it
                problem = problem or error
            else:
                return _with_unit_row(header, lines[index + 1 :], layout.delimiter)
    if problem is not None:
        raise ValueError(f'{problem}; correct it, or name the columns as in columns="u v re im weight"')
    from_uvplot = layout.filled == len(_UVPLOT) and any(_is_json(line.text) for line in lines)
    if layout.filled != len(_STANDARD) and not from_uvplot:
        raise ValueError(
            f"line {layout.line} has {layout.filled} columns and no header names them; expected u, v, Re, Im and "
            'weight, or names for all of them, as in columns="u v w re im weight"'
        )
    return _checked(Header([Column(role, "") for role in _UVPLOT[: layout.filled]], "the table"), layout)


def given_header(names: str | Sequence[str], layout: Layout) -> Header:
    """The header that the caller's `columns=` stands for."""
    words = _words(names) if isinstance(names, str) else names
    return _checked(Header([_column(word) for word in words], "columns="), layout)


def named_columns(text: str, layout: Layout) -> list[Column] | None:
    """The columns that a line names, or None if it does not read as a list of columns."""
    if _is_json(text):
        return None
    text = text[-_LONGEST_HEADER:]
    first, *rest = split(text.rstrip(",; \t\n"), layout.delimiter or "\t") or [""]
    # "# Columns:" in a cell of its own is not a column, though an empty cell is one.
    labels = [_without_lead_in(first), *rest] if _without_lead_in(first) or not first else rest
    cells = [_column(label) for label in labels]
    words = [_column(word) for word in _words(_without_lead_in(text))]
    # Cells may be empty or hold spaces, but a header need not use the same delimiter as its rows.
    columns = max(cells, words, key=lambda found: (len(_roles(found)), layout.suits(found)))
    roles = [column.role for column in columns]
    has_u_beside_v = any({*pair} == {"u", "v"} for pair in zip(roles, roles[1:], strict=False))
    return columns if len(_roles(columns)) >= 3 or (has_u_beside_v and layout.suits(columns)) else None


def stated_wavelengths(line: Line) -> list[float | None]:
    """In metres, each wavelength or frequency that a line states; None for one whose unit is in doubt."""
    if bare := _BARE_NUMBER.fullmatch(line.text):
        return [_in_metres("wavelength", float(bare["value"]), "")] if line.number == 1 else []
    return [
        _in_metres(_column(found["name"]).role, float(found["value"]), found["before"] or found["after"])
        for found in _STATEMENT.finditer(line.text[:_LONGEST_HEADER])
    ]


def _in_metres(role: str | None, value: float, unit: str) -> float | None:
    unit = canonical(unit)
    if not 0 < value < float("inf"):
        return None
    if role == "wavelength" and (unit in METRES or (not unit and value < _LONGEST_BARE_WAVELENGTH)):
        return value * METRES.get(unit, 1.0)
    if role == "frequency" and (unit in HERTZ or (not unit and value >= LOWEST_BARE_FREQUENCY)):
        return SPEED_OF_LIGHT / (value * HERTZ.get(unit, 1.0))
    return None


def _is_json(text: str) -> bool:
    return text.lstrip('# \t"').startswith("{")


def _without_lead_in(text: str) -> str:
    lead_in = _LEAD_IN.match(text)
    return text[lead_in.end() if lead_in else 0 :].lstrip('#%! \t"')


def _words(text: str) -> list[str]:
    return [word[0] for word in _WORD.finditer(text)]


def _roles(columns: Sequence[Column]) -> set[str]:
    return {column.role for column in columns if column.role}


def _column(label: str) -> Column:
    """Understand a label such as "u", "Re(V) [Jy]", "U(lambda)" or "u_m"."""
    notes = ["".join(groups).strip() for groups in re.findall(_BRACKETS, label)]
    units = [note for note in notes if note.casefold() not in ("v", "vis")]
    name = re.sub(_BRACKETS, "", label).strip()
    readings = [(name, units[-1] if units else "")]
    if not units and (suffixed := re.fullmatch(r"(.+?)\s*[_/ ]\s*(\S+)", name)):
        readings.append((suffixed[1], "" if suffixed[2].casefold() == "obs" else suffixed[2]))
    for name, unit in readings:
        for role, pattern in _NAMES.items():
            if re.fullmatch(pattern, re.sub(r"[\s_]", "", name.casefold())):
                return Column(role, unit)
    return _UNUSED


def _checked(header: Header, layout: Layout) -> Header:
    columns = _with_w_resolved(header.columns)
    if not layout.suits(columns):
        raise ValueError(f"{header.source} names {len(columns)} columns, but line {layout.line} has {layout.filled}")
    columns = columns + [_UNUSED] * (layout.width - len(columns))
    roles = [column.role for column in columns]
    polar = "real" not in roles and "amplitude" in roles
    needed = ["u", "v", *(("amplitude", "phase") if polar else ("real", "imaginary"))]
    needed.append("sigma" if "sigma" in roles and "weight" not in roles else "weight")
    used = [*needed, *(role for role in ("frequency", "wavelength", "flag") if role in roles)]
    for role in used:
        if roles.count(role) != 1:
            raise ValueError(f"{header.source} names {'more than one' if role in roles else 'no'} {role} column")
    return header._replace(columns=[column if column.role in used else _UNUSED for column in columns])


def _with_w_resolved(columns: list[Column]) -> list[Column]:
    """Read "w" as the weight, unless it has a length's unit, follows v, or the weights are elsewhere."""
    if _roles(columns) & {"weight", "sigma"}:
        return columns
    return [
        Column("weight", column.unit)
        if column.role == "w" and before.role != "v" and not _is_baseline_unit(column.unit)
        else column
        for before, column in zip([_UNUSED, *columns], columns, strict=False)
    ]


def _is_baseline_unit(unit: str) -> bool:
    return canonical(unit) in METRES | WAVELENGTHS


def _with_unit_row(header: Header, below: Sequence[Line], delimiter: str | None) -> Header:
    """Take the units from a row of their own under the names, if there is one."""
    if not below:
        return header
    cells = split(below[0].text.lstrip("# "), delimiter)
    units = [cell.strip("[]()-") for cell in cells] + [""] * len(header.columns)
    pairs = list(zip(header.columns, units, strict=False))
    if not all(_is_baseline_unit(unit) for column, unit in pairs if column.role in ("u", "v")):
        return header
    columns = [Column(column.role, column.unit or unit) for column, unit in pairs]
    return Header(columns, f"line {below[0].number}", below[0].number)

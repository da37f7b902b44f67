"""Cutting a text table into the lines above it and its rows of numbers."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .text_header import Header, Layout, Line, find_header, given_header, named_columns, split
from .text_statements import FREQUENCY_MARK, refuse_later_format, stated_frequencies

# A spreadsheet's #N/A or #VALUE! is a bad cell. Taken for a comment, it would drop a row unnoticed.
_COMMENT = re.compile(r"\"?#(?!N/A|[A-Z/0]+[!?])")
_FILLER = ' \t\r\n\x0c\x1a\xa0\ufeff,;"'
_RULE = re.compile(r"[\s\-=_,;]*")
# Loose on purpose: a first row with decimal commas or other oddities must be reported, not skipped as a title.
_NUMBER_LIKE = re.compile(r"[^\w\s]{0,2}\d[\d.,]*(?:[ed][^\w\s]?\d+)?[^\w\s,;]?|[+-]?(?:nan|inf|infinity)", re.I)
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\b", re.IGNORECASE)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[+-]?\d)")
_BOOLEANS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
_FEWEST_COLUMNS = 5
_ROWS_THAT_SHOW_A_FORMAT = 8


class TextTable:
    """A file of rows of numbers, below a preamble of anything else."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._preamble: list[Line] = []
        self._later_comments: list[Line] = []
        # Both are filled by `read`, and are the same lines in a plain table.
        self.comments: list[Line] = []
        self.statements: list[Line] = []
        for line in numbered_lines(path):
            if "\0" in line.text:
                raise ValueError(f"line {line.number} is not UTF-8 text, and the file is in no other known format")
            refuse_later_format(line)
            content = _content(line.text)
            delimiter = _delimiter(content)
            cells = split(content, delimiter)
            if not _is_row(cells):
                self._preamble.append(line)
            elif self._numbers_the_columns(line, cells, delimiter):
                self._preamble.append(Line(line.number, f"# {line.text}"))
            else:
                filled = max(index for index, cell in enumerate(cells, start=1) if cell)
                self._layout = Layout(line.number, delimiter, len(cells), filled)
                return
        raise ValueError("found no rows of numbers separated by spaces, tabs, commas or semicolons")

    def read(self, names: str | Sequence[str] | None) -> tuple[Header, dict[str, NDArray[np.float64]]]:
        """The header, which `names` replace if they are given, and every column that has a role."""
        preamble, layout = self._preamble, self._layout
        header = find_header(preamble, layout) if names is None else given_header(names, layout, preamble)
        self._refuse_damaged_first_rows(header)
        values = self._values(header)
        self._refuse_second_table()
        self.comments = self.statements = preamble + self._later_comments
        return header, values

    def line_of(self, row: int) -> int:
        """The line number of a row."""
        return next(islice(self._rows([]), row, None)).number

    def _values(self, header: Header) -> dict[str, NDArray[np.float64]]:
        # Unused columns are read too, as text, so that every row's length is checked.
        dtype = [(role or f"unused{index}", "f8" if role else "U1") for index, (role, _) in enumerate(header.columns)]
        recent: deque[Line] = deque(maxlen=_ROWS_THAT_SHOW_A_FORMAT)

        def feed(rows: Iterator[Line]) -> Iterator[str]:
            for row in rows:
                recent.append(row)
                if row.text.count('"') % 2:  # an open quotation would swallow the rows below
                    raise ValueError("a quotation mark is not closed")
                yield _plain_numbers(row.text)

        converters: Any = {
            index: CONVERTERS[role] for index, (role, _) in enumerate(header.columns) if role in CONVERTERS
        }
        try:
            # An error's traceback would keep the file open.
            with closing(self._rows(self._later_comments)) as rows:
                table = np.loadtxt(
                    feed(rows),
                    dtype,
                    comments=None,
                    delimiter=self._layout.delimiter,
                    converters=converters,
                    quotechar='"',
                    encoding="utf-8",
                    ndmin=1,
                )
        except ValueError as error:
            raise ValueError(f"line {recent[-1].number}: {self._fault(recent[-1], header) or error}") from None
        refuse_cut_number(list(recent), self._layout.delimiter)
        if _SUMMARY.match(recent[-1].text):  # its label may sit in a column that is not used
            raise ValueError(f"line {recent[-1].number}: this row is a total or a mean, not a visibility; remove it")
        return {role: table[role] for role, _ in header.columns if role}

    def _numbers_the_columns(self, line: Line, cells: list[str], delimiter: str | None) -> bool:
        """Whether a row is pandas's "0,1,2,3,4" for columns without names."""
        filled = [cell for cell in cells if cell]
        if filled not in ([str(start + index) for index in range(len(filled))] for start in (0, 1)):
            return False
        below = (_content(later.text) for later in islice(numbered_lines(self._path), len(self._preamble) + 1, None))
        next_row = split(next(filter(str.strip, below), ""), delimiter)
        stands_out = not all(cell.lstrip("+-").isdigit() for cell in next_row if cell)
        if (filled[0] == "0") != stands_out:
            raise ValueError(
                f"line {line.number} may only number the columns; start it with # if so, or else write 1 as 1.0"
            )
        return stands_out

    def _rows(self, comments: list[Line]) -> Generator[Line, None, None]:
        with closing(numbered_lines(self._path)) as lines:
            for line in islice(lines, len(self._preamble), None):
                if "#" not in line.text:
                    yield line
                elif (content := _content(line.text)).strip(_FILLER):
                    yield Line(line.number, content)
                else:
                    comments.append(line)

    def _refuse_damaged_first_rows(self, header: Header) -> None:
        for line in self._preamble:
            content = _content(line.text)
            cells = split(content, self._layout.delimiter)
            under_header = 0 < header.last_line < line.number and not _RULE.fullmatch(content)
            like_a_row = (
                len(cells) == self._layout.width and _count_numbers(cells) >= 2 and _count_numbers(cells[:1]) == 1
            )
            if under_header or like_a_row:
                fault = self._fault(Line(line.number, content), header) or "this is not a row of numbers"
                raise ValueError(f"line {line.number}: {fault} (a remark must start with #)")

    def _refuse_second_table(self) -> None:
        """Tables joined end to end are one table only if their headers say the same."""
        above = [named_columns(line.text, self._layout) for line in self._preamble]
        frequencies = {statement.hertz for statement in stated_frequencies(self._preamble)}
        for line in self._later_comments:
            columns = named_columns(line.text, self._layout)
            stated = {statement.hertz for statement in stated_frequencies([line])}
            if (frequencies and not stated <= frequencies) or (columns is not None and columns not in above):
                raise ValueError(
                    f"line {line.number} starts a table with another header; read each alone and join them"
                )

    def _fault(self, row: Line, header: Header) -> str | None:
        cells = split(row.text, self._layout.delimiter)
        if len(cells) != self._layout.width:
            found = f"expected {self._layout.width} columns, as on line {self._layout.line}, but found {len(cells)}"
            return f"{found} in {row.text.strip()[:80]!r}"
        for cell, (role, _) in zip(cells, header.columns, strict=True):
            if role == "w" or (role == "flag" and cell.casefold() in _BOOLEANS):
                continue
            if role and not _is_float(cell):
                advice = "; write numbers with a decimal point and no commas" if "," in cell else ""
                return f"the {role} value {cell[:40]!r} is not a number{advice}" if cell else f"{role} is empty"
        return None


def numbered_lines(path: Path) -> Generator[Line, None, None]:
    """The lines that hold anything."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, start=1):
            if text.strip(_FILLER):
                yield Line(number, text)


def _flag_value(cell: str) -> float:
    word = cell.strip().casefold()
    return _BOOLEANS[word] if word in _BOOLEANS else float(cell)


def _number_or_nan(cell: str) -> float:
    """For w, without which a table still serves."""
    try:
        return float(cell)
    except ValueError:
        return np.nan


CONVERTERS = {"flag": _flag_value, "w": _number_or_nan}


def _plain_numbers(text: str) -> str:
    """With ASCII's minus sign, and an e for the D of Fortran's exponents."""
    text = text.replace("−", "-")
    # Most rows have no D, and looking for one is far quicker than the substitution.
    return _FORTRAN_EXPONENT.sub("e", text) if "D" in text or "d" in text else text


def _content(text: str) -> str:
    return _COMMENT.split(text.replace(FREQUENCY_MARK, " "), maxsplit=1)[0]


def _is_float(cell: str) -> bool:
    try:
        float(_plain_numbers(cell))
    except ValueError:
        return False
    return True


def _count_numbers(cells: list[str]) -> int:
    return sum(_is_float(cell) or _NUMBER_LIKE.fullmatch(cell) is not None for cell in cells)


def _delimiter(text: str) -> str | None:
    delimiters = [";", "\t", ",", None]
    best = max(delimiters, key=lambda delimiter: min(_count_numbers(split(text, delimiter)), _FEWEST_COLUMNS))
    # Where tabs are only white space, later rows may as well use spaces.
    return None if split(text, best) == split(text, None) else best


def _is_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = _count_numbers(filled)
    mostly_numbers = numbers >= _FEWEST_COLUMNS or numbers >= max(3, len(filled) / 2)
    return mostly_numbers or (len(filled) == 2 and all(map(_is_float, filled)))


def refuse_cut_number(rows: list[Line], delimiter: str | None) -> None:
    """A file cut inside its last number still parses, but shows itself when the rows above share one format."""
    rows = rows[-_ROWS_THAT_SHOW_A_FORMAT:]
    *above, last = (re.sub(r"\d", "0", split(row.text, delimiter)[-1].lstrip("+-")).replace("-", "+") for row in rows)
    if rows[-1].text.endswith("\n") or len(rows) < _ROWS_THAT_SHOW_A_FORMAT or len(set(above)) > 1:
        return
    if "." in above[0] and above[0] != last and above[0].startswith(last):
        raise ValueError(
            f"line {rows[-1].number}: the file seems truncated inside its last number; "
            "if that number is whole, end the line with a line break"
        )

"""Cutting a text table into the lines above it and its rows of numbers."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .text_header import Header, Layout, Line, split

# A spreadsheet's #N/A or #VALUE! is a bad cell. Taken for a comment, it would drop a row unnoticed.
_COMMENT = re.compile(r"\"?#(?!N/A|[A-Z/0]+[!?])")
_FILLER = ' \t\r\n\x0c\x1a\xa0\ufeff,;"'
_RULE = re.compile(r"[\s\-=_,;]*")
# Loose on purpose: a first row with decimal commas or other oddities must be reported, not skipped as a title.
_NUMBER_LIKE = re.compile(r"[^\w\s]{0,2}\d[\d.,]*(?:[ed][^\w\s]?\d+)?[^\w\s,;]?|[+-]?(?:nan|inf|infinity)", re.I)
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\b", re.IGNORECASE)
_FEWEST_COLUMNS = 5
_ROWS_THAT_SHOW_A_FORMAT = 8


class TextTable:
    """A file of rows of numbers, below a preamble of anything else."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.preamble: list[Line] = []
        self.later_comments: list[Line] = []
        for line in self._lines():
            if "\0" in line.text:
                raise ValueError(f"line {line.number} is not UTF-8 text, and the file is in no other known format")
            content = _content(line.text)
            delimiter = _delimiter(content)
            cells = split(content, delimiter)
            if _is_row(cells):
                filled = max(index for index, cell in enumerate(cells, start=1) if cell)
                self.layout = Layout(line.number, delimiter, len(cells), filled)
                return
            self.preamble.append(line)
        raise ValueError("found no rows of numbers separated by spaces, tabs, commas or semicolons")

    def values(self, header: Header) -> dict[str, NDArray[np.float64]]:
        """Every column that has a role."""
        self._refuse_damaged_first_rows(header)
        # Unused columns are read too, as text, so that every row's length is checked.
        dtype = [(role or f"unused{index}", "f8" if role else "U1") for index, (role, _) in enumerate(header.columns)]
        recent: deque[Line] = deque(maxlen=_ROWS_THAT_SHOW_A_FORMAT)

        def feed() -> Iterator[str]:
            for row in self._rows(self.later_comments):
                recent.append(row)
                if row.text.count('"') % 2:  # an open quotation would swallow the rows below
                    raise ValueError("a quotation mark is not closed")
                yield row.text

        try:
            table = np.loadtxt(feed(), dtype, delimiter=self.layout.delimiter, comments=None, quotechar='"', ndmin=1)
        except ValueError as error:
            raise ValueError(f"line {recent[-1].number}: {self._fault(recent[-1], header) or error}") from None
        _refuse_cut_number(list(recent), self.layout.delimiter)
        if _SUMMARY.match(recent[-1].text):  # its label may sit in a column that is not used
            raise ValueError(f"line {recent[-1].number}: this row is a total or a mean, not a visibility; remove it")
        return {role: table[role] for role, _ in header.columns if role}

    def line_of(self, row: int) -> int:
        """The line number of a row."""
        return next(islice(self._rows([]), row, None)).number

    def _lines(self) -> Iterator[Line]:
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, start=1):
                if text.strip(_FILLER):
                    yield Line(number, text)

    def _rows(self, comments: list[Line]) -> Iterator[Line]:
        for line in islice(self._lines(), len(self.preamble), None):
            if "#" not in line.text:
                yield line
            elif (content := _content(line.text)).strip(_FILLER):
                yield Line(line.number, content)
            else:
                comments.append(line)

    def _refuse_damaged_first_rows(self, header: Header) -> None:
        for line in self.preamble:
            content = _content(line.text)
            cells = split(content, self.layout.delimiter)
            under_header = 0 < header.last_line < line.number and not _RULE.fullmatch(content)
            like_a_row = (
                len(cells) == self.layout.width and _count_numbers(cells) >= 2 and _count_numbers(cells[:1]) == 1
            )
            if under_header or like_a_row:
                fault = self._fault(Line(line.number, content), header) or "this is not a row of numbers"
                raise ValueError(f"line {line.number}: {fault} (a remark must start with #)")

    def _fault(self, row: Line, header: Header) -> str | None:
        cells = split(row.text, self.layout.delimiter)
        if len(cells) != self.layout.width:
            found = f"expected {self.layout.width} columns, as on line {self.layout.line}, but found {len(cells)}"
            return f"{found} in {row.text.strip()[:80]!r}"
        for cell, (role, _) in zip(cells, header.columns, strict=True):
            if role and not _is_float(cell):
                advice = "; write numbers with a decimal point and no commas" if "," in cell else ""
                return f"the {role} value {cell[:40]!r} is not a number{advice}" if cell else f"{role} is empty"
        return None


def _content(text: str) -> str:
    return _COMMENT.split(text, maxsplit=1)[0]


def _is_float(cell: str) -> bool:
    try:
        float(cell)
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


def _refuse_cut_number(rows: list[Line], delimiter: str | None) -> None:
    """A file cut inside its last number still parses, but shows itself when the rows above share one format."""
    *above, last = (re.sub(r"\d", "0", split(row.text, delimiter)[-1].lstrip("+-")).replace("-", "+") for row in rows)
    if rows[-1].text.endswith("\n") or len(rows) < _ROWS_THAT_SHOW_A_FORMAT or len(set(above)) > 1:
        return
    if "." in above[0] and above[0] != last and above[0].startswith(last):
        raise ValueError(
            f"line {rows[-1].number}: the file seems truncated inside its last number; "
            "if that number is whole, end the line with a line break"
        )

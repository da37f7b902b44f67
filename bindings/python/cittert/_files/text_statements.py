"""What a text table states outside its header: the frequency, the Stokes parameter, the dishes and cittert's format."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._data.geometry import Pointing
from .column_names import NAMES, labelled_column
from .text_header import LONGEST_HEADER, Line
from .units import in_hertz

# Format 2 adds the Stokes parameter, the dishes, and each row's frequency.
FORMAT = 2
TITLE = "cittert visibilities, format "
# frank reads exactly five columns, so a row's frequency follows this mark, which other programs take for a comment.
FREQUENCY_MARK = " #Hz "

_NUMBER = r"(?P<value>(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?)"
_START, _END = r"[\s#\"]*", r"[\s,;\"]*"
_BARE_NUMBER = re.compile(_START + _NUMBER + _END, re.IGNORECASE)
# A whole line, as in uvplot's "wavelength[m] = 0.0013" and the EHT's "SRC:M87,DATE(MJD):57853,FREQ:227.0707GHz".
_FREQUENCY = re.compile(
    rf"{_START}(?:SRC:.*,\s*)?(?P<name>{NAMES['wavelength']}|{NAMES['frequency']})\s*(?:[\[(](?P<before>\w*)[\])]\s*)?"
    rf"[=:]\s*{_NUMBER}(?:\s*(?P<after>[^\W\d]+))?{_END}",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    line: int
    hertz: float | None  # None if the unit is in doubt


def stated_frequencies(lines: Sequence[Line]) -> list[Statement]:
    statements = []
    for number, text in (line for line in lines if len(line.text) < LONGEST_HEADER):
        if found := _FREQUENCY.fullmatch(text):
            role, unit = labelled_column(found["name"]).role, found["before"] or found["after"] or ""
        elif number == 1 and (found := _BARE_NUMBER.fullmatch(text)):
            role, unit = "wavelength", ""
        else:
            continue
        hertz = in_hertz(role, float(found["value"].lower().replace("d", "e")), unit)
        statements.append(Statement(number, None if hertz is None else float(hertz)))
    return statements


def stated_stokes(lines: Sequence[Line]) -> set[str]:
    return {found[1] for line in lines if (found := re.fullmatch(r"# stokes = ([IQUV]|[XYRL]{2})\s*", line.text))}


def pointing_statement(pointing: Pointing) -> str:
    (small, large), place = pointing.dishes, f"{pointing.dra!r} {pointing.ddec!r}"
    return f"dishes [m] = {small:g} {large:g} at [rad] {place} of {json.dumps(pointing.telescope)}"


def stated_pointings(lines: Sequence[Line]) -> set[Pointing]:
    number = r"([-+]?\d[\d.]*(?:e[-+]\d+)?)"
    pattern = rf'# dishes \[m\] = {number} {number} at \[rad\] {number} {number} of (".*")\s*'
    found = (match.groups() for line in lines if (match := re.fullmatch(pattern, line.text)))
    return {
        Pointing(float(dra), float(ddec), "", json.loads(name), (float(a), float(b))) for a, b, dra, ddec, name in found
    }


def refuse_later_format(line: Line) -> None:
    if (found := re.match(rf"# {TITLE}(\d+(\.\d+)?)", line.text)) and float(found[1]) > FORMAT:
        raise ValueError("the file is from a later release of cittert; upgrade to read it")

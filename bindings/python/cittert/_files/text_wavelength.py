"""The wavelength or frequency that the lines around a text table state."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data.columns import SPEED_OF_LIGHT
from .text_header import LONGEST_HEADER, NAMES, Line, labelled_column
from .units import HERTZ, LOWEST_BARE_FREQUENCY, METRES, canonical, same_wavelength

_NUMBER = r"(?P<value>(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?)(?![\d.]|[ed][+-]?\d|,\d)"
STATEMENT = re.compile(
    rf"\b(?:(?:mean|observing|central)\s)?(?P<name>{NAMES['wavelength']}|{NAMES['frequency']})"
    rf"(?:\s*[\[(](?P<before>[^\])]*)[\])])?(?P<link>[=:,;\s\"]+){_NUMBER}\s*[\[(]?(?P<after>[^\W\d]*)",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(rf"[\s#\"]*{_NUMBER}[\s,;\"]*", re.IGNORECASE)
# A bare number above this could as well be in millimetres.
_LONGEST_BARE_WAVELENGTH = 0.1


class Statement(NamedTuple):
    line: int
    metres: float | None  # None if the unit is in doubt


def stated_wavelengths(lines: Sequence[Line]) -> list[Statement]:
    """Those that start a line or a cell or, failing that, those that follow another entry, if they agree."""
    leading, following = [], []
    for line in lines:
        text = line.text[:LONGEST_HEADER]
        if (bare := _BARE_NUMBER.fullmatch(text)) and line.number == 1:
            leading.append(Statement(1, _in_metres("wavelength", bare["value"], "")))
        for found in STATEMENT.finditer(text):
            metres = _in_metres(labelled_column(found["name"]).role, found["value"], found["before"] or found["after"])
            earlier = re.split(r"[,;\t]", text[: found.start()])[-1].strip().lstrip('#"{ ')
            if not earlier:
                leading.append(Statement(line.number, metres))
            elif _ends_an_entry(earlier, found["link"].strip()):
                following.append(Statement(line.number, metres))
    values = np.array([statement.metres for statement in following if statement.metres is not None])
    if any(statement.metres for statement in leading) or not same_wavelength(values, values[:1]).all():
        return leading
    return leading + following


def _ends_an_entry(text: str, link: str) -> bool:
    """Whether the last word is a value, as in "SRC:X", and does not qualify what follows, as "rest" does."""
    is_value = link in (":", "=") and link in text and len(text.rpartition(link)[2].split()) == 1
    return text[-1].isdigit() or (is_value and not text.casefold().endswith("rest"))


def _in_metres(role: str | None, number: str, unit: str) -> float | None:
    value, unit = float(number.lower().replace("d", "e")), canonical(unit)
    if not 0 < value < float("inf"):
        return None
    if role == "wavelength" and (unit in METRES or (not unit and value < _LONGEST_BARE_WAVELENGTH)):
        return value * METRES.get(unit, 1.0)
    if role == "frequency" and (unit in HERTZ or (not unit and value >= LOWEST_BARE_FREQUENCY)):
        return SPEED_OF_LIGHT / (value * HERTZ.get(unit, 1.0))
    return None

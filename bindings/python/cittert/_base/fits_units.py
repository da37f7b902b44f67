"""The units in FITS cards, which many programs write in capitals."""

from __future__ import annotations

import re
from typing import Any

from .extras import require

_NAMES = "Jy uJy nJy kJy beam pix pixel sr deg arcmin arcsec mas rad Hz kHz MHz GHz THz km m cm mm um nm Angstrom s"
_SPELLINGS = {name.casefold(): name for name in _NAMES.split()}
_SPELLINGS |= {"degree": "deg", "degrees": "deg", "radian": "rad", "radians": "rad", "sec": "s"}
# These differ from a name above only in letter case, and mean what they say.
_AS_WRITTEN = ("mHz", "Mm")


def respelt(text: str) -> str:
    """`text` in the letter case of the FITS standard, in which "S" is not a second."""
    return re.sub(
        r"[A-Za-z]+", lambda word: word[0] if word[0] in _AS_WRITTEN else _SPELLINGS.get(word[0].lower(), word[0]), text
    )


def parsed_unit(card: str, text: str) -> Any:
    """As one of astropy's units, which is equivalent to nothing if it was not understood."""
    if set(re.findall(r"(?i)\bmjy\b", text)) - {"mJy", "MJy"}:
        raise ValueError(f"{card} is {text!r}, which could be milli or mega; write mJy or MJy")
    return require("astropy.units", "files").Unit(respelt(text), parse_strict="silent")

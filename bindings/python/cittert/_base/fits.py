"""Opening FITS files so that damage is an error, where astropy would only warn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .extras import require

_BLOCK, _CARD = 2880, 80
_TEXT_CARD = re.compile(r"(\S+) *= *'((?:[^'\0]|'')*)")


@contextmanager
def open_fits(path: Path) -> Iterator[Any]:
    """The HDUs of an uncompressed FITS file that is whole."""
    fits = require("astropy.io.fits", "files")
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        try:
            hdus = stack.enter_context(fits.open(file, lazy_load_hdus=False))
            last = hdus[-1].fileinfo()
        except (OSError, KeyError, TypeError, AttributeError, fits.VerifyError, UserWarning) as error:
            raise ValueError(f"the file is truncated, damaged or not FITS ({error})") from error
        end, size = last["datLoc"] + last["datSpan"], path.stat().st_size
        # Some writers leave out the padding of the last block, which loses nothing.
        if size < last["datLoc"] + hdus[-1].size:
            raise ValueError(f"the file is truncated: it has {size} bytes of {end}")
        with path.open("rb") as rest:
            rest.seek(end)
            if rest.read(_BLOCK).startswith(b"X"):
                raise ValueError("the file is truncated or damaged in the header of an extension")
        yield hdus


def header_texts(path: Path, hdus: Any) -> dict[str, str]:
    """The text values in the primary header, each up to any NUL. astropy refuses a card that holds one."""
    with path.open("rb") as file:
        header = file.read(hdus[0].fileinfo()["datLoc"]).decode("ascii", "replace")
    cards = (_TEXT_CARD.match(header, start, start + _CARD) for start in range(0, len(header), _CARD))
    return {card[1]: card[2].replace("''", "'").strip() for card in cards if card}

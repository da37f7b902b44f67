"""Opening FITS files so that damage is an error, where astropy would only warn."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .._extras import require

_BLOCK = 2880


@contextmanager
def open_fits(path: Path) -> Iterator[Any]:
    """The HDUs of an uncompressed FITS file that is whole."""
    fits = require("astropy.io.fits", "files")
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                hdus = stack.enter_context(fits.open(file, lazy_load_hdus=False))
                last = hdus[-1].fileinfo()
        except (OSError, KeyError, TypeError, AttributeError, fits.VerifyError) as error:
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

"""Formats that are not read, each with what to do instead."""

from __future__ import annotations

from pathlib import Path
from typing import Any

_FROM_ARRAYS = "pass its arrays to cittert.Visibilities(u, v, vis, weights)"
_SIGNATURES = {
    b"\x89HDF\r\n\x1a\n": "this is an HDF5 file, which is not read; pyuvdata converts uvh5 to UVFITS or a Measurement "
    f"Set. Load any other with h5py, and {_FROM_ARRAYS}",
    b"\x93NUMPY": f"this is a .npy file, which does not name its columns; load it with numpy.load, and {_FROM_ARRAYS}",
}
# By a file that the folder holds.
_FOLDERS = {
    "visdata": "this is a MIRIAD data set, which is not read; MIRIAD's fits op=uvout, or pyuvdata, makes UVFITS of it",
    "ASDM.xml": "this is a raw ASDM, which is not read; CASA's importasdm makes a Measurement Set of it",
}


def refuse_file(signature: bytes) -> None:
    for start, message in _SIGNATURES.items():
        if signature.startswith(start):
            raise ValueError(message)


def refuse_folder(path: Path) -> None:
    for name, message in _FOLDERS.items():
        if (path / name).is_file() and not (path / "table.dat").is_file():
            raise ValueError(message)


def refuse_fits(hdus: Any) -> None:
    """Any FITS file but UVFITS."""
    if "UV_DATA" in hdus or "ARRAY_GEOMETRY" in hdus:
        raise ValueError("this is FITS-IDI, not UVFITS; CASA's importfitsidi makes a Measurement Set of it")
    if "AIPS UV" in hdus:
        raise ValueError("this is a table from AIPS's FITAB, not UVFITS; write the data with FITTP")
    if hdus[0].header.get("GROUPS"):
        return
    arrays = [hdu.header for hdu in hdus if hdu.is_image and hdu.header.get("NAXIS")]
    if any("CTYPE1" in header for header in arrays):
        raise ValueError("this is a FITS image, not UVFITS; use Image.from_fits or Cube.from_fits")
    if arrays:
        raise ValueError(
            f"this is a FITS array, not UVFITS. If it holds visibilities, load it with astropy.io.fits, and "
            f"{_FROM_ARRAYS}; for an image, use Image.from_fits or Cube.from_fits"
        )
    if len(hdus) == 1:
        raise ValueError("this FITS file is not UVFITS: it holds no data")
    raise ValueError(f"this is a FITS table, not UVFITS; load it with astropy.table.Table.read, and {_FROM_ARRAYS}")

"""A format that is not read is named, with what to do about it."""

import numpy as np
import pytest

import cittert as ct

pytestmark = pytest.mark.parametrize("reader", [ct.read, ct.read_pieces])


def test_hdf5_and_npy(tmp_path, reader):
    (tmp_path / "a.uvh5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    with pytest.raises(ValueError, match="an HDF5 file.*pyuvdata"):
        reader(tmp_path / "a.uvh5", field=0)
    np.save(tmp_path / "a.npy", np.ones((3, 5)))
    with pytest.raises(ValueError, match=r"a \.npy file.*numpy.load.*Visibilities"):
        reader(tmp_path / "a.npy")


@pytest.mark.parametrize(("member", "message"), [("visdata", "MIRIAD.*uvout"), ("ASDM.xml", "ASDM.*CASA")])
def test_folders(tmp_path, reader, member, message):
    (tmp_path / member).touch()
    with pytest.raises(ValueError, match=message):
        reader(tmp_path)


def test_other_fits_files(tmp_path, reader):
    fits = pytest.importorskip("astropy.io.fits")
    for hdu, message in [
        (fits.BinTableHDU.from_columns([fits.Column("u", "D", array=[1.0])]), "a FITS table.*Table.read.*Visibilities"),
        (fits.PrimaryHDU(np.ones((5, 2))), "a FITS array.*Visibilities"),
        (fits.PrimaryHDU(np.ones((2, 2)), fits.Header({"CTYPE1": "RA---SIN"})), "a FITS image.*Image.from_fits"),
    ]:
        hdu.writeto(tmp_path / "a.fits", overwrite=True)
        with pytest.raises(ValueError, match=message):
            reader(tmp_path / "a.fits")

"""UVFITS files made here, with the features that the real samples lack."""

import numpy as np
import pytest

import cittert as ct
from cittert._files import correlations

from .support import assert_same

fits = pytest.importorskip("astropy.io.fits")

SECONDS = np.array([1, 2, 3, 4]) * 2.0**-20


def uvfits(**parameters):
    """Four rows, two IFs, two channels, and RR of 1 + 2i and weight 1 beside LL of 5 + 2i and weight 3."""
    values = np.empty((4, 1, 1, 2, 2, 2, 3), np.float32)
    values[...] = [[1, 2, 1], [5, 2, 3]]
    parameters = {"UU--": SECONDS, "VV--": -SECONDS, "BASELINE": [258, 259, 515, 516]} | parameters
    groups = fits.GroupsHDU(
        fits.GroupData(values, parnames=list(parameters), pardata=list(map(np.array, parameters.values())), bitpix=-32)
    )
    axes = [("COMPLEX", 1, 1, 1), ("STOKES", -1, -1, 1), ("FREQ", 1e9, 1e6, 2), ("IF", 1, 1, 1)]
    for number, axis in enumerate([*axes, ("RA", 0, 1, 1), ("DEC", 0, 1, 1)], start=2):
        groups.header.update(zip((f"{key}{number}" for key in ("CTYPE", "CRVAL", "CDELT", "CRPIX")), axis, strict=True))
    windows = {"FRQSEL": [1], "IF FREQ": [[0, 5e8]], "CH WIDTH": [[1e6, 2e6]], "SIDEBAND": [[1, -1]]}
    return fits.HDUList([groups, extension("AIPS FQ", windows)])


def extension(name, columns):
    from astropy.table import Table

    return fits.BinTableHDU(Table(columns), name=name)


@pytest.fixture
def read(tmp_path):
    def read(hdus, **options):
        hdus.writeto(tmp_path / "a.uvfits", overwrite=True)
        return ct.read(tmp_path / "a.uvfits", **options)

    return read


def test_frequencies_baselines_and_stokes_i(read):
    frequency = np.array([0.999e9, 1e9, 1.502e9, 1.5e9])
    u = np.outer(SECONDS, frequency)
    data = read(uvfits())
    assert_same(data, ct.Visibilities(u, -u, np.full(u.shape, 4 + 2j), 4))
    assert list(data.frequency) == list(frequency) * 4
    assert set(read(uvfits(), polarisation="LL").vis) == {5 + 2j}


def test_reading_in_pieces_changes_nothing(read, monkeypatch):
    whole = read(uvfits(BASELINE=[258, 257, 515, 516]))
    monkeypatch.setattr(correlations, "VALUES_PER_PIECE", 8)
    assert_same(read(uvfits(BASELINE=[258, 257, 515, 516])), whole, rtol=0)


def test_a_weight_that_is_not_positive_is_a_flag(read):
    hdus = uvfits()
    hdus[0].data.data[0, 0, 0, 0, 0, :, 2] = -1
    hdus[0].data.data[0, 0, 0, 0, 1, 1] = [np.nan, np.nan, 0]
    data = read(hdus)
    assert (len(data), data.frequency[0], data.vis[0], data.weights[0]) == (15, 1e9, 1 + 2j, 1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"BASELINE": [257.01, 258.01, 514, 515]},
        {"BASELINE": 65536 + 2048 * np.array([300, 1, 1, 300]) + [300, 257, 1, 301]},
        {"ANTENNA1": [1, 1, 2, 2], "ANTENNA2": [1, 2, 2, 3]},
    ],
)
def test_autocorrelations_are_left_out(read, parameters):
    data = read(uvfits(**parameters))
    np.testing.assert_allclose((data.u / data.frequency)[::4], SECONDS[1::2])
    assert len(data) == 8


def test_sources(read):
    hdus = uvfits(SOURCE=[1, 2, 2, 2])
    sources = {"ID. NO.": [2, 1], "SOURCE": ["disc", "quasar"], "RAEPO": [10.0, 11.0], "DECEPO": [5.0, 5.0]}
    hdus.append(extension("AIPS SU", sources | {"FREQOFF": [[1e3, 0], [0, 0]]}))
    with pytest.raises(ValueError, match=r"different phase centres.*1 \(quasar\), 2 \(disc\)"):
        read(hdus)
    assert (len(read(hdus, field="disc")), len(read(hdus, field=1))) == (12, 4)
    assert read(hdus, field="disc").frequency[1] == 1e9 + 1e3


def test_a_flag_table_is_not_passed_over_in_silence(read):
    with pytest.warns(UserWarning, match="FG table is not applied"):
        read(fits.HDUList([*uvfits(), extension("AIPS FG", {"SOURCE": [0]})]))


def test_faults_are_named(read):
    with pytest.raises(ValueError, match="lacks a part of UVFITS: the AIPS FQ table"):
        read(uvfits()[:1])
    with pytest.raises(ValueError, match="no data for spectral window 2; the windows are 0, 1"):
        read(uvfits(), spw=[0, 2])
    with pytest.raises(ValueError, match="no polarisation XX; choose from RR, LL"):
        read(uvfits(), polarisation="XX")
    with pytest.raises(ValueError, match="use Image.from_fits"):
        read(fits.PrimaryHDU(np.ones((2, 2))))
    with pytest.raises(ValueError, match="units= does not apply to UVFITS"):
        read(uvfits(), units="m")


def test_a_file_cut_anywhere_before_its_padding(read, tmp_path):
    read(uvfits())
    whole = (tmp_path / "a.uvfits").read_bytes()
    for length in [*range(9, len(whole) - 2880, 557), *range(2880, len(whole), 2880)]:
        (tmp_path / "cut.uvfits").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            ct.read(tmp_path / "cut.uvfits")

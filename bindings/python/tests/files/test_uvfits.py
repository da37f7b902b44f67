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


def sources(**columns):
    listed = {"ID. NO.": [1, 2], "SOURCE": ["a", "b"], "RAEPO": [10.0, 10.0], "DECEPO": [5.0, 5.0]}
    return extension("AIPS SU", listed | columns)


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
    hdus = uvfits(SOURCE=[1, 2, 2, 2], WW=SECONDS)
    numbers = {"ID. NO.": [2, 1]}
    hdus.append(sources(**numbers, SOURCE=["disc", "quasar"], RAEPO=[10.0, 11.0], FREQOFF=[[1e3, 0], [0, 0]]))
    with pytest.raises(ValueError, match="'quasar' and 'disc' are too far apart"):
        read(hdus)
    assert list(read(hdus, field=[1, 2]).field) == [1] * 4 + [2] * 12
    assert (len(read(hdus, field="disc")), len(read(hdus, field=1))) == (12, 4)
    assert read(hdus, field="disc").frequency[1] == 1e9 + 1e3


def test_columns_that_the_file_has_or_lacks(read):
    data = read(uvfits(BASELINE=[258, 259, 515.01, 516.01]), spw=1)
    assert (data.w, data.time, data.phase_centre) == (None, None, None)
    assert (list(data.antenna2[::2]), list(data.dataset[::2])) == ([2, 3, 3, 4], [0, 0, 1, 1])
    assert (set(data.spw), list(data.channel)) == ({1}, [0, 1] * 4)


@pytest.mark.parametrize(
    ("column", "message"), [({"EPOCH": [2000.0, 1950.0]}, "different frames"), ({"PMRA": [0, 0.1]}, "moving target")]
)
def test_sources_that_cannot_share_a_centre(read, column, message):
    with pytest.raises(ValueError, match=message):
        read(fits.HDUList([*uvfits(SOURCE=[1, 2, 2, 2]), sources(**column)]))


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


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyUserWarning")
def test_a_file_cut_anywhere_before_its_padding(read, tmp_path):
    read(uvfits())
    whole = (tmp_path / "a.uvfits").read_bytes()
    for length in [*range(9, len(whole) - 2880, 557), *range(2880, len(whole), 2880)]:
        (tmp_path / "cut.uvfits").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            ct.read(tmp_path / "cut.uvfits")


def with_cards(hdus, **cards):
    hdus[0].header.update(cards)
    return hdus


def stored_as(path, dtype, stored, **cards):
    """One row and one channel of Stokes I, written byte by byte, since astropy mishandles BZERO in random groups."""
    bits = 8 * np.dtype(dtype).itemsize * (-1 if np.dtype(dtype).kind == "f" else 1)
    header = fits.Header({"SIMPLE": True, "BITPIX": bits, "NAXIS": 4})
    header.update({f"NAXIS{number}": length for number, length in enumerate([0, 3, 1, 1], start=1)})
    header.update(GROUPS=True, PCOUNT=3, GCOUNT=1, PTYPE1="UU", PTYPE2="VV", PTYPE3="BASELINE", PZERO3=256, **cards)
    for number, name in enumerate(["COMPLEX", "STOKES", "FREQ"], start=2):
        header.update({f"CTYPE{number}": name, f"CRVAL{number}": 1, f"CDELT{number}": 1, f"CRPIX{number}": 1})
    path.write_bytes(header.tostring().encode() + np.array([7, 9, 2, *stored], dtype).tobytes().ljust(2880, b"\0"))
    return path


@pytest.mark.parametrize("dtype", ["u1", ">i2", ">i4", ">f4", ">f8"])
@pytest.mark.parametrize(("scale", "zero"), [(1, 0), (0.5, 0), (1, -3), (0.25, -1.5), (1, 32768)])
def test_stored_numbers_are_scaled(tmp_path, dtype, scale, zero):
    data = ct.read(stored_as(tmp_path / "a.uvfits", dtype, [12, 4, 22], BSCALE=scale, BZERO=zero))
    real, imaginary, weight = np.array([12, 4, 22]) * scale + zero
    assert_same(data, ct.Visibilities([7], [9], [real + 1j * imaginary], weight), rtol=0)


def test_a_blank_integer_is_not_a_number(tmp_path):
    with pytest.raises(ValueError, match="nothing is left: .* NaN or inf in the data"):
        ct.read(stored_as(tmp_path / "a.uvfits", ">i2", [-32768, 4, 22], BLANK=-32768))


def test_hands_that_sum_to_stokes_i(read, tmp_path):
    mean = read(with_cards(uvfits(), POLCONV="avg"))
    assert_same(read(with_cards(uvfits(), POLCONV="SUM")), mean.replace(vis=np.full(16, 8 + 4j), weights=1))
    assert set(read(with_cards(uvfits(), POLCONV="sum"), polarisation="LL").vis) == {5 + 2j}
    assert ct.read(stored_as(tmp_path / "i.uvfits", ">f4", [1, 0, 1], POLCONV="sum")).vis == 1
    with pytest.warns(UserWarning, match="POLCONV is 'half'") as caught:
        assert_same(read(with_cards(uvfits(), POLCONV="half")), mean)
    assert caught[0].filename == __file__


def with_windows(cards, step, width, sideband, total):
    hdus = with_cards(uvfits(), CDELT4=step * 1e6, **cards)
    windows = {"FRQSEL": [1], "IF FREQ": [[0, 5e8]], "SIDEBAND": [sideband]}
    hdus[1] = extension("AIPS FQ", windows | {"CH WIDTH": [np.multiply(width, 1e6)], "TOTAL BANDWIDTH": [total]})
    return hdus


def directions(data):
    return list(np.diff(data.frequency)[[0, 2]] / 1e6)


# What CASA 6.7's exportuvfits writes for windows that run as `expected`; tests/casa makes such files anew.
@pytest.mark.parametrize(
    ("telescope", "step", "width", "sideband", "total", "expected"),
    [
        ("SMA", 1, [1, 1], [-1, -1], [2, 2], [1, 1]),
        ("SMA", 1, [1, 1], [1, 1], [2, 2], [1, 1]),
        ("SMA", -1, [-1, -1], [-1, -1], [2, 2], [-1, -1]),
        ("SMA", -1, [-1, -1], [1, 1], [2, 2], [-1, -1]),
        ("SMA", 1, [1, 1], [1, -1], [2, -2], [1, -1]),
        ("SMA", -1, [-1, -1], [1, 1], [-2, 2], [-1, 1]),
        ("ALMA", 1, [1, -1], [1, -1], [2, 2], [1, -1]),
        ("WSRT", 1, [1, 1], [1, -1], [2, 2], [1, -1]),
        ("WSRT", -1, [1, 1], [-1, -1], [2, 2], [-1, -1]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_order_of_channels_from_casa(read, telescope, step, width, sideband, total, expected):
    cards = {"ORIGIN": "casacore", "TELESCOP": telescope}
    assert directions(read(with_windows(cards, step, width, sideband, total))) == expected


@pytest.mark.parametrize(
    ("cards", "sideband", "doubtful"), [({"ORIGIN": "casacore"}, [1, -1], "1"), ({}, [-1, -1], "0, 1")]
)
def test_an_order_of_channels_that_the_file_leaves_in_doubt(read, cards, sideband, doubtful):
    with pytest.raises(ValueError, match=f"in doubt in spw {doubtful}. Read the Measurement Set"):
        read(with_windows(cards, 1, [1, 1], sideband, [2, 2]))
    for signs in [1, -1], [1, 1], [-1, -1]:
        assert directions(read(with_windows(cards, 1, signs, signs, [2, 2]))) == signs


def test_a_window_whose_order_is_known_is_read_beside_one_in_doubt(read):
    hdus = with_windows({"ORIGIN": "casacore"}, 1, [1, 1], [1, -1], [2, 2])
    assert list(read(hdus, spw=0).frequency[:2]) == [0.999e9, 1e9]


def with_sources(*names):
    return fits.HDUList([*uvfits(SOURCE=[1, 2, 2, 2]), sources(SOURCE=list(names), RAEPO=[10.0, 11.0])])


def test_names_that_are_digits(read):
    assert (len(read(with_sources("2", "1"), field=1)), len(read(with_sources("2", "1"), field=2))) == (4, 12)
    with pytest.warns(UserWarning, match="field='1' is read as the name of field 2; for field number 1, give field=1"):
        assert len(read(with_sources("2", "1"), field="1")) == 12
    assert len(read(with_sources("disc", "1924"), field=1924)) == len(read(with_sources("a", "b"), field="2")) == 12


@pytest.mark.parametrize("rest", [b"\0    ", b" \0old", b"\0\xff\xfe\x01 "])
@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyUserWarning")
def test_a_name_ends_at_a_nul(tmp_path, rest):
    path = tmp_path / "a.uvfits"
    with_sources("disc#####", "quasar").writeto(path)
    path.write_bytes(path.read_bytes().replace(b"#####", rest))
    assert (len(ct.read(path, field="disc")), len(ct.read(path, field="quasar"))) == (4, 12)
    with_cards(uvfits(), OBJECT="disc#####").writeto(path, overwrite=True)
    path.write_bytes(path.read_bytes().replace(b"#####", rest))
    assert len(ct.read(path, field="disc")) == 16


@pytest.mark.parametrize(("table", "named"), [("UV_DATA", "FITS-IDI"), ("AIPS UV", "FITAB")])
def test_visibilities_in_a_table_are_named(tmp_path, table, named):
    path = tmp_path / "a.fits"
    fits.HDUList([fits.PrimaryHDU(), extension(table, {"UU": [0.0]})]).writeto(path)
    header = fits.getheader(path)
    header.update(GROUPS=True, GCOUNT=0, PCOUNT=0)
    path.write_bytes(header.tostring().encode() + path.read_bytes()[2880:])
    with pytest.raises(ValueError, match=named):
        ct.read(path)

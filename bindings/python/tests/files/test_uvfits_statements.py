"""What UVFITS states beside its data: flags, calibrators, setups, units and feeds."""

from itertools import product

import numpy as np
import pytest

import cittert as ct

from .support import assert_same
from .test_uvfits import SECONDS, extension, fits, sources, uvfits, with_cards

pytestmark = pytest.mark.filterwarnings("error")

DAYS = np.array([0.1, 0.3, 0.2, 1.4])
ENDS, SOURCES = [(1, 2), (1, 3), (2, 3), (2, 4)], [1, 2, 2, 1]
EVERYTHING = {"SOURCE": 0, "SUBARRAY": 0, "FREQ ID": -1, "ANTS": [0, 0], "TIME RANGE": [0, 9999]}
EVERYTHING |= {"IFS": [1, 0], "CHANS": [1, 0], "PFLAGS": [True] * 4}
FORMATS = ["1J", "1J", "1J", "2J", "2E", "2J", "2J", "4X"]


@pytest.fixture(params=["whole", "in pieces"])
def read(request, tmp_path):
    def read(hdus, **options):
        hdus.writeto(path := tmp_path / "a.uvfits", overwrite=True)
        if request.param == "whole":
            return ct.read(path, **options)
        first, *others = ct.read_pieces(path, rows=4, **options)
        return first.join(*others) if others else first

    return read


def flag_table(*entries, version=1):
    cells = {name: np.array([(EVERYTHING | entry)[name] for entry in entries]) for name in EVERYTHING}
    columns = [fits.Column(name, form, array=cells[name]) for name, form in zip(cells, FORMATS, strict=True)]
    return fits.BinTableHDU.from_columns(columns, name="AIPS FG", ver=version)


def flagged(*tables, day="2020-01-01"):
    hdus = uvfits(SOURCE=SOURCES, FREQSEL=[1] * 4, BASELINE=[258, 259, 515, 516.01], DATE=DAYS)
    hdus = with_cards(hdus, PZERO6=2_458_849.5, **{"DATE-OBS": day})
    return fits.HDUList([*hdus, sources(), *tables])


def samples(data):
    """Each as (row, IF, channel)."""
    rows = [ENDS.index(ends) for ends in zip(data.antenna1, data.antenna2, strict=True)]
    return set(zip(rows, data.spw, data.channel, strict=True))


@pytest.mark.parametrize(
    ("entry", "rows", "ifs", "channels"),
    [
        ({"ANTS": [3, 0]}, [1, 2], [0, 1], [0, 1]),
        ({"ANTS": [3, 2]}, [2], [0, 1], [0, 1]),
        ({"ANTS": [2, 2]}, [], [], []),
        ({"SOURCE": 2, "IFS": [2, 2]}, [1, 2], [1], [0, 1]),
        ({"SUBARRAY": 2, "CHANS": [1, 1]}, [3], [0, 1], [0]),
        ({"FREQ ID": 2}, [], [], []),
        ({"FREQ ID": 1, "IFS": [0, 1], "CHANS": [2, 0]}, [0, 1, 2, 3], [0], [1]),
        ({"TIME RANGE": [0.15, 0.35]}, [1, 2], [0, 1], [0, 1]),
        ({"TIME RANGE": [1.4, 1.4]}, [3], [0, 1], [0, 1]),
        ({"TIME RANGE": [0, 0], "ANTS": [4, 0]}, [3], [0, 1], [0, 1]),
        ({"PFLAGS": [False, False, True, True]}, [], [], []),
    ],
)
def test_an_entry_of_the_flag_table(read, entry, rows, ifs, channels):
    left = set(product(range(4), range(2), range(2))) - set(product(rows, ifs, channels))
    assert samples(read(flagged(flag_table(entry)))) == left
    assert samples(read(flagged(flag_table(entry)), spw=1)) == {sample for sample in left if sample[1] == 1}


def test_flags_of_single_hands_add_up(read):
    table = flag_table({"PFLAGS": [1, 0, 0, 0]}, {"PFLAGS": [0, 1, 0, 0], "ANTS": [1, 0]})
    data = read(flagged(table))
    assert (len(data), set(data.vis), set(data.weights)) == (8, {5 + 2j}, {3})
    with pytest.raises(ValueError, match="nothing is left: all that was selected is flagged in the AIPS FG table$"):
        read(flagged(table), polarisation="RR")


def test_the_highest_version_of_the_flags_holds(read):
    data = read(flagged(flag_table({"ANTS": [1, 0]}, version=2), flag_table({"ANTS": [4, 0]})))
    assert {row for row, _, _ in samples(data)} == {2, 3}


def test_the_day_that_flags_count_from(read):
    table = flag_table({"TIME RANGE": [1, 2]})
    assert (len(read(flagged(table, day="31/12/19"))), len(read(flagged(table, day="2020-01-01T02:24:00")))) == (4, 12)
    with pytest.raises(ValueError, match="lacks DATE-OBS.*SPLIT"):
        read(flagged(table, day=""))


@pytest.mark.parametrize(("codes", "fields"), [(["V", ""], {2}), (["none", "P"], {1}), (["V", "P"], {1, 2})])
def test_calibrators_are_read_when_named_or_alone(read, codes, fields):
    hdus = fits.HDUList([*uvfits(SOURCE=SOURCES), sources(CALCODE=codes)])
    assert (set(read(hdus).field), set(read(hdus, field=["a", "b"]).field)) == (fields, {1, 2})


def test_a_stars_proper_motion_is_not_a_moving_target(read):
    hdus = fits.HDUList([*uvfits(SOURCE=SOURCES, WW=SECONDS), sources(DECEPO=[5, 5.002], PMDEC=[7.9e-6, 0])])
    assert read(hdus).phase_centre == pytest.approx(np.radians([10, 5.001]))


def test_each_setup_has_its_own_windows(read):
    hdus = uvfits(FREQSEL=[3, 1, 3, 1])
    setups = {"FRQSEL": [3, 1], "IF FREQ": [[2e9, 3e9], [0, 1e9]], "CH WIDTH": [[3e6, 4e6], [1e6, 2e6]]}
    hdus[1] = extension("AIPS FQ", setups | {"SIDEBAND": [[1, 1]] * 2})
    hdus.append(sources(FREQOFF=np.zeros((2, 4))))
    assert list(read(hdus).spw) == [0, 0, 1, 1] * 2 + [2, 2, 3, 3] * 2
    for window in range(4):
        data, width = read(hdus, spw=window), (window + 1) * 1e6
        assert (list(data.frequency), data.windows[0, window].width) == ([999 * width, 1000 * width] * 2, width)
        np.testing.assert_allclose(data.u / data.frequency, np.repeat(SECONDS[int(window < 2) :: 2], 2))


@pytest.mark.parametrize(("unit", "janskys"), [("mJy", 1e-3), ("JY", 1), ("UNCALIB", 1), ("JY/BEAM", 1), ("", 1)])
def test_the_unit_of_the_data(read, unit, janskys):
    plain = read(uvfits())
    expected = plain.replace(vis=plain.vis * janskys, weights=plain.weights / janskys**2)
    assert_same(read(with_cards(uvfits(), BUNIT=unit)), expected, rtol=1e-6)


@pytest.mark.parametrize("cards", [{"BUNIT": "K str"}, {"BUNIT": "MJY"}, {"CUNIT4": "m/s"}])
def test_units_that_cannot_be_converted(read, cards):
    with pytest.raises(ValueError, match=f"{next(iter(cards))} is .*cannot be converted"):
        read(with_cards(uvfits(), **cards))


def test_units_of_frequencies_and_directions(read):
    hdus = with_cards(uvfits(), CUNIT4="GHz", CRVAL4=1, CDELT4=1e-3, CUNIT6="rad", CRVAL6=2, CUNIT7="DEG", CRVAL7=30)
    for name in "IF FREQ", "CH WIDTH":
        hdus[1].data[name] /= 1e6
        hdus[1].columns[name].unit = "MHZ"
    assert_same(read(hdus), read(uvfits()))
    assert read(hdus).phase_centre == pytest.approx((2, np.pi / 6))


def test_mixed_feeds(read):
    antennas = extension("AIPS AN", {"NOSTA": [1, 2, 3, 4], "POLTYA": list("RRRX"), "POLTYB": list("LLLY")})
    hdus = fits.HDUList([*uvfits(), antennas])
    with pytest.raises(ValueError, match="AN table gives linear feeds to antenna 4,.*Flag those"):
        read(hdus)
    assert len(read(hdus, polarisation="RR")) == 16
    assert len(read(fits.HDUList([*hdus, flag_table({"ANTS": [4, 0]})]))) == 12


def test_why_nothing_is_left(read):
    with pytest.raises(ValueError, match="nothing is left: all that was selected is an autocorrelation$"):
        read(uvfits(BASELINE=[257] * 4))
    hdus = uvfits()
    hdus[0].data.data[:2, ..., 2], hdus[0].data.data[2:, ..., 0] = -1, np.nan
    with pytest.raises(ValueError, match="has no positive weight in the data, or has NaN or inf in the data$"):
        read(hdus)

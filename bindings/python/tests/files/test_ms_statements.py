"""What a Measurement Set states beside its data: intents, raw windows, flags, units and feeds."""

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert._files import ms_read

from .measurement_sets import create, opened, put
from .support import assert_same

pytestmark = pytest.mark.filterwarnings("error")

TARGET, PHASE = "OBSERVE_TARGET#ON_SOURCE", "CALIBRATE_PHASE#ON_SOURCE,CALIBRATE_WVR#ON_SOURCE"
LOADS, POINTING = "CALIBRATE_ATMOSPHERE#HOT,CALIBRATE_WVR#HOT", "CALIBRATE_POINTING#ON_SOURCE"
HALVES = [0, 0, 1, 1]


@pytest.fixture
def make(tmp_path):
    def make(main=(), units=(), **subtables):
        """Four rows of one channel, on antennas 0 and 1 to 4. Each row's visibility is its number, counted from 1."""
        columns = {
            "DATA": np.arange(1.0, 5)[:, None, None] * np.ones((1, 2), complex),
            "FLAG": np.zeros((4, 1, 2), bool),
            "WEIGHT": np.ones((4, 2)),
            "UVW": np.arange(1.0, 13).reshape(4, 3),
            "TIME": [2.0] * 4,
            "ANTENNA2": [1, 2, 3, 4],
        } | dict(main)
        usual = {
            "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [0, 1], "POLARIZATION_ID": [0, 1]},
            "SPECTRAL_WINDOW": {"CHAN_FREQ": np.array([[1e11], [2e11]]), "CHAN_WIDTH": np.ones((2, 1))},
            "POLARIZATION": {"CORR_TYPE": np.array([[9, 12]] * 2)},
            "FIELD": {"NAME": ["a", "b"], "PHASE_DIR": np.array([[[1.0, -0.5]]] * 2)},
        }
        subtables = usual | {name: usual.get(name, {}) | own for name, own in subtables.items()}
        path = create(tmp_path / "a.ms", columns, subtables)
        for subtable, column, keyword, unit in units:
            with opened(path / subtable, readonly=False) as table:
                table.putcolkeyword(column, keyword, unit)
        return path

    return make


@pytest.fixture(params=["whole", "in pieces"])
def rows(request, monkeypatch):
    """The real parts that are read."""
    monkeypatch.setattr(ms_read, "ROWS_IN_RUN", 2)

    def rows(path, **options):
        parts = [ct.read(path, **options)] if request.param == "whole" else ct.read_pieces(path, rows=1, **options)
        return sorted(value for part in parts for value in part.vis.real.round(9))

    return rows


@pytest.mark.parametrize("name", ["X1#ALMA_RB_06#BB_1#SW-01#CH_AVG", "BB_1#SQLD", "WVR#NOMINAL", "WVR#Antenna_3"])
def test_raw_windows_are_read_only_when_named(make, rows, name):
    names = {"NAME": [name, "X1#ALMA_RB_06#BB_1#SW-01#FULL_RES"]}
    path = make({"DATA_DESC_ID": HALVES, "FIELD_ID": [1, 0, 0, 0]}, SPECTRAL_WINDOW=names)
    assert (rows(path), rows(path, spw=0), rows(path, spw=[0, 1])) == ([3, 4], [1, 2], [1, 2, 3, 4])
    with pytest.raises(ValueError, match="only ALMA's CH_AVG.*spw= from 0"):
        rows(path, field=1)


@pytest.mark.parametrize(
    ("modes", "default", "first", "second"),
    [
        ([PHASE, POINTING, LOADS, TARGET], [4], [1], [4]),
        (["CALIBRATE_BANDPASS", "CALIBRATE_FLUX", "TARGET", "TARGET"], [3, 4], [1, 2], [3, 4]),
        (["OBSERVE_CHECK_SOURCE#ON_SOURCE", "UNKNOWN", TARGET, "OBSERVE_TARGET#OFF_SOURCE"], [3], [1, 2], [3]),
        ([TARGET, PHASE, f"{PHASE},{TARGET}", ""], [1, 3, 4], [1, 2], [3, 4]),
        ([PHASE, LOADS, POINTING, POINTING], [1], [1], [3, 4]),
        (["", "", TARGET, TARGET], [1, 2, 3, 4], [1, 2], [3, 4]),
    ],
)
def test_intents(make, rows, modes, default, first, second):
    path = make({"FIELD_ID": HALVES, "STATE_ID": range(4)}, STATE={"OBS_MODE": modes})
    assert (rows(path), rows(path, field="a"), rows(path, field="b")) == (default, first, second)


def test_a_calibrators_code_stands_in_for_an_intent(make, rows):
    assert rows(make({"FIELD_ID": HALVES, "STATE_ID": [-1] * 4}, FIELD={"CODE": ["P", "none"]})) == [3, 4]


def test_a_calibrator_does_not_stand_in_for_a_flagged_target(make, rows):
    main = {"FIELD_ID": HALVES, "STATE_ID": HALVES, "FLAG_ROW": [False, False, True, True]}
    with pytest.raises(ValueError, match="nothing is left: all that was selected is flagged in FLAG_ROW$"):
        rows(make(main, STATE={"OBS_MODE": [PHASE, TARGET]}))


@pytest.mark.parametrize(
    ("subtable", "pointer"),
    [(name, f"{name}_ID") for name in ("FIELD", "OBSERVATION", "PROCESSOR", "STATE")]
    + [(name, "DATA_DESC_ID") for name in ("DATA_DESCRIPTION", "SPECTRAL_WINDOW", "POLARIZATION")],
)
def test_flags_in_subtables(make, rows, subtable, pointer):
    assert rows(make({pointer: HALVES}, **{subtable: {"FLAG_ROW": [True, False]}})) == [3, 4]


def test_a_flagged_antenna_at_either_end(make, rows):
    assert rows(make({"ANTENNA1": [0, 0, 1, 0]}, ANTENNA={"FLAG_ROW": [False, True, False]})) == [2, 4]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"main": {"WEIGHT_SPECTRUM": np.zeros((4, 1, 2))}}, "has no positive weight in WEIGHT_SPECTRUM"),
        ({"main": {"WEIGHT": np.zeros((4, 2))}}, "has no positive weight in WEIGHT"),
        ({"main": {"FLAG": np.ones((4, 1, 2), bool)}}, "is flagged in FLAG"),
        ({"main": {"DATA": np.full((4, 1, 2), np.nan + 0j)}}, "has NaN or inf in DATA"),
        ({"main": {"UVW": np.full((4, 3), np.nan)}}, "has NaN or inf in UVW"),
        ({"main": {"ANTENNA2": [0] * 4}}, "is an autocorrelation"),
        ({"ANTENNA": {"FLAG_ROW": [True]}}, "is flagged in FLAG_ROW of the ANTENNA table"),
    ],
)
def test_why_nothing_is_left(make, rows, changes, cause):
    with pytest.raises(ValueError, match=f"nothing is left: all that was selected {cause}$"):
        rows(make(**changes))


@pytest.mark.parametrize(
    ("keyword", "unit", "janskys"),
    [("QuantumUnits", ["mJy"], 1e-3), ("UNIT", "uJy", 1e-6), ("QuantumUnits", "uncalib", 1), ("UNIT", "Jy", 1)],
)
def test_the_unit_of_the_data_holds_in_reading_and_writing(make, tmp_path, keyword, unit, janskys):
    main = {"CORRECTED_DATA": np.full((4, 1, 2), 5 + 0j)}
    path = make(main, [("", "CORRECTED_DATA", keyword, unit), ("", "DATA", "UNIT", "K")])
    data = ct.read(path)
    np.testing.assert_allclose([data.vis / janskys, data.weights * janskys**2], [[5] * 4, [2] * 4])
    np.testing.assert_allclose(ct.read(path, polarisation="XX").vis, 5 * janskys)
    data.write_ms(tmp_path / "left.ms", data.vis / 4, residual=True)
    for column in "data", "corrected":
        assert_same(ct.read(tmp_path / "left.ms", data_column=column), data.replace(vis=0.75 * data.vis), rtol=1e-6)
    with pytest.raises(ValueError, match="the unit of DATA is 'K', which cannot be converted to Jy; convert"):
        ct.read(path, data_column="data")


@pytest.mark.parametrize(("unit", "expected"), [("mJy", 5e-3), ("K", 5)])
def test_a_column_with_no_unit_beside_data_with_one(make, rows, unit, expected):
    assert rows(make({"CORRECTED_DATA": np.full((4, 1, 2), 5 + 0j)}, [("", "DATA", "UNIT", unit)])) == [expected] * 4


def test_other_units(make):
    stated = {
        ("", "UVW"): ["km", "m", "km"],
        ("", "TIME"): ["d"],
        ("SPECTRAL_WINDOW", "CHAN_FREQ"): ["kHz"],
        ("SPECTRAL_WINDOW", "CHAN_WIDTH"): ["MHz"],
        ("FIELD", "PHASE_DIR"): ["deg", "deg"],
        ("ANTENNA", "DISH_DIAMETER"): ["cm"],
    }
    units = [(*place, "QuantumUnits", unit) for place, unit in stated.items()]
    data = ct.read(make(units=units, ANTENNA={"DISH_DIAMETER": [1200.0] * 5}))
    np.testing.assert_allclose([data.u[0], data.v[0], data.w[0]], np.array([1e3, 2, 3e3]) * 1e14 / LIGHT)
    np.testing.assert_allclose(data.phase_centre, np.radians([1, -0.5]))
    assert (data.time[0], data.windows[0, 0].width, data.pointings[0].dishes) == (172_800, 1e6, (12, 12))


@pytest.mark.parametrize("name", ["RESIDUAL", "residual", "PEELED", "peeled_data"])
def test_a_data_column_of_any_name(make, rows, name):
    path = make({"RESIDUAL": np.full((4, 1, 2), 7 + 0j), "Peeled_Data": np.full((4, 1, 2), 7 + 0j)})
    assert rows(path, data_column=name) == [7] * 4
    with pytest.raises(ValueError, match="no data column WEIGHT; choose from .*RESIDUAL"):
        rows(path, data_column="WEIGHT")


def feeds(*kinds, window=-1):
    cells = {"ANTENNA_ID": range(len(kinds)), "SPECTRAL_WINDOW_ID": [window] * len(kinds)}
    return cells | {"POLARIZATION_TYPE": list(map(list, kinds))}


def test_mixed_feeds(make, rows):
    path = make({"DATA_DESC_ID": HALVES}, FEED=feeds("XY", "XY", "XY", "RL", "XY", window=1))
    with pytest.raises(ValueError, match="FEED table gives circular feeds to antenna 3,.*Flag those"):
        rows(path)
    assert (rows(path, spw=0), rows(path, polarisation="XX")) == ([1, 2], [1, 2, 3, 4])
    put(path, FLAG=[None, None, np.ones((1, 2), bool)])
    assert rows(path) == [1, 2, 4]


def test_like_feeds_under_other_names_give_only_stokes_i(make, rows):
    path = make(FEED=feeds(*["RL"] * 5))
    assert rows(path) == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="circular feeds"):
        rows(path, stokes="Q")


def test_correlations_that_are_named_as_mixed(make):
    with pytest.raises(ValueError, match="feeds are mixed; choose from RX, LY"):
        ct.read(make(POLARIZATION={"CORR_TYPE": np.array([[13, 16]] * 2)}))

"""Measurement Sets whose optional columns are filled in some rows, whose fields move, or whose names are odd."""

import numpy as np
import pytest

import cittert as ct
from cittert._files import correlations, ms_read

from .measurement_sets import create, opened, put, tables

pytestmark = pytest.mark.filterwarnings("error")

ALL, EARLY, LATE = range(4), (0, 1), (2, 3)
OPTIONAL = {"CORRECTED_DATA": 3 + 0j, "MODEL_DATA": 5 + 0j, "WEIGHT_SPECTRUM": 7.0, "SIGMA_SPECTRUM": 0.25}


@pytest.fixture
def make(tmp_path):
    def make(names=("a", "a"), centres=None, sigma=0.5, **filled):
        """Two fields of two rows, with two channels of XX. DATA and WEIGHT are 1, and `filled` lists others' rows."""
        main = {"UVW": np.arange(12.0).reshape(4, 3), "ANTENNA2": [1] * 4, "FIELD_ID": [0, 0, 1, 1]}
        main |= {"DATA": np.ones((4, 2, 1), complex), "FLAG": np.zeros((4, 2, 1), bool)}
        main |= {"WEIGHT": np.ones((4, 1)), "SIGMA": np.full((4, 1), sigma)}
        for name, rows in filled.items():
            main[name] = [np.full((2, 1), OPTIONAL[name]) if row in rows else None for row in ALL]
        subtables = {
            "SPECTRAL_WINDOW": {"CHAN_FREQ": np.array([[1e11, 2e11]])},
            "POLARIZATION": {"CORR_TYPE": np.array([[9]])},
            "FIELD": {"NAME": names, "PHASE_DIR": np.array(centres or [[[0.0, 0.0]]] * 2)},
        }
        return create(tmp_path / "a.ms", main, subtables)

    return make


def by_row(column):
    return list(np.round(column[::2], 4))


@pytest.mark.parametrize("piece", [1, 10**6])
@pytest.mark.parametrize(
    ("filled", "column", "weights"),
    [
        ({"WEIGHT_SPECTRUM": EARLY}, None, [7, 7, 1, 1]),
        ({"WEIGHT_SPECTRUM": (1, 3)}, None, [1, 7, 1, 7]),
        ({"SIGMA_SPECTRUM": ALL}, None, [1, 1, 1, 1]),
        ({"CORRECTED_DATA": ALL, "SIGMA_SPECTRUM": ALL, "WEIGHT_SPECTRUM": LATE}, None, [1, 1, 7, 7]),
        ({"CORRECTED_DATA": ALL, "MODEL_DATA": ALL}, "model", [1, 1, 1, 1]),
        ({"CORRECTED_DATA": ALL, "WEIGHT_SPECTRUM": ALL}, "data", [4, 4, 4, 4]),
        ({"CORRECTED_DATA": ALL, "SIGMA_SPECTRUM": LATE}, "data", [4, 4, 16, 16]),
        ({"CORRECTED_DATA": LATE}, "data", [1, 1, 4, 4]),
        ({"CORRECTED_DATA": (), "WEIGHT_SPECTRUM": ()}, None, [1, 1, 1, 1]),
        ({"CORRECTED_DATA": ALL, "WEIGHT_SPECTRUM": EARLY, "sigma": 1.0}, "data", [7, 7, 1, 1]),
        ({"CORRECTED_DATA": ALL, "sigma": 0.0}, "data", [1, 1, 1, 1]),
    ],
)
def test_each_row_has_the_weights_of_its_column_and_keeps_them_in_a_copy(
    make, tmp_path, monkeypatch, piece, filled, column, weights
):
    monkeypatch.setattr(correlations, "VALUES_PER_PIECE", piece)
    data = ct.read(make(**filled), data_column=column)
    assert by_row(data.weights) == weights
    data.write_ms(tmp_path / "copy.ms", data.vis)
    assert by_row(ct.read(tmp_path / "copy.ms", data_column="data").weights) == weights


def test_a_copy_made_from_uncalibrated_data_has_their_weights_in_corrected_data(make, tmp_path):
    path = make(CORRECTED_DATA=ALL, SIGMA_SPECTRUM=LATE, WEIGHT_SPECTRUM=(0, 3))
    ct.read(path, data_column="data").write_ms(tmp_path / "copy.ms", np.ones(8))
    with opened(tmp_path / "copy.ms") as copy:
        assert list(copy.getcol("WEIGHT").flat) == [4] * 4
        assert [copy.getcell("WEIGHT_SPECTRUM", row)[0, 0] for row in (0, 3)] == [4, 16]


def test_a_cell_with_no_elements_is_empty(make):
    path = make(WEIGHT_SPECTRUM=ALL)
    put(path, WEIGHT_SPECTRUM=[None, None, np.zeros((0, 0), np.float32)])
    assert by_row(ct.read(path).weights) == [7, 7, 1, 7]


@pytest.mark.parametrize(("rows", "calibrated"), [(EARLY, 0), (LATE, 1)])
@pytest.mark.parametrize("reader", [ct.read, ct.read_pieces])
def test_raw_data_never_fill_in_for_corrected_data(make, monkeypatch, rows, calibrated, reader):
    monkeypatch.setattr(ms_read, "ROWS_IN_RUN", 2)
    path = make(CORRECTED_DATA=rows)
    for field in None, 1 - calibrated:
        with pytest.raises(ValueError, match="CORRECTED_DATA is empty in 2 of .*field= or spw=.*data_column="):
            reader(path, field=field)
    assert by_row(ct.read(path, field=calibrated).vis) == [3, 3]
    assert by_row(ct.read(path, data_column="data").vis) == [1] * 4


@pytest.mark.parametrize("column", ["CORRECTED_DATA", "MODEL_DATA"])
def test_a_column_that_is_asked_for_must_be_filled(make, column):
    path = make(**{column: LATE})
    with pytest.raises(ValueError, match=f"{column} is empty in 2 of the 4 rows chosen, first in row 0.*field="):
        ct.read(path, data_column=column)
    assert set(ct.read(path, data_column=column, field=1).vis) == {OPTIONAL[column]}
    put(path, FLAG_ROW=[True, True, False, False])
    assert by_row(ct.read(path, data_column=column).vis) == [OPTIONAL[column]] * 2


def with_field_column(path, name, cells):
    with opened(path / "FIELD", readonly=False) as fields:
        fields.addcols(tables.makescacoldesc(name, 0))
        fields.putcol(name, cells)
        if name == "PhaseDir_Ref":
            fields.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "VarRefCol": name})
    return path


@pytest.mark.parametrize(
    "build",
    [
        lambda make: with_field_column(make(["Titan", "Pallas"]), "EPHEMERIS_ID", [0, 1]),
        lambda make: with_field_column(make(["Titan", "Titan"]), "EPHEMERIS_ID", [0, -1]),
        lambda make: with_field_column(make(["Mars", "Jupiter"]), "PhaseDir_Ref", [34, 35]),
        lambda make: make(centres=[[[0.0, 0.0], [1e-7, 0.0]], [[0.0, 0.0], [0.0, 1e-7]]]),
    ],
    ids=["ephemerides", "one fixed", "frames", "polynomials"],
)
def test_moving_targets_are_kept_apart(make, build):
    path = build(make)
    with pytest.raises(ValueError, match="same moving target; choose one with field="):
        ct.read(path)
    assert len(ct.read(path, field=1)) == 4


@pytest.mark.parametrize(
    ("names", "ephemerides"), [(["Titan", "titan"], [0, 1]), (["Titan", "again"], [0, 0]), (["a", "b"], [-1, -1])]
)
def test_fields_that_move_together_are_one(make, names, ephemerides):
    assert len(ct.read(with_field_column(make(names), "EPHEMERIS_ID", ephemerides))) == 8


def test_a_mosaic_of_a_moving_target(make):
    path = with_field_column(make(centres=[[[0.0, 0.0]], [[1e-5, 0.0]]]), "EPHEMERIS_ID", [0, 0])
    with pytest.raises(ValueError, match="different phase centres"):
        ct.read(path)


@pytest.mark.parametrize(("names", "field"), [(["1", "0"], 1), (["1", "disc\0old"], "disc"), (["a", "1924"], "1924")])
def test_odd_names(make, names, field):
    path = make(names, CORRECTED_DATA=LATE)
    assert by_row(ct.read(path, field=field).vis) == [3, 3]

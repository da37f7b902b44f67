"""`read_pieces` gives the rows that `read` does."""

import numpy as np
import pytest
from isolation import with_peak_memory

import cittert as ct
from cittert import arcsec
from cittert._files import ms_read

from .measurement_sets import opened
from .mosaics import OFFSETS, SOURCE, ra_and_dec, write_mosaic
from .support import LABELS, noise, public_data

pytestmark = pytest.mark.filterwarnings("error")


def assert_same_rows(path, rows, **options):
    whole, pieces = ct.read(path, **options), list(ct.read_pieces(path, rows=rows, **options))
    assert len(pieces) > 1
    assert max(map(len, pieces)) <= rows
    for name in "u", "v", "w", "vis", "weights", "frequency", "pointing", *LABELS:
        if (expected := getattr(whole, name)) is not None:
            found = np.concatenate([getattr(piece, name) for piece in pieces])
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * np.abs(expected).max(), err_msg=name)
    for piece in pieces:
        assert [one[2:] for one in piece.pointings] == [one[2:] for one in whole.pointings]
        assert piece.phase_centre == pytest.approx(whole.phase_centre, abs=1e-14)
        assert ("mosaic" in repr(piece)) == ("mosaic" in repr(whole))


@pytest.mark.parametrize(
    "options", [{}, {"field": 1}, {"field": [0, 2], "stokes": "Q"}, {"phase_centre": ra_and_dec(1e-4, 0)}], ids=str
)
@pytest.mark.parametrize("run", [1000, 17])
def test_a_mosaic(mosaic_path, options, run, monkeypatch):
    monkeypatch.setattr(ms_read, "ROWS_IN_RUN", run)
    assert_same_rows(mosaic_path, 40, **options)


def test_a_flagged_field_has_no_say_in_the_centre(tmp_path):
    path = write_mosaic(tmp_path / "a.ms")
    with opened(path, readonly=False) as table:
        table.putcol("FLAG_ROW", (table.getcol("FIELD_ID") == 0) | (np.arange(table.nrows()) % 24 < 15))
    assert_same_rows(path, 20)


def test_several_files(tmp_path, mosaic_path):
    assert_same_rows([write_mosaic(tmp_path / "a.ms", OFFSETS[:1] * 2), mosaic_path], 60)


def test_tables(tmp_path):
    noise(25).write(tmp_path / "a.txt")
    noise(12, 1).write(tmp_path / "b.npz")
    assert_same_rows([tmp_path / "a.txt", tmp_path / "b.npz"], 10)


@pytest.mark.parametrize("name", ["mojave.uvfits", "alma.ms.tar.gz"])
def test_public_files(name):
    pytest.importorskip("astropy")
    assert_same_rows(public_data(name), 200)


def test_faults_come_before_the_first_piece(mosaic_path, tmp_path):
    for options, message in [({"field": "none"}, "no data for field"), ({"spw": 3}, "window 3"), ({"rows": 0}, "rows")]:
        with pytest.raises(ValueError, match=message):
            ct.read_pieces(mosaic_path, **options)
    with pytest.raises(FileNotFoundError):
        ct.read_pieces(tmp_path / "none.ms")


def test_a_plan_of_a_mosaics_pieces_has_its_beams_and_w(mosaic_path, mosaic):
    field = {"field_radius": 0.1 * arcsec, "field_centre": SOURCE}
    plan, plain = ct.Plan.from_pieces(ct.read_pieces(mosaic_path, rows=30), **field), mosaic.plan(tolerance=1e-11)
    assert len(plan.beam) == len(plain.beam) == 6
    calibration = ct.Calibration(gain=[1, 0.9])
    place = {"dra": SOURCE[0], "ddec": SOURCE[1]}
    for model in ct.Point(1.0, **place), ct.Disk(1.0, 0.1 * arcsec, **place):
        assert plan.chi2(model, calibration) == pytest.approx(plain.chi2(model, calibration), rel=1e-7)


@pytest.mark.parametrize("rows", [4, 50])
def test_a_list_of_beams_is_for_the_pointings_of_the_whole(tmp_path, rows):
    path = write_mosaic(tmp_path / "a.ms", dishes=(12.0, 7.0))
    whole, point = ct.read(path), ct.Point(1.0, dra=SOURCE[0], ddec=SOURCE[1])
    beams = [ct.AiryBeam(8.0 + place, one.dra, one.ddec) for place, one in enumerate(whole.pointings)]
    plan = ct.Plan.from_pieces(ct.read_pieces(path, rows=rows), field_radius=20 * arcsec, beam=beams)
    assert plan.chi2(point) == pytest.approx(whole.plan(beam=beams).chi2(point), rel=1e-7)


def test_pieces_are_selected_from_by_a_mask(mosaic_path, mosaic):
    pieces, point = list(ct.read_pieces(mosaic_path, rows=30)), ct.Point(1.0)
    with pytest.raises(ValueError, match=r"pass a mask: data.select\(data.field =="):
        ct.Plan.from_pieces((piece.select(field=0) for piece in pieces), field_radius=arcsec)
    plan = ct.Plan.from_pieces((piece.select(piece.field == 0) for piece in pieces), field_radius=arcsec)
    assert plan.chi2(point) == pytest.approx(mosaic.select(field=0).plan().chi2(point), rel=1e-7)


def test_fields_that_were_read_apart_are_a_mosaic(mosaic_path, mosaic):
    fields = [ct.read(mosaic_path, field=field, phase_centre=mosaic.phase_centre) for field in range(3)]
    plan = ct.Plan.from_pieces(fields, field_radius=20 * arcsec)
    assert plan.chi2(ct.Point(1.0, dra=SOURCE[0], ddec=SOURCE[1])) < 1e-3


def test_only_a_piece_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr(ms_read, "ROWS_IN_RUN", 200)
    path = write_mosaic(tmp_path / "a.ms", times=200)
    whole = len(ct.read(path)) * 64
    rows, peak = with_peak_memory(lambda: sum(map(len, ct.read_pieces(path, rows=400, progress=False))))
    assert rows == 14_400
    assert peak < whole / 2

"""Reading Measurement Sets, and writing models into copies of them."""

import pickle
import shutil
import tarfile

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec
from cittert._files import correlations, ms_write

from .measurement_sets import create, opened, put
from .support import assert_same, fringe

# Window 0 has three channels and four correlations, and window 1 has two of each. Their rows alternate.
FREQUENCIES = [np.array([230e9, 231e9, 232e9]), np.array([101e9, 100e9])]
CORRELATIONS = [[9, 10, 11, 12], [9, 12]]
FIELD = [0] * 8 + [1] * 2
AUTOCORRELATION, FLAGGED_ROW = 2, 4
CELLS = [(row, channel) for row in (0, 6, 1, 3, 5, 7) for channel in range(3 - row % 2) if (row, channel) != (0, 1)]


def build(path):
    rng = np.random.default_rng(0)
    shapes = [(len(FREQUENCIES[row % 2]), len(CORRELATIONS[row % 2])) for row in range(10)]
    flags = [np.zeros(shape, bool) for shape in shapes]
    flags[0][1] = flags[6][2, 3] = True
    main = {
        "UVW": rng.normal(0, 200, (10, 3)),
        "ANTENNA2": [int(row != AUTOCORRELATION) for row in range(10)],
        "FIELD_ID": FIELD,
        "DATA_DESC_ID": [1, 0] * 5,
        "FLAG": flags,
        "FLAG_ROW": [row == FLAGGED_ROW for row in range(10)],
        "DATA": [np.full(shape, 7 + 1j) for shape in shapes],
        "CORRECTED_DATA": [rng.normal(size=shape) + 1j * rng.normal(size=shape) for shape in shapes],
        "WEIGHT": [np.full(shape[1], 5.0) for shape in shapes],
        "WEIGHT_SPECTRUM": [rng.uniform(1, 2, shape) for shape in shapes],
    }
    subtables = {
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [1, 0], "POLARIZATION_ID": [1, 0]},
        "SPECTRAL_WINDOW": {"CHAN_FREQ": FREQUENCIES},
        "POLARIZATION": {"CORR_TYPE": list(map(np.array, CORRELATIONS))},
        "FIELD": {"NAME": ["disc", "quasar"], "PHASE_DIR": np.array([[[1.0, -0.5]], [[1.1, -0.5]]])},
    }
    return create(path, main, subtables)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return build(tmp_path_factory.mktemp("template") / "a.ms")


@pytest.fixture
def ms(template, tmp_path):
    return shutil.copytree(template, tmp_path / "a.ms")


@pytest.fixture
def disc(ms):
    return ct.read(ms, field="disc")


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("piece", [1, 10**6])
def test_equals_a_reading_cell_by_cell(ms, monkeypatch, piece):
    monkeypatch.setattr(correlations, "VALUES_PER_PIECE", piece)
    expected = []
    with opened(ms) as table:
        for row, channel in sorted(CELLS, key=lambda cell: 1 - cell[0] % 2):
            cell, frequency = table[row], FREQUENCIES[row % 2][channel]
            weights = (cell["WEIGHT_SPECTRUM"] * ~cell["FLAG"])[channel, [0, -1]].astype(float)
            vis = np.average(cell["CORRECTED_DATA"][channel, [0, -1]], weights=weights)
            expected.append((*cell["UVW"][:2] * frequency / LIGHT, vis, weights.sum(), frequency))
    assert_same(ct.read(ms, field=0), ct.Visibilities(*zip(*expected, strict=True)))


def test_selection(ms):
    assert set(ct.read(ms, field="disc", spw=1).frequency) == {100e9, 101e9}
    assert len(ct.read(ms, field=["quasar"])) == 5
    np.testing.assert_allclose(ct.read(ms, field=0, data_column="data").vis, 7 + 1j)
    assert len(ct.read(ms, field=0, spw=0, polarisation="YX", data_column="corrected")) == 5


def test_weights_for_whole_rows(ms):
    with opened(ms, readonly=False) as table:
        table.removecols("WEIGHT_SPECTRUM")
    assert sorted(ct.read(ms, field=0).weights) == [5] + [10] * (len(CELLS) - 1)


def test_fields_with_one_centre_are_read_together(ms):
    put(ms / "FIELD", PHASE_DIR=[None, np.array([[1.0 - 2 * np.pi, -0.5]])])
    assert len(ct.read(ms)) == len(CELLS) + 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field": "moon"}, "no data for field 'moon'"),
        ({"field": 0, "spw": 5}, "no data for spectral window 5; the windows are 0, 1"),
        ({"field": 0, "data_column": "model"}, "no data column model; choose from .*CORRECTED_DATA"),
        ({"field": 0, "polarisation": "XY"}, "no polarisation XY; choose from XX, YY"),
        ({"wavelength": 1e-3}, "wavelength= does not apply"),
    ],
)
def test_bad_selections(ms, options, message):
    with pytest.raises(ValueError, match=message):
        ct.read(ms, **options)


def test_a_calibrator_is_not_taken_into_a_mosaic_unasked(ms):
    for read in ct.read, ct.read_pieces:
        with pytest.raises(ValueError, match="'disc' and 'quasar' are too far apart.*field="):
            read(ms)
    assert len(ct.read(ms, field=["disc", "quasar"])) == len(CELLS) + 5


def test_other_folders(ms):
    with pytest.raises(ValueError, match="has no table.dat"):
        ct.read(ms.parent)
    with pytest.raises(ValueError, match="has no UVW"):
        ct.read(ms / "FIELD")


@pytest.mark.parametrize("name", ["table.dat", "table.f0", "table.f0i", "SPECTRAL_WINDOW/table.f0i"])
def test_a_truncated_part(ms, name):
    whole = (ms / name).read_bytes()
    (ms / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="truncated or damaged"):
        ct.read(ms, field=0)


def test_an_archive_whole_and_cut_between_members(ms, disc, tmp_path):
    path = tmp_path / "a.tar"
    with tarfile.open(path, "w") as archive:
        archive.add(ms, "delivery/a.ms")
    assert_same(ct.read(path, field=0), disc)
    with tarfile.open(path) as archive:
        last = archive.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:last])
    with pytest.raises(ValueError, match="truncated"):
        ct.read(path, field=0)


def test_progress(ms, capsys, monkeypatch):
    tqdm = pytest.importorskip("tqdm")
    bar = tqdm.tqdm
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: bar(**options | {"delay": 0}))
    ct.read(ms, field=0, progress=False)
    assert capsys.readouterr() == ("", "")
    ct.read(ms, field=0)
    assert "Reading: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("piece", [1, 10**6])
def test_model_and_residuals_go_into_copies(ms, tmp_path, monkeypatch, piece):
    monkeypatch.setattr(correlations, "VALUES_PER_PIECE", piece)
    before = snapshot(ms)
    disc = ct.read(ms, field=0)
    point, vis = ct.Point(0.5, dra=0.3 * arcsec), 0.5 * fringe(disc, 0.3 * arcsec, 0)
    disc.write_ms(tmp_path / "model.ms", point)
    disc.write_ms(tmp_path / "residual.ms", point, residual=True)
    assert snapshot(ms) == before
    for column in ("data", "corrected"):
        assert_same(ct.read(tmp_path / "model.ms", field=0, data_column=column), disc.replace(vis=vis), rtol=1e-6)
    assert_same(ct.read(tmp_path / "residual.ms", field=0), disc.replace(vis=disc.vis - vis), rtol=1e-5)

    cross = {"field": 0, "spw": 0, "polarisation": "XY"}
    assert not ct.read(tmp_path / "model.ms", **cross).vis.any()
    assert_same(ct.read(tmp_path / "residual.ms", **cross), ct.read(ms, **cross))
    with pytest.raises(ValueError, match="nothing is left"):
        ct.read(tmp_path / "model.ms", field="quasar")


def test_corrected_data_go_into_a_copy(ms, disc, tmp_path):
    solutions = disc.plan(gains=ct.Gains(1.0, 0.3)).solve_gains(ct.Point(0.5))
    factor = solutions.gain[0] * solutions.gain[1].conj()
    assert abs(np.log(factor).real) > 0.01 and abs(np.angle(factor)) > 0.01
    disc.write_ms(tmp_path / "corrected.ms", solutions)
    for choice in {}, {"spw": 0, "polarisation": "XY"}:
        before = ct.read(ms, field=0, **choice)
        expected = before.replace(vis=before.vis / factor, weights=before.weights * abs(factor) ** 2)
        assert_same(ct.read(tmp_path / "corrected.ms", field=0, **choice), expected, rtol=1e-5)


def test_rows_go_back_to_their_places_after_selecting_shifting_and_joining(ms, disc, tmp_path):
    low, high = (ct.read(ms, field=0, spw=window) for window in (1, 0))
    data = high.join(low).shift(dra=0.3 * arcsec).select(frequency=(100.5e9, None)).select(slice(None, None, -1))
    data = pickle.loads(pickle.dumps(data.shift(ddec=0.1 * arcsec).replace(weights=1.0)))
    data.write_ms(tmp_path / "model.ms", np.ones(len(data)))
    kept = disc.select(disc.frequency > 100.5e9)
    expected = kept.replace(vis=fringe(kept, 0.3 * arcsec, 0.1 * arcsec))
    assert_same(ct.read(tmp_path / "model.ms", field=0), expected, rtol=1e-6)


def test_a_set_that_refers_to_another_does_not_write_through(ms, tmp_path):
    with opened(ms) as table:
        table.query("FIELD_ID == 0", name=str(tmp_path / "view.ms")).close()
    before = snapshot(ms)
    ct.read(tmp_path / "view.ms").write_ms(tmp_path / "model.ms", np.ones(len(CELLS)))
    assert snapshot(ms) == before
    np.testing.assert_allclose(ct.read(tmp_path / "model.ms").vis, 1)


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_nothing(ms, disc, tmp_path, monkeypatch, failure):
    def fill_then_fail(*arguments, fill=ms_write._Writer.fill):
        fill(*arguments)
        raise failure

    monkeypatch.setattr(ms_write._Writer, "fill", fill_then_fail)
    with pytest.raises(failure):
        disc.write_ms(tmp_path / "model.ms", disc.vis)
    assert list(tmp_path.iterdir()) == [ms]


def test_writes_that_are_refused(ms, disc, tmp_path):
    with pytest.raises(FileExistsError, match="never overwritten"):
        disc.write_ms(ms, disc.vis)
    with pytest.raises(ValueError, match="inside the original"):
        disc.write_ms(ms / "model.ms", disc.vis)
    with pytest.raises(ValueError, match="not deprojected"):
        disc.deproject(inc=0.5, pa=0).write_ms(tmp_path / "model.ms", disc.vis)
    with pytest.raises(ValueError, match="for each of 13 rows"):
        disc.write_ms(tmp_path / "model.ms", disc.vis[1:])
    with opened(ms, readonly=False) as table:
        table.removerows([0])
    with pytest.raises(ValueError, match="has changed since it was read"):
        disc.write_ms(tmp_path / "model.ms", disc.vis)
    assert list(tmp_path.iterdir()) == [ms]

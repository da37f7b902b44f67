"""Reading, joining, storing and writing back observations of several fields."""

import pickle

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec, deg

from .measurement_sets import column, put
from .mosaics import CENTRE, FREQUENCIES, OFFSETS, SOURCE, START, axes, expected, ra_and_dec, vector, write_mosaic
from .support import LABELS, assert_same, assert_whole, noise, stored
from .test_ms_conventions import with_field_column

pytestmark = pytest.mark.filterwarnings("error")


def source_about(data):
    return (axes(*data.phase_centre) @ vector(*SOURCE))[:2]


def assert_shows_the_source(data):
    np.testing.assert_allclose(data.vis, expected(data, source_about(data)), atol=1e-6)


def test_fields_are_turned_to_their_mean(mosaic):
    np.testing.assert_allclose(mosaic.phase_centre, CENTRE, rtol=0, atol=1e-12)
    np.testing.assert_allclose([one[:2] for one in mosaic.pointings], np.repeat(OFFSETS, 2, axis=0), atol=1e-12)
    assert [one.dishes for one in mosaic.pointings[:2]] == [(7, 7), (12, 12)]
    assert_shows_the_source(mosaic)
    assert np.abs(mosaic.vis - expected(mosaic.replace(w=-mosaic.w))).max() > 0.01


def test_any_centre_may_be_chosen(mosaic_path):
    centre = ra_and_dec(0.2 * deg, -0.1 * deg)
    for data in ct.read(mosaic_path, phase_centre=centre), ct.read(mosaic_path, field=1, phase_centre=centre):
        assert data.phase_centre == centre
        np.testing.assert_allclose(data.vis, expected(data, source_about(data)), atol=1e-4)


def test_columns_and_their_order(mosaic_path):
    data, rows = ct.read(mosaic_path, field=1), column(mosaic_path, "FIELD_ID") == 1
    names = {"time": "TIME", "antenna1": "ANTENNA1", "antenna2": "ANTENNA2", "field": "FIELD_ID"}
    for name, in_file in (names | {"dataset": "OBSERVATION_ID"}).items():
        assert np.array_equal(getattr(data, name), np.repeat(column(mosaic_path, in_file)[rows], 4))
    assert (list(data.channel), set(data.spw)) == ([0, 1, 2, 3] * rows.sum(), {0})
    uvw = column(mosaic_path, "UVW")[rows] / LIGHT
    assert np.array_equal([data.u, data.v, data.w], (uvw.T[..., None] * FREQUENCIES).reshape(3, -1))
    assert data.phase_centre == ra_and_dec(*OFFSETS[1])


def test_files_read_together_or_joined_show_one_sky(tmp_path):
    paths = [write_mosaic(tmp_path / "a.ms", OFFSETS[:1], (12.0, 7.0)), write_mosaic(tmp_path / "b.ms", OFFSETS[1:])]
    first, second = map(ct.read, paths)
    together, joined = ct.read(paths), first.join(second)
    np.testing.assert_allclose(together.phase_centre, CENTRE, rtol=0, atol=1e-12)
    assert joined.phase_centre == first.phase_centre
    assert_same(joined.select(dataset=[0, 1]), first, rtol=0)
    for data in together, joined, ct.read(paths, phase_centre=ra_and_dec(*SOURCE)):
        assert list(np.bincount(data.dataset)) == [96, 96, 192]
        assert repr(data).endswith("a mosaic>")
        assert_shows_the_source(data)


def test_parts_that_were_shifted_are_aligned_only_when_asked(mosaic_path):
    first, second = ct.read(mosaic_path, field=0).shift(dra=arcsec), ct.read(mosaic_path, field=1).shift(ddec=arcsec)
    with pytest.warns(UserWarning, match="shifted by different amounts.*align=True"):
        joined = first.join(second)
    assert joined.phase_centre is None
    assert np.array_equal(joined.vis, np.append(first.vis, second.vis))
    assert_same(first.join(second, align=False), joined, rtol=0)
    aligned = first.join(second, align=True)
    assert aligned.phase_centre == first.phase_centre
    assert_shows_the_source(aligned.shift(dra=-arcsec))


def test_the_centre_and_the_pointings_follow_a_shift(mosaic):
    moved = mosaic.shift(dra=SOURCE[0]).shift(ddec=SOURCE[1])
    np.testing.assert_allclose(moved.phase_centre, ra_and_dec(*SOURCE), rtol=0, atol=1e-12)
    np.testing.assert_allclose(moved.pointings[0][:2], OFFSETS[0] - SOURCE)
    assert np.array_equal([moved.u, moved.v, moved.w], [mosaic.u, mosaic.v, mosaic.w])
    np.testing.assert_allclose(moved.replace(phase_centre=(1.0, 1.2)).phase_centre, (1.0, 1.2), rtol=1e-14)


def test_frames(tmp_path):
    icrs, j2000, b1950, galactic = (
        write_mosaic(tmp_path / f"{frame}.ms", OFFSETS[:1] if frame != "GALACTIC" else OFFSETS, frame=frame, seed=seed)
        for seed, frame in enumerate(["ICRS", "J2000", "B1950", "GALACTIC"])
    )
    with pytest.warns(UserWarning, match="J2000 and others in ICRS"):
        assert_shows_the_source(ct.read([icrs, j2000]))
    with pytest.raises(ValueError, match=r"the files have their directions in different frames \(B1950.*, ICRS\)"):
        ct.read([icrs, b1950])
    with pytest.warns(UserWarning, match="different frames.*joined as they stand"):
        assert ct.read(icrs).join(ct.read(b1950)).phase_centre is None
    with pytest.raises(ValueError, match="in the frame GALACTIC"):
        ct.read(galactic)
    assert ct.read(galactic, field=0).phase_centre is None
    with pytest.raises(ValueError, match="different frames"):
        ct.read(with_field_column(galactic, "PhaseDir_Ref", [21, 21, 4]))


def test_moving_targets_in_two_files(tmp_path):
    fixed, moving, again = (write_mosaic(tmp_path / f"{seed}.ms", OFFSETS[:1], seed=seed) for seed in range(3))
    for path in (moving, again):
        with_field_column(path, "EPHEMERIS_ID", [0])
    assert ct.read([moving, again]).phase_centre is None
    with pytest.raises(ValueError, match="same moving target"):
        ct.read([fixed, moving])
    with pytest.warns(UserWarning, match="same moving target"):
        ct.read(fixed).join(ct.read(moving))
    with pytest.raises(ValueError, match="phase_centre= needs"):
        ct.read(moving, phase_centre=CENTRE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phase_centre": (165, -62)}, "multiply it by cittert.deg"),
        ({"phase_centre": 1.0}, r"must be \(ra, dec\)"),
        ({"phase_centre": (0, 1)}, "more than 90 degrees"),
        ({"stokes": "XX"}, "must be I, Q, U or V"),
        ({"stokes": "Q", "polarisation": "XX"}, "not both"),
    ],
)
def test_bad_options(mosaic_path, options, message):
    with pytest.raises(ValueError, match=message):
        ct.read(mosaic_path, **options)


@pytest.mark.parametrize(("stokes", "flux", "weight"), [("Q", 0.3, 3200), ("U", -0.2, 4800), ("v", 0.1, 4800)])
def test_stokes_parameters_of_linear_feeds_are_read_and_written(tmp_path, stokes, flux, weight):
    path = write_mosaic(tmp_path / "a.ms", stokes=(1, 0.3, -0.2, 0.1))
    put(path, FLAG=[np.tile([True, True, False, False], (4, 1))])
    data = ct.read(path, stokes=stokes)
    assert len(data) == len(ct.read(path)) - 4
    np.testing.assert_allclose(data.vis, flux * expected(data), atol=1e-6)
    np.testing.assert_allclose(data.weights, weight)
    data.write_ms(tmp_path / "residual.ms", 0.25 * data.vis, residual=True)
    assert_same(ct.read(tmp_path / "residual.ms", stokes=stokes), data.replace(vis=0.75 * data.vis), rtol=1e-5)


def test_a_model_goes_back_to_each_fields_own_centre(mosaic_path, tmp_path):
    data = ct.read(mosaic_path, phase_centre=ra_and_dec(*SOURCE))
    moved = pickle.loads(pickle.dumps(data.shift(dra=2 * arcsec)))
    moved.write_ms(tmp_path / "model.ms", expected(data, (0, 0)) * np.exp(-4j * np.pi * arcsec * data.u))
    np.testing.assert_allclose(column(tmp_path / "model.ms", "DATA"), column(mosaic_path, "DATA"), atol=1e-6)
    assert np.array_equal(column(tmp_path / "model.ms", "UVW"), column(mosaic_path, "UVW"))


def test_several_sets_get_a_copy_each(tmp_path):
    paths = [write_mosaic(tmp_path / "a.ms", OFFSETS[:1]), write_mosaic(tmp_path / "b.ms", OFFSETS[1:])]
    data, copies = ct.read(paths), [tmp_path / "c.ms", tmp_path / "d.ms"]
    with pytest.raises(ValueError, match=r"list of 2 paths, not 1: one for each of .*a\.ms, .*b\.ms"):
        data.write_ms(copies[0], data.vis)
    data.write_ms(copies, expected(data))
    for copy, original in zip(copies, paths, strict=True):
        np.testing.assert_allclose(column(copy, "DATA"), column(original, "DATA"), atol=1e-6)
    second = data.select(dataset=1)
    second.write_ms(tmp_path / "e.ms", second.vis, residual=True)
    assert np.abs(column(tmp_path / "e.ms", "DATA")).max() < 1e-6


def test_pickles_and_npz_keep_everything(mosaic, tmp_path):
    data = mosaic.shift(dra=arcsec).select(field=[0, 2])
    data.write(tmp_path / "a.npz")
    for twin in pickle.loads(pickle.dumps(data)), ct.read(tmp_path / "a.npz"), data.replace(weights=data.weights):
        assert_whole(twin, data)
    with pytest.raises(ValueError, match="cannot hold a mosaic's pointings; write an .npz"):
        data.select(data.channel == 0).write(tmp_path / "a.txt")


def test_stored_mosaics_open():
    data = stored("visibilities-format-1.1.pickle")
    assert_whole(stored("visibilities-format-1.1.npz"), data)
    assert all(getattr(data, name) is not None for name in LABELS)
    assert (data.time[0], data.pointings[0].telescope, repr(data)[-9:]) == (START, "ALMA", "a mosaic>")
    assert_shows_the_source(data.shift(dra=-arcsec))


def test_residuals_are_those_of_the_replaced_visibilities(mosaic, tmp_path):
    doubled, model = pickle.loads(pickle.dumps(mosaic.replace(vis=2 * mosaic.vis))), mosaic.vis / 4
    doubled.write_ms(tmp_path / "doubled.ms", model, residual=True)
    np.testing.assert_allclose(ct.read(tmp_path / "doubled.ms").vis, 1.75 * mosaic.vis, atol=1e-6)
    mosaic.residuals(model).write_ms(tmp_path / "twice.ms", model, residual=True)
    np.testing.assert_allclose(ct.read(tmp_path / "twice.ms").vis, 0.5 * mosaic.vis, atol=1e-6)


def test_separate_targets_are_joined_only_when_asked(mosaic, tmp_path):
    one = mosaic.select(field=0)
    other = one.replace(phase_centre=ra_and_dec(20 * deg, 0))
    with pytest.raises(ValueError, match="far apart.*align=False"):
        one.join(other)
    one.join(other, align=True).write(tmp_path / "both.npz")
    assert len(ct.read(tmp_path / "both.npz")) == 2 * len(one)
    assert len(one.join(other, align=False)) == 2 * len(one)


def test_slips_are_named(mosaic, tmp_path):
    with pytest.warns(UserWarning, match=r"they run from 2.3e\+11 to 2.315e\+11 Hz"):
        assert len(mosaic.select(frequency=(99, 101))) == 0
    with pytest.raises(ValueError, match="by number, not by the text '0'"):
        mosaic.select(spw="0")
    with pytest.raises(TypeError, match="by='dataset'"):
        mosaic.weight_scale("dataset")
    with pytest.raises(TypeError, match="path first"):
        mosaic.write_ms(ct.Point(1.0), tmp_path / "copy.ms")


def test_parts_from_opposite_sides_of_the_sky_are_joined_as_they_stand():
    here, there = (noise(5).replace(w=np.ones(5), phase_centre=(ra, 0.0)) for ra in (0.0, 2.0))
    with pytest.warns(UserWarning, match="more than 90 degrees apart, and are joined as they stand"):
        both = here.join(there)
    np.testing.assert_array_equal(both.vis, np.tile(here.vis, 2))
    with pytest.raises(ValueError, match="more than 90 degrees"):
        here.join(there, align=True)


def test_a_data_column_of_a_fixed_shape(tmp_path):
    assert_shows_the_source(ct.read(write_mosaic(tmp_path / "a.ms", shape=[len(FREQUENCIES), 4])))

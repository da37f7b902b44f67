"""Plans and figures of mosaics, against a sky that was worked out in vectors."""

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .mosaics import OFFSETS, SOURCE, ra_and_dec, write_mosaic
from .support import fringe, noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

POINT = ct.Point(1.0, dra=SOURCE[0], ddec=SOURCE[1])


def assert_predicts(data, model=POINT, **options):
    np.testing.assert_allclose(data.plan(**options).sample(model), data.vis, atol=1e-5)


def test_a_mosaic_gets_its_beams_and_w_unasked(mosaic):
    assert_predicts(mosaic)
    assert_predicts(mosaic.select(field=1, dataset=1))
    assert sorted(beam.diameter for beam in mosaic.plan().beam) == [6.25] * 3 + [10.7] * 3
    assert np.abs(mosaic.residuals(POINT, w=False).vis).max() > 0.01
    assert mosaic.plan(beam=None).beam is None


def test_a_plan_is_exact_after_a_shift(mosaic):
    moved = mosaic.shift(dra=40 * arcsec).shift(ddec=-30 * arcsec)
    assert_predicts(moved, ct.Point(1.0, dra=SOURCE[0] - 40 * arcsec, ddec=SOURCE[1] + 30 * arcsec))


def test_one_field_gets_them_too(mosaic_path):
    data = ct.read(mosaic_path, field=0, phase_centre=ra_and_dec(0, 0))
    assert_predicts(data)
    np.testing.assert_allclose(data.plan(beam=None, w=None).sample(POINT), fringe(data, *SOURCE), atol=1e-5)


def test_an_unknown_telescope_needs_a_beam_which_goes_to_each_pointing(tmp_path):
    data = ct.read(write_mosaic(tmp_path / "a.ms", dishes=(15.0,), telescope="NOEMA"))
    with pytest.raises(ValueError, match="only a guess.*beam=AiryBeam"):
        data.plan().chi2(POINT)
    assert_predicts(data, beam=ct.AiryBeam(15.0, blockage=0.75))
    assert_predicts(data, beam=[ct.AiryBeam(15.0, *offset, blockage=0.75) for offset in OFFSETS])


def test_beams_that_cannot_be_right(mosaic):
    with pytest.warns(ct.BeamWarning, match="dishes differ in size"):
        mosaic.plan(beam=ct.AiryBeam(10.7))
    with pytest.warns(ct.BeamWarning, match="all get one beam in one place"):
        mosaic.plan(beam=ct.AiryBeam(10.7, dra=arcsec))
    with pytest.raises(ValueError, match="2 beams for the data's 6 pointings"):
        mosaic.plan(beam=[ct.AiryBeam(10.7)] * 2)


def test_a_calibration_reaches_residuals_simulations_and_copies(mosaic, tmp_path):
    calibration = ct.Calibration(gain=[1, 1.2], dra=[0, 0.01 * arcsec], weight_scale=[1, 0.25])
    seen = mosaic.vis * np.where(mosaic.dataset, 1.2 * fringe(mosaic, 0.01 * arcsec, 0), 1)
    assert np.abs(mosaic.replace(vis=seen).residuals(POINT, calibration=calibration).vis).max() < 1e-5
    simulated = mosaic.simulate(POINT, seed=0, calibration=calibration)
    scales = simulated.weight_scale(POINT, by="dataset", calibration=calibration)
    assert scales == pytest.approx({0: 1, 1: 0.25}, rel=0.2)
    mosaic.write_ms(tmp_path / "model.ms", POINT, calibration=calibration)
    np.testing.assert_allclose(ct.read(tmp_path / "model.ms").vis, seen, atol=1e-5)


def test_the_profile_of_a_mosaic_shows_the_true_flux(mosaic):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(3)
    brighter = mosaic.replace(vis=mosaic.vis * np.where(mosaic.dataset, 1.5, 1))
    ct.plot.visibility_profile(brighter, POINT, axes=axes, calibration=ct.Calibration(gain=[1, 1.5]))
    for ax, flux in zip(axes, (1, 0), strict=False):
        scale = 1000 if "mJy" in ax.get_ylabel() else 1
        np.testing.assert_allclose(ax.lines[0].get_ydata() / scale, flux, atol=1e-5)


def test_dirty_images_about_another_centre():
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    data = noise(300).replace(vis=2 * fringe(noise(300), 21 * arcsec, -8 * arcsec))
    ct.plot.dirty_images(data, field_of_view=6 * arcsec, dra=20 * arcsec, ddec=-10 * arcsec, axes=ax)
    image = ax.images[0].get_array()
    row, column = np.unravel_index(image.argmax(), image.shape)
    np.testing.assert_allclose(ax.images[0].get_extent(), [23, 17, -13, -7])
    np.testing.assert_allclose([23 - 6 * column / len(image), -7 - 6 * row / len(image)], [21, -8], atol=0.05)


def test_the_contours_of_a_mosaic_follow_its_noise(mosaic, monkeypatch):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(1, 3)
    drawn = []
    monkeypatch.setattr(axes[2], "contour", lambda east, north, sigmas, *_, **__: drawn.append(sigmas))
    scattered = noise(len(mosaic))
    data = mosaic.replace(u=scattered.u / 2, v=scattered.v / 2).simulate(POINT, seed=0)
    with pytest.warns(UserWarning, match="curvature"):
        ct.plot.dirty_images(data, POINT, field_of_view=30 * arcsec, dra=10 * arcsec, axes=axes)
    assert [half.std() for half in np.array_split(drawn[0], 2, axis=1)] == pytest.approx([1, 1], abs=0.15)

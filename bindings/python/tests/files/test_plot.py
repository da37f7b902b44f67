"""What the figures show, read back from their artists."""

import numpy as np
import pytest
from isolation import run_python

import cittert as ct
from cittert import arcsec, deg

from .support import brightest, fringe, noise

figures = pytest.importorskip("matplotlib.figure")

NOISE = noise(3000)
DISC = ct.Gaussian(2.0, 0.2 * arcsec, inc=60 * deg, pa=30 * deg, dra=0.3 * arcsec)


def test_coverage_is_mirrored_with_east_to_the_left():
    ax = figures.Figure().subplots()
    assert ct.plot.uv_coverage(ct.Visibilities([1e5, 9e9], [2e5, 0], [0, 0], [1, 0]), ax=ax, c="red") is ax
    assert ax.lines[0].get_xydata().tolist() == [[100, 200], [-100, -200]]
    assert ax.xaxis_inverted() and ax.lines[0].get_color() == "red"
    assert ax.get_xlabel() == r"$u$ (k$\lambda$)"


@pytest.mark.parametrize("model", [DISC, DISC + ct.Point(0.0)])
def test_the_profile_is_deprojected_by_the_model(model):
    data = NOISE.replace(vis=NOISE.vis + NOISE.plan().sample(DISC))
    real, imaginary, residual = ct.plot.visibility_profile(data, model, bins=100)
    (x, y), (_, zero) = (
        next(line for line in ax.lines if line.get_label() == "Model").get_data() for ax in (real, imaginary)
    )
    np.testing.assert_allclose(y, 2 * np.exp(-2 * (np.pi * 0.2 * arcsec * x * 1e3) ** 2), atol=1e-3)
    np.testing.assert_allclose(zero, 0, atol=1e-5)
    assert np.std([line.get_ydata() for line in residual.lines[:2]]) == pytest.approx(1, abs=0.2)
    assert (real.get_ylabel(), residual.get_xlabel()) == ("Re $V$ (Jy)", r"Deprojected baseline (k$\lambda$)")


def test_dirty_images_show_each_source_at_its_flux_and_position():
    modelled, missed = 3 * fringe(NOISE, arcsec, 2 * arcsec), 1.5 * fringe(NOISE, -2 * arcsec, -arcsec)
    given = figures.Figure().subplots(1, 3)
    axes = ct.plot.dirty_images(NOISE.replace(vis=modelled + missed), modelled, field_of_view=6 * arcsec, axes=given)
    assert axes == list(given)
    np.testing.assert_allclose([brightest(ax) for ax in axes], [(3, 1, 2), (3, 1, 2), (1.5, -2, -1)], atol=0.06)
    assert axes[0].get_xlabel() == r"$\Delta$RA (arcsec)"


def test_robust_weighting_runs_from_natural_to_uniform():
    # Two uv cells: nine rows of 2 Jy in one, some of them mirrored, and one row of 4 Jy in the other.
    data = ct.Visibilities([2e5] * 5 + [-2e5] * 4 + [0], [0] * 9 + [5e5], [2] * 9 + [4], 100)
    images = [ct.plot.dirty_images(data, field_of_view=2 * arcsec, robust=robust) for robust in (None, 2, -2)]
    assert [brightest(ax)[0] for (ax,) in images] == pytest.approx([2.2, 2.2, 3], abs=1e-3)


def test_figures_of_data_alone_can_be_saved(tmp_path):
    profile, images = ct.plot.visibility_profile(NOISE), ct.plot.dirty_images(NOISE)
    assert (len(profile), len(images)) == (2, 1)
    for ax in (profile[0], images[0]):
        ax.figure.savefig(tmp_path / "figure.png", dpi=30)


def test_bad_input():
    with pytest.raises(ValueError, match="needs 3 axes, not 2"):
        ct.plot.visibility_profile(NOISE, DISC, axes=figures.Figure().subplots(2))
    with pytest.raises(ValueError, match="edges are in wavelengths"):
        ct.plot.visibility_profile(NOISE, bins=[0, 1])
    with pytest.raises(ValueError, match="cittert.arcsec"):
        ct.plot.dirty_images(NOISE, field_of_view=3.0)
    with pytest.raises(ValueError, match="nothing to plot"):
        ct.plot.uv_coverage(NOISE.replace(weights=0))


WITHOUT_EXTRAS = """
import pathlib, sys
sys.modules.update(dict.fromkeys(["astropy", "casacore", "matplotlib", "tqdm"]))
import cittert as ct
pathlib.Path("a.txt").write_text("1 2 3 4 5")
pathlib.Path("a.uvfits").write_text("SIMPLE  =")
pathlib.Path("table.dat").touch()
data = ct.read("a.txt", units="lambda")
for call in (lambda: ct.read("a.uvfits"), lambda: ct.read("."), lambda: ct.plot.uv_coverage(data)):
    try:
        call()
    except ImportError as error:
        print(str(error).split()[-1])
"""


def test_a_missing_library_is_needed_late_and_names_its_extra(tmp_path):
    script = f"import os; os.chdir({str(tmp_path)!r})" + WITHOUT_EXTRAS
    assert run_python("-c", script).split() == ['"cittert[files]"', '"cittert[ms]"', '"cittert[plot]"']


@pytest.mark.parametrize(("flux", "lowest"), [(1.0, 0.0), (-1.0, -1.0)])
def test_a_negative_source_gets_a_scale_that_shows_it(flux, lowest):
    (ax,) = ct.plot.dirty_images(NOISE.replace(vis=np.full(len(NOISE), flux)))
    norm = ax.images[0].norm
    assert norm.vmin / norm.vmax == lowest


@pytest.mark.parametrize("name", ct.plot.__all__)
def test_a_figure_refuses_what_is_not_visibilities(name):
    with pytest.raises(TypeError, match="from Visibilities, not from Plan"):
        getattr(ct.plot, name)(ct.Plan([1e5], [0.0]))

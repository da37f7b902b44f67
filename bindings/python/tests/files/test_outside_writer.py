"""UVFITS and Measurement Sets written by pyuvdata, which works out every baseline and phase itself."""

import warnings

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

from .support import assert_same, fringe

RA, DEC = 60 * deg, -30 * deg
EAST, NORTH = 1.5 * arcsec, -0.8 * arcsec
FREQUENCIES = np.array([230.0, 230.5, 231.0, 218.0, 217.5, 217.0]) * 1e9


def observe(pyuvdata):
    """A 1 Jy source at the phase centre, after which pyuvdata moves the centre away from it."""
    from astropy.coordinates import EarthLocation

    rng = np.random.default_rng(0)
    telescope = pyuvdata.Telescope.new(
        name="array",
        instrument="array",
        location=EarthLocation.from_geodetic(-67.75, -23.02, 5000),
        antenna_positions={number: rng.normal(0, 150, 3) for number in range(5)},
        feeds=["x", "y"],
        x_orientation="east",
        mount_type="alt-az",
        update_from_known=False,
    )
    observation = pyuvdata.UVData.new(
        freq_array=FREQUENCIES,
        channel_width=5e8,
        flex_spw_id_array=np.repeat([0, 1], 3),
        polarization_array=np.array([-5, -6, -7, -8]),  # XX, YY, XY, YX
        times=2458849.55 + np.arange(4) / 48,
        telescope=telescope,
        antpairs=[(a, b) for a in range(5) for b in range(a, 5)],
        do_blt_outer=True,
        vis_units="Jy",
        pol_convention="avg",
        empty=True,
    )
    observation.phase(ra=RA + EAST / np.cos(DEC), dec=DEC + NORTH, cat_name="source")
    observation.data_array[..., :2] = 1
    observation.phase(ra=RA, dec=DEC, cat_name="field")
    return observation


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pyuvdata = pytest.importorskip("pyuvdata")
    pytest.importorskip("casacore")
    from astropy.utils import iers

    folder = tmp_path_factory.mktemp("pyuvdata")
    with iers.conf.set_temp("auto_download", False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        observation = observe(pyuvdata)
        observation.write_uvfits(str(folder / "point.uvfits"))
        observation.write_ms(str(folder / "point.ms"))
        mosaic = observation.copy()
        for number, (east, north) in enumerate([(40, 0), (-30, 50)]):
            centre = {"ra": RA + east * arcsec / np.cos(DEC), "dec": DEC + north * arcsec, "cat_name": str(east)}
            mosaic.phase(**centre, select_mask=mosaic.time_array == np.unique(mosaic.time_array)[number])
        mosaic.write_uvfits(str(folder / "mosaic.uvfits"))
        mosaic.write_ms(str(folder / "mosaic.ms"))
        observation.pol_convention = "sum"
        observation.data_array /= 2
        observation.write_uvfits(str(folder / "summed.uvfits"))
        observation.write_ms(str(folder / "summed.ms"))
    return folder


@pytest.mark.parametrize("name", ["point.uvfits", "point.ms"])
def test_an_offset_source_is_on_the_right_side_of_the_sky(folder, name):
    data = ct.read(folder / name)
    assert len(data) == 10 * 4 * 6
    assert np.abs(data.vis - fringe(data, EAST, NORTH)).max() < 2e-3
    assert np.abs(data.vis - fringe(data, -EAST, -NORTH)).max() > 1.9

    image = data.plan().dirty_image((64, 64), 0.1 * arcsec)
    assert np.unravel_index(image.argmax(), image.shape) == (32 + 8, 32 - 15)


@pytest.mark.parametrize("name", ["point.uvfits", "point.ms"])
def test_windows_of_either_sideband(folder, name):
    for window, frequencies in enumerate(FREQUENCIES.reshape(2, 3)):
        data = ct.read(folder / name, spw=window)
        np.testing.assert_allclose(data.frequency[:3], frequencies)
        assert_same(data, ct.read(folder / name).select(frequency=(frequencies.min() - 1, frequencies.max() + 1)))


@pytest.mark.parametrize("suffix", ["uvfits", "ms"])
def test_fields_that_pyuvdata_phased_apart_come_back_together(folder, suffix):
    whole, data = ct.read(folder / f"point.{suffix}"), ct.read(folder / f"mosaic.{suffix}", phase_centre=(RA, DEC))
    assert len(data.pointings) == 3
    np.testing.assert_allclose(whole.phase_centre, (RA, DEC), rtol=1e-12)
    # pyuvdata includes aberration, which changes the scale of the sky by up to 1e-4.
    for name in ("u", "v", "w"):
        np.testing.assert_allclose(getattr(data, name), getattr(whole, name), atol=0.1)
    assert np.abs(data.vis - whole.vis).max() < 0.1


def test_hands_that_sum_to_stokes_i(folder, tmp_path):
    import pyuvdata

    for suffix in ("uvfits", "ms"):
        mean, data = ct.read(folder / f"point.{suffix}"), ct.read(folder / f"summed.{suffix}")
        assert_same(data, mean.replace(weights=mean.weights / 4))
    for residual, expected in [(False, 0.3 * data.vis), (True, 0.7 * data.vis)]:
        path = tmp_path / f"{residual}.ms"
        data.write_ms(path, 0.3 * data.vis, residual=residual)
        assert_same(ct.read(path), data.replace(vis=expected), rtol=1e-6)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = pyuvdata.UVData.from_file(str(tmp_path / "False.ms"), ignore_single_chan=False, run_check=False)
    assert model.pol_convention == "sum"
    np.testing.assert_allclose(np.abs(model.get_data(0, 1, "xx") + model.get_data(0, 1, "yy")), 0.3, rtol=1e-6)

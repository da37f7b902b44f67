"""Images as FITS files, read back by astropy, of sources placed by vectors on the sky."""

import warnings

import numpy as np
import pytest
from references import exact_points

import cittert as ct
from cittert import arcsec, deg

from .mosaics import CENTRE, SOURCE, axes, expected, ra_and_dec, write_mosaic
from .support import noise, public_data

fits = pytest.importorskip("astropy.io.fits")
wcs = pytest.importorskip("astropy.wcs")


def written(image, folder):
    image.write(folder / "image.fits")
    with fits.open(folder / "image.fits", memmap=False) as hdus:
        hdus.verify("exception")
        return {hdu.name: (hdu.data, hdu.header) for hdu in hdus}


def distance_of_peak(pixels, header, ra, dec):
    row, column = np.unravel_index(pixels.argmax(), pixels.shape[-2:])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        peak = np.radians(wcs.WCS(header).celestial.wcs_pix2world(column, row, 0))
    return np.linalg.norm(axes(*peak)[2] - axes(ra, dec)[2])


@pytest.mark.parametrize("shift", [0j, 500 + 900j, 1503 + 1998j], ids=["off-centre", "both", "shifted"])
def test_a_source_is_at_its_ra_and_dec(shift, tmp_path):
    # So far out and south that a projection about any other point would miss by many pixels.
    east, north = 1504 * arcsec, 1996.5 * arcsec
    data = noise(500).replace(w=np.linspace(-1e5, 1e5, 500), phase_centre=CENTRE, frequency=230e9)
    data = data.simulate(exact_points(east, north, 20.0, data.u, data.v, data.w), seed=0)
    data = data.shift(dra=shift.real * arcsec, ddec=shift.imag * arcsec)
    middle = (1503 + 1998j - shift) * arcsec
    grid = {"field_of_view": 5 * arcsec, "pixel_size": 0.05 * arcsec, "dra": middle.real, "ddec": middle.imag}
    image = data.image(w=True, **grid)
    pixels, header = written(image, tmp_path)["PRIMARY"]
    assert distance_of_peak(pixels, header, *ra_and_dec(east, north)) < 1e-5 * arcsec
    assert (header["CRVAL1"], header["CRVAL2"], header["CRVAL3"]) == pytest.approx((165, -62, 230e9))
    source = image.search().sources[0]
    assert (source.ra, source.dec) == pytest.approx(ra_and_dec(east, north), abs=1e-3 * arcsec, rel=0)


@pytest.mark.parametrize(("frame", "cards"), [("ICRS", ("ICRS", None)), ("J2000", ("FK5", 2000))])
def test_a_mosaic_from_a_measurement_set(frame, cards, tmp_path):
    data = ct.read(write_mosaic(tmp_path / "mosaic.ms", frame=frame))
    # The set has only six baselines, which leave fringes and no peak.
    scattered = noise(len(data))
    data = data.replace(u=scattered.u / 8, v=scattered.v / 8, w=data.w / 100)
    image = data.simulate(expected(data), seed=0).image(pixel_size=0.5 * arcsec)
    hdus = written(image, tmp_path)
    pixels, header = hdus["PRIMARY"]
    assert distance_of_peak(np.nan_to_num(pixels / hdus["NOISE"][0]), header, *ra_and_dec(*SOURCE)) < 0.01 * arcsec
    assert (header["RADESYS"], header.get("EQUINOX")) == cards
    assert (header["BUNIT"], header["PBCOR"], header["TELESCOP"]) == ("Jy/beam", True, "ALMA")
    assert (header["BMAJ"], header["BMIN"], header["BPA"]) == pytest.approx(np.array(image.beam) / deg)
    for name, values in {"NOISE": image.noise_map, "PSF": image.psf, "RESPONSE": image.response}.items():
        np.testing.assert_allclose(hdus[name][0].squeeze()[::-1], np.where(values < np.inf, values, np.nan), rtol=1e-6)
    (source,) = image.search().sources
    assert source.flux == pytest.approx(1, abs=3 * source.flux_error)


def test_no_phase_centre_is_invented(tmp_path):
    image = noise(300).image(field_of_view=2 * arcsec, dra=3 * arcsec, ddec=-arcsec, robust=0.5)
    with pytest.warns(UserWarning, match="no fixed phase centre"):
        header = written(image, tmp_path)["PRIMARY"][1]
    assert not wcs.WCS(header).has_celestial and header["NAXIS"] == 2 and header["ROBUST"] == 0.5
    back = ct.Image.from_fits(tmp_path / "image.fits", accept_blur=True)
    assert (back.dra / arcsec, back.ddec / arcsec) == pytest.approx((3, -1))
    np.testing.assert_allclose(back.pixels[::-1] * image.beam.area / image.pixel_size**2, image.pixels, rtol=1e-6)


@pytest.mark.parametrize(("stokes", "code"), [("I", 1), ("Q", 2), ("LL", -2), ("XY", -7)])
@pytest.mark.parametrize(("frame", "specsys"), [("LSRK", "LSRK"), ("TOPO", "TOPOCENT"), ("BARY", "BARYCENT")])
def test_the_frame_the_date_and_the_stokes_parameter(stokes, code, frame, specsys, tmp_path):
    time = 58849.5 * 86400 + np.arange(100)[::-1]
    data = noise(100).replace(phase_centre=CENTRE, frequency=230e9, time=time, frame=frame, stokes=stokes)
    pixels, header = written(data.image(field_of_view=2 * arcsec), tmp_path)["PRIMARY"]
    axes = wcs.WCS(header).wcs
    assert (axes.specsys, axes.dateobs, axes.mjdobs) == (specsys, "2020-01-01T12:00:00.000", 58849.5)
    assert (axes.ctype[3], axes.crval[3], pixels.shape[:2]) == ("STOKES", code, (1, 1))
    assert ct.Cube.from_fits(tmp_path / "image.fits", accept_blur=True).frame == frame


def test_no_frame_date_or_stokes_parameter_is_invented(tmp_path):
    data = noise(100).replace(phase_centre=CENTRE, frequency=230e9, time=np.arange(100))
    header = written(data.image(field_of_view=2 * arcsec), tmp_path)["PRIMARY"][1]
    assert not {"SPECSYS", "DATE-OBS", "CTYPE4"} & set(header)


def test_one_field_is_corrected_for_its_beam(mosaic_path):
    data = ct.read(mosaic_path, field=0)
    scattered = noise(len(data))
    data = data.replace(u=scattered.u / 8, v=scattered.v / 8).simulate(np.zeros(len(data)), seed=0)
    for beam in "auto", None:
        assert data.image(field_of_view=30 * arcsec, beam=beam, w=None).search().beam_corrected == bool(beam)


def test_galarios_table_holds_nothing_but_its_known_answer():
    data = ct.read(public_data("galario_uvtable.txt"), wavelength=1e-3)
    sigma, inc = 0.2850 * arcsec, 73.21 * deg
    flux = 10**10.7084 * 2 * np.pi * sigma**2 * np.cos(inc)
    disc = ct.Gaussian(flux, sigma, inc=inc, pa=59.17 * deg, dra=-0.3427 * arcsec, ddec=-0.0806 * arcsec)
    with pytest.warns(UserWarning, match="the search uses that"):
        found = data.image(disc).search()
    assert found.sources == found.negative == ()
    assert found.noise_factor == pytest.approx(np.sqrt(18012.5 / 2 / len(data)), rel=0.03)

"""FITS images and cubes, against a direct sum over the positions that astropy's WCS gives their pixels."""

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec, deg

from .support import noise

fits = pytest.importorskip("astropy.io.fits")

DATA = noise(50)
PIXEL = 0.05 * arcsec
STEP = PIXEL / deg
PIXELS = np.random.default_rng(0).random((7, 10))
SKY = {"CTYPE1": "RA---SIN", "CRVAL1": 60.0, "CDELT1": -STEP, "CRPIX1": 6.0, "BUNIT": "Jy/pixel"}
SKY |= {"CTYPE2": "DEC--SIN", "CRVAL2": -30.0, "CDELT2": STEP, "CRPIX2": 4.0}
BEAM = {"BMAJ": 0.3 / 3600, "BMIN": 0.2 / 3600}
PIXELS_PER_BEAM = 1.1330900354567985 * 6 * 4


def axis(number, kind, first, step):
    return {f"CTYPE{number}": kind, f"CRVAL{number}": first, f"CDELT{number}": step, f"CRPIX{number}": 1.0}


@pytest.fixture
def write(tmp_path):
    def write(changes, pixels=PIXELS, extensions=(), name="a.fits"):
        header = fits.Header({key: value for key, value in (SKY | changes).items() if value is not None})
        fits.HDUList([fits.PrimaryHDU(pixels, header), *extensions]).writeto(tmp_path / name, overwrite=True)
        return tmp_path / name

    return write


def direct_sum(path, pa=0.0, dra=0.0, ddec=0.0):
    from astropy.coordinates import SkyCoord
    from astropy.wcs import WCS

    pixels, header = fits.getdata(path, header=True)
    sky = WCS(header).pixel_to_world(*np.indices(pixels.shape)[::-1])
    centre = SkyCoord(60, -30, unit="deg")
    distance, angle = centre.separation(sky).rad.ravel(), centre.position_angle(sky).rad.ravel() + pa
    phase = np.outer(DATA.u, distance * np.sin(angle) + dra) + np.outer(DATA.v, distance * np.cos(angle) + ddec)
    return np.exp(2j * np.pi * phase) @ pixels.ravel()


DEC_FIRST = {"CTYPE1": "DEC--SIN", "CRVAL1": -30.0, "CTYPE2": "RA---SIN", "CRVAL2": 60.0}
LAYOUTS = {
    "standard": {},
    "east to the right": {"CDELT1": STEP},
    "north down": {"CDELT2": -STEP},
    "both reversed, off centre": {"CDELT1": STEP, "CDELT2": -STEP, "CRPIX1": 2.5, "CRPIX2": -3.25},
    "between pixels": {"CRPIX1": 5.5},
    "CROTA2": {"CROTA2": 25.0, "CRPIX2": 1.0},
    "a quarter turn": {"CROTA2": 90.0, "CDELT1": STEP},
    "CD": {"CDELT1": None, "CDELT2": None, "CD1_1": 0.6 * STEP, "CD1_2": 0.8 * STEP}
    | {"CD2_1": 0.8 * STEP, "CD2_2": -0.6 * STEP},
    "arcsec": {"CUNIT1": "arcsec", "CUNIT2": "arcsec", "CDELT1": -0.05, "CDELT2": 0.05}
    | {"CRVAL1": 60 * 3600.0, "CRVAL2": -30 * 3600.0},
    "LONPOLE": {"LONPOLE": 150.0, "CRPIX1": 2.0},
    "LONPOLE, mirrored and rotated": {"LONPOLE": 20.0, "CDELT2": -STEP, "CROTA2": 25.0},
    "LONPOLE as PV1_3": {"PV1_3": 0.0},
    "LONPOLE, cylindrical": {"CTYPE1": "RA---CAR", "CTYPE2": "DEC--CAR", "LONPOLE": 150.0},
    "LATPOLE": {"CTYPE1": "RA---CAR", "CTYPE2": "DEC--CAR", "LONPOLE": 150.0, "LATPOLE": -90.0},
    "LONPOLE, Dec first": DEC_FIRST | {"LONPOLE": 70.0},
    "Dec first": DEC_FIRST,
}


@pytest.mark.parametrize("changes", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("geometry", [{}, {"pa": 40 * deg, "dra": 0.2 * arcsec, "ddec": -0.1 * arcsec}])
def test_every_pixel_lands_where_the_header_puts_it(write, changes, geometry):
    path = write(changes)
    found = ct.sample(ct.Image.from_fits(path, **geometry), DATA.u, DATA.v)
    np.testing.assert_allclose(found, direct_sum(path, **geometry), atol=1e-6 * PIXELS.sum())


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({"BUNIT": "JY/PIXEL"}, 1),
        ({"BUNIT": "UJY/ARCSEC**2"}, 1e-6 * 0.05**2),
        ({"BUNIT": "JY/DEG2"}, STEP**2),
        ({"BUNIT": "Jy/sr"}, PIXEL**2),
        ({"BUNIT": "MJy sr-1"}, 1e6 * PIXEL**2),
        ({"BUNIT": "mJy/arcsec2"}, 1e-3 * 0.05**2),
        ({"BUNIT": "JY/BEAM"} | BEAM, 1 / PIXELS_PER_BEAM),
        ({"CTYPE1": None, "CTYPE2": None, "CUNIT1": "deg", "CUNIT2": "deg"}, 1),
        (axis(3, "FREQ", 2e11, 1e9), 1),
        ({"CUNIT1": "MAS", "CUNIT2": "ARCSEC", "CDELT1": -50, "CDELT2": 0.05}, 1),
    ],
)
def test_units(write, changes, factor):
    image = ct.Image.from_fits(write(changes), accept_blur=True)
    np.testing.assert_allclose(image.pixels, PIXELS * factor)
    assert (image.pixel_size, image.origin) == (pytest.approx(PIXEL), "lower")


@pytest.mark.parametrize("projection", ["---SIN", "---TAN", "---NCP", "---CAR", "---GLS", ""])
def test_the_default_pole_turns_nothing(write, projection):
    assert ct.Image.from_fits(write({"CTYPE1": f"RA{projection}", "CTYPE2": f"DEC{projection[1:]}"})).pa == 0


@pytest.mark.parametrize("dtype", [">f4", ">i2"])
def test_degenerate_axes_stokes_and_compression(write, dtype):
    pixels = (100 * PIXELS).astype(dtype)
    path = write(axis(3, "STOKES", 2, -1) | axis(4, "FREQ", 2e11, 1e9), np.array([[-pixels, pixels]]), name="a.fits.gz")
    assert np.array_equal(ct.Image.from_fits(path).pixels, pixels)


def test_blanks_and_extensions(write):
    blanked = np.where(PIXELS > 0.9, np.nan, PIXELS)
    path = write({}, None, [fits.ImageHDU(PIXELS, fits.Header(SKY)), fits.ImageHDU(blanked, fits.Header(SKY), "CUT")])
    assert np.array_equal(ct.Image.from_fits(path).pixels, PIXELS)
    assert np.array_equal(ct.Image.from_fits(path, hdu="CUT", blank=0).pixels, np.nan_to_num(blanked))
    with pytest.raises(ValueError, match="pixels are blank.*blank=0"):
        ct.Image.from_fits(path, hdu=2)


SPECTRA = {
    "falling frequency": (axis(3, "FREQ", 230.2, -0.1) | {"CUNIT3": "GHz"}, [230.2e9, 230.1e9, 230e9]),
    "radio velocity": (
        axis(3, "VRAD", -1, 1) | {"CUNIT3": "km/s", "RESTFRQ": 230e9},
        230e9 * (1 - np.array([-1e3, 0, 1e3]) / LIGHT),
    ),
    "wavelength": (axis(3, "WAVE", 1.3e-3, 1e-5), LIGHT / np.array([1.3e-3, 1.31e-3, 1.32e-3])),
}


@pytest.mark.parametrize(("changes", "frequencies"), SPECTRA.values(), ids=SPECTRA)
def test_each_row_sees_the_plane_at_its_frequency(write, changes, frequencies):
    changes = changes | axis(4, "STOKES", 1, 1)
    plane = np.arange(len(DATA)) % 3
    expected = direct_sum(write({"CDELT1": STEP})) * (plane + 1)
    cube = ct.Cube.from_fits(write(changes | {"CDELT1": STEP}, np.multiply.outer([[1, 2, 3]], PIXELS)))
    found = DATA.replace(frequency=np.array(frequencies)[plane]).plan().sample(cube)
    np.testing.assert_allclose(found, expected, atol=3e-6 * PIXELS.sum())


@pytest.mark.parametrize(
    ("kind", "unit", "first"),
    [("VRAD", "m/s", 5e3), ("VOPT", "km/s", 5), ("VELO", "km s-1", 5), ("FREQ", "MHz", 2e5), ("WAVE", "mm", 1.3)],
)
def test_a_spectral_unit_in_any_letter_case(write, kind, unit, first):
    cards = axis(3, kind, first, first / 100) | {"RESTFRQ": 230e9}
    expected, *others = (
        ct.Cube.from_fits(write(cards | {"CUNIT3": spelt}, np.array([PIXELS] * 2))).frequency
        for spelt in (unit, unit.upper(), unit.lower())
    )
    assert 1e11 < expected[0] < 3e11
    np.testing.assert_array_equal(others, [expected] * 2)


def beam_table(unit, major, minor, planes=(0,), channels=(0,)):
    columns = [fits.Column(name, "D", unit, array=widths) for name, widths in (("BMAJ", major), ("BMIN", minor))]
    columns += [fits.Column("CHAN", "J", array=channels), fits.Column("POL", "J", array=planes)]
    return fits.BinTableHDU.from_columns(columns, name="BEAMS")


@pytest.mark.parametrize(("unit", "size"), [("arcsec", 1), ("deg", 3600), ("DEGREES", 3600), ("MAS", 1e-3)])
def test_the_unit_of_a_table_of_beams(write, unit, size):
    path = write({"BUNIT": "Jy/beam"}, PIXELS, [beam_table(unit, [0.3 / size], [0.2 / size])])
    np.testing.assert_allclose(ct.Image.from_fits(path, accept_blur=True).pixels * PIXELS_PER_BEAM, PIXELS)


def test_beams_that_are_not_angles(write):
    with pytest.raises(ValueError, match="BMAJ in the BEAMS table is in 'pixel'"):
        ct.Image.from_fits(write({"BUNIT": "Jy/beam"}, PIXELS, [beam_table("pixel", [6], [4])]))


def test_the_beam_is_that_of_stokes_i(write):
    beams = beam_table("arcsec", [0.6, 0.3], [0.2, 0.2], planes=[0, 1], channels=[0, 0])
    path = write(axis(3, "STOKES", 2, -1) | {"BUNIT": "Jy/beam"}, np.array([-PIXELS, PIXELS]), [beams])
    np.testing.assert_allclose(ct.Image.from_fits(path, accept_blur=True).pixels * PIXELS_PER_BEAM, PIXELS)


def test_a_beam_for_each_channel(write):
    beams = beam_table(None, [0.6, 0.3], [0.2, 0.2], planes=[0, 0], channels=[1, 0])
    path = write(axis(3, "FREQ", 2e11, 1e9) | {"BUNIT": "Jy/beam"}, np.array([PIXELS] * 2), [beams])
    cube = ct.Cube.from_fits(path, accept_blur=True)
    np.testing.assert_allclose(cube.pixels * PIXELS_PER_BEAM, [PIXELS, PIXELS / 2])


@pytest.mark.parametrize(
    ("kind", "changes", "planes", "message"),
    [
        (ct.Image, {"BUNIT": None}, 1, "BUNIT is missing"),
        (ct.Image, {"BUNIT": "MJY/SR"}, 1, "could be milli or mega"),
        (ct.Image, {"BUNIT": "K"}, 1, "BUNIT is 'K'"),
        (ct.Image, {"BUNIT": "Jy/beam"}, 1, "BMAJ and BMIN"),
        (ct.Image, {"CDELT2": 2 * STEP}, 1, r"not square \(0.05 by 0.1 arcsec"),
        (ct.Image, {"CDELT2": None}, 1, "no CDELT2"),
        (ct.Image, {"CRPIX1": None}, 1, "no CRPIX1"),
        (ct.Image, {"CTYPE1": None, "CTYPE2": None}, 1, "axis 1 is not an angle"),
        (ct.Image, {"CTYPE1": "GLON-SIN", "CTYPE2": "GLAT-SIN"}, 1, "reproject"),
        (ct.Image, axis(3, "FREQ", 2e11, 1e9), 2, "2 channels; read it with Cube.from_fits"),
        (ct.Image, axis(3, "STOKES", 2, 1), 2, "none of the planes"),
        (ct.Image, {}, 2, "axis 3 has 2 planes"),
        (ct.Cube, {}, 1, "no frequency, velocity or wavelength axis"),
        (ct.Cube, axis(3, "VRAD", 0, 100), 2, "no RESTFRQ"),
    ],
)
def test_faults_are_named(write, kind, changes, planes, message):
    with pytest.raises(ValueError, match=f"a.fits: .*{message}"):
        kind.from_fits(write(changes, np.array([PIXELS] * planes)))


@pytest.mark.parametrize("kind", [ct.Image, ct.Cube])
def test_a_restored_image_is_no_model(write, kind):
    spectral, beams = axis(3, "FREQ", 2e11, 1e9), [beam_table("arcsec", [0.3], [0.2])]
    for cards, extensions in [
        ({"BUNIT": "Jy/beam"} | BEAM, []),
        ({"BUNIT": "Jy/sr"} | BEAM, []),
        ({"BUNIT": "mJy/beam"}, beams),
    ]:
        with pytest.raises(ValueError, match="blurred by a beam.*accept_blur=True"):
            kind.from_fits(write(cards | spectral, PIXELS, extensions))
    assert kind.from_fits(write(BEAM | spectral)).pixels.sum() == pytest.approx(PIXELS.sum())


@pytest.mark.parametrize("names", [{"CTYPE2": "DEC---SIN"}, {"CTYPE1": "RA--SIN", "CTYPE2": "DEC-SIN"}])
def test_miscounted_hyphens(write, names):
    expected = direct_sum(write({"CROTA2": 25.0}))
    found = ct.sample(ct.Image.from_fits(write({"CROTA2": 25.0} | names)), DATA.u, DATA.v)
    np.testing.assert_allclose(found, expected, atol=1e-6 * PIXELS.sum())


BETA = np.array([1500e3, 1510e3, 1520e3]) / LIGHT
RADIO, OPTICAL, RELATIVISTIC = 230e9 * np.array([1 - BETA, 1 / (1 + BETA), np.sqrt((1 - BETA) / (1 + BETA))])
VELO = axis(3, "VELO-LSR", 1500e3, 10e3) | {"RESTFREQ": 230e9}


@pytest.mark.parametrize(
    ("cards", "convention", "expected", "frame"),
    [
        ({"VELREF": 257}, None, RADIO, "LSRK"),
        ({"VELREF": 1}, None, OPTICAL, "LSRK"),
        ({"VELDEF": "RADI-LSR"}, None, RADIO, "LSRK"),
        ({"ALTRVAL": RADIO[2], "ALTRPIX": 3}, None, RADIO, "LSRK"),
        ({"ALTRVAL": RADIO[0], "VELREF": 1}, None, RADIO, "LSRK"),
        ({"ALTRVAL": OPTICAL[1], "ALTRPIX": 2, "CTYPE3": "VELO-HEL"}, None, OPTICAL, "BARY"),
        ({"ALTRVAL": RADIO[1], "ALTRPIX": 2, "VELREF": 257, "RESTFREQ": None}, None, RADIO, "LSRK"),
        ({"ALTRVAL": RADIO[0] * (1 + 20e3 / LIGHT), "VELREF": 257}, None, RADIO, "LSRK"),
        ({"CTYPE3": "VELO"}, None, RELATIVISTIC, None),
        ({"CTYPE3": "VELO-LSD", "CUNIT3": "km/s", "CRVAL3": 1500, "CDELT3": 10}, "optical", OPTICAL, "LSRD"),
        ({"CTYPE3": "VELOCITY"}, "radio", RADIO, None),
        ({"VELREF": 1}, "radio", RADIO, "LSRK"),
        ({"CRVAL3": 0, "CDELT3": 100}, None, 230e9 * (1 - np.array([0, 100, 200]) / LIGHT), "LSRK"),
    ],
)
def test_old_velocity_axes(write, cards, convention, expected, frame):
    cube = ct.Cube.from_fits(write(VELO | cards, np.array([PIXELS] * 3)), velocity_convention=convention)
    np.testing.assert_allclose(cube.frequency, expected, rtol=1e-12)
    assert cube.frame == frame


@pytest.mark.parametrize(
    ("cards", "convention", "message"),
    [
        ({}, None, "radio or optical.*velocity_convention="),
        ({"ALTRVAL": RADIO[0] * (1 - 20e3 / LIGHT)}, None, "radio or optical"),
        ({"ALTRVAL": 115e9, "VELREF": 257}, None, "ALTRVAL.*contradicts"),
        ({"RESTFREQ": None}, "radio", "no RESTFRQ"),
        ({}, "z", "must be one of radio"),
        ({"CTYPE3": "VRAD"}, "optical", "this one is VRAD"),
    ],
)
def test_velocities_in_doubt(write, cards, convention, message):
    with pytest.raises(ValueError, match=message):
        ct.Cube.from_fits(write(VELO | cards, np.array([PIXELS] * 3)), velocity_convention=convention)


@pytest.mark.parametrize(("specsys", "frame"), [("LSRK", "LSRK"), ("TOPOCENT", "TOPO"), (None, None)])
def test_the_frame_of_a_cube(write, specsys, frame):
    path = write(axis(3, "FREQ", 230e9, 2.5e5) | {"SPECSYS": specsys}, np.ones((12, 4, 4)))
    assert ct.Cube.from_fits(path).frame == frame
    assert ct.Cube.from_fits(path, frame="BARY").frame == "BARY"


def test_truncated(write):
    path = write({})
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match="truncated"):
        ct.Image.from_fits(path)

"""Input that is converted: any real array, quantities and masks."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from isolation import with_peak_memory
from skies import CHANNELS, FREQUENCY, IMAGE, MODELS, PIXEL, PROFILE, VIS, WEIGHTS, U, V, make_plan, read_only

import cittert as ct
from cittert import arcsec


def unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    assert not shifted.flags.aligned
    return shifted


DISGUISES = {
    "list": lambda array: array.tolist(),
    "list of arrays": list,
    "objects": lambda array: array.astype(object),
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "long": lambda array: array.astype(np.result_type(array, np.longdouble)),
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": read_only,
    "nothing masked": np.ma.masked_invalid,
}


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_any_layout_gives_the_same_bits(disguise):
    plan = ct.Plan(*map(disguise, (U, V, VIS, WEIGHTS)), frequency=disguise(FREQUENCY))
    profile = replace(PROFILE, radius=disguise(PROFILE.radius), intensity=disguise(PROFILE.intensity))
    assert plan.chi2(replace(IMAGE, pixels=disguise(IMAGE.pixels)) + profile) == make_plan().chi2(IMAGE + PROFILE)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, ">f4"])
def test_any_real_dtype(dtype):
    plan, pixels = make_plan(), np.eye(5)
    assert plan.chi2(ct.Image(pixels.astype(dtype), PIXEL)) == plan.chi2(ct.Image(pixels, PIXEL))


@pytest.mark.parametrize("one", [1, True, np.int8(1), np.float32(1), np.array(1.0), Fraction(1), Decimal(1)], ids=repr)
def test_any_real_number(one):
    assert make_plan().chi2(ct.Point(one)) == make_plan().chi2(ct.Point(1.0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_plain_arrays_are_not_copied(dtype):
    plan, image = make_plan(), ct.Image(read_only(np.ones((512, 512), dtype)), PIXEL)
    plan.chi2(image)
    assert with_peak_memory(plan.chi2, image)[1] < image.pixels.nbytes / 10


def test_a_plan_copies_its_data_and_a_model_borrows_its_arrays():
    rows, counts = [array.copy() for array in (U, V, VIS, WEIGHTS)], np.ones((4, 8), int)
    plan, image = ct.Plan(*rows), ct.Image(counts[:, ::2], PIXEL)
    before = plan.sample(image)
    for array in rows:
        array[...] = np.nan
    counts *= 2
    np.testing.assert_allclose(plan.sample(image), 2 * before)
    image.dra = arcsec
    assert plan.chi2(image) == ct.Plan(U, V, VIS, WEIGHTS).chi2(ct.Image(np.full((4, 4), 2.0), PIXEL, dra=arcsec))


@pytest.mark.parametrize("masked", ["u", "v", "vis", "weights", "frequency"])
def test_a_row_masked_anywhere_is_left_out(masked):
    rows = {"u": U, "v": V, "vis": VIS, "weights": WEIGHTS, "frequency": np.broadcast_to(FREQUENCY, U.shape)}
    dead = np.arange(U.size).reshape(U.shape) % 4 == 1
    expected = ct.Plan(**{name: column[~dead] for name, column in rows.items()}).chi2(MODELS["sum"])
    rows[masked] = np.ma.masked_invalid(np.where(dead, np.nan, rows[masked]))
    assert ct.Plan(**rows).chi2(MODELS["sum"]) == pytest.approx(expected, rel=1e-13)
    rows[masked] = list(rows[masked])
    assert ct.Plan(**rows).chi2(MODELS["sum"]) == pytest.approx(expected, rel=1e-13)
    assert WEIGHTS.all()


def test_a_row_of_weight_zero_may_hold_anything():
    plan = ct.Plan([1e4, np.nan, 1e12], [0, 0, 0], [1 + 1j, np.nan, np.inf], [2, 0, 0])
    assert plan.chi2(ct.Image([[1.0]], PIXEL)) == pytest.approx(2, rel=1e-5)


def test_no_rows(device):
    plan = ct.Plan([], [], [], [], device=device)
    assert plan.chi2(IMAGE + PROFILE) == 0
    assert plan.sample(IMAGE + PROFILE).shape == (0,)


def test_scalar_baselines_and_weights():
    assert ct.sample(ct.Point(2.0), 1e5, 0).shape == ()
    assert ct.Plan(U, V, VIS, 3).chi2(ct.Point(0)) == pytest.approx(3 * np.sum(np.abs(VIS) ** 2))


def test_sums_flatten_and_work_with_the_builtin():
    assert sum([IMAGE + PROFILE, IMAGE]).components == (IMAGE, PROFILE, IMAGE)
    with pytest.raises(TypeError):
        IMAGE + 1


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_samples_go_into_out(dtype, device):
    plan, out = make_plan(device=device), np.full(U.shape, np.nan, dtype)
    assert plan.sample(PROFILE, out=out) is out
    np.testing.assert_allclose(out, plan.sample(PROFILE), atol=1e-7)


class TestQuantities:
    @pytest.fixture
    def units(self):
        return pytest.importorskip("astropy.units")

    def test_in_every_argument(self, units):
        def mas(radians):
            return (radians * units.rad).to(units.mas)

        def mjy(janskys):
            return janskys * 1e3 * units.mJy

        ghz, ring = CHANNELS / 1e9 * units.GHz, MODELS["ring"]
        plain = make_plan(beam=ct.AiryBeam(2.0, dra=arcsec))
        rows = U * units.one, V / units.rad, mjy(VIS), WEIGHTS / 1e6 / units.mJy**2
        plan = ct.Plan(*rows, frequency=ghz[:, None], beam=ct.AiryBeam(200 * units.cm, dra=1 * units.arcsec))
        converters = {
            "pixels": lambda pixels: mjy(pixels) / units.pix,
            "intensity": lambda intensity: (intensity * units.Jy / units.sr).to(units.mJy / units.arcsec**2),
            "flux": mjy,
            "frequency": lambda _: ghz,
            "reference_frequency": lambda hertz: (hertz * units.Hz).to(units.mm, units.spectral()),
            "spectral_index": lambda index: 100 * index * units.percent,
        }
        for part in [MODELS[name] for name in ("cube", "profile", "ring", "points")]:
            given = {name: getattr(part, name) for name in part._fields if np.any(getattr(part, name))}
            model = replace(part, **{name: converters.get(name, mas)(value) for name, value in given.items()})
            assert plan.chi2(model) == pytest.approx(plain.chi2(part), rel=1e-9)
        assert ct.image_size(U, V, 5 * units.arcsec) == pytest.approx(ct.image_size(U, V, 5 * arcsec))
        np.testing.assert_allclose(plan.dirty_image(4, mas(PIXEL)), plain.dirty_image(4, PIXEL), atol=1e-9)
        assert ring.to_image(4, mas(PIXEL)).pixel_size == pytest.approx(PIXEL)
        assert ct.pixel_coordinates(1, mas(PIXEL), dra=mas(arcsec))[0] == pytest.approx(arcsec)

    def test_in_lists_and_table_columns(self, units):
        from astropy.table import MaskedColumn
        from astropy.utils.masked import Masked

        plan = make_plan()
        rows = [row * 1e3 * units.mJy for row in IMAGE.pixels]
        listed = plan.chi2(replace(IMAGE, pixels=rows, pa=[90 * units.deg, 1 * units.rad]))
        np.testing.assert_allclose(listed, plan.chi2(replace(IMAGE, pa=[np.pi / 2, 1])), rtol=1e-12)
        values, mask = [500.0, np.nan], [False, True]
        for vis in MaskedColumn(values, mask=mask, unit="mJy"), Masked(values * units.mJy, mask):
            assert ct.Plan([0, 0], [0, 0], vis, 1).chi2(ct.Point(0)) == pytest.approx(0.25)

    def test_wrong_units_are_named(self, units):
        with pytest.raises(ValueError, match="u is in m, which cannot be converted to wavelengths"):
            ct.Plan(U * units.m, V)
        with pytest.raises(ValueError, match="pixels is in Jy / beam, which cannot be converted to Jy / pix"):
            make_plan().chi2(replace(IMAGE, pixels=IMAGE.pixels * units.Jy / units.beam))
        with pytest.raises(ValueError, match="radius is in AU"):
            make_plan().chi2(ct.Disk(1, 100 * units.au))

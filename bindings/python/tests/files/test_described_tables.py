"""ECSV, IPAC and MRT tables, as astropy writes them."""

import io

import numpy as np
import pytest
from references import LIGHT

from .support import assert_same
from .test_text_tables import EXPECTED, IM, RE, WEIGHTS, U, V

tables = pytest.importorskip("astropy.table")
units = pytest.importorskip("astropy.units")

every_format = pytest.mark.parametrize("kind", ["ecsv", "ipac", "mrt"])
COLUMNS = {"u": U, "v": V, "re": RE, "im": IM, "sigma": WEIGHTS}
MILLIJANSKYS = dict.fromkeys(["re", "im", "sigma"], "mJy")
IN_MILLIJANSKYS = EXPECTED.replace(vis=EXPECTED.vis / 1e3, weights=(WEIGHTS / 1e3) ** -2)


def written(kind, columns=COLUMNS, column_units=MILLIJANSKYS, **options):
    file = io.StringIO()
    tables.Table(columns, units=column_units, **options).write(file, format=f"ascii.{kind}")
    return file.getvalue()


@every_format
def test_names_and_units(read, kind):
    columns = {"target": ["AS 209"] * 3, **dict(reversed(COLUMNS.items()))}
    assert_same(read(written(kind, columns), units="lambda"), IN_MILLIJANSKYS)


@every_format
def test_any_unit_that_astropy_converts(read, kind):
    columns = {"u": U, "v": V, "re": RE, "im": IM, "weight": WEIGHTS, "freq": [LIGHT / 1e6] * 3}
    stated = {"u": "km", "v": "m", "re": "MJy", "im": "nJy", "weight": "mJy-2", "freq": "GHz"}
    expected = EXPECTED.replace(u=U * 1e6, v=V * 1e3, vis=RE * 1e6 + 1e-9j * IM, weights=WEIGHTS * 1e6)
    assert_same(read(written(kind, columns, stated)), expected)


@pytest.mark.filterwarnings("error")
def test_kilowavelengths_which_astropy_does_not_know(read):
    text = written("ecsv", column_units=MILLIJANSKYS | {"u": "m", "v": "m"}).replace("unit: m,", "unit: klambda,")
    assert_same(read(text), IN_MILLIJANSKYS.replace(u=U * 1e3, v=V * 1e3))


@pytest.mark.parametrize(
    ("kind", "meta"),
    [
        ("ecsv", {"wavelength": 1 * units.mm}),
        ("ecsv", {"comments": ["lambda = 1 mm"]}),
        ("ipac", {"keywords": {"FREQ": {"value": LIGHT * 1e3}}}),
    ],
)
def test_the_wavelength_in_the_metadata(read, kind, meta):
    data = read(written(kind, column_units=MILLIJANSKYS | {"u": "m", "v": "m"}, meta=meta))
    np.testing.assert_allclose(data.u, U * 1e3)


def test_a_nested_entry_is_not_the_frequency(read):
    meta = {"averaging": {"freq": "125 MHz"}}
    with pytest.raises(ValueError, match="pass wavelength="):
        read(written("ecsv", column_units=MILLIJANSKYS | {"u": "m", "v": "m"}, meta=meta))


@every_format
def test_other_names_keep_the_units_of_the_file(read, kind):
    text = written(kind, dict(zip("abcde", COLUMNS.values(), strict=True)), dict.fromkeys("cde", "mJy"))
    with pytest.raises(ValueError, match="header names no u column.*columns="):
        read(text, units="lambda")
    assert_same(read(text, units="lambda", columns="u v re im sigma"), IN_MILLIJANSKYS)


def test_columns_that_are_only_numbered(read):
    assert_same(read(written("ecsv", [U, V, RE, IM, WEIGHTS], None), units="lambda"), EXPECTED)


@pytest.mark.parametrize("kind", ["ecsv", "ipac"])
def test_only_a_flagged_row_may_have_an_empty_cell(read, kind):
    columns = COLUMNS | {"re": np.ma.array(RE, mask=[0, 1, 0])}
    data = read(written(kind, columns | {"flag": [False, True, False]}), units="lambda")
    np.testing.assert_allclose(data.weights, IN_MILLIJANSKYS.weights * [1, 0, 1])
    text = written(kind, columns)
    with pytest.raises(ValueError, match=f"line {len(text.splitlines()) - 1}: the visibility is not finite"):
        read(text, units="lambda")


@every_format
@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"re": "mJy", "im": "mJy"}, "must give the unit of the sigma column"),
        ({"re": "1e-3 Jy"}, "must give the unit of the imaginary column"),
        ({"re": "K"}, "real column is in 'K'"),
    ],
)
def test_missing_and_wrong_units(read, kind, stated, message):
    with pytest.raises(ValueError, match=message):
        read(written(kind, column_units=stated), units="lambda")


def test_a_sign_under_a_bar(read):
    with pytest.raises(ValueError, match="line 2: the values do not lie between the bars"):
        read("|u  |v  |re |im |wgt|\n 1.0-2.0 3.0 4.0 5.0\n", units="lambda")


@every_format
def test_a_file_cut_anywhere_above_its_rows(read, kind):
    text = written(kind)
    for length in range(1, text.index("-155.9"), 7):
        with pytest.raises(ValueError, match="table.txt: "):
            read(text[:length], units="lambda")

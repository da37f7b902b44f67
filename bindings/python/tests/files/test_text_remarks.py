"""A remark that would make a default wrong stops the read, and any other is passed over."""

import pytest

from .support import assert_same
from .test_text_tables import BODY, CLEAN, EXPECTED, ROWS, table

NAMED = "# u v re im weight\n"
IN_FULL = "u[lambda] v[lambda] re[Jy] im[Jy] weight[Jy^-2]"

ABOUT_UNITS = [
    "fluxes in mJy",
    "Re and Im are in milli-Jansky",
    "All values in µJy",
    "weights in 1/mJy^2",
    "column 3: mJy",
    "BUNIT = 'MJY'",
    "mJy mJy mJy",
    "in units of 1e-3 Jy",
    "Re, Im [10^-3 Jy]",
    "units: counts",
    "visibilities in K",
    "Units: lambda, lambda, K, K",
    "u, v in klambda",
    "baselines are in metres",
    "uv in kilo-wavelengths",
    "uv in units of 1000 wavelengths",
    '{"units": {"V": "mJy"}}',
]
ABOUT_COLUMNS = [
    "the last column is sigma",
    "column 5: error",
    "1 v",
    "x y a b rms",
    "data are amplitude and phase",
    "Im comes before Re",
    "Columns: a b c d e",
    "lambda lambda Jy Jy Jy",
]
HARMLESS = [
    "AS 209 band 6 continuum",
    "total flux 288 mJy, rms 20 uJy/beam",
    "12-m array, baselines from 15 m to 16 km",
    "K band visibilities",
    "uv in wavelengths, fluxes in Jy",
    "Units: lambda, lambda, Jy, Jy, Jy^-2",
    "time units: s",
    "weight = 1/sigma^2",
    "weights rescaled by CASA statwt",
    "clipped at 3 sigma",
    "phase centre at the star",
    "data column: CORRECTED",
    "column 5: weight",
]


@pytest.mark.parametrize("remark", ABOUT_UNITS)
@pytest.mark.parametrize(("header", "columns"), [("", None), (NAMED, None), (NAMED, "u v re im weight")])
def test_a_remark_about_units(read, remark, header, columns):
    text = f"# AS 209\n# {remark}\n{header}{BODY}"
    with pytest.raises(ValueError, match=r"line 2 \(.*columns="):
        read(text, units="lambda", columns=columns)
    assert_same(read(text, columns=IN_FULL), EXPECTED)


@pytest.mark.parametrize(
    ("text", "line"), [("# In mJy: u v re im sigma\n" + BODY, 1), (NAMED + BODY + "# All in mJy\n", 5)]
)
def test_units_before_the_names_or_below_the_rows(read, text, line):
    with pytest.raises(ValueError, match=f"line {line} .*speaks of a unit"):
        read(text, units="lambda")


def test_columns_do_not_silently_drop_the_units_of_the_header(read):
    with pytest.raises(ValueError, match="line 1 .*speaks of a unit"):
        read(CLEAN.replace("Jy", "mJy"), units="lambda", columns="u v re im sigma")


@pytest.mark.parametrize("remark", ABOUT_COLUMNS)
def test_a_remark_about_columns(read, remark):
    with pytest.raises(ValueError, match=r"line 1 \(.*describe the columns.*columns="):
        read(f"# {remark}\n{BODY}", units="lambda")
    assert_same(read(f"# {remark}\n{BODY}", columns=IN_FULL), EXPECTED)


def test_unknown_names_above_a_spreadsheet(read):
    with pytest.raises(ValueError, match="line 1 .*describe the columns"):
        read("x,y,a,b,s\n" + table(ROWS, ","), units="lambda")


@pytest.mark.parametrize("remark", HARMLESS)
@pytest.mark.parametrize("header", ["", NAMED])
def test_harmless_remarks(read, remark, header):
    assert_same(read(f"# {remark}\n{header}{BODY}", units="lambda"), EXPECTED)

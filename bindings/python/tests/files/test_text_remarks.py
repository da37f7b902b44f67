"""Nothing is read from a remark. One that names mJy only makes a table with no flux unit ambiguous."""

import numpy as np
import pytest

from .support import assert_same
from .test_text_tables import BODY, CLEAN, EXPECTED, IN_METRES, ROWS, U, table

NAMED = "# u v re im weight\n"
ABOUT_MILLIJANSKYS = ["fluxes in mJy", "Re and Im are in milli-Jansky", "All in µJy", "rms 20uJy/beam", "BUNIT = 'MJY'"]
HARMLESS = [
    "AS 209 band 6 continuum",
    "12-m array, baselines from 15 m to 16 km",
    "K band visibilities",
    "uv in wavelengths, fluxes in Jy",
    "Units: lambda, lambda, Jy, Jy, Jy^-2",
    "weight = 1/sigma^2",
    "clipped at 3 sigma",
    "phase and amplitude self-calibrated",
    "real and imaginary parts; weights from statwt",
    "errors from the rms of each scan",
    "data column: CORRECTED",
    "averaging: time=30s, freq=125MHz",
]
NOT_THE_FREQUENCY = [
    "averaging: time=30s, freq=125MHz",
    "frequency 15.6 MHz per channel",
    "freq=125MHz, time=30s",
    "rest frequency = 230 GHz",
    "spw=0 freq=290GHz",
]


@pytest.mark.parametrize("remark", HARMLESS)
@pytest.mark.parametrize("header", ["", NAMED])
def test_harmless_remarks(read, remark, header):
    for text in f"# {remark}\n{header}{BODY}", f"{header}# {remark}\n{BODY}":
        data = read(text, units="lambda")
        assert_same(data, EXPECTED)
        assert data.frequency is None


@pytest.mark.parametrize("remark", NOT_THE_FREQUENCY)
def test_a_frequency_in_a_remark_is_not_the_observing_frequency(read, remark):
    text = f"# {remark}\n{IN_METRES}{BODY}"
    with pytest.raises(ValueError, match="the table omits it; pass wavelength="):
        read(text)
    np.testing.assert_allclose(read(text, wavelength=1e-3).u, U * 1e3)


@pytest.mark.parametrize("remark", ABOUT_MILLIJANSKYS)
@pytest.mark.parametrize(("header", "columns"), [("", None), (NAMED, None), (NAMED, "u v re im weight")])
def test_millijanskys_beside_a_table_with_no_flux_unit(read, remark, header, columns):
    text = f"# AS 209\n# {remark}\n{header}{BODY}"
    with pytest.raises(ValueError, match=r"line 2 \(.*columns="):
        read(text, units="lambda", columns=columns)
    assert_same(read(text, units="lambda", columns="u v re[Jy] im[Jy] weight"), EXPECTED)
    assert_same(read(f"# {remark}\n{CLEAN}"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "line"), [("# In mJy: u v re im sigma\n" + BODY, 1), (NAMED + BODY + "# All in mJy\n", 5)]
)
def test_millijanskys_before_the_names_or_below_the_rows(read, text, line):
    with pytest.raises(ValueError, match=f"line {line} .*names mJy"):
        read(text, units="lambda")


def test_columns_keep_the_units_of_the_header(read):
    data = read(CLEAN.replace("Jy", "mJy").replace("lambda", "klambda"), columns="u v re im sigma[Jy]")
    expected = EXPECTED.replace(u=U * 1e3, v=EXPECTED.v * 1e3, vis=EXPECTED.vis / 1e3, weights=EXPECTED.weights**-2)
    assert_same(data, expected)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,a,b,s\n" + table(ROWS, ","),
        "x y a b s\n" + BODY,
        "# Columns: a b c d e\n" + BODY,
        "# u v a b rms\n" + BODY,
        "# u v re im sigma, as they came from the pipeline\n" + BODY,
    ],
)
def test_a_header_that_is_not_understood_is_no_remark(read, text):
    with pytest.raises(ValueError, match="line 1 names .*columns="):
        read(text, units="lambda")
    assert_same(read(text, units="lambda", columns="u v re im weight"), EXPECTED)


def test_a_row_of_units_with_no_names(read):
    assert_same(read("# lambda lambda Jy Jy Jy^-2\n" + BODY), EXPECTED)
    with pytest.raises(ValueError, match="line 1: the weight column is in 'Jy'"):
        read("# lambda lambda Jy Jy Jy\n" + BODY)

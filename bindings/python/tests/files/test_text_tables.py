"""Text tables as people save them give the clean table's result, or a message with the cause and the line."""

import bz2
import gzip
import json
import lzma

import numpy as np
import pytest
from references import LIGHT

import cittert as ct

from .support import assert_same, noise

ROWS = [
    ["-155.9", "234.35", "0.018", "0.138", "200.5"],
    ["9.25", "362.5", "-0.058", "2.8e-2", "217"],
    ["95.5", "-109.25", "0.063", "-0.167", "167.25"],
]
U, V, RE, IM, WEIGHTS = np.array(ROWS, float).T
EXPECTED = ct.Visibilities(U, V, RE + 1j * IM, WEIGHTS)
NAMES = ["u[lambda]", "v[lambda]", "Re(V)[Jy]", "Im(V)[Jy]", "weight"]
IN_METRES = "# u[m] v[m] Re Im weight\n"


def table(rows=(NAMES, *ROWS), delimiter=" ", order=range(5)):
    return "".join(delimiter.join(row[index] for index in order) + "\n" for row in rows)


def with_column(name, cells, names=NAMES, at=2, delimiter=" "):
    rows = [[*row[:at], cell, *row[at:]] for row, cell in zip([names, *ROWS], [name, *cells], strict=True)]
    return table(rows, delimiter, range(6))


CLEAN, BODY = table(), table(ROWS)


SAME = {
    "commented header": "# " + CLEAN,
    "commas": table(delimiter=","),
    "commas and spaces": table(delimiter=" , "),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "tabs, then spaces": table([NAMES, ROWS[0]], "\t") + table(ROWS[1:]),
    "trailing delimiters": table(delimiter=",").replace("\n", ",\n"),
    "a label in the first cell": "# Columns:\t" + table([NAMES], "\t") + table(ROWS, "\t").replace("\n", "\t\n"),
    "pandas's index": with_column("", "012", at=0, delimiter=","),
    "quoted cells": table([[f'"{cell}"' for cell in row] for row in (NAMES, *ROWS)], ","),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "empty spreadsheet rows": table(delimiter=";").replace("\n", "\n;;;;\n"),
    "no last line break": CLEAN.rstrip(),
    "title": "AS 209, band 6\n2024-03-01 12:00\n\n" + CLEAN,
    "title in Latin-1": "# Observé à 870 µm\n".encode("latin-1") + CLEAN.encode(),
    "upper case": CLEAN.upper(),
    "reordered": table(order=[4, 3, 1, 2, 0]),
    "remarks": CLEAN.replace("217\n", "217  # odd\n# 1 2 3 4 5\n"),
    "rule under the header": table([NAMES]) + "--------\n" + BODY,
    "units in a row": "u,v,re,im,weight\nlambda,lambda,Jy,Jy,\n" + table(ROWS, ","),
    "units as suffixes": "u_lambda v_lambda real imag wgt\n" + BODY,
    "Greek": "u (λ);v (λ);Real part (Jy);Imaginary part (Jy);Weight (1/Jy²)\n" + table(ROWS, ";"),
    "a weight explained": CLEAN.replace("weight", "weight(1/sigma^2)"),
    "a weight explained in Greek": CLEAN.replace("weight", "weight [1/σ²]"),
    "a weight named by its formula": CLEAN.replace("weight", "1/sigma**2"),
    "w as the weight": "# u[lambda] v[lambda] Re Im w\n" + BODY,
    "frank": "# Some rows. u [lambda]\tv[lambda]\tRe(V) [Jy]\tIm(V) [Jy]\tweight [Jy^-2]\n" + BODY,
    "a sentence after the header": "# " + table([NAMES]) + "# Note that u, v and weight are averaged\n" + BODY,
    "wavelengths are not divided again": "# wavelength[m] = 0.0013\n# " + CLEAN,
    "w column": with_column("w[m]", ["1", "2", "3"]),
    "text column": with_column("target name", ["AS 209", "", '"a, b"'], at=0, delimiter=","),
    "Fortran exponents": CLEAN.replace("2.8e-2", "2.8D-02").replace("-155.9", "-1.559d2"),
    "typeset minus signs": CLEAN.replace("-", "−"),
    "a label about units": "# Units: " + CLEAN,
    "units twice": table([NAMES]).replace("weight", "weight[Jy^-2]") + "λ λ Jy Jy 1/Jy²\n" + BODY,
    "plotms": "# Uwave Vwave Real Imag Wt\n" + BODY,
    "Uwave beside u": with_column("Uwave", "123"),
    "joined with its header repeated": "# " + table([NAMES, ROWS[0]]) + "# " + table([NAMES, *ROWS[1:]]),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_variants_equal_the_clean_table(read, text):
    assert_same(read(text), EXPECTED)


MILLIMETRE = {
    "galario": ("# Columns [units] are: u [m], v [m], Re [Jy], Im [Jy], weights\n" + BODY, {"wavelength": 1e-3}),
    "uvplot": (
        "# Extracted from a.ms.\n# wavelength[m] = 0.001\n# Columns:\tu[m]\tv[m]\tRe(V)[Jy]\tIm(V)[Jy]\tweight\n"
        + table(ROWS, "\t"),
        {},
    ),
    "no header": (BODY, {"units": "m", "wavelength": 1e-3}),
    "no header, trailing commas": (table(ROWS, ",").replace("\n", ",\n"), {"units": "m", "wavelength": 1e-3}),
    "bare wavelength": ("1.0e-3\n" + BODY, {"units": "m"}),
    "wavelength in mm": ("# Wavelength: 1 mm\n" + IN_METRES + BODY, {}),
    "frequency": ("#SRC:X,FREQ:299.792458GHz\n" + IN_METRES + BODY, {}),
    "frequency on a line of its own": ("# FREQ: 299.792458 GHz\n" + IN_METRES + BODY, {}),
    "a Fortran wavelength": ("# wavelength[m] = 1.0D-3\n" + IN_METRES + BODY, {}),
    "the caller's value refines the header's": ("# lambda = 1.004 mm\n" + IN_METRES + BODY, {"wavelength": 1e-3}),
    "kilowavelengths": (CLEAN.replace("lambda", "klambda"), {"wavelength": 1e-3}),
    "columns=": (table(ROWS, order=[1, 0, 2, 3, 4]), {"columns": "v[m] u[m] re im weight", "wavelength": 1e-3}),
}


@pytest.mark.parametrize(("text", "options"), MILLIMETRE.values(), ids=MILLIMETRE)
def test_baselines_become_wavelengths(read, text, options):
    data = read(text, **options)
    assert_same(data, EXPECTED.replace(u=U * 1000, v=V * 1000))
    np.testing.assert_allclose(data.frequency, LIGHT / 1e-3)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("lambda[m]", ["1e-3", "2e-3", "4e-3"]), ("freq[GHz]", [str(LIGHT / n / 1e6) for n in (1, 2, 4)])],
)
def test_each_row_may_have_its_own_wavelength(read, name, cells):
    data = read(with_column(name, cells, IN_METRES.split()[1:]))
    np.testing.assert_allclose(data.u, U / [1e-3, 2e-3, 4e-3])


def test_uvplot_with_frequencies_under_a_json_line(read):
    data = read('# {"columns": "u v weights"}\n' + BODY.replace("\n", " 2.3e11 0\n"), units="lambda")
    assert_same(data, EXPECTED)
    assert list(data.frequency) == [2.3e11] * 3


def test_millijanskys_amplitudes_sigmas_and_flags(read):
    data = read("u[lambda] v[lambda] amp[mJy] phase[deg] sigma[mJy] flag\n1 2 3 90 2 0\n1 2 nan 0 0 1\n")
    np.testing.assert_allclose(data.vis[0], 3e-3j, atol=1e-18)
    np.testing.assert_allclose(data.weights, [250_000, 0])


def test_uvplot_states_its_units_in_json(read):
    names = ["u", "v", "Re", "Im", "weights", "freqs", "spws"]

    def with_units(*units):
        return f"# {json.dumps({'columns': names, 'units': units})}\n" + BODY.replace("\n", " 2.3e11 0\n")

    data = read(with_units("lambda", "lambda", "Jy", "None", "Hz", "None"))
    assert_same(data, EXPECTED)
    assert list(data.frequency) == [2.3e11] * 3
    data = read(with_units("klambda", "klambda", "mJy", "mJy", "Jy^-2", "Hz", "None"))
    assert_same(data, EXPECTED.replace(u=U * 1e3, v=V * 1e3, vis=EXPECTED.vis / 1e3))
    with pytest.raises(ValueError, match="line 1 does not list one unit for each"):
        read(with_units("lambda", "Jy"))


@pytest.mark.parametrize(
    "header",
    [
        "# u v re im sigma\n# - - mJy mJy mJy\n",
        "u v re im sigma\n-----\n[-] [-] [mJy] [mJy] [mJy]\n",
        "u,v,re,im,sigma\n,,mJy,mJy,mJy\n",
        "# u v re im sigma\n# None None millijansky millijansky millijansky\n",
    ],
)
def test_a_row_of_units_with_none_for_the_baselines(read, header):
    data = read(header + table(ROWS, "," if "," in header else " "), units="lambda")
    assert_same(data, EXPECTED.replace(vis=EXPECTED.vis / 1e3, weights=(WEIGHTS / 1e3) ** -2))


@pytest.mark.parametrize("flags", [["False", "True", "False"], ["F", "T", "F"], ["0", "TRUE", "false"]])
def test_flags_as_words(read, flags):
    assert list(read(with_column("flag", flags, delimiter=", ")).weights) == [WEIGHTS[0], 0, WEIGHTS[2]]


def test_the_numbers_that_pandas_gives_columns_are_not_a_row(read):
    assert_same(read("0,1,2,3,4\n" + table(ROWS, ","), units="lambda"), EXPECTED)
    indexed = with_column("", "012", names="01234", at=0, delimiter=",")
    assert_same(read(indexed, units="lambda", columns="row u v re im weight"), EXPECTED)
    assert len(read("1 2 3 4 5\n6 7 8 9 10\n", units="lambda")) == 2


def test_a_row_of_weight_zero_may_be_nan(read):
    assert list(read(CLEAN + "1 2 nan nan 0\n").weights) == [*WEIGHTS, 0]


REFUSED = {
    "empty": ("", "no rows of numbers"),
    "no units": (BODY, "does not state the units.*units="),
    "names without units": ("# u v Re Im weight\n" + BODY, "does not state the units"),
    "no wavelength": (IN_METRES + BODY, "omits it; pass wavelength="),
    "wavelength of 1.3": ("# wavelength = 1.3\n" + IN_METRES + BODY, "line 1 gives it in no clear unit"),
    "wavelength with a decimal comma": ("# wavelength[mm] = 1,3\n" + IN_METRES + BODY, "pass wavelength="),
    "two wavelengths": ("# lambda = 1 mm\n# freq = 100 GHz\n" + IN_METRES + BODY, "line 2 gives.*but line 1"),
    "unknown unit": (CLEAN.replace("lambda", "ns"), "line 1: 'ns' is not a unit"),
    "unknown flux unit": (CLEAN.replace("Jy", "K"), "line 1: the real column is in 'K'"),
    "a weight that is no inverse variance": (CLEAN.replace("weight", "weight(1/sigma)"), "is in '1/sigma'"),
    "weights beside mJy": (CLEAN.replace("Jy", "mJy"), "line 1 must give the unit of the weight"),
    "short last row": (CLEAN + "1 2 3\n", "line 5: expected 5 columns.*found 3"),
    "short first row": (table([NAMES]) + "7\n" + BODY, "line 2: expected 5 columns"),
    "long row": (CLEAN.replace("217", "217 4"), "line 3: expected 5 columns.*found 6"),
    "empty cell": (table(delimiter=",").replace("362.5", ""), "line 3: v is empty"),
    "word": (CLEAN.replace("-0.058", "n/a"), "line 3: the real value 'n/a' is not a number"),
    "spreadsheet error": (table(delimiter=",").replace("\n9.25", "\n#N/A"), "line 3: the u value '#N/A'"),
    "decimal commas": (table(delimiter=";").replace(".", ","), "line 2: .*'-155,9'.*decimal point"),
    "open quotation": (table(delimiter=",").replace("217", '"217'), "line 3: a quotation mark"),
    "NaN": ("\n" + CLEAN.replace("0.063", "nan"), "line 5: the visibility is not finite"),
    "negative weight": (CLEAN.replace("217", "-217"), "line 3: the weight is negative"),
    "footer": (CLEAN + "Total: 3 rows\n", "line 5: expected 5 columns"),
    "row of totals": (with_column("scan", ["1", "2", "Total"], at=0), "line 4: this row is a total"),
    "too few names": ("# Columns: " + table([NAMES]) + BODY.replace("\n", " 1\n"), "names 5 columns, but line 2 has 6"),
    "six unnamed columns": (BODY.replace("\n", " 1\n"), "line 1 has 6 columns and no header"),
    "no weights": ("u[m] v[m] w re im\n" + BODY, "line 1 names no weight"),
    "a name twice": (with_column("Re", "123"), "line 1 names more than one real"),
    "second table": ("# " + CLEAN + IN_METRES + BODY, "line 5 starts a table with another header"),
    "second wavelength": ("# lambda=1mm\n" + IN_METRES + BODY + "# lambda=1.005mm\n" + BODY, "line 6 starts a table"),
    "columns counted from 1": ("1 2 3 4 5\n" + BODY, "line 1 may only number the columns"),
    "columns counted above integers": ("0 1 2 3 4\n5 6 7 8 9\n", "line 1 may only number the columns"),
    "two units for a column": (table([NAMES]) + "- - mJy mJy -\n" + BODY, "line 2 gives the real column the unit mJy"),
    "a flag that is neither": (with_column("flag", ["True", "maybe", "False"]), "line 3: the flag value 'maybe'"),
    "far down": (table([NAMES]) + BODY * 20_000 + "1 2 x 4 5\n" + BODY * 100, "line 60002: "),
    "UTF-16": (CLEAN.encode("utf-16"), "line 1 is not UTF-8"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=f"table.txt: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": "lambda"}, "line 2 says that u is in m, which contradicts"),
        ({"units": "feet"}, "'feet' is not a unit"),
        ({"wavelength": 1.3}, "line 1 gives a wavelength of 0.0013 m, but wavelength= gives 1.3"),
        ({"wavelength": 230e9}, "must be between 0 and"),
        ({"columns": "u v re im"}, "columns= names 4 columns"),
        ({"field": 0}, "field= does not apply to a text table"),
    ],
)
def test_options_that_contradict_the_table(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("# wavelength[m] = 0.0013\n" + IN_METRES + BODY, **options)


def test_a_file_cut_anywhere_in_its_last_row(read, tmp_path):
    noise(10).write(tmp_path / "whole.txt")
    whole = (tmp_path / "whole.txt").read_text().rstrip()
    for length in range(whole.rindex("\n") + 2, len(whole)):
        with pytest.raises(ValueError, match="line 12: "):
            read(whole[:length])


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_tables_whole_and_truncated(read, suffix, codec):
    packed = codec.compress(CLEAN.encode())
    assert_same(read(packed, f"table.txt.{suffix}"), EXPECTED)
    for length in range(1, len(packed)):
        with pytest.raises(ValueError, match="truncated or damaged"):
            read(packed[:length], f"table.txt.{suffix}")


def test_a_missing_file(tmp_path):
    for name in ("absent.txt", "absent.txt.gz", "absent.ms"):
        with pytest.raises(FileNotFoundError, match=name):
            ct.read(tmp_path / name)

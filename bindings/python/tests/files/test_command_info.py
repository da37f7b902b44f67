"""The description of an observation."""

import re

import numpy as np
import pytest

import cittert as ct
from cittert import deg
from cittert._command.info import describe

from .support import noise, public_data

# Each file's options, what its description must hold, and what the file does not say.
PUBLIC = {
    "as209.npz": ({}, ["6,516", "may be too high"], ["Frequency", "Telescope", "Phase centre", "Time"]),
    "as209_frank.txt": ({"units": "lambda"}, ["196"], ["Frequency", "Antennas", "Primary beam"]),
    # Its known χ² is 1 / 1.55 of the number of values.
    "galario_uvtable.txt": ({"wavelength": 1e-3}, ["13,923", "(1 mm)", "too low by a factor of 1.5"], ["Windows"]),
    "m87.uvfits": ({}, ["12:30:49.4234 +12:23:28.044 J2000", "2017-04-10", "8.24 Glambda"], ["Primary beam"]),
    "m87.csv": ({}, ["2,367", "227.071 GHz"], ["Telescope"]),
    "alma.ms.tar.gz": ({}, ["ALMA", "11 channels", "-00:34:42", "FWHM for 12 m dishes"], ["Pointings", "Datasets"]),
    "mojave.uvfits": ({}, ["VLBA", "1: 1 channel, 8.11246 GHz"], ["Pointings"]),
    "paper.uvfits": ({"polarisation": "XY"}, ["PAPER", "100 to 104.926 MHz"], ["Pointings"]),
    "paper.ms.tar.gz": ({"polarisation": "XY"}, ["PAPER", "100 to 104.926 MHz"], ["Pointings"]),
}


def facts(data):
    text = describe(data)
    assert text.isascii() and max(map(len, text.splitlines())) <= 100 and not re.search(r"\b(nan|inf|None)\b", text)
    entries = re.findall(r"^(\S.{14})(.*(?:\n .*)*)", text, re.MULTILINE)
    return {heading.strip(): " ".join(said.split()) for heading, said in entries}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_data(name):
    pytest.importorskip("casacore" if ".ms" in name else "astropy")
    options, stated, unstated = PUBLIC[name]
    found = facts(ct.read(public_data(name), **options))
    assert [text for text in stated if text not in " ".join(found.values())] == []
    assert {"Rows", "Baselines", "Resolution", "Largest scale", "Noise"} <= set(found)
    assert set(unstated).isdisjoint(found)


def test_a_mosaic(mosaic):
    found = facts(mosaic)
    assert found["Phase centre"] == "11:00:00.0000 -62:00:00.000 ICRS"
    assert found["Pointings"] == "3 of a mosaic, spread over 18 x 20 arcsec"
    assert found["Datasets"] == "2, with 288, 288 rows"
    assert found["Antennas"] == "4 in each dataset, of 12, 7 m"
    widths = [float(width) for width in re.findall(r"([\d.]+) arcsec FWHM", found["Primary beam"])]
    assert widths == pytest.approx(1.025 * 1.2992e-3 / np.array([10.7, 6.25]) / ct.arcsec, rel=0.01)
    assert found["Noise"].startswith(f"{1e3 / np.sqrt(mosaic.select(field=0).weights.sum()):.3g} mJy")


def test_each_datasets_weights_are_judged():
    parts = [noise(4000, seed) for seed in range(3)]
    first, *others = (part.replace(weights=k * part.weights) for part, k in zip(parts, (1, 4, 0.25), strict=True))
    said = facts(first.join(*others))["Weights"]
    high, low = re.search(r"0: look right.*1: may be too high\D*([\d.]+).*2: look too low\D*([\d.]+)", said).groups()
    assert [float(high), float(low)] == pytest.approx([4, 4], rel=0.1)


def test_degenerate_data():
    assert facts(noise(4).replace(weights=0)) == {"Rows": "4, of which 4 (100%) flagged"}
    assert facts(noise(0)) == {"Rows": "0"}
    assert facts(ct.Visibilities([0], [0], [1], 4)).keys() == {"Rows", "Baselines", "Noise"}
    centre = (-1e-12, (30 - 1e-9) * deg)
    assert facts(ct.Visibilities([3e4, np.nan], [4e4, 0], [1, 0], [4, 0], 1e9, time=7, phase_centre=centre)) == {
        "Rows": "2, of which 1 (50%) flagged",
        "Phase centre": "00:00:00.0000 +30:00:00.000",
        "Frequency": "1 GHz (30 cm)",
        "Time": "1 time stamp",
        "Baselines": "50 klambda (15 km)",
        "Resolution": "4.13 arcsec fringes, in one direction only",
        "Largest scale": "about 4.1 arcsec, from the shortest 5% of baselines",
        "Noise": "500 mJy for a point source, by the weights",
    }


def test_long_lists_are_cut_short():
    found = facts(noise(400).replace(frequency=1e11 + 1e8 * (np.arange(400) % 40), spw=np.arange(400) % 40))
    assert found["Windows"].endswith("6: 1 channel, 100.6 GHz and 33 more")

"""Inputs and comparisons that the tests of files share."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import cittert as ct

ROOT = Path(__file__).parents[4]
LABELS = ("time", "antenna1", "antenna2", "spw", "channel", "field", "dataset")
# Values and errors for as209.npz and galario_uvtable.txt, in degrees and arcsec, from fits that did not use cittert.
AS209_GEOMETRY = {"inc": (34.89, 0.20), "pa": (85.40, 0.38), "dra": (-0.20e-3, 0.73e-3), "ddec": (-0.23e-3, 0.60e-3)}
AS209 = AS209_GEOMETRY | {"ring5_radius": (0.6123, 0.0015), "ring7_radius": (0.9968, 0.0017)}
GAUSSIAN_GEOMETRY = {"inc": (73.21, 0.36), "pa": (59.17, 0.30), "dra": (-0.3427, 0.0017), "ddec": (-0.0806, 0.0013)}
GAUSSIAN = GAUSSIAN_GEOMETRY | {"sigma": (0.2850, 0.0022), "log10_f0": (10.7084, 0.0075)}


def public_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not in ../shared/data")
    return path


def stored(name):
    """From a pickle or an .npz. These files must never be made again: they stand for those that users have kept."""
    path = Path(__file__).parent / name
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else ct.read(path)


def fringe(data, east, north):
    """The visibilities of 1 Jy at an offset."""
    return np.exp(2j * np.pi * (data.u * east + data.v * north))


def noise(rows, seed=0, frequency=None):
    """Noise that agrees with its weights, on baselines of some 300 kilowavelengths."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(50, 500, rows)
    vis = (rng.normal(size=rows) + 1j * rng.normal(size=rows)) / np.sqrt(weights)
    return ct.Visibilities(*rng.normal(0, 2e5, (2, rows)), vis, weights, frequency)


def assert_same(found, expected, rtol=1e-12):
    for name in ("u", "v", "vis", "weights"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=rtol, err_msg=name)
    assert len(found) == len(expected)


def assert_whole(found, expected):
    """Every column, the centre and the pointings are equal to the bit."""
    for name in ("u", "v", "vis", "weights", "frequency", "w", *LABELS, "pointing"):
        assert np.array_equal(getattr(found, name), getattr(expected, name)), name
    assert (found.phase_centre, found.pointings) == (expected.phase_centre, expected.pointings)
    assert repr(found) == repr(expected)


def brightest(ax):
    """The value of the brightest pixel, and where it is drawn."""
    image = ax.images[0]
    values, (left, right, bottom, top) = image.get_array(), image.get_extent()
    row, column = (np.array(np.unravel_index(values.argmax(), values.shape)) + 0.5) / len(values)
    assert image.origin == "upper" and ax.xaxis_inverted() and not ax.yaxis_inverted()
    return values.max(), left + column * (right - left), top + row * (bottom - top)

"""Inputs and comparisons that the tests of files share."""

from pathlib import Path

import numpy as np
import pytest

import cittert as ct

ROOT = Path(__file__).parents[4]
LIGHT = 299_792_458.0
LABELS = ("time", "antenna1", "antenna2", "spw", "channel", "field", "dataset")


def public_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not in ../shared/data")
    return path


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

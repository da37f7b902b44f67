"""Simulated files, whose visibilities are closed forms in the command's units: Jy, arcsec and degrees."""

import numpy as np
import pytest
from scipy.special import j0, j1

import cittert as ct

ROWS = 1500
U, V = np.random.default_rng(100).normal(0, [[2.2], [1.6]], (2, ROWS))  # in fringes an arcsec
NOISE = 1e-3  # of an image
EMPTY = ct.Visibilities(U / ct.arcsec, V / ct.arcsec, np.zeros(ROWS), NOISE**-2 / ROWS, 230e9)

CURVES = {
    "point": lambda k: 1,
    "gaussian": lambda k, sigma: np.exp(-((k * sigma) ** 2) / 2),
    "ring": lambda k, radius, sigma: j0(k * radius) * np.exp(-((k * sigma) ** 2) / 2),
    "disk": lambda k, radius: 2 * j1(k * radius) / (k * radius),
    "sphere": lambda k, radius: 3 * (np.sin(k * radius) - k * radius * np.cos(k * radius)) / (k * radius) ** 3,
    # An exponential disc, which has an index of 1 and a nu of 0.5.
    "sersic": lambda k, radius, index: (1 + (k * radius / 1.67835) ** 2) ** -1.5,
    "spergel": lambda k, radius, nu: (1 + (k * radius / 1.67835) ** 2) ** -1.5,
}


def visibilities(kind, flux, dra, ddec, inc=0, pa=0, **shape):
    inc, pa = np.radians([inc, pa])
    q = np.hypot(U * np.sin(pa) + V * np.cos(pa), (U * np.cos(pa) - V * np.sin(pa)) * np.cos(inc))
    return flux * CURVES[kind](2 * np.pi * q, **shape) * np.exp(2j * np.pi * (U * dra + V * ddec))


def observed(seed=0, **components):
    """Each keyword is a component's label, such as ring1, with its values."""
    sky = sum((visibilities(label.rstrip("123"), **values) for label, values in components.items()), EMPTY.vis)
    return EMPTY.simulate(sky, seed=seed)


def assert_recovered(facts, truth):
    found = facts["parameters"]
    assert {name: one["value"] for name, one in found.items()} == {
        name: pytest.approx(value, abs=4 * found[name]["error"]) for name, value in truth.items()
    }

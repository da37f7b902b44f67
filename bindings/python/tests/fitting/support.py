"""A small observation of a ring, and what NumPy and SciPy alone make of it."""

import numpy as np
import workloads
from scipy.optimize import least_squares
from scipy.special import j0

import cittert as ct
from cittert import arcsec, deg

TRUTH = {"flux": 0.2, "radius": 0.6, "inc": 35.0, "pa": 86.0, "dra": 0.03}
GUESS = {"flux": 0.1, "radius": 0.55, "inc": 25, "pa": 70, "dra": 0}


def ring(flux, radius, inc, pa, dra):
    return ct.Ring(flux, radius * arcsec, 0.05 * arcsec, inc=inc * deg, pa=pa * deg, dra=dra * arcsec)


def exact_ring(data, flux, radius, inc, pa, dra):
    across, along = workloads.rotate(data.u, data.v, pa * deg)
    q = np.hypot(across * np.cos(inc * deg), along) * arcsec
    amplitude = flux * j0(2 * np.pi * q * radius) * np.exp(-2 * (np.pi * q * 0.05) ** 2)
    return amplitude * np.exp(2j * np.pi * data.u * dra * arcsec)


def exact_blob(data, flux, sigma):
    return flux * np.exp(-2 * (np.pi * data.baseline * sigma * arcsec) ** 2)


def observed(model=None, rows=1000, weight=1e3, seed=0, spread=2.5e5, **columns):
    u, v = np.random.default_rng(100).normal(0, spread, (2, rows))
    blank = ct.Visibilities(u, v, np.zeros(rows, complex), weight, **columns)
    return blank.simulate(ring(**TRUTH) if model is None else model, seed=seed)


def scipy_minimum(residuals, start):
    """The best values and their errors, from a start beside them."""
    found = least_squares(residuals, list(start.values()), "3-point", x_scale="jac", ftol=1e-14, xtol=1e-14)
    errors = np.sqrt(np.linalg.inv(found.jac.T @ found.jac).diagonal())
    return {name: pair for name, *pair in zip(start, found.x, errors, strict=True)}


def scipy_fit(data, predict, start, extra=lambda **_: []):
    """The same for visibilities. `extra` gives more residuals, as of a prior."""

    def residuals(point):
        values = dict(zip(start, point, strict=True))
        scaled = (predict(data, **values) - data.vis) * np.sqrt(data.weights)
        return np.concatenate([scaled.real, scaled.imag, extra(**values)])

    return scipy_minimum(residuals, start)


def assert_agrees(result, known, sigmas=0.01, share=0.002):
    """Values to within so many `sigmas`, and errors to within a `share` of themselves."""
    for name, (value, error) in known.items():
        assert abs(result.values[name] - value) < sigmas * error, f"{name} is not {value} in\n{result}"
        assert abs(result.errors[name] / error - 1) < share, f"the error of {name} is not {error} in\n{result}"

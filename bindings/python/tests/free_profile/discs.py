"""A small observation of a disc with a core and a ring, whose visibilities come from the exact definitions."""

import numpy as np
import workloads

import cittert as ct
from cittert import arcsec, deg

OUTER = 1.2 * arcsec
GEOMETRY = {"inc": 50 * deg, "pa": 115 * deg, "dra": 0.25 * arcsec, "ddec": -0.4 * arcsec}
RADIUS = np.linspace(0, OUTER, 121)
# About 15 fringes across the outer radius.
U, V = workloads.alma_uv(3 * 903, wavelength=3e-3)


def intensity(radius):
    core, ring = radius / (0.15 * arcsec), (radius - 0.7 * arcsec) / (0.08 * arcsec)
    return 1e10 * (3 * np.exp(-0.5 * core**2) + np.exp(-0.5 * ring**2))


def disc(**fields):
    return ct.Profile(RADIUS, intensity(RADIUS), **GEOMETRY | fields)


def observed(vis, sigmas=300.0, seed=0, u=U, v=V, **columns):
    """With weights at which the source as a whole has that many σ."""
    weight = sigmas**2 / np.sum(np.abs(vis) ** 2)
    return ct.Visibilities(u, v, vis, weight, **columns).simulate(vis, seed=seed)


def exact(**geometry):
    return workloads.exact_profile(RADIUS, intensity(RADIUS), U, V, **GEOMETRY | geometry)


def assert_recovers(fit, **geometry):
    truth = intensity(fit.radius)
    assert np.mean(np.abs(fit.intensity - truth) <= fit.error) > 0.5
    assert np.sqrt(np.mean((fit.intensity - truth) ** 2)) < 0.02 * truth.max()
    for name, value in (GEOMETRY | geometry).items():
        assert abs(fit.geometry[name] - value) <= 3.5 * fit.geometry_errors[name], name
    assert fit.detected and fit.converged and not fit.notes


DATA = observed(exact())

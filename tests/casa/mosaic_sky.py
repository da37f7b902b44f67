"""The mosaic that CASA is given to observe. Offsets are direction cosines about CENTRE, in radians."""

import numpy as np

ARCSEC = np.pi / 648_000
CENTRE = np.radians([165.0, -62.0])
POINTINGS = {
    "ALMA": np.array([[30, 0], [-15, 26], [-15, -26]]) * ARCSEC,
    "ACA": np.array([[-20, 5], [20, -5]]) * ARCSEC,
}
POINT = {"flux": 0.5, "dra": 38 * ARCSEC, "ddec": 21 * ARCSEC}
LONE_POINT = {"flux": 0.5, "dra": 12 * ARCSEC, "ddec": 9 * ARCSEC}
# The 12 m dishes must measure the ring's flux: CASA's beam for the 7 m is 3% above the physical one.
RING = {"flux": 2.0, "radius": 2 * ARCSEC, "sigma": 0.3 * ARCSEC, "dra": -14 * ARCSEC, "ddec": -6 * ARCSEC}
# CASA gives a component the beam at its centre alone, which misplaces a Gaussian by σ² times the slope of ln(beam).
# So the ring is made of Gaussians much narrower than it is.
BEAD_SIGMA = 0.1 * ARCSEC


def beads():
    """The east, north and flux of round Gaussians on a square grid, which add up to the ring."""
    radius, blur = RING["radius"], np.sqrt(RING["sigma"] ** 2 - BEAD_SIGMA**2)
    east, north = np.mgrid[-30:31, -30:31].reshape(2, -1) * 1.25 * BEAD_SIGMA
    distance = np.hypot(east, north)
    flux = np.exp(-0.5 * (distance**2 + radius**2) / blur**2) * np.i0(distance * radius / blur**2)
    kept = np.abs(distance - radius) < 5 * blur
    return east[kept] + RING["dra"], north[kept] + RING["ddec"], RING["flux"] * flux[kept] / flux[kept].sum()


def ra_and_dec(east, north):
    ra, dec = CENTRE
    up = np.sqrt(1 - east**2 - north**2)
    return (
        ra + np.arctan2(east, up * np.cos(dec) - north * np.sin(dec)),
        np.arcsin(north * np.cos(dec) + up * np.sin(dec)),
    )

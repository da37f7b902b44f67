"""The mosaic that CASA is given to observe. Offsets are direction cosines about CENTRE, in radians."""

import numpy as np

ARCSEC = np.pi / 648_000
CENTRE = np.radians([165.0, -62.0])
POINTINGS = {
    "ALMA": np.array([[30, 0], [-15, 26], [-15, -26]]) * ARCSEC,
    "ACA": np.array([[-20, 5], [20, -5]]) * ARCSEC,
}
POINT = {"flux": 0.5, "dra": 38 * ARCSEC, "ddec": 21 * ARCSEC}
# The 12 m dishes must measure the ring's flux: CASA's beam for the 7 m is 3% above the physical one.
RING = {"flux": 2.0, "radius": 2 * ARCSEC, "sigma": 0.3 * ARCSEC, "dra": -14 * ARCSEC, "ddec": -6 * ARCSEC}
# The ring is made of round Gaussians, less than one σ apart, so that each gets the beam at its own place.
_ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
BEADS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)]) * RING["radius"] + [RING["dra"], RING["ddec"]]


def ra_and_dec(east, north):
    ra, dec = CENTRE
    up = np.sqrt(1 - east**2 - north**2)
    return (
        ra + np.arctan2(east, up * np.cos(dec) - north * np.sin(dec)),
        np.arcsin(north * np.cos(dec) + up * np.sin(dec)),
    )

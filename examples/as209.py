"""A model of the disc AS 209, and its known best fit to 6,516 ALMA visibilities from DSHARP.

The data are test/mockAS209/vis_combined.npz in the repository jeffjennings/arksia.
"""

import numpy as np
from common import geometry

import cittert as ct
from cittert import arcsec

RADIUS = np.linspace(0, 1.6, 801)  # arcsec
CENTRES = [0, 0.125, 0.224, 0.342, 0.612, 0.758, 0.995, 1.149]
SIGMAS = [0.028, 0.026, 0.041, 0.061, 0.026, 0.082, 0.035, 0.081]

GUESS = {f"ring{ring}_peak": 5.0 for ring in range(1, 9)}
GUESS |= {"ring5_radius": 0.6, "ring7_radius": 1.0, "inc": 30.0, "pa": 80.0, "dra": 0.0, "ddec": 0.0}
KNOWN = {"ring5_radius": 0.6123, "ring7_radius": 0.9968, "inc": 34.89, "pa": 85.4, "dra": -0.0002, "ddec": -0.00023}
KNOWN |= {"flux": 262, "chi2": 15637.9}

# Roughly how far each parameter must move to matter. Optimisers and samplers work best in such units.
SCALE = dict.fromkeys(GUESS, 0.1) | {"inc": 0.2, "pa": 0.4} | dict.fromkeys(["dra", "ddec"], 0.001)
SCALE |= {"ring1_peak": 1.0, "ring2_peak": 0.3, "ring5_radius": 0.002, "ring7_radius": 0.002}


def from_steps(steps):
    """The parameters that lie `steps` times their scale from the guess."""
    return {name: GUESS[name] + SCALE[name] * step for name, step in zip(GUESS, steps, strict=True)}


def rings(p, xp=np):
    """The distance of every radius from each ring in its widths, and the intensity there for a peak of 1."""
    centres = xp.array([p.get(f"ring{ring}_radius", centre) for ring, centre in enumerate(CENTRES, 1)])
    distance = (RADIUS[:, None] - centres) / np.array(SIGMAS)
    return distance, 1e9 * xp.exp(-0.5 * distance**2)


def disc(xp=np, **p):
    """`xp` is NumPy, or jax.numpy."""
    peaks = xp.array([p[f"ring{ring}_peak"] for ring in range(1, 9)])
    return ct.Profile(RADIUS * arcsec, rings(p, xp)[1] @ peaks, **geometry(p))

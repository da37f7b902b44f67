"""Weigh a star from the rotation of its disc, by fitting a cube to the channels of the CO 2–1 line."""

import common
import numpy as np
from simulation import LIGHT, observe

import cittert as ct
from cittert import arcsec, deg

PARSECS = 140
VELOCITIES = np.linspace(-4, 4, 17)  # km/s
FREQUENCIES = 230.538e9 * (1 - 1e3 * VELOCITIES / LIGHT)
PIXEL_SIZE = 0.08 * arcsec

TRUTH = {"mass": 0.8, "inc": 50, "pa": 70, "peak": 3, "radius": 1.0, "system_velocity": 0.3, "spread_velocity": 0.4}
GUESS = {"mass": 1.0, "inc": 40, "pa": 55, "peak": 2, "radius": 1.2, "system_velocity": 0.0, "spread_velocity": 0.6}


def cube(**p):
    """A thin Keplerian disc, drawn with its receding side to the north. The cube's `pa` turns it."""
    minor, major = (offsets / arcsec for offsets in ct.pixel_coordinates(64, PIXEL_SIZE))
    # Softening keeps the speed finite in the central pixel.
    radius = np.sqrt(major**2 + (minor / np.cos(p["inc"] * deg)) ** 2 + 0.05**2)
    orbit = 29.78 * np.sqrt(p["mass"] / (radius * PARSECS))
    along_sight = p["system_velocity"] + orbit * np.sin(p["inc"] * deg) * major / radius
    line = np.exp(-0.5 * ((VELOCITIES[:, None, None] - along_sight) / p["spread_velocity"]) ** 2)
    pixels = 1e9 * p["peak"] * np.exp(-((radius / p["radius"]) ** 2)) * line * PIXEL_SIZE**2
    return ct.Cube(pixels, PIXEL_SIZE, FREQUENCIES, pa=p["pa"] * deg)


arguments = common.parser(__doc__).parse_args()
data = observe(cube(**TRUTH), frequencies=FREQUENCIES, times=3, reach=700)
fit = ct.fit(cube, data, GUESS, device=arguments.device)
common.report(TRUTH, fit.values, fit.errors)

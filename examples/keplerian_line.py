"""Weigh a star and measure its disc's line width, from Hanning-smoothed channels of the CO 2–1 line.

It reads a Measurement Set whose continuum is subtracted, and simulates one if none is given. For your own, set the
distance, the radii and the guess below. The system's velocity is in LSRK, whatever the frame of the set.
"""

import tempfile
from pathlib import Path

import common
import numpy as np
from line_simulation import write_measurement_set

import cittert as ct
from cittert import arcsec, deg

REST_FREQUENCY, PARSECS = 230.538e9, 140
RADII = np.geomspace(0.02, 2.5, 100)  # arcsec

TRUTH = {"mass": 0.8, "inc": 50, "pa": 70, "peak": 3, "radius": 1.0, "system_velocity": 0.3, "spread_velocity": 0.25}
GUESS = {"mass": 1.0, "inc": 40, "pa": 55, "peak": 2, "radius": 1.2, "system_velocity": 0.0, "spread_velocity": 0.5}


def disc(**p):
    """A thin Keplerian disc. Seen face-on, its centre has the brightness `peak` in the middle of the line."""
    sigma = 1e3 * p["spread_velocity"]
    return ct.RotatingDisk(
        RADII * arcsec,
        intensity=1e9 * p["peak"] * np.exp(-((RADII / p["radius"]) ** 2)) * np.sqrt(2 * np.pi) * sigma,
        velocity=29_785 * np.sqrt(p["mass"] / (RADII * PARSECS)),
        sigma=sigma,
        rest_frequency=REST_FREQUENCY,
        systemic_velocity=1e3 * p["system_velocity"],
        inc=p["inc"] * deg,
        pa=p["pa"] * deg,
    )


def simulated():
    with tempfile.TemporaryDirectory() as folder:
        return ct.read(write_measurement_set(Path(folder, "line.ms"), disc(**TRUTH)))


parser = common.parser(__doc__)
parser.add_argument("path", nargs="?", help="a Measurement Set with one spectral window")
parser.add_argument("--figure", help="a file to save the channel maps in")
arguments = parser.parse_args()

data = ct.read(arguments.path) if arguments.path else simulated()
print(f"{data}, in the frame {data.frame}, with the response {data.spectral_response}")
options = {"device": arguments.device}
fit = ct.fit(disc, data, GUESS, **options)
common.report(GUESS if arguments.path else TRUTH, fit.values, fit.errors, "guess" if arguments.path else "true")
if arguments.figure:
    axes = ct.plot.channel_maps(data, fit.model, rest_frequency=REST_FREQUENCY, field_of_view=5 * arcsec, **options)
    axes[0, 0].figure.savefig(arguments.figure, dpi=250)

"""Weigh a star and measure its disc's line width, from Hanning-smoothed channels of the CO 2–1 line.

It reads a Measurement Set whose continuum is subtracted, and simulates one if none is given. For your own, set the
distance, the pixels and the guess below, and note the frame that the system's velocity is then in.
"""

import tempfile
from pathlib import Path

import common
import numpy as np
from line_simulation import write_measurement_set
from simulation import LIGHT

import cittert as ct
from cittert import arcsec, deg

REST_FREQUENCY, PARSECS = 230.538e9, 140
PIXELS, PIXEL_SIZE = 64, 0.08 * arcsec

TRUTH = {"mass": 0.8, "inc": 50, "pa": 70, "peak": 3, "radius": 1.0, "system_velocity": 0.3, "spread_velocity": 0.25}
GUESS = {"mass": 1.0, "inc": 40, "pa": 55, "peak": 2, "radius": 1.2, "system_velocity": 0.0, "spread_velocity": 0.5}


def disc(frequencies, **p):
    """A thin Keplerian disc, drawn with its receding side to the north. The cube's `pa` turns it."""
    minor, major = (offsets / arcsec for offsets in ct.pixel_coordinates(PIXELS, PIXEL_SIZE))
    # Softening keeps the speed finite in the central pixel.
    radius = np.sqrt(major**2 + (minor / np.cos(p["inc"] * deg)) ** 2 + 0.05**2)
    orbit = 29.78 * np.sqrt(p["mass"] / (radius * PARSECS))
    along_sight = p["system_velocity"] + orbit * np.sin(p["inc"] * deg) * major / radius
    velocities = 1e-3 * LIGHT * (1 - frequencies / REST_FREQUENCY)
    line = np.exp(-0.5 * ((velocities[:, None, None] - along_sight) / p["spread_velocity"]) ** 2)
    pixels = 1e9 * p["peak"] * np.exp(-((radius / p["radius"]) ** 2)) * line * PIXEL_SIZE**2
    return ct.Cube(pixels, PIXEL_SIZE, frequencies, pa=p["pa"] * deg)


def simulated():
    frequencies = REST_FREQUENCY * (1 - 1e3 * np.linspace(-4.2, 4.8, 31) / LIGHT)
    with tempfile.TemporaryDirectory() as folder:
        return ct.read(write_measurement_set(Path(folder, "line.ms"), disc(frequencies, **TRUTH)))


parser = common.parser(__doc__)
parser.add_argument("path", nargs="?", help="a Measurement Set with one spectral window")
parser.add_argument("--figure", help="a file to save the channel maps in")
arguments = parser.parse_args()

data = ct.read(arguments.path) if arguments.path else simulated()
print(f"{data}, in the frame {data.frame}, with the response {data.spectral_response}")
channels = np.unique(data.frequency)
options = {"spectral_response": "auto", "device": arguments.device}
fit = ct.fit(lambda **p: disc(channels, **p), data, GUESS, **options)
common.report(GUESS if arguments.path else TRUTH, fit.values, fit.errors, "guess" if arguments.path else "true")
if arguments.figure:
    axes = ct.plot.channel_maps(data, fit.model, rest_frequency=REST_FREQUENCY, field_of_view=5 * arcsec, **options)
    axes[0, 0].figure.savefig(arguments.figure, dpi=250)

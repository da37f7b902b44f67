"""Draws gallery.png: one picture of each component, by `to_image`.

Run it from the repository's root: python docs/figures/gallery.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import cittert as ct
from cittert import arcsec, deg

east, north = np.array(ct.pixel_coordinates(100, 0.02 * arcsec)) / arcsec
r, phi = np.hypot(east, north), np.arctan2(east, north)
spiral = np.exp(-((r / 0.55) ** 2)) * (1 + np.cos(2 * phi - 12 * r)) ** 2
speed = np.cos(phi) / np.sqrt(r + 0.02)
channels = np.array([(r < 0.9) * np.exp(-r - ((speed - centre) / 0.2) ** 2) for centre in (-0.9, 0, 0.9)])
scattered = np.random.default_rng(0).normal(0, 0.35 * arcsec, (2, 40))
radius = np.linspace(0, 1, 200)
gaps = np.exp(-2 * radius) * np.cos(2.5 * np.pi * radius) ** 2

tilt = {"inc": 45 * deg, "pa": 30 * deg}
sizes = 1, 0.7 * arcsec, 0.07 * arcsec
ring, mode = ct.Ring(*sizes, **tilt), ct.Ring(*sizes, mode=1, **tilt)
models = {
    "Image": ct.Image(spiral, 0.02 * arcsec),
    "Cube, one plane": ct.Cube(channels, 0.02 * arcsec, [229.999e9, 230e9, 230.001e9]),
    "Points": ct.Points(*scattered, np.ones(40)),
    "Profile": ct.Profile(radius * arcsec, gaps, **tilt),
    "Point": ct.Point(1),
    "Gaussian": ct.Gaussian(1, 0.3 * arcsec, **tilt),
    "Disk": ct.Disk(1, 0.8 * arcsec, **tilt),
    "Ring": ring,
    "Sphere": ct.Sphere(1, 0.8 * arcsec),
    "Sersic, index=2": ct.Sersic(1, 0.6 * arcsec, 2, **tilt),
    "Spergel, nu=0.5": ct.Spergel(1, 0.5 * arcsec, 0.5, **tilt),
    "Ring, mode=2": ct.Ring(*sizes, mode=2, **tilt),
    "Ring + 0.9 × mode 1": ring + 0.9 * mode,
    "Ring at inc=80°": ct.Ring(*sizes, inc=80 * deg, pa=30 * deg),
    "… with aspect=0.15": ct.Ring(*sizes, inc=80 * deg, pa=30 * deg, aspect=0.15),
}

figure, axes = plt.subplots(3, 5, figsize=(7.5, 5.1), layout="constrained")
for panel, (title, model) in zip(axes.flat, models.items(), strict=True):
    # The blur hides the ringing beside sharp features.
    pixels = model.blur(0.02 * arcsec).to_image(128, 0.017 * arcsec, frequency=230.001e9).pixels
    panel.imshow(np.sign(pixels) * np.sqrt(abs(pixels) / pixels.max()), cmap="RdBu_r", vmin=-1, vmax=1)
    panel.set_title(title, fontsize=9)
    panel.set(xticks=[], yticks=[])

path = Path(__file__).with_suffix(".png")
figure.savefig(path, dpi=100)
# A palette makes the file a third of the size.
Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)

"""Draws mode_angle.png: a lopsided ring by `to_image`, under the axes and angles that conventions.md defines.

Run it from the repository's root: python docs/figures/mode_angle.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import cittert as ct
from cittert import arcsec, deg

PA, MODE_ANGLE = 30 * deg, 40 * deg


def on_sky(radius, phi, inc=0.0, pa=0.0):
    """The offsets to the east and to the north of a place in a disc's plane."""
    east, north = radius * np.sin(phi) * np.cos(inc), radius * np.cos(phi)
    return np.array([east * np.cos(pa) + north * np.sin(pa), north * np.cos(pa) - east * np.sin(pa)])


def arrow(panel, tip, label, colour):
    panel.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": colour, "shrinkA": 0})
    panel.text(*tip * (1 + 0.13 / np.hypot(*tip)), label, color=colour, ha="center", va="center")


figure, axes = plt.subplots(1, 2, figsize=(7.5, 4.1), layout="constrained")
for panel, inc in zip(axes, (0, 50 * deg), strict=True):
    sizes, tilt = (1, arcsec, 0.08 * arcsec), {"inc": inc, "pa": PA}
    ring = ct.Ring(*sizes, **tilt) + ct.Ring(*sizes, mode=1, mode_angle=MODE_ANGLE, **tilt)
    pixels = ring.to_image(721, 0.005 * arcsec).pixels
    panel.imshow(pixels**2, cmap="Oranges", extent=[1.8, -1.8, -1.8, 1.8], vmax=1.3 * pixels.max() ** 2)
    row, column = np.unravel_index(pixels.argmax(), pixels.shape)
    panel.plot((360 - column) * 0.005, (360 - row) * 0.005, "k+", markersize=10)

    arrow(panel, on_sky(1.5, 0), "N", "0.35")
    arrow(panel, on_sky(1.5, 90 * deg), "E", "0.35")
    arrow(panel, on_sky(1.5, 0, **tilt), "own north", "#0072b2")
    arrow(panel, on_sky(1.4 / np.cos(inc), 90 * deg, **tilt), "own east", "#0072b2")
    panel.plot(*on_sky(np.array([0, 1]), MODE_ANGLE, **tilt), "k--", linewidth=1)
    panel.plot(*on_sky(1.3, np.linspace(0, PA)), color="0.35")
    panel.text(*on_sky(1.42, PA / 2), "pa", color="0.35", ha="center", va="center")
    turn = on_sky(0.5, np.linspace(0, MODE_ANGLE), **tilt)
    panel.plot(*turn, "k")
    panel.annotate("mode_angle", turn[:, 25], (-0.1, 0.25), va="center", arrowprops={"arrowstyle": "-", "lw": 0.5})
    panel.set_title(f"inc = {inc / deg:.0f}°, pa = {PA / deg:.0f}°, mode_angle = {MODE_ANGLE / deg:.0f}°", fontsize=10)
    panel.set(xticks=[], yticks=[], xlim=(1.8, -1.4), ylim=(-1.4, 1.8))

path = Path(__file__).with_suffix(".png")
figure.savefig(path, dpi=100)
# A palette makes the file a third of the size.
Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)

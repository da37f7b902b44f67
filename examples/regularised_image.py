"""Reconstruct an image: minimise χ² plus the total squared variation, over pixels that cannot be negative."""

from pathlib import Path

import common
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import Bounds, minimize
from simulation import observe

import cittert as ct
from cittert import arcsec

SIDE, PIXEL_SIZE = 96, 0.025 * arcsec
MICROJANSKY = 1e-6  # The optimiser's unit for a pixel.
SMOOTHNESS = 0.01


def lopsided_ring():
    east, north = (offsets / arcsec for offsets in ct.pixel_coordinates(SIDE, PIXEL_SIZE))
    radius, angle = np.hypot(east, north / 0.8), np.arctan2(east, north)
    ring = np.exp(-0.5 * ((radius - 0.7) / 0.09) ** 2) * (40 + 160 * np.exp(2.5 * (np.cos(angle - 1) - 1)))
    return MICROJANSKY * (ring + 150 * np.exp(-0.5 * (radius / 0.1) ** 2))


def reconstruct(plan):
    def loss(x):
        pixels = x.reshape(SIDE, SIDE)
        value, gradient = plan.gradient(ct.Image(MICROJANSKY * pixels, PIXEL_SIZE))
        slope = MICROJANSKY * gradient.pixels
        for axis in 0, 1:
            steps = np.diff(pixels, axis=axis)
            value += SMOOTHNESS * np.sum(steps**2)
            slope -= 2 * SMOOTHNESS * np.diff(steps, axis=axis, prepend=0, append=0)
        return value, slope.ravel()

    fit = minimize(loss, np.zeros(SIDE**2), jac=True, method="L-BFGS-B", bounds=Bounds(0), options={"ftol": 1e-7})
    return MICROJANSKY * fit.x.reshape(SIDE, SIDE)


def plot(images, path):
    figure, axes = plt.subplots(1, 3, figsize=(9.5, 3.5), sharey=True, layout="constrained")
    edges = (SIDE // 2 + np.array([0.5, 0.5 - SIDE])) * PIXEL_SIZE / arcsec
    for ax, (title, image) in zip(axes, images.items(), strict=True):
        ax.imshow(image, "inferno", extent=(*edges, *edges[::-1]))
        ax.set(title=title, xlabel=r"$\Delta$RA (arcsec)")
    axes[0].set_ylabel(r"$\Delta$Dec (arcsec)")
    figure.savefig(path, dpi=130)


parser = common.parser(__doc__)
parser.add_argument("--output", type=Path, default=Path("figures"), help="the folder for the images")
arguments = parser.parse_args()
arguments.output.mkdir(parents=True, exist_ok=True)

truth = lopsided_ring()
plan = observe(ct.Image(truth, PIXEL_SIZE)).plan(device=arguments.device)
image = reconstruct(plan)
common.report(*(common.totals(plan, ct.Image(pixels, PIXEL_SIZE)) for pixels in (truth, image)))
print(f"The pixels are {np.linalg.norm(image - truth) / np.linalg.norm(truth):.1%} from the truth, in root mean square")

images = {"Truth": truth, "Dirty image": plan.dirty_image(SIDE, PIXEL_SIZE), "Reconstruction": image}
plot(images, arguments.output / "regularised_image.png")
np.savez(arguments.output / "regularised_image.npz", truth=truth, reconstruction=image)
print(f"Saved {arguments.output / 'regularised_image'}.png and .npz")

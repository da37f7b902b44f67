"""Fit a ring with three modes, and the stations' gains, to M87 (EHT Collaboration, data release 2019-D01-01)."""

import common
import matplotlib.pyplot as plt
import numpy as np

import cittert as ct

UAS = 1e-6 * ct.arcsec
MODES = {f"{name}{m}": (m, turn / m * ct.deg) for m in (1, 2, 3) for name, turn in [("cos", 0), ("sin", 90)]}
# Free phases hide the position, so that is held. The Large Millimeter Telescope pointed poorly.
GAINS = ct.Gains(phase=np.inf, amplitude={"LM": 1.0, None: 0.1})


def ring(flux, diameter, fwhm, **shares):  # in Jy and µas
    sizes = diameter / 2 * UAS, fwhm / 2.355 * UAS
    modes = [ct.Ring(flux * shares[name], *sizes, mode=m, mode_angle=angle) for name, (m, angle) in MODES.items()]
    return ct.Ring(flux, *sizes) + sum(modes)


parser = common.parser(__doc__)
parser.add_argument("uvfits", help="the EHT's file for day 100, low band; m87_ring.png goes in the current folder")
parser.add_argument("--start", type=float, nargs=2, default=(30, 20), metavar=("DIAMETER", "FWHM"), help="in µas")
arguments = parser.parse_args()
# Shorter baselines see flux from outside the ring. Errors that no gain explains, such as leakage, are about 5%.
data = ct.read(arguments.uvfits).select(baseline=(1e8, None)).average(time="scan")
data = data.replace(weights=1 / (1 / data.weights + abs(0.05 * data.vis) ** 2))
ranges = {"flux": (1, 0.1, 2), "diameter": (arguments.start[0], 10, 100), "fwhm": (arguments.start[1], 1, 40)}
ranges |= dict.fromkeys(MODES, (0, -1, 1))
guess = {name: ct.Parameter(start, low=low, high=high) for name, (start, low, high) in ranges.items()}
print(fit := ct.fit(ring, data, guess, gains=GAINS, starts=30, vectorize=True, device=arguments.device))

pixels = fit.model.to_image(225, 0.4 * UAS).pixels
figure, ax = plt.subplots(figsize=(3.5, 2.7), layout="compressed")
figure.colorbar(ax.imshow(pixels / pixels.max(), "afmhot", vmin=0, extent=(45, -45, -45, 45)), label="Intensity / peak")
ax.set(xlabel="ΔRA (µas)", ylabel="ΔDec (µas)", xticks=range(-40, 41, 20))
figure.savefig("m87_ring.png", dpi=300)

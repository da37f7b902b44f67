"""Fit a ring with three modes to the closure quantities of M87 (EHT Collaboration, data release 2019-D01-01)."""

import common
import matplotlib.pyplot as plt

import cittert as ct

UAS = 1e-6 * ct.arcsec
MODES = {f"{name}{m}": (m, turn / m * ct.deg) for m in (1, 2, 3) for name, turn in [("cos", 0), ("sin", 90)]}


def ring(diameter, fwhm, **shares):  # in µas. Closures see neither the flux nor the position, so those are held.
    sizes = diameter / 2 * UAS, fwhm / 2.355 * UAS
    modes = [ct.Ring(shares[name], *sizes, mode=m, mode_angle=angle) for name, (m, angle) in MODES.items()]
    return ct.Ring(1, *sizes) + sum(modes)


parser = common.parser(__doc__)
parser.add_argument("uvfits", help="the EHT's file for day 100, low band; m87_ring.png goes in the current folder")
arguments = parser.parse_args()
data = ct.read(arguments.uvfits).select(baseline=(1e8, None))  # shorter baselines see flux from outside the ring
closures = data.closures(time="scan", systematic=0.05, device=arguments.device)
print(fit := ct.fit(ring, closures, {"diameter": 30, "fwhm": 20} | dict.fromkeys(MODES, 0)))

pixels = fit.model.to_image(225, 0.4 * UAS).pixels
figure, ax = plt.subplots(figsize=(3.5, 2.7), layout="compressed")
figure.colorbar(ax.imshow(pixels / pixels.max(), "afmhot", vmin=0, extent=(45, -45, -45, 45)), label="Intensity / peak")
ax.set(xlabel="ΔRA (µas)", ylabel="ΔDec (µas)", xticks=range(-40, 41, 20))
figure.savefig("m87_ring.png", dpi=300)

"""Draws galario_errors.png: each method's error on a ring, against the Hankel transform by quadrature.

Run it from the repository's root: PYTHONPATH=benches python docs/figures/galario_errors.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import workloads

from cittert.galario import arcsec, double, single

Rmin, dR = 1e-5 * arcsec, 5e-4 * arcsec
radius = Rmin + dR * np.arange(2400)
intensity = 1e10 * np.exp(-0.5 * ((radius / arcsec - 0.8) / 0.03) ** 2)
u, v = np.linspace(6e4, 2e6, 3000) * [[np.sin(0.6)], [np.cos(0.6)]]
nxy, dxy = double.get_image_size(u, v)

flux = workloads.exact_profile(radius, intensity, np.zeros(1), np.zeros(1))[0].real
truth = workloads.exact_profile(radius, intensity, u, v) / flux
length = np.hypot(u, v) / 1e6
methods = {
    f"galario's method, nxy = {nxy} (get_image_size)": (double, nxy, False, "#d55e00"),
    "galario's method, nxy = 4096": (double, 4096, False, "#e69f00"),
    "exact=True, single": (single, nxy, True, "#009e73"),
    "exact=True, double": (double, nxy, True, "#0072b2"),
}

figure, (upper, lower) = plt.subplots(2, sharex=True, figsize=(7.5, 5.4), height_ratios=[1, 2.2], layout="constrained")
upper.plot(length, truth.real, color="0.2", linewidth=1)
upper.set(ylabel="V / flux", title="A ring of radius 0.8″ and σ = 0.03″")
for label, (module, side, exact, colour) in methods.items():
    error = abs(module.sampleProfile(intensity, Rmin, dR, side, dxy, u, v, exact=exact) / flux - truth)
    print(f"{label}: {error.max():.1e}")
    lower.semilogy(length[15::30], error.reshape(-1, 30).max(axis=1), color=colour, label=label)
lower.set(xlabel="Baseline (Mλ)", ylabel="Largest error in each bin / flux", xlim=(0, 2))
lower.grid(color="0.9")
figure.legend(loc="outside lower center", ncols=2, frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)

"""Recovers a Gaussian from its exact visibilities, with nothing installed but cittert and NumPy."""

import sys
from pathlib import Path

import numpy as np

import cittert as ct

package = Path(ct.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed package"
assert (package / "py.typed").exists()

true_sigma = 0.2 * ct.arcsec
u, v = np.random.default_rng(0).normal(0, 2e5, (2, 2000))
plan = ct.Plan(u, v, np.exp(-2 * (np.pi * true_sigma * np.hypot(u, v)) ** 2) + 0j, np.ones_like(u))

least, most = 0.05 * ct.arcsec, 1 * ct.arcsec
for _ in range(8):
    sigmas = np.linspace(least, most, 17)
    best = plan.chi2(ct.Gaussian(1.0, sigmas)).argmin()
    least, most = sigmas[best - 1], sigmas[best + 1]
print(f"sigma = {sigmas[best] / ct.arcsec:.6f} arcsec")
assert abs(sigmas[best] / true_sigma - 1) < 1e-5

assert plan.chi2(ct.Gaussian(1.0, sigmas[best]).to_image((160, 160), 0.05 * ct.arcsec)) < 1e-6

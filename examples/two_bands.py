"""Fit one model to two bands at once. The core and the ring each have their own spectral index."""

import common
from simulation import observe

import cittert as ct
from cittert import arcsec

TRUTH = {"core_flux": 30, "core_sigma": 0.1, "core_index": 2.0, "inc": 46, "pa": 125, "dra": 0.03, "ddec": -0.02}
TRUTH |= {"ring_flux": 80, "ring_radius": 0.6, "ring_sigma": 0.06, "ring_index": 3.2}
GUESS = {"core_flux": 20, "core_sigma": 0.15, "core_index": 2.5, "inc": 40, "pa": 115, "dra": 0, "ddec": 0}
GUESS |= {"ring_flux": 60, "ring_radius": 0.55, "ring_sigma": 0.1, "ring_index": 2.5}


def sky(**p):
    shared = common.geometry(p) | {"reference_frequency": 230e9}
    core = ct.Gaussian(1e-3 * p["core_flux"], p["core_sigma"] * arcsec, spectral_index=p["core_index"], **shared)
    sizes = p["ring_radius"] * arcsec, p["ring_sigma"] * arcsec
    return core + ct.Ring(1e-3 * p["ring_flux"], *sizes, spectral_index=p["ring_index"], **shared)


arguments = common.parser(__doc__).parse_args()
data = observe(sky(**TRUTH), frequencies=[145e9, 230e9])
fit = ct.fit(sky, data, GUESS, device=arguments.device)
common.report(TRUTH, fit.values, fit.errors)

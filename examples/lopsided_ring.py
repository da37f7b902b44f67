"""Fit a thick ring that is brighter on one side: its brightness goes as 1 + contrast × cos(φ − angle)."""

import common
from simulation import observe

import cittert as ct
from cittert import arcsec, deg

TRUTH = {"flux": 120, "radius": 0.7, "sigma": 0.06, "aspect": 0.08, "contrast": 0.4, "angle": 50}
TRUTH |= {"inc": 70, "pa": 125, "dra": 0.03, "ddec": -0.02}
GUESS = {"flux": 100, "radius": 0.65, "sigma": 0.1, "aspect": 0.12, "contrast": 0.2, "angle": 20}
GUESS |= {"inc": 65, "pa": 120, "dra": 0, "ddec": 0}


def sky(**p):
    sizes = 1e-3 * p["flux"], p["radius"] * arcsec, p["sigma"] * arcsec
    shared = common.geometry(p) | {"aspect": p["aspect"]}
    # A mode has no net flux: it moves light from one side of the plain ring to the other.
    lopsided = ct.Ring(*sizes, mode=1, mode_angle=p["angle"] * deg, **shared)
    return ct.Ring(*sizes, **shared) + p["contrast"] * lopsided


arguments = common.parser(__doc__).parse_args()
data = observe(sky(**TRUTH))
fit = ct.fit(sky, data, GUESS, device=arguments.device)
common.report(TRUTH, fit.values, fit.errors)

"""Fit a Sérsic galaxy and its fainter companion, an exponential disc."""

import common
from simulation import observe

import cittert as ct
from cittert import arcsec

TRUTH = {"flux": 60, "radius": 0.35, "index": 2.5, "inc": 55, "pa": 70, "dra": 0.03, "ddec": -0.02}
TRUTH |= {"other_flux": 15, "other_radius": 0.15, "other_dra": -0.9, "other_ddec": 0.6}
GUESS = {"flux": 40, "radius": 0.25, "index": 1.5, "inc": 45, "pa": 60, "dra": 0, "ddec": 0}
GUESS |= {"other_flux": 10, "other_radius": 0.1, "other_dra": -0.85, "other_ddec": 0.65}


def sky(**p):
    galaxy = ct.Sersic(1e-3 * p["flux"], p["radius"] * arcsec, p["index"], **common.geometry(p))
    companion = ct.Sersic(1e-3 * p["other_flux"], p["other_radius"] * arcsec, index=1)
    return galaxy + companion.shift(p["other_dra"] * arcsec, p["other_ddec"] * arcsec)


arguments = common.parser(__doc__).parse_args()
data = observe(sky(**TRUTH))
fit = ct.fit(sky, data, GUESS, device=arguments.device)
common.report(TRUTH, fit.values, fit.errors)

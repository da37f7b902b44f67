"""Fit a ring to two executions, together with the second one's flux scale, offset and weight scale."""

import common
from simulation import observe

import cittert as ct
from cittert import arcsec

TRUTH = {"flux": 200, "radius": 0.5, "sigma": 0.06, "gain": 1.1, "east": 0.012, "north": -0.016, "weights": 2.5}
GUESS = {"flux": 150, "radius": 0.45, "sigma": 0.1, "gain": 1, "east": 0, "north": 0, "weights": 1}


def model(**p):
    offset = {"dra": [0, p["east"] * arcsec], "ddec": [0, p["north"] * arcsec]}
    errors = ct.Calibration(gain=[1, p["gain"]], weight_scale=[1, p["weights"]], **offset)
    return ct.Ring(1e-3 * p["flux"], p["radius"] * arcsec, p["sigma"] * arcsec), errors


ring, errors = model(**TRUTH)
data = observe(ring, reach=1000).join(observe(ring, reach=2500)).simulate(ring, calibration=errors, seed=1)
fit = ct.fit(model, data, GUESS, device=common.parser(__doc__).parse_args().device)
common.report(TRUTH, fit.values, fit.errors)

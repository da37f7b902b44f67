"""Fit a ringed disc and a faint point source beside it. Components add, each with its own geometry."""

import common
import simulation

import cittert as ct
from cittert import arcsec

TRUTH = simulation.TRUTH | {"point_flux": 2.0, "point_dra": -0.45, "point_ddec": 0.9}


def sky(**p):
    point = ct.Point(1e-3 * p["point_flux"], dra=p["point_dra"] * arcsec, ddec=p["point_ddec"] * arcsec)
    return simulation.ringed_disc(**p) + point


arguments = common.parser(__doc__).parse_args()
data = simulation.observe(sky(**TRUTH))

# Fit the disc alone, and search what is left for the point.
disc = ct.fit(simulation.ringed_disc, data, simulation.GUESS, device=arguments.device)
point = data.residuals(disc.model).image(field_of_view=3 * arcsec, device=arguments.device).search().sources[0]

found = {"point_flux": 1e3 * point.flux, "point_dra": point.dra / arcsec, "point_ddec": point.ddec / arcsec}
fit = ct.fit(sky, data, disc.values | found, device=arguments.device)
common.report(TRUTH, fit.values, fit.errors)

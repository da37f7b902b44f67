"""Fit a ringed disc and a faint point source beside it. Components add, each with its own geometry."""

import fitting
import numpy as np
import simulation

import cittert as ct
from cittert import arcsec

TRUTH = simulation.TRUTH | {"point_flux": 2.0, "point_dra": -0.45, "point_ddec": 0.9}


def sky(p):
    point = ct.Point(1e-3 * p["point_flux"], dra=p["point_dra"] * arcsec, ddec=p["point_ddec"] * arcsec)
    return simulation.ringed_disc(p) + point


arguments = fitting.parser(__doc__).parse_args()
data = simulation.observe(sky(TRUTH))
plan = data.plan(device=arguments.device)

# Fit the disc alone, and look for the point in an image of what is left.
disc, _ = fitting.best_fit(data, plan, simulation.ringed_disc, simulation.GUESS)
side, pixel_size = ct.image_size(data.u, data.v, 3 * arcsec)
residuals = plan.dirty_image(side, pixel_size, simulation.ringed_disc(disc))
east, north = (np.ravel(offsets)[residuals.argmax()] / arcsec for offsets in ct.pixel_coordinates(side, pixel_size))

guess = disc | {"point_flux": 1e3 * residuals.max(), "point_dra": east, "point_ddec": north}
fitting.report(TRUTH, *fitting.best_fit(data, plan, sky, guess))

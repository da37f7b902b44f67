"""Fit AS 209 with SciPy's L-BFGS and exact gradients, applying the chain rule by hand."""

import as209
import common
import numpy as np
from scipy.optimize import minimize

import cittert as ct
from cittert import arcsec, deg

parser = common.parser(__doc__)
parser.add_argument("path", help="the npz file that as209.py names")
arguments = parser.parse_args()
plan = ct.read(arguments.path).plan(device=arguments.device)


def chi2_and_gradient(steps):
    p = as209.from_steps(steps)
    chi2, gradient = plan.gradient(as209.disc(**p))
    slope = {"inc": gradient.inc * deg, "pa": gradient.pa * deg}
    slope |= {"dra": gradient.dra * arcsec, "ddec": gradient.ddec * arcsec}
    distances, shapes = as209.rings(p)
    for ring, (distance, shape, sigma) in enumerate(zip(distances.T, shapes.T, as209.SIGMAS, strict=True), 1):
        slope[f"ring{ring}_peak"] = gradient.intensity @ shape
        slope[f"ring{ring}_radius"] = gradient.intensity @ (p[f"ring{ring}_peak"] * shape * distance / sigma)
    return chi2, [slope[name] * as209.SCALE[name] for name in p]


fit = minimize(chi2_and_gradient, np.zeros(len(as209.GUESS)), jac=True, method="L-BFGS-B", options={"ftol": 1e-12})
values = as209.from_steps(fit.x)
print(f"Stopped after {fit.nfev} evaluations: {fit.message}")
common.report(as209.KNOWN, values | common.totals(plan, as209.disc(**values)), heading="known")

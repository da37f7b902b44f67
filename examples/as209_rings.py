"""How many rings do ALMA's data on AS 209 support? The evidence of each number of them, side by side.

python examples/as209_rings.py as209.npz     # as209.py names the source of the data
"""

import warnings
from pathlib import Path

import as209
import common
import numpy as np

import cittert as ct
from cittert import Parameter, arcsec

# A ring may lie in each of these zones, in arcsec. They do not overlap, so no two rings can trade places.
ZONES = [(0.06, 0.17), (0.17, 0.28), (0.28, 0.43), (0.43, 0.55), (0.55, 0.68), (0.68, 0.88), (0.88, 1.07), (1.07, 1.3)]
COUNTS = 4, 5, 6, 7

# The bins of the deprojected baseline, in wavelengths: a 25th of the fringe of the outermost ring.
BIN = 5e3


def deprojected(data, device):
    """The data as a face-on disc would give them, in radial bins, and with the weights that their scatter asks for."""
    fit = ct.fit(as209.disc, data, as209.GUESS, device=device)
    geometry = common.geometry(fit.values)
    sin, cos = np.sin(geometry["pa"]), np.cos(geometry["pa"])
    baseline = np.hypot(data.u * sin + data.v * cos, (data.u * cos - data.v * sin) * np.cos(geometry["inc"]))
    centred = data.vis * np.exp(-2j * np.pi * (data.u * geometry["dra"] + data.v * geometry["ddec"]))
    bins = np.unique(baseline // BIN, return_inverse=True)[1]
    weights = np.bincount(bins, data.weights)
    baseline, real = (np.bincount(bins, data.weights * column) / weights for column in (baseline, centred.real))
    return ct.Visibilities(baseline, 0 * baseline, real + 0j, fit.weight_scale * weights)


def priors(rings, values):
    """The evidence needs bounds on everything. Each parameter starts from `values`, if it is there."""
    given = {"core_flux": Parameter(5, low=0, high=100), "sigma": Parameter(0.03, low=0, high=0.15)}
    for ring in rings:
        inner, outer = ZONES[ring]
        given[f"ring{ring}_flux"] = Parameter(20, low=0, high=100)
        given[f"ring{ring}_radius"] = Parameter((inner + outer) / 2, low=inner, high=outer)
    return {name: Parameter(values.get(name, one.start), low=one.low, high=one.high) for name, one in given.items()}


def disc(core_flux, sigma, **rings):
    """The rings share one width, since these baselines hardly resolve them. In mJy and arcsec."""
    model = ct.Gaussian(1e-3 * core_flux, sigma * arcsec)
    for ring in (name.removesuffix("_flux") for name in rings if name.endswith("_flux")):
        model += ct.Ring(1e-3 * rings[f"{ring}_flux"], rings[f"{ring}_radius"] * arcsec, sigma * arcsec)
    return model


def main():
    parser = common.parser(__doc__)
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    data = deprojected(ct.read(arguments.path), arguments.device)

    def fitted(rings, values):
        # Too few rings leave residuals, and too many end on bounds. The evidence judges both.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ct.FitWarning)
            options = {"vectorize": True, "trust_weights": True, "starts": 1, "check_errors": False}
            return ct.fit(disc, data, priors(rings, values), device=arguments.device, **options)

    rings, posteriors = set(range(len(ZONES))), {}
    fit = fitted(sorted(rings), {})
    while len(rings) > min(COUNTS):
        # Each model lacks the ring of the last that is missed least.
        without = {ring: fitted(sorted(rings - {ring}), fit.values) for ring in sorted(rings)}
        dropped = min(without, key=lambda ring: without[ring].chi2)
        rings, fit = rings - {dropped}, without[dropped]
        if len(rings) in COUNTS:
            radii = ", ".join(f"{fit.values[f'ring{ring}_radius']:.2f}" for ring in sorted(rings))
            print(f"{len(rings)} rings, at {radii} arcsec", flush=True)
            posteriors[f"{len(rings)} rings"] = fit.sample(500, seed=0)
    print(ct.compare(posteriors))


if __name__ == "__main__":
    main()

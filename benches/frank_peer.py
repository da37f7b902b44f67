"""Fits a profile with frank, and writes its times and results. It imports nothing of ours, so it runs in an environment
of its own, made with `pip install frank==1.2.3`:

    python benches/frank_peer.py data.npz result.npz 1.5 --geometry 35 86 0.03 -0.02

The data hold u and v in wavelengths, vis and weights. The result holds radius in arcsec, intensity and error in Jy/sr,
geometry in the option's order and units, geometry_seconds and profile_seconds.
"""

import argparse
import time

import numpy as np
from frank.geometry import FitGeometryFourierBessel, FitGeometryGaussian, FixedGeometry
from frank.radial_fitters import FrankFitter

RADII, RADII_FOR_GEOMETRY = 300, 20


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("result")
    parser.add_argument("outer_radius", type=float, help="in arcsec")
    parser.add_argument(
        "--geometry",
        type=float,
        nargs=4,
        metavar=("INC", "PA", "DRA", "DDEC"),
        help="in degrees and arcsec; without it, frank fits them",
    )
    parser.add_argument("--gaussian", action="store_true", help="fit the geometry with a Gaussian, not a free profile")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    with np.load(options.data) as file:
        rows = [file[name] for name in ("u", "v", "vis", "weights")]

    start = time.perf_counter()
    if options.geometry:
        geometry = FixedGeometry(*options.geometry)
    else:
        found = (
            FitGeometryGaussian()
            if options.gaussian
            else FitGeometryFourierBessel(options.outer_radius, RADII_FOR_GEOMETRY)
        )
        found.fit(*rows)
        # Left free, it would be fitted again with the profile.
        geometry = FixedGeometry(found.inc, found.PA, found.dRA, found.dDec)
    middle = time.perf_counter()
    profile = FrankFitter(options.outer_radius, RADII, geometry, verbose=False).fit(*rows)
    end = time.perf_counter()

    np.savez(
        options.result,
        radius=profile.r,
        intensity=profile.mean,
        error=np.sqrt(np.diag(profile.covariance)),
        geometry=[geometry.inc, geometry.PA, geometry.dRA, geometry.dDec],
        geometry_seconds=middle - start,
        profile_seconds=end - middle,
    )


if __name__ == "__main__":
    main()

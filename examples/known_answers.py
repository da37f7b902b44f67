"""Recover the known best fit to either of two public data sets.

python examples/known_answers.py as209.npz     # ALMA's view of AS 209; as209.py names the source
python examples/known_answers.py uvtable.txt   # the simulated table in galario's documentation
"""

from pathlib import Path

import as209
import common
import numpy as np

import cittert as ct
from cittert import arcsec

GUESS = {"log10_f0": 10.0, "sigma": 0.5, "inc": 60.0, "pa": 45.0, "dra": 0.0, "ddec": 0.0}
KNOWN = {"log10_f0": 10.7084, "sigma": 0.285, "inc": 73.21, "pa": 59.17, "dra": -0.3427, "ddec": -0.0806}
KNOWN |= {"chi2": 18012.5}


def gaussian_disc(**p):
    sigmas = np.linspace(0, 7, 1400)
    intensity = 10 ** p["log10_f0"] * np.exp(-0.5 * sigmas**2)
    return ct.Profile(sigmas * abs(p["sigma"]) * arcsec, intensity, **common.geometry(p))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("path", type=Path, help="an npz file is taken to be AS 209, and any other galario's table")
    arguments = parser.parse_args()
    if arguments.path.suffix == ".npz":
        data, build, guess, known = ct.read(arguments.path), as209.disc, as209.GUESS, as209.KNOWN
    else:
        data, build, guess, known = ct.read(arguments.path, units="m", wavelength=1e-3), gaussian_disc, GUESS, KNOWN

    # The known errors follow the files' weights.
    fit = ct.fit(build, data, guess, trust_weights=True, device=arguments.device)
    common.report(known, fit.values | common.totals(fit.plan, fit.model), fit.errors, heading="known")


if __name__ == "__main__":
    main()

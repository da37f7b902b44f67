"""What the examples share: their options, and the table that sets results beside the truth.

Parameters are dictionaries, in the units that `UNITS` gives for the last word of each name.
"""

import argparse

import numpy as np

import cittert as ct
from cittert import arcsec, deg

UNITS = {"inc": "deg", "pa": "deg", "angle": "deg", "peak": "GJy/sr", "flux": "mJy", "mass": "Msun", "velocity": "km/s"}
UNITS |= dict.fromkeys(["dra", "ddec", "east", "north", "radius", "sigma"], "arcsec")


def parser(description, device="cpu"):
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--device", default=device, help="cpu, cuda, cuda:N or auto")
    return options


def geometry(p):
    """A component's keywords, in radians."""
    return {"inc": p["inc"] * deg, "pa": p["pa"] * deg, "dra": p["dra"] * arcsec, "ddec": p["ddec"] * arcsec}


def named(names, values):
    return dict(zip(names, values, strict=True))


def summarise(samples):
    """The medians, and half the widths of the central 68%."""
    low, middle, high = np.percentile(list(samples.values()), [16, 50, 84], axis=1)
    return named(samples, middle), named(samples, (high - low) / 2)


def report(expected, values, errors=None, heading="true"):
    print(f"{'':<16}{heading:>10}{'recovered':>14}")
    for name, value in expected.items():
        if error := (errors or {}).get(name):
            digits = max(0, 1 - int(np.floor(np.log10(error))))
            found = f"{values[name]:>13.{digits}f} ± {error:.{digits}f}"
        else:
            found = f"{values[name]:>13.{7 if name == 'chi2' else 5}g}"
        print(f"{name:<16}{value:>10g} {found:<25} {UNITS.get(name.split('_')[-1], '')}".rstrip())


def totals(plan, model):
    return {"flux": 1e3 * ct.sample(model, [0.0], [0.0]).real[0], "chi2": plan.chi2(model)}

"""Simulates a file and fits it with the installed `cittert fit`, in the current folder."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import cittert as ct

package = Path(ct.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed package"
assert (package / "py.typed").exists()

command = Path(sys.prefix) / "bin" / "cittert"
description = subprocess.check_output([command], text=True)
print(description, flush=True)
assert "(OpenMP)" in description
assert "FFTW" not in description.upper(), "a package that links FFTW is under the GPL"

u, v = np.random.default_rng(0).normal(0, 2e5, (2, 1000))
sky = ct.Gaussian(0.1, 0.2 * ct.arcsec, inc=50 * ct.deg, pa=60 * ct.deg, dra=0.3 * ct.arcsec)
ct.Visibilities(u, v, np.zeros(1000), 1e4, 230e9).simulate(sky, seed=1).write("sky.npz")
subprocess.run([command, "fit", "sky.npz", "--model", "gaussian", "--no-figures"], check=True)

fitted = json.loads(Path("cittert-fit/sky/fit.json").read_text())["parameters"]
for name, truth in {"flux": 0.1, "sigma": 0.2, "inc": 50, "pa": 60, "dra": 0.3}.items():
    assert abs(fitted[name]["value"] - truth) < 4 * fitted[name]["error"] < truth / 4, (name, fitted[name])

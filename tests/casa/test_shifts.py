"""The Doppler shifts are those of CASA's measures, to 1% of a channel of 100 m/s."""

import json

import numpy as np
import pytest

import cittert as ct

SCRIPT = "make_shifts.py"
LIGHT = 299_792_458.0


@pytest.mark.parametrize("frame", ["GEO", "BARY", "LSRK", "LSRD", "GALACTO", "LGROUP", "CMB"])
def test_from_topo(folder, frame):
    stored, errors = json.loads((folder / "shifts.json").read_text()), []
    hertz = stored["frequency"]
    for case in stored["cases"]:
        expected = LIGHT * (1 - case.pop("shifted")[frame] / hertz)
        data = ct.Visibilities([1.0], [1.0], [1.0], 1.0, hertz, frame="TOPO", **case)
        errors.append(data.velocity(hertz, frame)[0] - expected)
    print(f"\nto {frame} they differ by {np.std(errors):.3f} m/s, and at most by {np.abs(errors).max():.3f}")
    assert np.abs(errors).max() < 1

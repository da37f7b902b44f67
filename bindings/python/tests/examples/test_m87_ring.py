"""Runs the M87 example as a user would. The EHT's sixth paper of 2019 gives 42 ± 3 µas, brighter in the south."""

import re

import numpy as np
import pytest
from files.support import ROOT, public_data
from isolation import run_python


@pytest.mark.parametrize("start", ["15 35", "90 5"])
def test_it_finds_and_draws_the_ring(start, device, tmp_path, monkeypatch):
    pytest.importorskip("astropy")
    image = pytest.importorskip("matplotlib.image")
    monkeypatch.chdir(tmp_path)
    script, data = ROOT / "examples" / "m87_ring.py", public_data("m87.uvfits")
    output = run_python(
        script, data, "--device", device, "--start", *start.split(), MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1"
    )
    values = {name: float(value) for name, value in re.findall(r"^  (\w+) +(\S+) +±", output, re.MULTILINE)}
    assert "Gains are marginalised for 7 antennas" in output and "degenerate" not in output, output
    assert values["diameter"] == pytest.approx(42, abs=3), output
    # Over the northern half, cos φ has a mean of 2 / π and cos 3φ one of −2 / 3π; the other modes have none.
    northern_excess = 2 / np.pi * (values["cos1"] - values["cos3"] / 3)
    assert northern_excess < -0.05, output

    colours = image.imread(tmp_path / "m87_ring.png")[..., :3]
    is_orange = (colours[..., 0] > 0.9) & (colours[..., 2] < 0.5)
    assert is_orange.mean() > 0.04

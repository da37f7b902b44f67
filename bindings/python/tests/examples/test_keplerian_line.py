"""The example of a smoothed line, run as a user would."""

import pytest
from isolation import run_python
from test_recovery import EXAMPLES, assert_recovers_inputs, run, table

pytest.importorskip("casacore")


def test_a_simulated_line(device, tmp_path):
    output = run("keplerian_line.py", device, "--figure", tmp_path / "maps.png", needs=["matplotlib"])
    assert "in the frame LSRK, with the response Hanning(binning=1)" in output
    assert_recovers_inputs(output, 7)
    assert (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")


def test_a_set_that_is_given(tmp_path):
    """It has a narrower line and a lighter star than the example's own."""
    script = f"""
import runpy, sys
from pathlib import Path
sys.path.insert(0, {str(EXAMPLES)!r})
example = runpy.run_path({str(EXAMPLES / "keplerian_line.py")!r})
disc = example["disc"](**example["TRUTH"] | {{"mass": 0.7, "spread_velocity": 0.2}})
example["write_measurement_set"](Path({str(tmp_path / "own.ms")!r}), disc)
"""
    run_python("-c", script)
    rows = table(run("keplerian_line.py", "cpu", tmp_path / "own.ms"))
    for name, true in ("mass", 0.7), ("spread_velocity", 0.2):
        _, found, error = rows[name]
        assert abs(found - true) < 3 * error < 0.15 * true

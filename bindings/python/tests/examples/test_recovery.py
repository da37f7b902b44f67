"""Runs each example as a user would, and reads its table: it must recover its inputs, or a known answer."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from files.support import AS209, GAUSSIAN, ROOT, public_data
from isolation import run_python

EXAMPLES = ROOT / "examples"
ROW = re.compile(r"^(\w+) +([-\d.e]+) +([-\d.e]+)(?: ± ([\d.]+))?", re.MULTILINE)


def run(script, device, *arguments, needs=()):
    for module in needs:
        pytest.importorskip(module)
    return run_python(EXAMPLES / script, "--device", device, *arguments, OPENBLAS_NUM_THREADS="1")


def table(output):
    """Each parameter's expected value, recovered value and error."""
    return {name: [float(cell or "nan") for cell in cells] for name, *cells in ROW.findall(output)}


def assert_recovers_inputs(output, parameters):
    rows = table(output)
    assert len(rows) == parameters, output
    for name, (true, found, error) in rows.items():
        assert abs(found - true) < 3 * error < 0.1 * abs(true), f"{name} in\n{output}"


def assert_finds(output, known, chi2, *, within=0.1, errors_within=None):
    """`within` is in error bars, and `errors_within` a fraction of them."""
    rows = table(output)
    for name, (value, error) in known.items():
        assert rows[name][1] == pytest.approx(value, abs=within * error), output
        if errors_within:
            assert rows[name][2] == pytest.approx(error, rel=errors_within), output
    assert rows["chi2"][1] == pytest.approx(chi2, abs=10 * within**2), output
    if known is AS209:
        assert rows["flux"][1] == pytest.approx(262, abs=0.5), output


def test_demo(device, tmp_path):
    output = run("demo.py", device, "--output", tmp_path / "new", needs=["emcee", "matplotlib"])
    assert_recovers_inputs(output, 12)
    assert f"on {device}" in output
    assert (tmp_path / "new" / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "script, parameters",
    [
        ("disc_and_point.py", 15),
        ("galaxy_pair.py", 11),
        ("lopsided_ring.py", 10),
        ("two_bands.py", 11),
        ("two_executions.py", 7),
    ],
)
def test_simulated_skies(device, script, parameters):
    assert_recovers_inputs(run(script, device), parameters)


@pytest.mark.parametrize(
    "name, known, chi2",
    [("as209.npz", AS209, 15637.9), ("galario_uvtable.txt", GAUSSIAN, 18012.5)],
    ids=["as209", "table"],
)
def test_known_answers(device, name, known, chi2):
    assert_finds(run("known_answers.py", device, public_data(name)), known, chi2, errors_within=0.05)


def test_lbfgs(device):
    assert_finds(run("as209_lbfgs.py", device, public_data("as209.npz")), AS209, 15637.9)


def test_nuts(device):
    output = run("as209_nuts.py", device, public_data("as209.npz"), needs=["numpyro"])
    # The median of 700 samples scatters by about 0.05 error bars, and their width by about 5%.
    assert_finds(output, AS209, 15637.9, within=0.25, errors_within=0.25)


def test_regularised_image(device, tmp_path):
    run("regularised_image.py", device, "--output", tmp_path, needs=["matplotlib"])
    with np.load(tmp_path / "regularised_image.npz") as saved:
        truth, image = saved["truth"], saved["reconstruction"]
    assert np.linalg.norm(image - truth) < 0.1 * np.linalg.norm(truth)
    assert image.sum() == pytest.approx(truth.sum(), rel=0.05)
    assert image.min() >= 0


@pytest.mark.parametrize(
    "script, shares",
    [
        ("mpi_walkers.py", r"Models on each rank: \[21624, 21624]"),
        ("mpi_shards.py", r"Rows on each rank: \[195000, 195000], compressed to \[[12]\d{4}, [12]\d{4}]"),
    ],
    ids=["walkers", "shards"],
)
def test_two_mpi_ranks(device, script, shares):
    pytest.importorskip("mpi4py")
    pytest.importorskip("emcee")
    if not shutil.which("mpirun"):
        pytest.skip("mpirun is not installed")
    # Open MPI's settings for a small container. Other MPIs ignore them, where they would refuse its options.
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "MPIEXEC_TIMEOUT": "180",
    }
    command = ["mpirun", "-n", "2", sys.executable, "-m", "mpi4py", EXAMPLES / script, "--device", device]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert re.search(shares, finished.stdout), finished.stdout
    assert_recovers_inputs(finished.stdout, 12)


def test_a_simulated_line(device, tmp_path):
    output = run("keplerian_line.py", device, "--figure", tmp_path / "maps.png", needs=["casacore", "matplotlib"])
    assert "in the frame LSRK, with the response Hanning(binning=1)" in output
    assert_recovers_inputs(output, 7)
    assert (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")


def test_a_line_in_a_set_that_is_given(tmp_path):
    """It has a narrower line and a lighter star than the example's own."""
    pytest.importorskip("casacore")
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


@pytest.mark.parametrize("start", ["15 35", "90 5"])
def test_the_ring_of_m87_is_found_and_drawn(start, device, tmp_path, monkeypatch):
    """The EHT's sixth paper of 2019 gives 42 ± 3 µas, brighter in the south."""
    image = pytest.importorskip("matplotlib.image")
    monkeypatch.chdir(tmp_path)
    output = run("m87_ring.py", device, public_data("m87.uvfits"), "--start", *start.split(), needs=["astropy"])
    values = {name: float(value) for name, value in re.findall(r"^  (\w+) +(\S+) +±", output, re.MULTILINE)}
    assert "Gains are marginalised for 7 antennas" in output and "degenerate" not in output, output
    assert values["diameter"] == pytest.approx(42, abs=3), output
    # Over the northern half, cos φ has a mean of 2 / π and cos 3φ one of −2 / 3π; the other modes have none.
    northern_excess = 2 / np.pi * (values["cos1"] - values["cos3"] / 3)
    assert northern_excess < -0.05, output

    colours = image.imread(tmp_path / "m87_ring.png")[..., :3]
    is_orange = (colours[..., 0] > 0.9) & (colours[..., 2] < 0.5)
    assert is_orange.mean() > 0.04

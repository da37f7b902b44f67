"""Runs each example as a user would, and reads its table: it must recover its inputs, or a known answer."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from files.support import ROOT, public_data
from isolation import run_python

EXAMPLES = ROOT / "examples"
ROW = re.compile(r"^(\w+) +([-\d.e]+) +([-\d.e]+)(?: ± ([\d.]+))?", re.MULTILINE)

# Values and error bars from fits that did not use cittert.
AS209 = {"inc": (34.89, 0.20), "pa": (85.40, 0.38), "dra": (-0.20e-3, 0.73e-3), "ddec": (-0.23e-3, 0.60e-3)}
AS209 |= {"ring5_radius": (0.6123, 0.0015), "ring7_radius": (0.9968, 0.0017)}
GAUSSIAN = {"log10_f0": (10.7084, 0.0075), "sigma": (0.2850, 0.0022), "inc": (73.21, 0.36), "pa": (59.17, 0.30)}
GAUSSIAN |= {"dra": (-0.3427, 0.0017), "ddec": (-0.0806, 0.0013)}


def run(script, device, *arguments, needs=()):
    for module in needs:
        pytest.importorskip(module)
    return run_python(EXAMPLES / script, "--device", device, *arguments, MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1")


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

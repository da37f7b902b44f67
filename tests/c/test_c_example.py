"""The C example, built with pkg-config against an installed prefix, gets the same chi-squared as Python."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / "build" / "prefix"
GALARIO_TABLE = ROOT.parent / "shared" / "data" / "galario_uvtable.txt"


@pytest.fixture(scope="module")
def run_example(tmp_path_factory):
    if not PREFIX.is_dir():
        pytest.skip("the C library is not installed: run `make test-c` first")
    program = tmp_path_factory.mktemp("example") / "chi2"
    env = {**os.environ, "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig"}
    env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [f"{PREFIX}/lib", env.get("LD_LIBRARY_PATH")]))
    flags = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", "cittert"], text=True, env=env))
    source = ROOT / "examples" / "c" / "chi2.c"
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", source, "-o", program, *flags, "-lm"], check=True)
    return lambda table: subprocess.run([program, table, "1e-3"], capture_output=True, text=True, env=env)


def check_against_python(run_example, table):
    u, v, re, im, weights = np.loadtxt(table, unpack=True)
    radius = np.arange(1000) * 0.002 * arcsec
    intensity = 10**10.7084 * np.exp(-0.5 * (radius / (0.2850 * arcsec)) ** 2)
    disc = ct.Profile(radius, intensity, inc=73.21 * deg, pa=59.17 * deg, dra=-0.3427 * arcsec, ddec=-0.0806 * arcsec)
    printed = float(run_example(table).stdout.removeprefix("chi2 = "))
    assert printed == pytest.approx(ct.Plan(u / 1e-3, v / 1e-3, re + 1j * im, weights).chi2(disc), rel=1e-12)
    return printed


def test_generated_table(run_example, tmp_path):
    rng = np.random.default_rng(0)
    columns = [*rng.normal(0, 200, (2, 3000)), *rng.normal(0, 0.1, (2, 3000)), rng.uniform(50, 150, 3000)]
    np.savetxt(tmp_path / "table.txt", np.transpose(columns), header="u v Re Im weight", footer="\n")
    check_against_python(run_example, tmp_path / "table.txt")


@pytest.mark.skipif(not GALARIO_TABLE.exists(), reason="../shared/data is absent")
def test_galario_table(run_example):
    assert check_against_python(run_example, GALARIO_TABLE) == pytest.approx(18012.5, abs=0.1)


@pytest.mark.parametrize(
    ("last_row", "cause"), [("1 2 3", "line 3"), ("1 2 3 4 5 6", "line 3"), ("1 2 3 4 -5", "weights[1]")]
)
def test_bad_table(run_example, tmp_path, last_row, cause):
    (tmp_path / "table.txt").write_text(f"1 2 3 4 5\n\n{last_row}\n")
    result = run_example(tmp_path / "table.txt")
    assert result.returncode == 1 and cause in result.stderr

"""examples/fit_file.py recovers the known geometry of public data, and saves its figures."""

import re
import subprocess
import sys

import pytest

from .support import ROOT, public_data

pytest.importorskip("scipy")
pytest.importorskip("matplotlib")


def run(*arguments):
    return subprocess.run([sys.executable, ROOT / "examples/fit_file.py", *arguments], capture_output=True, text=True)


def fitted(printed, model):
    numbers = re.search(rf"{model}: .*?inc (\S+) deg, PA (\S+) deg.*?dRA (\S+) arcsec, dDec (\S+) ", printed, re.DOTALL)
    return [float(number) for number in numbers.groups()]


@pytest.mark.parametrize(
    ("name", "options", "model", "known", "errors"),
    [
        # The known answer is for a Gaussian, so it must be met to a tenth of its errors.
        (
            "galario_uvtable.txt",
            ["--wavelength=1e-3"],
            "Gaussian",
            [73.21, 59.17, -0.3427, -0.0806],
            [0.036, 0.03, 1.7e-4, 1.3e-4],
        ),
        # The known answer is for eight rings, which is another model: two errors.
        ("as209.npz", [], "Free profile", [34.89, 85.40, -0.2e-3, -0.23e-3], [0.4, 0.76, 1.46e-3, 1.2e-3]),
    ],
)
def test_known_answers(tmp_path, name, options, model, known, errors):
    result = run(public_data(name), *options, "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    assert fitted(result.stdout, model) == [pytest.approx(x, abs=error) for x, error in zip(known, errors, strict=True)]
    assert f"show the {model}".lower() in result.stdout.lower()
    assert {path.stem for path in tmp_path.iterdir()} == {"uv_coverage", "visibility_profile", "dirty_images"}


def test_a_table_without_units_gets_advice(tmp_path):
    (tmp_path / "a.txt").write_text("1 2 3 4 5\n")
    result = run(tmp_path / "a.txt")
    assert result.returncode == 1
    assert "does not state the units" in result.stderr and "Traceback" not in result.stderr

"""The guides and examples that sample public data for too long to run with the others."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data are not in ../shared/data")


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
def test_the_lens_guide_gets_the_known_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spt0346.bin").symlink_to(DATA / "spt0346.bin")
    page = {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/lens.md").read_text(), re.M | re.S)), page)
    # These are known for the fit without phases. The page itself asserts what is known with them.
    without = page["without"]
    known = {"shear": 0.123, "shear_pa": 132, "dra": 0.598, "ddec": -0.331, "source_dra": -0.226, "source_ddec": 0.305}
    assert page["posterior"].converged
    for name, value in known.items():
        assert abs(without.values[name] - value) < 0.5 * without.errors[name], name


def test_as209_supports_five_rings():
    command = [sys.executable, ROOT / "examples/as209_rings.py", DATA / "as209.npz"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "by evidence: 5 rings is best" in output and "not converged" not in output
    radii = re.search(r"5 rings, at (.*) arcsec", output)[1].split(",")
    # The two narrow outer rings, whose radii are known from a fit with SciPy.
    assert [float(radius) for radius in radii[2:4]] == pytest.approx([0.6123, 0.9968], abs=0.01)

"""`cittert fit` weighs stars and fits galaxies with no guess, from Measurement Sets that benches/drawn.py defines."""

import importlib
import json
from pathlib import Path

import pytest

from cittert._command.main import main

pytest.importorskip("casacore")
pytest.importorskip("astropy")

STAR, GALAXY = ("write_star", "--model keplerian --distance 150"), ("write_galaxy", "--model rotating")
SKIES = {
    "star": (*STAR, {"days": [0, 90]}),
    "mirrored_star": (*STAR, {"changes": {"inc": -50, "pa": 220, "mass": 0.5}, "continuum": 0.1, "place": (-1, 2)}),
    "faint_galaxy": (*GALAXY, {"significance": 40, "changes": {"pa": 20}, "smoothed": True, "place": (-3, 4)}),
    "inclined_galaxy": (*GALAXY, {"changes": {"inc": 72, "pa": 265, "speed": 150, "systemic": -140}, "days": [0, 200]}),
}


@pytest.mark.parametrize("sky", SKIES)
def test_the_truth_is_found(sky, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write, options, settings = SKIES[sky]
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bindings/python/tests")
    truth = getattr(importlib.import_module("command.lines_by_hand"), write)("sky.ms", **settings)
    assert main(["fit", "sky.ms", *options.split(), "--rest-frequency", "230.538", "--no-figures"]) == 0
    found = json.loads(Path("cittert-fit/sky/fit.json").read_text())["parameters"]
    assert ("continuum_flux" in found) == ("continuum" in settings)
    assert found["pa"]["error"] < 5
    for name, value in truth.items():
        assert abs(found[name]["value"] - value) < 3.5 * found[name]["error"], name

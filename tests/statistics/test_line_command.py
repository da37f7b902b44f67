"""`cittert fit` weighs stars and fits galaxies with no guess, from Measurement Sets that benches/drawn.py defines."""

from pathlib import Path

import pytest
from command import support
from command.lines_by_hand import write_galaxy, write_star

pytest.importorskip("casacore")
pytest.importorskip("astropy")

STAR, GALAXY = (write_star, "--model keplerian --distance 150"), (write_galaxy, "--model rotating")
SKIES = {
    "star": (*STAR, {"days": [0, 90]}),
    "mirrored_star": (*STAR, {"changes": {"inc": -50, "pa": 220, "mass": 0.5}, "continuum": 0.1, "place": (-1, 2)}),
    "faint_galaxy": (*GALAXY, {"significance": 40, "changes": {"pa": 20}, "smoothed": True, "place": (-3, 4)}),
    "inclined_galaxy": (*GALAXY, {"changes": {"inc": 72, "pa": 265, "speed": 150, "systemic": -140}, "days": [0, 200]}),
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(options):
    return support.fitted(Path("sky.ms"), f"{options} --rest-frequency 230.538")


def holding(values, *free):
    return "--model rotating --fix " + ",".join(f"{name}={x}" for name, x in values.items() if name not in free)


def test_a_disc_that_is_held_to_a_wrong_motion_is_doubtful():
    truth = write_galaxy("sky.ms", antennas=12)
    assert any("look at channel_maps" in note for note in fitted(holding(truth | {"pa": 310}, "flux"))["notes"])


def test_the_posterior_is_sampled():
    truth = write_galaxy("sky.ms", antennas=12)
    found = fitted(holding(truth, "flux", "speed") + " --sample --effective 100")
    speed = found["posterior"]["parameters"]["speed"]
    assert (speed["high"] - speed["low"]) / 2 == pytest.approx(found["parameters"]["speed"]["error"], rel=0.3)


@pytest.mark.parametrize("sky", SKIES)
def test_the_truth_is_found(sky):
    write, options, settings = SKIES[sky]
    truth = write("sky.ms", **settings)
    found = fitted(options)["parameters"]
    assert ("continuum_flux" in found) == ("continuum" in settings)
    assert found["pa"]["error"] < 5
    for name, value in truth.items():
        assert abs(found[name]["value"] - value) < 3.5 * found[name]["error"], name

"""`cittert spectrum` and the fits of lines, on Measurement Sets that no code of cittert's has drawn."""

from pathlib import Path

import numpy as np
import pytest

import cittert as ct
from cittert._command.main import main

from .lines_by_hand import write_galaxy
from .support import facts, point, summary

REST = ["--rest-frequency", "230.538"]


@pytest.fixture(scope="module")
def galaxy(tmp_path_factory):
    pytest.importorskip("casacore")
    pytest.importorskip("astropy")
    path = tmp_path_factory.mktemp("lines") / "galaxy.ms"
    settings = {"continuum": 0.2, "place": (1.0, -0.6), "days": [0, 90], "antennas": 12, "rings": 30, "seed": 1}
    return str(path), write_galaxy(path, changes={"pa": 310.0}, **settings)


def test_a_galaxy_over_a_continuum_is_fitted_from_two_executions_with_no_guess(galaxy):
    pytest.importorskip("matplotlib")
    path, truth = galaxy
    assert main(["fit", path, "--model", "rotating", *REST, "--distance", "2e7"]) == 0
    found = facts("galaxy")
    speed = truth["speed"] * 2 / np.pi * np.arctan(3 * truth["scale"] / truth["turnover"])
    kiloparsecs = 3 * truth["scale"] * 2e4 / 206265
    for name, value in (truth | {"mass": speed**2 * kiloparsecs / 4.301e-6, "continuum_dra": 1.0}).items():
        assert abs(found["parameters"][name]["value"] - value) < 3.5 * found["parameters"][name]["error"], name
    assert found["parameters"]["pa"]["error"] < 2 and summary()[0]["status"] == "ok"
    assert {"channel_maps.png", "spectrum.pdf"} < set(found["files"])
    assert set(found["files"]) == {path.name for path in Path("cittert-fit/galaxy").iterdir()}


def test_the_spectrum_is_taken_at_the_line(galaxy, capsys):
    assert main(["spectrum", galaxy[0], *REST, "--width", "50", "--no-figures"]) == 0
    table = np.genfromtxt("galaxy_spectrum.csv", delimiter=",", names=True)
    velocity, line = table["velocity_lsrk_m_per_s"] / 1e3, table["flux_jy"] - table["flux_jy"][[0, 1, -2, -1]].mean()
    assert line @ np.gradient(velocity) == pytest.approx(1.0, abs=0.12)
    assert np.average(velocity, weights=line) == pytest.approx(12, abs=15)
    assert "of the channels beside it" in (said := capsys.readouterr().out) and "times what the weights" not in said


def test_a_file_that_cannot_be_shifted_may_keep_its_frame(galaxy, capsys):
    ct.read(galaxy[0]).replace(time=0.0).write("undated.npz")
    assert main(["spectrum", "undated.npz", "--no-figures"]) == 1
    assert "give --own-frame" in (error := capsys.readouterr().err) and "replace(" not in error
    assert main(["spectrum", "undated.npz", "--no-figures", "--own-frame", "--at", "1,-0.6"]) == 0
    assert Path("undated_spectrum.csv").read_text().startswith("frequency_hz,flux_jy")


def test_noise_has_no_line(capsys):
    pytest.importorskip("casacore")
    write_galaxy("noise.ms", 0, rings=2, smoothed=True)
    assert main(["fit", "noise.ms", "--model", "keplerian", *REST, "--no-figures"]) == 1
    assert "no line reaches 6.5 sigma" in capsys.readouterr().err
    assert main(["spectrum", "noise.ms", "--no-figures"]) == 0
    table = np.genfromtxt("noise_spectrum.csv", delimiter=",", names=True)
    assert np.std(table["flux_jy"] / table["error_jy"]) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit a --model rotating", "needs --rest-frequency"),
        ("fit a --model ring --distance 100", "apply to --model rotating and keplerian"),
        ("fit a --model keplerian --rest-frequency 230 --fix mass=1", "--fix names mass, but the model has speed"),
        ("fit a --model rotating --model ring --rest-frequency 230GHz", "with one --model"),
        ("spectrum a --velocities -5,5", "need --rest-frequency"),
    ],
)
def test_wrong_arguments(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert message in capsys.readouterr().err


def test_files_that_do_not_suit(galaxy, capsys):
    for words, message in [
        ([galaxy[0], "--rest-frequency", "1420MHz"], "--rest-frequency is 1.42 GHz, but the channels are at 230.1"),
        ([galaxy[0], *REST, "--velocities", "-900,-800"], "--velocities holds no channel; they run from -"),
        ([point("point.npz")], "a line needs"),
    ]:
        assert main(["spectrum", *words, "--no-figures"]) == 1
        assert message in capsys.readouterr().err
